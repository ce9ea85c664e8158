"""`compare`: a verdict on two entrants, from the boards' own statistics and paired draws."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evalstore import registry
from evalstore.errors import EvalstoreError, UsageError
from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import ALPHA, difference, rounded
from evalstore.store import catalog, results, tables
from evalstore.store.database import Database
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.vectors.matrix import FileMatrix
from evalstore.vectors.metrics.estimators import RatedQueries
from evalstore.workflows.summaries import values
from evalstore.workflows.summaries.scorer_board import Judged
from evalstore.workflows.summaries.system_board import Systems, by_people
from evalstore.workflows.vectors.board import Group, groups

_CATEGORIES_SHOWN = 3
_NUMBERS = ("a", "b", "difference", "ci_low", "ci_high", "p")
_SCHEMA = pa.schema(
    {"metric": pa.string(), "within": pa.string()}
    | dict.fromkeys(_NUMBERS, pa.float64())
    | {"n": pa.int64(), "verdict": pa.string()}
)


@dataclass(frozen=True)
class Comparison:
    names: tuple[str, str]
    board: str | None = None
    metrics: Sequence[str] = ()
    """Vector metrics, measures of agreement, or the scorers that rank systems."""
    level: str = "summary"


@dataclass(frozen=True)
class Pair:
    metric: str
    within: str | None
    estimates: Sequence[Estimate]
    higher_is_better: bool = True
    remark: str | None = None


def compare(database: Database, dataset: str | None, asked: Comparison) -> pa.Table:
    with database.reading() as session:
        dataset = catalog.one_dataset(session, dataset)
        board = _board(session.on(dataset), asked)
        keys = _current(session.on(dataset), board, asked)
    pairs = {"vectors": _vectors, "scorers": _scorers, "systems": _systems}[board]
    rows = [_row(pair, asked.names) for pair in pairs(database, dataset, keys, asked.names)]
    return pa.Table.from_pylist(rows, _SCHEMA)


def _board(session: Session, asked: Comparison) -> str:
    entrants = {
        "vectors": catalog.vector_sets(session).keys(),
        "scorers": session.counts(tables.scorers, "scorer", is_cost=False).keys(),
        "systems": catalog.systems(session).keys(),
    }
    a, b = asked.names
    fitting = [
        board
        for board, names in entrants.items()
        if {a, b} <= names and asked.board in (None, board)
    ]
    if len(fitting) > 1:
        raise UsageError(f"These are names of both {' and '.join(fitting)}. Choose with --board.")
    if not fitting:
        raise UsageError(
            f'"{a}" and "{b}" are not two vector sets, two scorers or two systems of the dataset '
            f'"{session.dataset}". evalstore status lists them.'
        )
    return fitting[0]


def _current(session: Session, board: str, asked: Comparison) -> list[Key]:
    """The first entrant's rows to compare on. Both entrants' must be up to date."""
    standing, (a, b) = results.states(session, board), asked.names
    metrics = asked.metrics or {"scorers": ["spearman"]}.get(board)
    if board == "systems" and not metrics:
        headline = results.view(
            session, "leaderboard", {"dataset": session.dataset, "board": board}
        )
        metrics = headline["metric"].to_pylist()
    keys = sorted(
        key
        for key in standing
        if key.entrant == a
        and key.level in ("", asked.level)
        and key.metric in (metrics or [key.metric])
    )
    measured = sorted(
        {k.metric for k in standing if k.entrant == a and k.level in ("", asked.level)}
    )
    if measured and (unknown := [name for name in asked.metrics if name not in measured]):
        raise UsageError(
            f'"{a}" has no such result as "{unknown[0]}". Choose from {", ".join(measured)}, or '
            "name it to evalstore score first."
        )
    both = [*keys, *(key._replace(entrant=b) for key in keys)]
    if not keys or any(standing[key].due for key in both):
        raise EvalstoreError(
            f'"{a}" and "{b}" have no such results that are up to date. Run evalstore score.'
        )
    return keys


def _row(pair: Pair, names: tuple[str, str]) -> dict[str, object]:
    a, b = pair.estimates
    gap = difference(a, b)
    leader = names[((gap.value or 0) > 0) != pair.higher_is_better]
    if gap.value is None:
        verdict = f"not comparable: {a.note if a.value is None else b.note}"
    elif gap.p is None:
        verdict = f"{leader} is ahead, untested" if gap.value else "equal, untested"
    else:
        verdict = f"{leader} is better" if gap.p < ALPHA else "cannot be told apart"
    values = (a.value, b.value, gap.value, gap.low, gap.high, gap.p)
    numbers = [None if value is None else float(rounded(value)) for value in values]
    return {"metric": pair.metric, "within": pair.within, "n": min(a.n, b.n)} | {
        **dict(zip(_NUMBERS, numbers, strict=True)),
        "verdict": verdict + (f" ({pair.remark})" if pair.remark else ""),
    }


def _vectors(
    database: Database, dataset: str, keys: list[Key], names: tuple[str, str]
) -> Iterator[Pair]:
    with database.reading(dataset) as session:
        stored = results.read(session, board="vectors", entrant=names)
        directions = results.directions(session)
        picked = {"metric": "neighbor_precision", "vector_set": names}
        by_category = results.view(session, "vector_categories", picked)
    metrics, known = [key.metric for key in keys], registry.available(registry.Metric)
    partial = []
    for key in sorted(keys, key=lambda key: key.metric != "neighbor_precision"):
        estimates, metric = [stored[key._replace(entrant=n)] for n in names], known.get(key.metric)
        if metric and metric.needs != "rated queries" and any(e.unranked for e in estimates):
            partial.append(metric)
        else:
            yield Pair(key.metric, None, estimates, directions[key.metric])
    for group in groups(partial):
        yield from _on_shared_articles(database, dataset, group, names)
    if "neighbor_precision" in set(metrics) - {metric.name for metric in partial}:
        yield from _widest_categories(by_category, names)


def _on_shared_articles(
    database: Database, dataset: str, group: Group, names: tuple[str, str]
) -> Iterator[Pair]:
    with database.workspace.temporary() as folder:
        with database.reading() as session:
            reader = Reader(session.on(dataset))
            items, settings = group.read(reader)
            assert not isinstance(items, RatedQueries)

            def read(ids: pa.Array) -> list[tuple[FileMatrix, np.ndarray]]:
                return [reader.vectors(n, ids, folder / str(i)) for i, n in enumerate(names)]

            shared = items.within(np.logical_and(*(found for _, found in read(items.ids))))
            matrices = [matrix for matrix, _ in read(shared.ids)]
        found = [group.measure(shared, matrix, settings).estimates for matrix in matrices]
    for metric in group.metrics:
        estimates = [each[metric.name] for each in found]
        yield Pair(
            metric.name, None, estimates, metric.higher_is_better, "on the articles both have"
        )


def _widest_categories(rows: pa.Table, names: tuple[str, str]) -> list[Pair]:
    """These are chosen for their gaps, so a test of them would mislead."""
    found = {
        (r["category"], r["vector_set"]): Estimate(r["value"], n=r["n"]) for r in rows.to_pylist()
    }
    pairs = [
        Pair("neighbor_precision", category, [found[category, name] for name in names])
        for category in sorted({category for category, _ in found})
        if all((category, name) in found for name in names)
    ]
    pairs.sort(key=lambda pair: -abs(difference(*pair.estimates).value or 0))
    return pairs[:_CATEGORIES_SHOWN]


def _scorers(
    database: Database, dataset: str, keys: list[Key], names: tuple[str, str]
) -> Iterator[Pair]:
    with database.reading(dataset) as session:
        judged = Judged.read(reader := Reader(session))
        scored = {each.name: each for each in values.read(reader, names)}
    judged.settings["global_intervals"] = True
    for key in keys:
        sides = [judged.scores(scored[name], key.level) for name in names]
        human = np.where(np.isnan(sides[0] + sides[1]), np.nan, judged.human[key.criterion])
        found = [judged.estimates(side, human, key.level, [key.metric]) for side in sides]
        yield Pair(key.metric, key.criterion, [each[key.metric] for each in found])


def _systems(
    database: Database, dataset: str, keys: list[Key], names: tuple[str, str]
) -> Iterator[Pair]:
    with database.reading(dataset) as session:
        systems, metrics = Systems.read(reader := Reader(session)), [key.metric for key in keys]
        rankings = [*by_people(reader, metrics), *values.read(reader, metrics)]
    if not all(systems.grid.named[systems.grid.systems.index(name).as_py()] for name in names):
        raise UsageError("These systems have no names: each is another system in each topic.")
    for scored in sorted(rankings, key=lambda scored: scored.name):
        found = systems.estimates(scored, only=names)
        remarks = [f"{name}: {note}" for name in names if (note := systems.remark(name, scored))]
        yield Pair(
            scored.name,
            None,
            [found[name] for name in names],
            not scored.is_cost,
            "; ".join(remarks) or None,
        )
