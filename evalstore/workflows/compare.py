"""A verdict on two entrants, from the same paired resampling as the boards' intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evalstore.errors import EvalstoreError, UsageError
from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import ALPHA, difference, rounded
from evalstore.stats.systems import system_means
from evalstore.store import boards, catalog
from evalstore.store.boards import Key
from evalstore.store.database import Database
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.vectors.matrix import FileMatrix
from evalstore.workflows.evaluation import JudgedQueries, read_resampling
from evalstore.workflows.matrices import Grid
from evalstore.workflows.scorer_board import Judged
from evalstore.workflows.system_board import own_theta, read_values
from evalstore.workflows.vector_board import Group, groups

_CATEGORIES_SHOWN = 3
_NUMBERS = ("a", "b", "difference", "ci_low", "ci_high", "p")
_SCHEMA = pa.schema(
    {"metric": pa.string(), "within": pa.string()}
    | dict.fromkeys(_NUMBERS, pa.float64())
    | {"n": pa.int64(), "verdict": pa.string()}
)


@dataclass(frozen=True)
class Request:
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


def compare(database: Database, dataset: str | None, request: Request) -> pa.Table:
    with database.reading() as session:
        dataset = catalog.one_dataset(session, dataset)
        board = _board(session.on(dataset), request)
        keys = _current(session.on(dataset), board, request)
    pairs = {"vectors": _vectors, "scorers": _scorers, "systems": _systems}[board]
    rows = [_row(pair, request.names) for pair in pairs(database, dataset, keys, request.names)]
    return pa.Table.from_pylist(rows, _SCHEMA)


def _board(session: Session, request: Request) -> str:
    entrants = {
        "vectors": catalog.vector_sets(session).keys(),
        "scorers": catalog.scorers(session).keys(),
        "systems": catalog.system_sizes(session).keys(),
    }
    a, b = request.names
    fitting = [
        board
        for board, names in entrants.items()
        if {a, b} <= names and request.board in (None, board)
    ]
    if len(fitting) > 1:
        raise UsageError(f"These are names of both {' and '.join(fitting)}. Choose with --board.")
    if not fitting:
        raise UsageError(
            f'"{a}" and "{b}" are not two vector sets, two scorers or two systems of the dataset '
            f'"{session.dataset}". evalstore status lists them.'
        )
    return fitting[0]


def _current(session: Session, board: str, request: Request) -> list[Key]:
    """The first entrant's rows to compare on. Both entrants' must be up to date."""
    standing, (a, b) = catalog.results(session, board), request.names
    metrics = request.metrics or {"scorers": ["spearman"]}.get(board)
    if board == "systems" and not metrics:
        headline = boards.view(session, "leaderboard", {"dataset": session.dataset, "board": board})
        metrics = headline["metric"].to_pylist()
    keys = sorted(
        key
        for key in standing
        if key.entrant == a
        and key.level in ("", request.level)
        and key.metric in (metrics or [key.metric])
    )
    stale = [
        made
        for made in catalog.summarizers(session).values()
        if board == "systems" and made.name in (a, b) and not made.usable
    ]
    if stale and stale[0].status != "outdated" and stale[0].note:
        raise EvalstoreError(f'"{stale[0].name}" could not be written again: {stale[0].note}.')
    measured = sorted(
        {k.metric for k in standing if k.entrant == a and k.level in ("", request.level)}
    )
    if measured and (unknown := [name for name in request.metrics if name not in measured]):
        raise UsageError(
            f'"{a}" has no such result as "{unknown[0]}". Choose from {", ".join(measured)}, or '
            "name it to evalstore score first."
        )
    both = [*keys, *(key._replace(entrant=b) for key in keys)]
    if not keys or stale or not all(map(standing.get, both)):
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
    with database.reading() as session:
        stored = boards.results_of(session.on(dataset), "vectors", names)
        by_category = boards.view(
            session,
            "vector_categories",
            {"dataset": dataset, "metric": "neighbor_precision", "vector_set": names},
        )
    metrics, partial = [key.metric for key in keys], []
    for metric in sorted(metrics, key=lambda metric: metric != "neighbor_precision"):
        rows = [stored[name, metric] for name in names]
        if metric != "human_ndcg" and any((r["note"] or "").startswith("unranked") for r in rows):
            partial.append(metric)
        else:
            yield Pair(metric, None, list(map(boards.estimate, rows)), rows[0]["higher_is_better"])
    for group in groups(partial):
        yield from _on_shared_articles(database, dataset, group, names)
    if "neighbor_precision" in set(metrics) - set(partial):
        yield from _widest_categories(by_category, names)


def _on_shared_articles(
    database: Database, dataset: str, group: Group, names: tuple[str, str]
) -> Iterator[Pair]:
    with database.workspace.temporary() as folder:
        with database.reading() as session:
            reader = Reader(session.on(dataset))
            items, _, settings = group.read(reader)
            assert not isinstance(items, JudgedQueries)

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
    with database.reading() as session:
        reader = Reader(session.on(dataset))
        judged, scores = Judged.read(reader), [reader.scores(name) for name in names]
    judged.settings["global_intervals"] = True
    for key in keys:
        values = [judged.values(name, s, key.level) for name, s in zip(names, scores, strict=True)]
        human = judged.grid.human(judged.judgments, key.criterion)
        human[np.isnan(values[0] + values[1])] = np.nan
        found = [judged.agreement(side, human, key.level, [key.metric]) for side in values]
        yield Pair(key.metric, key.criterion, [each[key.metric] for each in found])


def _systems(
    database: Database, dataset: str, keys: list[Key], names: tuple[str, str]
) -> Iterator[Pair]:
    with database.reading() as session:
        reader, scorers = Reader(session.on(dataset)), catalog.scorers(session.on(dataset))
        grid = Grid(pa.array(sorted(set(names))), Grid.of(reader.summaries()).topics)
        settings, thetas = read_resampling(reader), reader.thetas()
        tables = [read_values(reader, key.metric, scorers)[0] for key in keys]
    if not grid.named.all():
        raise UsageError("These systems have no names: each is another system in each topic.")
    for key, table in zip(keys, tables, strict=True):
        values = grid.matrix(table)[[grid.systems.index(name).as_py() for name in names]]
        values = values[:, ~np.isnan(values).any(axis=0)]
        nothing = [Estimate(None, note="they share no topic that has a value")] * 2
        own = [f"{n}: {note}" for n in names if (note := own_theta(key.metric, thetas.get(n, "")))]
        estimates = system_means(values, **settings) if values.size else nothing
        yield Pair(key.metric, None, estimates, remark="; ".join(own) or None)
