"""Some evaluation articles, with the nearest others under each vector set."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.jobs.runner import Runner
from evalstore.store import catalog
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.vectors.neighbors import nearest
from evalstore.web.report import excerpts

_TITLE = 90


class Heading(NamedTuple):
    id: str
    title: str
    category: str | None


class Neighbor(NamedTuple):
    article: Heading
    cosine: float


class Neighborhood(NamedTuple):
    article: Heading
    lists: dict[str, list[Neighbor]]
    """By the name of the vector set."""


def headings(session: Session, ids: Sequence[str]) -> dict[str, Heading]:
    rows = catalog.headings(session, list(ids), _TITLE + 1).items()
    return {
        id_: Heading(id_, excerpts.cut(title or "", _TITLE), category)
        for id_, (title, category) in rows
    }


def read(
    runner: Runner, dataset: str, names: Sequence[str], asked: Sequence[str], count: int
) -> list[Neighborhood]:
    """The `count` nearest to each of the articles that are `asked`."""
    with runner.reading(dataset) as session:
        articles = Reader(session).evaluation_articles(with_category=False)
    ids = articles["id"].combine_chunks()
    copies = np.asarray(articles["copy_key"])
    rows = np.asarray(pc.index_in(pa.array(asked, pa.string()), ids))
    nearest_by_set = {}
    with runner.temporary() as folder:
        for name in names:
            with runner.reading(dataset) as session:
                vectors, _ = Reader(session).vectors(name, ids, folder / "vectors")
            nearest_by_set[name] = nearest(
                vectors[rows], vectors, count, query_copies=copies[rows], copies=copies
            )
    found_rows = {row for found, _ in nearest_by_set.values() for row in found.flat if row >= 0}
    with runner.reading(dataset) as session:
        by_id = headings(session, [*asked, *(ids[row].as_py() for row in found_rows)])

    neighborhoods = []
    for place, id_ in enumerate(asked):
        lists = {}
        for name, (found, cosines) in nearest_by_set.items():
            pairs = zip(found[place], cosines[place], strict=True)
            lists[name] = [
                Neighbor(by_id[ids[row].as_py()], float(cosine))
                for row, cosine in pairs
                if row >= 0
            ]
        neighborhoods.append(Neighborhood(by_id[id_], lists))
    return neighborhoods
