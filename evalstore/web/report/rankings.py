"""A ranking as the report shows it: with a title, and what its metric means."""

from dataclasses import dataclass

from evalstore.notes import from_stored, worded
from evalstore.stats.pooled import RATES
from evalstore.store.session import Session
from evalstore.verdicts import rankings
from evalstore.verdicts.rankings import Ranking
from evalstore.wording import Words

MEANINGS = {
    "search_ndcg": "How near the top a search puts the relevant articles, from 0 to 1.",
    "click_ndcg": "How near the top it puts the article that a reader opened next, from 0 to 1.",
    "related_ndcg": "How near the top an article's neighbours hold related ones, from 0 to 1.",
    "human_ndcg": "How closely related raters find the 5 nearest neighbours, from 0 to 1.",
    "title_match": "How near the top a search for a title puts its own article, from 0 to 1.",
    "neighbor_precision": "The share of an article's 10 nearest neighbours in its own category.",
    "human_spearman": "How well cosines follow the ratings of article pairs, from −1 to 1.",
    "search_ndcg_judged": "The search's nDCG once the results that have no label are taken out.",
    "search_judged": "The share of the first 10 results that have a label. It is no merit.",
    "search_recall": "The share of the relevant articles that are among the first 100 found.",
    "search_mrr": "1 if the first article found is relevant, ½ if only the second is, and so on.",
    "neighbor_overlap": "The share of its parent's 10 nearest neighbours that a smaller set keeps.",
    "pseudo_f": "The spread between categories over the spread within them.",
    "separation": "The spread within categories over the spread between them. Lower is better.",
    "davies_bouldin": "How much each category overlaps its nearest other. Lower is better.",
    "silhouette": "How much nearer an article is to its own category than to the next.",
    "silhouette_cosine": "The silhouette, by cosine.",
    "v_measure": "How well clusters that are found without the categories match them.",
    "auroc": "The chance that a summary which passed scores above one which failed.",
    "summary": "Spearman's correlation with the ratings within a topic, averaged over topics.",
    "within": "Spearman's correlation with the ratings among each system's own summaries.",
    "pairwise_accuracy": "The share of people's choices that the scorer makes too.",
    "kappa": "Agreement with the ratings on their own scale, beyond chance.",
    "human:": "The mean rating over topics.",
    "assisted:": "The mean rating over topics, sharpened by a scorer that covers them all.",
    "preferred:": "The chance of being preferred to another system.",
}
"""In the order in which they are shown: the nearest to real use comes first."""
_SHOWN = "is_headline or board = 'vectors'"


@dataclass(frozen=True)
class Titled(Ranking):
    say: Words

    @property
    def label(self) -> str:
        """A short title, as for the head of a column."""
        say = self.say
        criterion = self.criterion
        labels = {
            "search_ndcg": say("Search"),
            "click_ndcg": say("Next click"),
            "related_ndcg": say("Related articles"),
            "human_ndcg": say("Rated neighbours"),
            "title_match": say("Search by title"),
            "neighbor_precision": say("Same section"),
            "human_spearman": say("Rated pairs"),
            "preferred:": say("{criterion}, preferred", criterion=criterion),
            "assisted:": say("{criterion}, assisted", criterion=criterion),
        }
        labels |= dict.fromkeys(("human:", "summary", "within"), criterion)
        usual = f"{criterion}, {self.key.metric}" if criterion else self.key.metric
        return labels.get(self.kind, usual) + (" ↓" if self.lower_is_better else "")

    @property
    def meaning(self) -> str:
        if not self.kind:
            return self.say("An automatic scorer's mean over topics, negated if lower is better.")
        return self.say(MEANINGS.get(self.kind, ""))


def read(session: Session, say: Words) -> list[Titled]:
    """The headline rankings with their slices, and the other vector metrics."""
    titled = []
    for ranking in rankings.read(session, _SHOWN):
        for row in ranking.rows:
            row["note"] = worded(from_stored(row["notes"]), say.language)
        if ranking.key.metric not in RATES:
            titled.append(Titled(ranking.key, ranking.rows, say))
    weights = {kind: place for place, kind in enumerate(MEANINGS)}
    return sorted(titled, key=lambda ranking: weights.get(ranking.kind, len(weights)))
