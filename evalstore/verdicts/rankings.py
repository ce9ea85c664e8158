"""A ranking as its board shows it: who is ranked, and what kind of value they have."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evalstore.notes import Notes, from_stored
from evalstore.registry import BY_PEOPLE
from evalstore.store.results import Key
from evalstore.store.session import Session

Row = dict[str, Any]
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
        board, metric, criterion, level, sliced_by, slice, entrant, rank, value,
        ci_low, ci_high, tier, chance, n, notes, state, beats_baseline, awaited,
        is_headline, choice, low, high, is_binary, lower_is_better, searches_by_words, has_vectors,
        metric in (select scorer from rules where dataset = :dataset) as is_rule,
        board = 'systems' and metric in (
            select scorer from scorers where dataset = :dataset and is_cost
        ) as is_cost
    from headlines left join scales using (dataset, metric)
    left join (
        select
            dataset, board, name as entrant, kind = 'vector set' as has_vectors,
            kind = 'baseline' and method = 'bm25' as searches_by_words
        from entrants
    ) using (dataset, board, entrant)
    where dataset = :dataset and ({condition})
    order by metric, criterion, sliced_by, slice, rank nulls last, entrant
"""


@dataclass(frozen=True)
class Ranking:
    key: Key
    """With no entrant."""
    rows: list[Row]
    """Best first. There is one for each entrant that it applies to, ranked or not."""

    @cached_property
    def by_entrant(self) -> dict[str, Row]:
        return {row["entrant"]: row for row in self.rows}

    @cached_property
    def ranked(self) -> dict[str, Row]:
        return {row["entrant"]: row for row in self.rows if row["rank"]}

    @property
    def leader(self) -> str:
        return next(iter(self.ranked))

    @property
    def by_keywords(self) -> list[str]:
        """The entrants that search by words, and have no vectors."""
        return [row["entrant"] for row in self.rows if row["searches_by_words"]]

    @property
    def without_vectors(self) -> list[str]:
        """The runs, fusions and baselines in a ranking of the vector board."""
        is_of_vectors = self.key.board == "vectors"
        return [row["entrant"] for row in self.rows if is_of_vectors and not row["has_vectors"]]

    def shortfall(self, entrant: str) -> float:
        """How far behind the leader its value is: 0 for the leader, and 1 for the last."""
        values = [row["value"] for row in self.ranked.values()]
        first, last = values[0], values[-1]
        return (self.ranked[entrant]["value"] - first) / (last - first) if last != first else 0.0

    def notes(self, entrant: str) -> Notes:
        return from_stored(self.by_entrant[entrant]["notes"]) if entrant in self.by_entrant else ()

    @property
    def is_headline(self) -> bool:
        return bool(self.rows[0]["is_headline"])

    @property
    def outdated(self) -> bool:
        return any(row["awaited"] for row in self.rows)

    @property
    def by_people(self) -> bool:
        return self.key.board == "systems" and self.key.metric.startswith(BY_PEOPLE)

    @property
    def kind(self) -> str:
        """Its metric, or the level of a Spearman's correlation, or the family of people's ranking,
        such as `human:`. Empty for systems under a scorer."""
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
    def called(self) -> str:
        """What a sentence calls it."""
        return self.criterion or self.key.metric

    @property
    def lower_is_better(self) -> bool:
        """Whether it is people's ratings of a fault."""
        return bool(self.rows[0]["lower_is_better"])

    @property
    def is_pass_fail(self) -> bool:
        first = self.rows[0]
        return (first["low"], first["high"]) == (0, 1) and bool(first["is_binary"])

    @property
    def is_rule(self) -> bool:
        return bool(self.rows[0]["is_rule"])

    @property
    def is_cost(self) -> bool:
        return bool(self.rows[0]["is_cost"])

    @property
    def is_share(self) -> bool:
        return self.is_pass_fail or self.is_rule or self.kind in _SHARES


def read(session: Session, condition: str) -> list[Ranking]:
    """The rankings whose rows of the view `headlines` meet a condition in SQL."""
    by_key = defaultdict[Key, list[Row]](list)
    for row in session.records(_ROWS.format(condition=condition)):
        by_key[Key(*(row[name] for name in Key._fields)).of("")].append(row)
    return [Ranking(key, rows) for key, rows in by_key.items()]
