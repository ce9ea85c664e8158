"""Signs that people's ratings stand for only a part of a system's outputs."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.boards import values
from evalstore.boards.systems.outputs import Outputs
from evalstore.boards.systems.sources import assistants
from evalstore.makers.scorers.catalogue import BASELINE
from evalstore.notes import Note, Notes
from evalstore.stats import picked
from evalstore.stats.observations import MAY_LACK
from evalstore.store import tables
from evalstore.store.reader import Reader
from evalstore.store.session import Session

# For each summary: when its rating arrived, when one did that was given to its system or to an
# earlier version, and whether a rater skipped its topic. An empty summary needs no rating.
_HISTORY = """
    with counted as (
        select topic, system, max(arrival) as rated_at from ({counted})
        where dataset = :dataset and criterion = :criterion group by all
    ),
    heirs as (
        select earlier.system, later.system as heir
        from series as earlier join series as later using (dataset, family)
        where dataset = :dataset and earlier.age > later.age and list_contains(:series, heir)
    ),
    given as (
        select topic, heir as system, max(arrival) as given_at from ({stored})
        join (from heirs union all select unnest(:series), unnest(:series)) using (system)
        where dataset = :dataset and criterion = :criterion and not superseded group by all
    ),
    skipped as (
        select distinct part as topic, true as is_skipped from skips
        semi join (from rating_tasks where criterion = :criterion) using (dataset, task)
        where dataset = :dataset and task = :task
    )
    select topic, system, rated_at, given_at, is_skipped
    from stored_summaries
    left join counted using (topic, system)
    left join given using (topic, system)
    left join skipped using (topic)
    where dataset = :dataset and text is distinct from '' and list_contains(:series, system)
"""
_BY_SIDE = "select *, unnest([a, b]) as system from stored_preferences"
_OF_RATINGS = _HISTORY.format(counted="from counted_judgments", stored="from stored_judgments")
_OF_CHOICES = _HISTORY.format(
    counted=f"{_BY_SIDE} semi join preferences using (dataset, topic, a, b, criterion) "
    "where not superseded and not lapsed",
    stored=_BY_SIDE,
)
_BUILT_IN_WITNESSES = ("rouge2_f", "js1", BASELINE)
"""For a dataset that has no judge and no imported scorer."""
DIGESTS = ("stored judgments", "stored preferences", "skips")
"""What traces are read from, besides the inputs of the board's results."""


@dataclass(frozen=True)
class Traces:
    """For one of people's rankings. Each matrix is systems × topics."""

    rated: np.ndarray
    lapsed: np.ndarray
    """The summaries that were rated before they or their sources changed, and not since."""
    skipped: np.ndarray
    """The unrated summaries of topics that a rater skipped."""
    witnesses: list[np.ndarray]
    """The values of scorers that could show how the rated topics differ from the rest."""
    rated_witnesses: list[np.ndarray]
    """The same, of only the samples that were rated."""

    def blocks(
        self, outputs: Outputs, systems: list[int], topics: np.ndarray, rated: np.ndarray
    ) -> Notes:
        """Why one or two systems' ratings, on the `rated` topics, cannot stand for all `topics`."""
        for system in systems:
            lapsed, skipped = self.lapsed[system].sum(), self.skipped[system].sum()
            total = lapsed + skipped + self.rated[system].sum()
            if lapsed + skipped > MAY_LACK * total:
                code = "ratings_lapsed" if lapsed >= skipped else "ratings_skipped"
                return (Note(code, name=outputs.names[system], some=lapsed + skipped, all=total),)
            of_all = [scores[system] for scores in self.witnesses]
            of_rated = [scores[system] for scores in self.rated_witnesses]
            if picked.samples_differ(of_rated, of_all):
                return (Note("samples_picked", name=outputs.names[system]),)
        sample = np.flatnonzero(topics)[picked.drawn(rated[topics], outputs.units[topics])]
        scorers = [scores[systems][:, sample] for scores in self.witnesses]
        complete = [
            scores for scores in scorers if np.isnan(scores).sum() <= MAY_LACK * scores.size
        ]
        hides_losses = len(systems) == 2 and picked.hides_losses(complete, rated[sample])
        if hides_losses or not picked.looks_random(complete, rated[sample]):
            return (Note("not_random"),)
        return ()


def read(reader: Reader, outputs: Outputs, rankings: Iterable[str]) -> dict[str, Traces]:
    """The traces of some of people's rankings. Scorers are read only if a summary is unrated."""
    histories = {name: _history(reader.session, outputs, name) for name in rankings}
    scorers = []
    if any(history["rated_at"].null_count for history in histories.values()):
        names = [*_own_scorers(reader.session), *assistants(reader.session).values()]
        series = list(outputs.entrant_of)
        scorers = values.read(reader, list(set(names or _BUILT_IN_WITNESSES)), series)
    scores = [scored.rows.select(["topic", "system", "value"]) for scored in scorers]
    return {name: _traces(outputs, history, scores) for name, history in histories.items()}


def _history(session: Session, outputs: Outputs, ranking: str) -> pa.Table:
    family, _, criterion = ranking.partition(":")
    query, task = _OF_RATINGS, "summaries"
    if family == "preferred":
        query, task = _OF_CHOICES, "preferences"
    return session.table(query, criterion=criterion, task=task, series=[*outputs.entrant_of, ""])


def _traces(outputs: Outputs, history: pa.Table, scores: list[pa.Table]) -> Traces:
    grid = outputs.grid
    by_system = outputs.by_system(history)
    rated_at = grid.matrix(by_system, "rated_at")
    rated = ~np.isnan(rated_at)
    lapsed_at = np.where(rated, np.nan, grid.matrix(by_system, "given_at"))
    lapsed = ~np.isnan(lapsed_at) & ~_are_drawn_afresh(rated_at, lapsed_at)[:, None]
    skipped = grid.flags(by_system.filter(pc.field("is_skipped"))) & ~rated & ~lapsed

    witnesses = [grid.matrix(outputs.by_system(rows)) for rows in scores]
    rated_witnesses = witnesses
    if (outputs.samples > 1).any():
        samples = history.filter(pc.field("rated_at").is_valid()).select(["topic", "system"])
        of_rated = [
            rows.join(samples, ["topic", "system"], join_type="left semi") for rows in scores
        ]
        rated_witnesses = [grid.matrix(outputs.by_system(rows)) for rows in of_rated]
    return Traces(rated, lapsed, skipped, witnesses, rated_witnesses)


def _own_scorers(session: Session) -> list[str]:
    kinds = [tables.IMPORTED, "graded"]
    return list(session.counts(tables.scorers, "scorer", kind=kinds, is_cost=False))


def _are_drawn_afresh(rated_at: np.ndarray, lapsed_at: np.ndarray) -> np.ndarray:
    """For each system, whether nearly all its ratings came after those that lapsed.

    Older ones count only because their texts did not change, so they are no sample of the rest.
    """
    last_lapsed = np.nanmax(lapsed_at, axis=1, initial=-1, keepdims=True)
    rated = (~np.isnan(rated_at)).sum(axis=1)
    older = (rated_at <= last_lapsed).sum(axis=1)
    return np.asarray((rated > 0) & (older <= MAY_LACK * rated))
