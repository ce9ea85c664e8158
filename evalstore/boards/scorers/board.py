"""Every scorer against every criterion, at each level and by each measure."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa

from evalstore.boards import values
from evalstore.boards.board import Board
from evalstore.boards.evidence import Evidence
from evalstore.boards.item_pairs import Texts
from evalstore.boards.requests import Asked, Request
from evalstore.boards.scorers import misplaced
from evalstore.boards.scorers.agreements import Agreements
from evalstore.boards.scorers.judged import PAIRWISE, Judged
from evalstore.boards.slices import Of
from evalstore.jobs.runner import Runner
from evalstore.stats.agreement import LEVELS, MEASURES, MEASURES_AT, OF_POINTS
from evalstore.stats.estimate import Estimate
from evalstore.store import catalog, headlines, results
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.store.session import Session

# A slice keeps only what can be a headline.
_IN_SLICES = {"summary": ["spearman"], "within": ["spearman"], "global": OF_POINTS}


class ScorerBoard(Board):
    name = "scorers"
    method = "agreement"
    has_many_draws = True

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.size = catalog.waking_summaries(session)
        self._scorers = list(session.counts("entrants", "name", board=self.name))
        self._rated = catalog.criteria(session)
        self._compared = catalog.preferred(session)

    def places(self, session: Session, request: Request) -> list[Key]:
        """A measure that was once asked for stays."""
        if request.scorers is None:
            return []
        measures = {*MEASURES, PAIRWISE, *request.measures, *results.directions(session, self.name)}
        cells = set()
        for level in request.levels or LEVELS:
            at_level = [measure for measure in MEASURES_AT[level] if measure in measures]
            if level == "global":
                at_level += OF_POINTS
            cells |= {(criterion, level, m) for criterion in self._rated for m in at_level}
            if level == "summary":
                cells |= {(criterion, level, PAIRWISE) for criterion in self._compared}
        return [
            Key(self.name, measure, scorer, criterion, level)
            for scorer in self._scorers
            if scorer in request.scorers
            for criterion, level, measure in sorted(cells)
        ]

    def can_have(self, session: Session) -> Callable[[Key], bool]:
        scorers = set(self._scorers)

        def can_have(key: Key) -> bool:
            return key.entrant in scorers and (
                key.criterion in self._rated or self._of_choices(key)
            )

        return can_have

    def task(self, key: Key) -> str:
        return "all criteria"

    def slices_of(self, key: Key) -> Of:
        return "topic"

    def keeps_slices(self, key: Key) -> bool:
        return key.metric in _IN_SLICES.get(key.level, ()) or self._of_choices(key)

    def leaves_out(self, key: Key, request: Request) -> bool:
        if request.scorers is None or key.entrant in request.scorers:
            return False
        return key.level in (request.levels or LEVELS)

    def gather(self, runner: Runner, tasks: list[list[Key]], folder: Path) -> Iterator[Evidence]:
        with runner.reading(self.dataset) as session:
            reader = Reader(session)
            judged = Judged.read(reader)
        for scored in values.in_turn(runner, self.dataset, [keys[0].entrant for keys in tasks]):
            yield Agreements.of(judged, [scored], reader.inputs)

    def usual(self, session: Session, asked: Asked, keys: list[Key]) -> list[Key]:
        cells = {(key.criterion, key.level, key.metric) for key in keys}
        if not asked.metrics:
            cells = headlines.at_usual_measure(cells)
        if not asked.level:
            cells = headlines.at_usual_level(session, cells)
        return sorted(key for key in keys if (key.criterion, key.level, key.metric) in cells)

    def deciding(self, session: Session, keys: list[Key]) -> list[Key]:
        return self.usual(session, Asked((), self.dataset), keys)

    def lacks_a_headline(self, session: Session, keys: list[Key]) -> bool:
        return bool({*self._rated, *self._compared} - {key.criterion for key in keys})

    def needs_evidence(self, key: Key, a: Estimate | None, b: Estimate | None) -> bool:
        """Stored results do not say which summaries a scorer lacks."""
        notes = [note for estimate in (a, b) if estimate for note in estimate.notes]
        has_gaps = any(note.code == "scores_some" for note in notes)
        return has_gaps or super().needs_evidence(key, a, b)

    def items_of(self, session: Session, key: Key, rival: str) -> pa.Table:
        """Where a measure is no mean over topics, the items are the judged summaries."""
        if key.level == "summary":
            return super().items_of(session, key, rival)
        return misplaced.summaries(session, key, rival)

    def texts_of(self, session: Session, key: Key, rival: str, items: pa.Array) -> Texts:
        if key.level == "summary":
            return misplaced.favourites(session, key, rival, items)
        return misplaced.texts(session, key, rival, items)

    def gather_pair(
        self, runner: Runner, tasks: list[list[Key]], folder: Path, asked: Asked
    ) -> Iterator[Evidence]:
        with runner.reading(self.dataset) as session:
            reader = Reader(session)
            judged = Judged.read(reader)
            scorers = values.read(reader, asked.names)
        # For just two scorers, these take little time.
        judged.settings["global_intervals"] = True
        yield Agreements.of(judged, scorers, reader.inputs)

    def _of_choices(self, key: Key) -> bool:
        """Whether it measures agreement with people's preferences."""
        return key.metric == PAIRWISE and key.criterion in self._compared
