"""The report's first screen: each verdict, with the table and the comparison behind it."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalstore.boards.catalogue import BOARDS
from evalstore.boards.requests import Asked
from evalstore.errors import EvalstoreError
from evalstore.jobs.runner import Runner
from evalstore.stats.gate import GateVerdict
from evalstore.store import versions
from evalstore.verdicts import margins
from evalstore.verdicts.changes import Change
from evalstore.verdicts.choices import Choice
from evalstore.web.report import comparisons, matrices
from evalstore.web.report.comparisons import Comparison
from evalstore.web.report.costs import Costs
from evalstore.web.report.matrices import Table
from evalstore.web.report.rankings import Titled
from evalstore.wording import Words
from evalstore.workflows.gate import GateOptions, gate


@dataclass(frozen=True)
class Answer:
    choice: Choice
    rankings: list[Titled]
    """The rankings behind the choice. The deciding one comes first."""
    table: Table | None
    comparison: Comparison | None


@dataclass(frozen=True)
class Update:
    """A system's latest version against the one before."""

    change: Change
    comparison: Comparison | None
    verdict: GateVerdict | None
    """The gate's, at the kept margins or else at 0. None if it refuses the two."""
    has_margins: bool

    @property
    def is_worse(self) -> bool:
        return bool(self.change.drops) or self.verdict == GateVerdict.FAIL


class Answering:
    """`rankings` are those of the whole dataset."""

    def __init__(
        self, runner: Runner, dataset: str, rankings: Sequence[Titled], say: Words, share: float
    ) -> None:
        self._runner = runner
        self._dataset = dataset
        self._rankings = rankings
        self._say = say
        self._share = share

    def answer(self, choice: Choice, costs: Costs) -> Answer:
        rankings = self._bearing(choice.board, choice.criterion, choice.ranking)
        if not rankings:
            return Answer(choice, rankings, None, None)
        named = choice.pair or [name for name in [choice.best_guess] if name]
        if choice.board == "scorers" and not choice.criterion:
            return Answer(choice, rankings, None, None)  # It awaits `score`, on every criterion.
        if choice.board == "scorers":
            return Answer(choice, rankings, matrices.of_scorers(rankings, named, self._say), None)
        qualities = [ranking for ranking in rankings if not ranking.is_cost]
        table = matrices.of_entrants(qualities, named, self._say, costs)
        if not choice.best_guess:
            table.chosen = ()
        with self._runner.reading(self._dataset) as session:
            updates: list[tuple[str, ...]] = list(versions.predecessors(session).items())
        # A version and the one before it are compared under their own heading.
        comparison = None if choice.pair in updates else self._comparison(choice.pair, rankings)
        return Answer(choice, qualities, table, comparison)

    def update(self, change: Change) -> Update:
        """It is compared where it has dropped most surely, or else on the first headline."""
        rankings = self._bearing("systems", None, next(iter(change.drops), None))
        pair = change.system, change.previous
        with self._runner.reading(self._dataset) as session:
            has_margins = bool(margins.kept(session))
        options = GateOptions(margin=None if has_margins else 0.0)
        try:
            verdict = gate(self._runner, Asked(pair, self._dataset), options).verdict
        except EvalstoreError:
            verdict = None
        return Update(change, self._comparison(pair, rankings), verdict, has_margins)

    def _bearing(self, board: str, criterion: str | None, first: str | None) -> list[Titled]:
        """A question's headlines, rules and rankings with a margin, beginning with `first`."""
        own = [
            ranking
            for ranking in self._rankings
            if ranking.key.board == board and criterion in (None, ranking.key.criterion)
        ]
        with self._runner.reading(self._dataset) as session:
            keys = [ranking.key for ranking in own]
            kept = margins.by_ranking(session, BOARDS[board](session), margins.kept(session), keys)
        has_rates = any(ranking.kind == "failures_caught" for ranking in own)
        bearing = [
            ranking
            for ranking in own
            if ranking.is_headline
            or ranking.is_rule
            or ranking.key in kept
            or (ranking.kind == "pairwise_accuracy" and not has_rates)
            or (ranking.key.ranking == first and not criterion)
        ]
        return sorted(bearing, key=lambda ranking: ranking.key.ranking != first)

    def _comparison(self, pair: Sequence[str], rankings: Sequence[Titled]) -> Comparison | None:
        if not pair or not rankings:
            return None
        with self._runner.reading(self._dataset) as session:
            board = BOARDS[rankings[0].key.board](session)
            deciding = board.deciding(session, [ranking.key for ranking in rankings])
        shared = [
            ranking
            for ranking in rankings
            if all(board.stand_in(name) in ranking.ranked for name in pair)
        ]
        if rankings[0] not in shared:
            return None
        if rankings[0].key in deciding:
            # Beside direct evidence, a proxy counts only if it has a margin.
            shared = [r for r in shared if r.key in deciding or not r.is_headline]
        return comparisons.read(self._runner, self._dataset, pair, shared, self._share)
