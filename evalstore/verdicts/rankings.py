"""A ranking as a reader meets it: its title, what its metric means, and its values in words."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evalstore.notes import from_stored, worded
from evalstore.registry import BY_PEOPLE
from evalstore.stats.pooled import RATES
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.verdicts.words import Words

Row = dict[str, Any]
MEANINGS = {
    "search_ndcg": "How near the top a search puts the relevant articles, from 0 to 1.",
    "related_ndcg": "How near the top an article's neighbours hold related ones, from 0 to 1.",
    "human_ndcg": "How closely related raters find the 5 nearest neighbours, from 0 to 1.",
    "title_match": "How near the top a search for a title puts its own article, from 0 to 1.",
    "neighbor_precision": "The share of an article's 10 nearest neighbours in its own category.",
    "human_spearman": "How well cosines follow the ratings of article pairs, from −1 to 1.",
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
"""In the order of their weight in a choice: the nearest to real use comes first."""
_SHARES = ("neighbor_precision", "preferred:", "auroc", "pairwise_accuracy")
_ROWS = """
    with scales as (
        select dataset, unnest(['human:', 'assisted:']) || criterion as metric, low, high,
            is_binary, lower_is_better
        from criteria left join (
            select dataset, criterion, bool_and(value in (0, 1)) as is_binary
            from stored_judgments where not superseded group by all
        ) using (dataset, criterion)
    )
    select
        dataset, board, metric, criterion, level, sliced_by, slice, entrant, rank, value,
        ci_low, ci_high, tier, chance, n, notes, beats_baseline, behind, awaited,
        is_headline, low, high, is_binary, lower_is_better, caveat is not null as has_caveat,
        searches_by_words
    from headlines left join scales using (dataset, metric)
    left join (select dataset, board, ranking as metric, caveat from caveats)
        using (dataset, board, metric)
    left join (
        select dataset, board, name as entrant, kind = 'baseline' as searches_by_words from entrants
    ) using (dataset, board, entrant)
    where list_contains(:datasets, dataset)
        and (is_headline and sliced_by = '' or :all and (is_headline or board = 'vectors'))
    order by metric, criterion, sliced_by, slice, rank nulls last, entrant
"""


@dataclass(frozen=True)
class Ranking:
    key: Key
    rows: list[Row]
    say: Words

    @cached_property
    def ranked(self) -> dict[str, Row]:
        return {row["entrant"]: row for row in self.rows if row["rank"]}

    @property
    def leader(self) -> str:
        return next(iter(self.ranked))

    @property
    def top(self) -> list[str]:
        """Those that are not shown to be behind."""
        return [name for name, row in self.ranked.items() if row["tier"] in (1, None)]

    @property
    def entrants(self) -> list[str]:
        """Those that it applies to, ranked or not."""
        return [row["entrant"] for row in self.rows]

    @property
    def by_keywords(self) -> list[str]:
        """The entrants that search by words, and have no vectors."""
        return [row["entrant"] for row in self.rows if row["searches_by_words"]]

    def ahead_of(self, entrant: str) -> list[str]:
        """Those that a test of the one pair puts ahead, as `compare` would."""
        return list(self.ranked.get(entrant, {}).get("behind") or ())

    def beats_chance(self, entrant: str) -> bool:
        row = self.ranked[entrant]
        chance = 0 if row["chance"] is None and self.key.criterion else row["chance"]
        return chance is None or (row["ci_low"] is not None and row["ci_low"] > chance)

    def depth(self, entrant: str) -> float:
        """Its tier. One that is not ranked lies below all."""
        return float(self.ranked[entrant]["tier"] or 1) if entrant in self.ranked else math.inf

    @property
    def outdated(self) -> bool:
        return any(row["awaited"] for row in self.rows)

    @property
    def by_people(self) -> bool:
        return self.key.board == "systems" and self.key.metric.startswith(BY_PEOPLE)

    @property
    def kind(self) -> str:
        """Its key in MEANINGS, if it has one."""
        key = self.key
        if self.by_people:
            return key.metric.partition(":")[0] + ":"
        if key.board == "systems":
            return ""
        return key.level if key.level and key.metric == "spearman" else key.metric

    @property
    def criterion(self) -> str:
        return self.key.metric.partition(":")[2] if self.by_people else self.key.criterion

    @property
    def label(self) -> str:
        """A short title, as for the head of a column."""
        say = self.say
        criterion = self.criterion
        labels = {
            "search_ndcg": say("Search"),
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
    def lower_is_better(self) -> bool:
        """Whether it is people's ratings of a fault."""
        return bool(self.rows[0]["lower_is_better"])

    @property
    def meaning(self) -> str:
        if not self.kind:
            return self.say("An automatic scorer's mean over topics, negated if lower is better.")
        return self.say(MEANINGS.get(self.kind, ""))

    @property
    def passes(self) -> bool:
        return (self.rows[0]["low"], self.rows[0]["high"]) == (0, 1)

    @property
    def is_share(self) -> bool:
        return self.passes or self.kind in _SHARES

    def shown(self, entrant: str) -> list[str | None]:
        """Its value and its interval's ends."""
        row = self.ranked[entrant]
        in_text = _share if self.is_share else _decimal
        figures = row["value"], row["ci_low"], row["ci_high"]
        return [None if figure is None else in_text(figure) for figure in figures]

    def in_words(self, entrant: str) -> str:
        """A sentence on an entrant's value."""
        say = self.say
        row = self.ranked[entrant]
        value, low, high = self.shown(entrant)
        sentence = say(
            self._sentence(row),
            value=value,
            within=say(" (likely {low} to {high})", low=low, high=high) if low else "",
            top=f"{row['high'] or 0:g}",
            tenths=round(10 * row["value"]),
            criterion=self.criterion,
            entrant=entrant,
            label=self.label,
        )
        if self.kind == "assisted:":
            sentence += say(" A scorer sharpens this estimate.")
        return sentence

    def _sentence(self, row: Row) -> str:
        """The English for `in_words`, with its blanks."""
        kind = self.kind
        if kind == "neighbor_precision":
            return "About {tenths} of 10 related articles are in the same section{within}."
        if kind == "preferred:":
            return (
                "On {criterion}, {entrant} would win {value} of choices, a tie being half{within}."
            )
        if self.lower_is_better:
            return "On {criterion}, where lower is better, {entrant} gets {value}{within}."
        if self.by_people and self.passes and row["is_binary"]:
            return "On {criterion}, people would pass {value} of {entrant}'s summaries{within}."
        if self.by_people and self.passes:
            return "On {criterion}, {entrant} gets {value} of full marks{within}."
        if self.by_people:
            return "On {criterion}, people would give {entrant} {value} of {top}{within}."
        if kind in ("auroc", "pairwise_accuracy"):
            return "On {criterion}, {entrant} orders {value} of pairs as people do{within}."
        if self.key.criterion:
            return "On {criterion}, {entrant} follows people with a correlation of {value}{within}."
        if kind == "human_spearman":
            return "{label}: a correlation of {value}{within}."
        return "{label}: it scores {value} of 1{within}." if kind else "{label}: {value}{within}."


def _decimal(value: float) -> str:
    return f"{value:.2f}".replace("-", "−")


def _share(value: float) -> str:
    """Nearly all is never rounded to all, nor nearly none to none."""
    return f"{min(max(value, 0.01), 0.99) if 0 < value < 1 else value:.0%}"


def read(
    session: Session, datasets: list[str], say: Words, *, all_: bool = False
) -> dict[str, list[Ranking]]:
    """Each dataset's headline rankings. With `all_`, also slices and the other vector metrics."""
    by_ranking = defaultdict[tuple[str, Key], list[Row]](list)
    for row in session.records(_ROWS, datasets=datasets, all=all_):
        row["note"] = worded(from_stored(row["notes"]), say.language)
        key = Key(*(row[name] for name in Key._fields)).of("")
        by_ranking[row["dataset"], key].append(row)
    by_dataset: dict[str, list[Ranking]] = {dataset: [] for dataset in datasets}
    for (dataset, key), rows in by_ranking.items():
        if key.metric not in RATES:
            by_dataset[dataset].append(Ranking(key, rows, say))
    weights = {kind: place for place, kind in enumerate(MEANINGS)}
    for rankings in by_dataset.values():
        rankings.sort(key=lambda ranking: weights.get(ranking.kind, len(weights)))
    return by_dataset
