"""`neighbors`: an article's nearest articles under each vector set."""

import heapq
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.jobs.progress import Progress
from evalstore.store import catalog, entrants, tables
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.vectors.matrix import is_zero, unit_length
from evalstore.workflows.encode import partial_sets

_VALUES_PER_BATCH = 2_000_000
_SCHEMA = pa.schema(
    {"vector_set": pa.string(), "rank": pa.int64(), "id": pa.string(), "cosine": pa.float64()}
    | dict.fromkeys(("category", "title"), pa.string())
)


def check(database: Database, dataset: str, article: str, k: int, names: Sequence[str]) -> None:
    if k < 1:
        raise UsageError("-k is a number of neighbours, 1 or more.")
    with database.reading(dataset) as session:
        known = entrants.vector_sets(session)
        if not session.first(tables.articles, id=article):
            raise UsageError(f'The dataset "{dataset}" has no article with the id "{article}".')
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f'There is no vector set "{unknown[0]}". See evalstore status.')
    if not known:
        raise UsageError("There are no vector sets yet. Run evalstore embed or evalstore score.")


def neighbors(
    database: Database, progress: Progress, dataset: str, article: str, k: int, names: Sequence[str]
) -> pa.Table:
    with database.reading(dataset) as session:
        known = entrants.vector_sets(session)
        with progress.bar("Finding neighbours"):
            found = {name: _nearest(session, name, article, k) for name in sorted(names or known)}
        ids = [article, *(other for some in found.values() for _, other in some)]
        headings = catalog.headings(session, ids, 80)
    title, category = headings[article]
    progress.notify(f"Neighbours of {article}: {f'[{category}] ' if category else ''}{title}")
    for name, some in found.items():
        if not some:
            progress.notify(f"{name} has no neighbours for it: it has no vector, or a zero one.")
        elif not known[name].state.usable:
            progress.notify(f"{name} is {known[name].note or 'yet to be built again'}.")
    for name in partial_sets(database, dataset, list(found)):
        progress.notify(
            f"{name} has not encoded every article, so its true neighbours may be others."
        )
    rows = [
        dict(zip(_SCHEMA.names, (name, rank, other, -negated, *headings[other][::-1]), strict=True))
        for name, some in found.items()
        for rank, (negated, other) in enumerate(some, 1)
    ]
    return pa.Table.from_pylist(rows, _SCHEMA)


def _nearest(session: Session, name: str, article: str, k: int) -> list[tuple[float, str]]:
    """Each one's negated cosine and id. sql/neighbors.sql gives the same, in far more memory."""
    query = np.array(
        [session.first(tables.vectors, "vector", vector_set=name, article_id=article) or [0]], float
    )
    if is_zero(query).all():
        return []
    candidates = """
        select article_id, vector from vectors
        anti join (
            select id as article_id from articles where dataset = :dataset
                and copy_key = (select copy_key from articles where dataset = :dataset and id = :id)
        ) using (article_id)
        where dataset = :dataset and vector_set = :name
    """
    best: list[tuple[float, str]] = []
    with session.batches(
        candidates, 1 + _VALUES_PER_BATCH // query.size, id=article, name=name
    ) as batches:
        for batch in batches:
            vectors = batch["vector"].flatten().to_numpy().reshape(len(batch), -1).astype(float)
            # Rounded, so that equal vectors tie wherever they lie in a batch.
            negated = (unit_length(vectors) @ -unit_length(query)[0]).round(14)
            rows = np.flatnonzero(
                ~is_zero(vectors) & (negated <= (best[-1][0] if len(best) == k else 1))
            )
            ids = batch["article_id"].take(rows).to_pylist()
            best = heapq.nsmallest(k, [*best, *zip(negated[rows].tolist(), ids, strict=True)])
    return best
