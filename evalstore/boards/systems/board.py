"""Every system under every scorer, and by people."""

from collections.abc import Callable, Iterator
from pathlib import Path

from evalstore.boards import values
from evalstore.boards.board import Board
from evalstore.boards.evidence import Evidence
from evalstore.boards.requests import Asked, Request
from evalstore.boards.slices import Of
from evalstore.boards.systems import sources
from evalstore.boards.systems.gaps import Gaps
from evalstore.boards.systems.means import Means, Systems
from evalstore.jobs.runner import Runner
from evalstore.store import catalog, tables
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.store.session import Session


class SystemBoard(Board):
    """A key's metric is the scorer, or people's ranking such as `human:relevance`."""

    name = "systems"
    method = "mean"
    is_joint = True

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._systems = catalog.systems(session)
        self.size = sum(self._systems.values())
        self._people = sources.people(session)
        self._scorers = list(session.counts(tables.scorers, "scorer"))

    def places(self, session: Session, request: Request) -> list[Key]:
        if request.scorers is None:
            return []
        metrics = self._people + [name for name in self._scorers if name in request.scorers]
        return [Key(self.name, metric, system) for metric in metrics for system in self._systems]

    def can_have(self, session: Session) -> Callable[[Key], bool]:
        metrics = {*self._people, *self._scorers}
        return lambda key: key.metric in metrics and key.entrant in self._systems

    def slices_of(self, key: Key) -> Of:
        return "topic"

    def gather(self, runner: Runner, tasks: list[list[Key]], folder: Path) -> Iterator[Evidence]:
        return self._gather(runner, [keys[0].metric for keys in tasks])

    def usual(self, session: Session, asked: Asked, keys: list[Key]) -> list[Key]:
        """People's rankings, or with none the headline ones."""
        if asked.metrics or asked.criteria:
            return sorted(keys)
        names = self._people or list(session.counts("leaderboard", "metric", board=self.name))
        if asked.strict:
            # An assisted ranking has the same ratings. It would gain nothing if both had to pass.
            unassisted = {f"human:{criterion}" for criterion in sources.assistants(session)}
            names = [name for name in names if name not in unassisted]
        return [Key(self.name, name, asked.names[0]) for name in sorted(names)]

    def lacks_a_headline(self, session: Session, keys: list[Key]) -> bool:
        owed = self._people or session.counts(tables.scorers, "scorer", is_cost=False)
        return bool(set(owed) - {key.metric for key in keys})

    def gather_pair(
        self, runner: Runner, tasks: list[list[Key]], folder: Path, asked: Asked
    ) -> Iterator[Evidence]:
        metrics = [keys[0].metric for keys in tasks]
        return self._gather(runner, metrics, asked.names if asked.strict else None)

    def lead(self, key: Key, higher_is_better: bool) -> str:
        """An automatic scorer cannot say which is better: people often order systems otherwise."""
        if key.metric in self._people:
            return "is better"
        return (
            f"scores higher on {key.metric}" if higher_is_better else f"costs less in {key.metric}"
        )

    def _gather(
        self, runner: Runner, metrics: list[str], gated: tuple[str, str] | None = None
    ) -> Iterator[Means]:
        with runner.reading(self.dataset) as session:
            reader = Reader(session)
            systems = Systems.read(reader)
            by_people = {m: sources.of_people(reader, m) for m in metrics if m in self._people}
            gaps = Gaps.read(session, gated, systems.grid, systems.written) if gated else None
        scorers = values.in_turn(runner, self.dataset, [m for m in metrics if m not in by_people])
        for metric in metrics:
            source = by_people.get(metric) or sources.of_scorer(next(scorers))
            yield Means.of(systems, source, gaps)
