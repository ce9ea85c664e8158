"""Every system under every scorer, and by people."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa

from evalstore.boards.board import Board
from evalstore.boards.evidence import Evidence, Solo
from evalstore.boards.item_pairs import Texts
from evalstore.boards.requests import Asked, Request
from evalstore.boards.slices import Of
from evalstore.boards.systems import side_by_side, sources
from evalstore.boards.systems.gathering import gathered
from evalstore.jobs.runner import Runner
from evalstore.store import catalog, tables, versions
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
        self._latest = versions.latest_of(session)
        self._previous = versions.predecessors(session)
        self._people = sources.people(session)
        self._scorers = dict(session.find(tables.scorers, "scorer", "is_cost", order_by="scorer"))
        """Whether each is a cost."""
        rules = list(session.counts(tables.rules, "scorer"))
        self._rules = rules if rules and catalog.contents(session).texts else []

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
        return gathered(runner, self.dataset, [keys[0].metric for keys in tasks])

    def stand_in(self, name: str) -> str:
        return self._latest.get(name, name)

    def predecessor(self, session: Session, name: str) -> str | None:
        previous = self._previous.get(name)
        stands = previous and session.first("outputs", entrant=previous, has_lapsed=False)
        return previous if stands else None

    def usual(self, session: Session, asked: Asked, keys: list[Key]) -> list[Key]:
        """People's rankings, or with none the headline ones."""
        if asked.metrics or asked.criteria:
            return sorted(keys)
        names = self._people or list(session.counts("leaderboard", "metric", board=self.name))
        return [Key(self.name, name, asked.names[0]) for name in sorted(names)]

    def deciding(self, session: Session, keys: list[Key]) -> list[Key]:
        """People's rankings. An assisted one has the same ratings as the plain one, and takes its
        place if it ranks all the same systems."""
        ranked = defaultdict[str, set[str]](set)
        with_ranks = {"board": self.name, "sliced_by": "", "state": "done"}
        for metric, system in session.find(tables.results, "metric", "entrant", **with_ranks):
            ranked[metric].add(system)
        names = set(self._people)
        for criterion in sources.assistants(session):
            plain, assisted = f"human:{criterion}", f"assisted:{criterion}"
            covers = ranked[assisted] and ranked[assisted] >= ranked[plain]
            names.remove(plain if covers else assisted)
        return sorted(key for key in keys if key.metric in names)

    def lacks_a_headline(self, session: Session, keys: list[Key]) -> bool:
        return bool({*self._people, *self._rules} - {key.metric for key in keys})

    def is_proxy(self, key: Key) -> bool:
        return key.metric not in self._people and self.is_of_quality(key)

    def is_cost(self, key: Key) -> bool:
        return bool(self._scorers.get(key.metric))

    def rules(self) -> list[Key]:
        return [Key(self.name, name, "") for name in self._rules]

    def gather_pair(
        self, runner: Runner, tasks: list[list[Key]], folder: Path, asked: Asked
    ) -> Iterator[Evidence]:
        metrics = [keys[0].metric for keys in tasks]
        return gathered(runner, self.dataset, metrics, asked.names, is_strict=asked.strict)

    def alone(self, runner: Runner, key: Key, asked: Asked) -> Solo:
        names = [*asked.names, *filter(None, [self._previous.get(key.entrant)])]
        means = next(gathered(runner, self.dataset, [key.metric], names, is_strict=True))
        return means.alone(key, asked.names[1] if asked.names[1:] else None)

    def items_of(self, session: Session, key: Key, rival: str) -> pa.Table:
        return side_by_side.items(session, key, rival)

    def texts_of(self, session: Session, key: Key, rival: str, items: pa.Array) -> Texts:
        return side_by_side.texts(session, key, rival, items)

    def lead(self, key: Key, higher_is_better: bool) -> str:
        """An automatic scorer cannot say which is better: people often order systems otherwise."""
        if key.metric in self._people:
            return "is better"
        return (
            f"scores higher on {key.metric}" if higher_is_better else f"costs less in {key.metric}"
        )
