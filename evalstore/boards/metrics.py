"""The board of vector metrics: how well each cheap one orders the sets as one with labels does."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from evalstore import registry
from evalstore.boards.board import Board
from evalstore.boards.evidence import Evidence, Rows
from evalstore.boards.requests import Request
from evalstore.boards.vectors.board import VectorBoard
from evalstore.boards.vectors.yardsticks import LABELLED
from evalstore.jobs.runner import Runner
from evalstore.registry import Metric
from evalstore.stats.estimate import Estimate
from evalstore.stats.ordering import order_agreement
from evalstore.store import results
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.store.session import Session

_CHEAP = ("categories", "titles")
# These would only repeat what nDCG says.
_LEFT_OUT = ("search_recall", "search_mrr", "search_judged", "search_ndcg_judged")
_VECTORS = VectorBoard.name
_ITS_RUNS = """
    select run_id from results where dataset = :dataset and board = :board and sliced_by = ''
"""


class MetricBoard(Board):
    """A cheap metric is an entrant here, and a metric with labels is a criterion."""

    name = "metrics"
    method = "order_agreement"
    is_joint = True

    def places(self, session: Session, request: Request) -> list[Key]:
        if request.metrics is None:
            return []
        known = registry.available(Metric)
        needs = {
            name: known[name].needs if name in known else "categories"
            for name in results.directions(session, _VECTORS)
            if name not in _LEFT_OUT
        }
        labelled = [name for name in needs if needs[name] in LABELLED]
        cheap = [name for name in needs if needs[name] in _CHEAP]
        return [Key(self.name, "kendall", one, other) for other in labelled for one in cheap]

    def can_have(self, session: Session) -> Callable[[Key], bool]:
        is_possible = VectorBoard(session).is_possible
        measured = {name for name in results.directions(session, _VECTORS) if is_possible(name)}
        return lambda key: {key.entrant, key.criterion} <= measured

    def task(self, key: Key) -> str:
        return "metric_agreement"

    def gather(self, runner: Runner, tasks: list[list[Key]], folder: Path) -> Iterator[Evidence]:
        with runner.reading(self.dataset) as session:
            reader = Reader(session)
            settings = reader.resampling()
            reader.depend(f"results:{_VECTORS}")
            reader.follow(reader.read_by(_ITS_RUNS, board=_VECTORS))
            states = results.states(session, _VECTORS)
            directions = results.directions(session, _VECTORS)
            stored = results.read(session, board=_VECTORS, sliced_by="")
        values = defaultdict[str, dict[str, Estimate]](dict)
        for key, estimate in sorted(stored.items()):
            if states[key].usable and estimate.value is not None:
                values[key.metric][key.entrant] = results.oriented(estimate, directions[key.metric])
        ids = pa.array([], pa.string())
        yield _Orders(inputs=reader.inputs, ids=ids, settings=settings, values=values)


@dataclass(kw_only=True)
class _Orders(Evidence):
    values: Mapping[str, dict[str, Estimate]]
    """By metric and vector set. Higher is better."""

    def estimates(self, keys: list[Key], rows: Rows) -> dict[Key, Estimate]:
        estimates = {}
        for key in keys:
            cheap, labelled = self.values[key.entrant], self.values[key.criterion]
            sets = [name for name in cheap if name in labelled]
            sides = [cheap[name] for name in sets], [labelled[name] for name in sets]
            estimates[key] = order_agreement(*sides, **self.settings)
        return estimates
