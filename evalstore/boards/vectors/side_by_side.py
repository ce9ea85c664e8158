"""What two entrants found for some queries, as texts to read beside their values."""

import pyarrow as pa

from evalstore.boards.item_pairs import Texts
from evalstore.boards.vectors.listing import CannotListError, Lister
from evalstore.jobs.runner import Runner
from evalstore.store import catalog, search_inputs
from evalstore.store.reader import Reader
from evalstore.vectors.metrics.retrieval import TOP

_TITLE = 40


def texts(runner: Runner, dataset: str, names: tuple[str, str], queries: pa.Array) -> Texts:
    """a_text and b_text: a line for each of the first ten results, with its label or a `?`."""
    with runner.reading(dataset) as session:
        rows = search_inputs.queries(Reader(session), queries)
        labelled = session.find("relevance", "query", "article", "value", query=queries.to_pylist())
    labels = {(query, article): f"{value:.3g}" for query, article, value in labelled}
    columns = {}
    with runner.temporary() as folder:
        lister = Lister(runner, dataset, folder, rows)
        for column, name in zip(("a_text", "b_text"), dict.fromkeys(names), strict=False):
            try:
                lists = [hits.articles.to_pylist() for hits in lister.lists(name, TOP)]
            except CannotListError:
                continue  # It has no value either, and the board says why.
            with runner.reading(dataset) as session:
                ids = list({article for articles in lists for article in articles})
                headings = catalog.headings(session, [*ids, ""], _TITLE)
            lines = []
            for query, articles in zip(queries.to_pylist(), lists, strict=True):
                lines.append(
                    "\n".join(
                        _line(rank, labels.get((query, id_), "?"), id_, headings.get(id_))
                        for rank, id_ in enumerate(articles, 1)
                    )
                )
            columns[column] = pa.array(lines, pa.string())
    return columns


def _line(rank: int, label: str, id_: str, heading: tuple[str, str | None] | None) -> str:
    title = " ".join((heading[0] or "").split())[:_TITLE] if heading else ""
    return f"{rank}. [{label}] {id_} {title}".rstrip()
