"""A ranking as the report shows it: with a title, and what its metric means."""

from dataclasses import dataclass
from functools import cached_property

from evalstore.formats.writing.rendering import amount
from evalstore.notes import from_stored, worded
from evalstore.stats.pooled import RATES
from evalstore.store.session import Session
from evalstore.verdicts import figures, rankings
from evalstore.verdicts.rankings import Ranking, Row
from evalstore.wording import Words, number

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
    "failures_caught": "The share of the summaries that people failed which it flags too.",
    "false_alarms": "The share of the summaries that people passed which it flags.",
    "summary": "Spearman's correlation with the ratings within a topic, averaged over topics.",
    "within": "Spearman's correlation with the ratings among each system's own summaries.",
    "pairwise_accuracy": "The share of people's choices that the scorer makes too.",
    "kappa": "Agreement with the ratings on their own scale, beyond chance.",
    "human:": "The mean rating over topics.",
    "assisted:": "The mean rating over topics, sharpened by a scorer that covers them all.",
    "preferred:": "The chance of being preferred to another system.",
}
"""In the order in which they are shown: the nearest to real use comes first."""
_SHOWN = """
    is_headline
    or sliced_by = '' and (board in ('vectors', 'systems') or metric = 'pairwise_accuracy')
"""
_TINY = 0.01
_BETTER_LOW = ("false_alarms", "separation", "davies_bouldin")


@dataclass(frozen=True, eq=False)
class Titled(Ranking):
    say: Words

    @property
    def label(self) -> str:
        """A short title, as for the head of a column."""
        say = self.say
        criterion = self.criterion
        labels = {
            "search_ndcg": say("Search (nDCG@10)"),
            "click_ndcg": say("Next click"),
            "related_ndcg": say("Related articles"),
            "human_ndcg": say("Rated neighbours"),
            "title_match": say("Search by title"),
            "neighbor_precision": say("Same section"),
            "human_spearman": say("Rated pairs"),
            "auroc": "AUROC",
            "failures_caught": say("Failures caught"),
            "false_alarms": say("False alarms"),
            "pairwise_accuracy": say("Pairs ordered rightly"),
            "human:": criterion,
            "preferred:": say("{criterion}, preferred", criterion=criterion),
            "assisted:": say("{criterion}, assisted", criterion=criterion),
        }
        labels |= dict.fromkeys(("summary", "within"), say("Correlation"))
        label = labels.get(self.kind, self.key.metric)
        if any(note.code == "negated" for note in self.notes(self.rows[0]["entrant"])):
            label = say("{label}, negated", label=label)
        return f"{label} ↓" if self.is_better_low else label

    @property
    def title(self) -> str:
        """The label, with the criterion of a ranking of scorers."""
        return f"{self.criterion} · {self.label}" if self.key.criterion else self.label

    @property
    def is_better_low(self) -> bool:
        return self.lower_is_better or self.is_cost or self.key.metric in _BETTER_LOW

    @property
    def in_percent(self) -> bool:
        return self.kind in RATES or (self.is_share and self.kind != "auroc")

    @cached_property
    def _is_tiny(self) -> bool:
        """Whether three decimals would say too little of its values."""
        return 0 < max(abs(row["value"] or 0) for row in self.rows) < _TINY

    def shown(self, value: float | None) -> str:
        """One of its values, as people write it."""
        if value is None:
            return "–"
        if self.in_percent:
            return figures.percent(value, 1)
        if self.key.metric == "usd":
            return figures.cost(value, "usd")
        return amount(value) if self.is_cost or self._is_tiny else number(value)

    def shown_gap(self, gap: float | None) -> str:
        """A difference of two values, with its sign. That of two shares is in points."""
        if gap is None:
            return "–"
        size = number(abs(gap))
        if self.in_percent:
            size = f"{100 * abs(gap):.1f}"
        elif self.is_cost or self._is_tiny:
            size = figures.in_two_digits(abs(gap))
        return f"−{size}" if gap < 0 else f"+{size}"

    def interval(self, row: Row) -> str:
        if row["ci_low"] is None:
            return ""
        return self.say(
            "{low} to {high}", low=self.shown(row["ci_low"]), high=self.shown(row["ci_high"])
        )

    @property
    def meaning(self) -> str:
        if self.is_rule:
            return self.say("The share of the summaries that keep to the rule.")
        if self.is_cost:
            return self.say("The mean cost of a summary.")
        if not self.kind:
            return self.say("An automatic scorer's mean over topics, negated if lower is better.")
        return self.say(MEANINGS.get(self.kind, ""))


def read(session: Session, say: Words) -> list[Titled]:
    """The headline rankings with their slices, and any others that a verdict may rest on."""
    titled = []
    for ranking in rankings.read(session, _SHOWN):
        for row in ranking.rows:
            row["note"] = worded(from_stored(row["notes"]), say.language)
        titled.append(Titled(ranking.key, ranking.rows, say))
    weights = {kind: place for place, kind in enumerate(MEANINGS)}
    return sorted(titled, key=lambda ranking: weights.get(ranking.kind, len(weights)))
