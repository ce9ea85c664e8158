"""`neighbors`: an article's nearest articles under each vector set, or a new query's results."""

import heapq
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from evalstore.boards.vectors import listing
from evalstore.boards.vectors.listing import CannotListError, Lister
from evalstore.errors import EvalstoreError, UsageError, unknown
from evalstore.jobs.progress import Progress
from evalstore.jobs.runner import Runner
from evalstore.notes import joined
from evalstore.store import catalog, entrants, tables
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.vectors.matrix import is_zero, unit_length
from evalstore.workflows import encode

_VALUES_PER_BATCH = 2_000_000
_SCHEMA = pa.schema(
    {"vector_set": pa.string(), "rank": pa.int64(), "id": pa.string(), "cosine": pa.float64()}
    | dict.fromkeys(("category", "title"), pa.string())
)
_OF_TEXT = _SCHEMA.set(_SCHEMA.get_field_index("cosine"), pa.field("score", pa.float64()))


def check_request(article: str | None, text: str | None, k: int) -> None:
    if k < 1:
        raise UsageError("-k is a number of neighbours, 1 or more.")
    if (article is None) == (text is None) or not (text is None or text.strip()):
        raise UsageError("Give either an article's id, or a query with --text.")


def check(database: Database, dataset: str, article: str, names: Sequence[str]) -> None:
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
    for name in encode.partial_sets(database, dataset, list(found)):
        progress.notify(
            f"{name} has not encoded every article, so its true neighbours may be others."
        )
    rows = [
        dict(zip(_SCHEMA.names, (name, rank, other, -negated, *headings[other][::-1]), strict=True))
        for name, some in found.items()
        for rank, (negated, other) in enumerate(some, 1)
    ]
    return pa.Table.from_pylist(rows, _SCHEMA)


def of_text(runner: Runner, dataset: str, text: str, k: int, names: Sequence[str]) -> pa.Table:
    """With no `names`, an entrant that cannot take a new query is passed over."""
    with runner.reading(dataset) as session:
        known = entrants.of_vector_board(session)
    answering = listing.answering(known)
    if others := sorted(set(names) - set(answering)):
        raise unknown("vector set", others[0], answering)
    sets = [name for name in entrants.lineage(known, names or answering) if known[name].recipe]
    if sets:
        encode.complete(runner, dataset, sets)

    @cache
    def vectors(name: str) -> np.ndarray:
        try:
            return encode.model_of(runner, dataset, name).encode(text, queries=True)
        except EvalstoreError as error:
            raise CannotListError(name, joined(str(error).removesuffix("."))) from None

    query = pa.table({"id": [""], "text": [text]})
    rows = []
    with runner.temporary() as folder, runner.progress.bar("Searching"):
        lister = Lister(runner, dataset, folder, query, encode=vectors)
        for name in names or answering:
            try:
                (hits,) = lister.lists(name, k)
            except CannotListError as error:
                why = str(error) if error.name == name else f"{name} is made of {error}"
                if names:
                    raise UsageError(why) from None
                runner.progress.notify(f"Left out: {why}")
                continue
            if not len(hits.scores):
                runner.progress.notify(f"{name} finds nothing for it.")
            ids = hits.articles.to_pylist()
            with runner.reading(dataset) as session:
                headings = catalog.headings(session, [*ids, ""], 80)
            for rank, (id_, score) in enumerate(zip(ids, hits.scores.tolist(), strict=True), 1):
                title, category = headings[id_]
                rows.append((name, rank, id_, score, category, title))
    return pa.Table.from_pylist([dict(zip(_OF_TEXT.names, r, strict=True)) for r in rows], _OF_TEXT)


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
