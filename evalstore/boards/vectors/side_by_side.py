"""What two entrants found for some queries, to read beside their values."""

from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from evalstore.boards.item_pairs import Texts
from evalstore.boards.vectors.listing import CannotListError, Lister
from evalstore.jobs.runner import Runner
from evalstore.store import catalog, search_inputs
from evalstore.store.reader import Reader
from evalstore.vectors.metrics.retrieval import TOP

_TITLE = 40


class Result(NamedTuple):
    id: str
    title: str
    label: float | None
    """How relevant it is to the query. None if nobody has said."""


def results(
    runner: Runner, dataset: str, names: Iterable[str], queries: pa.Array, title_length: int
) -> dict[str, list[list[Result]]]:
    """Each entrant's first ten results for each query. One that cannot search is left out."""
    with runner.reading(dataset) as session:
        rows = search_inputs.queries(Reader(session), queries)
        labelled = session.find("relevance", "query", "article", "value", query=queries.to_pylist())
    labels = {(query, article): value for query, article, value in labelled}
    found = {}
    with runner.temporary() as folder:
        lister = Lister(runner, dataset, folder, rows)
        for name in dict.fromkeys(names):
            try:
                found[name] = [hits.articles.to_pylist() for hits in lister.lists(name, TOP)]
            except CannotListError:
                continue  # It has no value either, and the board says why.
    ids = {id_ for lists in found.values() for articles in lists for id_ in articles}
    with runner.reading(dataset) as session:
        headings = catalog.headings(session, [*ids, ""], title_length)
    titles = {id_: " ".join((title or "").split()) for id_, (title, _) in headings.items()}

    def result(query: str, id_: str) -> Result:
        return Result(id_, titles.get(id_, "")[:title_length], labels.get((query, id_)))

    return {
        name: [
            [result(query, id_) for id_ in articles]
            for query, articles in zip(queries.to_pylist(), lists, strict=True)
        ]
        for name, lists in found.items()
    }


def texts(runner: Runner, dataset: str, names: tuple[str, str], queries: pa.Array) -> Texts:
    """a_text and b_text: a line for each of the first ten results, with its label or a `?`."""
    found = results(runner, dataset, names, queries, _TITLE)
    columns = zip(("a_text", "b_text"), dict.fromkeys(names), strict=False)
    return {
        column: pa.array(map(_lines, found[name]), pa.string())
        for column, name in columns
        if name in found
    }


def _lines(found: list[Result]) -> str:
    lines = []
    for rank, result in enumerate(found, 1):
        label = "?" if result.label is None else f"{result.label:.3g}"
        lines.append(f"{rank}. [{label}] {result.id} {result.title}".rstrip())
    return "\n".join(lines)
