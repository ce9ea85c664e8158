"""Runs: what a search engine or a reranker found for each query. They need no texts."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading import by_column, by_query, trec
from evalstore.formats.reading.by_column import Column
from evalstore.formats.reading.cells import required, to_required_key
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.numbers import NumberReader
from evalstore.formats.reading.problems import Reading, quote
from evalstore.formats.reading.sources import Source, open_table, path_of
from evalstore.formats.reading.table import FileTable
from evalstore.inputs import spelling
from evalstore.inputs.kind import InputKind, StatusLine, StoreOptions
from evalstore.inputs.merge import Merge
from evalstore.inputs.search import ARTICLE, QUERY, id_columns
from evalstore.store import entrants, tables
from evalstore.store.arrow_files import read_arrow
from evalstore.store.digests import checksums
from evalstore.store.session import Session
from evalstore.store.statements import Query

MOST_RESULTS = 20_000_000
"""A run is put in order in memory."""
_RESULTS_PER_BATCH = 200_000
_NEARLY_ALL = 0.9
_ENOUGH_ROWS = 20
_KNOWN_QUERIES = f"{spelling.QUERIES} union select query from relevance where dataset = :dataset"


class Runs(InputKind):
    """A row is one query's results. A file has a row for each result."""

    name = "run"
    table = tables.found_articles
    form = Form("runs", required=(QUERY, ARTICLE, ("score", "rank")))
    label = 'the list of results for query "{query}"'
    digests = ("checksum",)
    remedy = "Pass --replace to overwrite the run, or pick another --name."

    def read(self, sources: Sequence[Source], reading: Reading) -> Iterator[pa.RecordBatch]:
        results = _Results()
        for source in sources:
            path = path_of(source)
            if path and trec.is_in(trec.RUN, path, reading):
                opened: Any = nullcontext(trec.table(trec.RUN, path, reading))
            elif path and by_query.is_in(path, reading, self.form.names):
                opened = nullcontext(by_query.table(path, reading, "score"))
            else:
                opened = open_table(source, self.form, reading)
            with opened as table:
                results.add(table, reading)
                table.report_ignored(self.form, reading)
        if not reading.problem_count:
            yield from results.by_query()

    def digested(self, batch: pa.RecordBatch) -> dict[str, pa.Array]:
        ids = pc.binary_join(batch["articles"], "\n").cast(pa.binary()).to_pylist()
        scores = (np.asarray(row.values, "<f8").tobytes() for row in batch["scores"])
        return {"checksum": checksums(a + b for a, b in zip(ids, scores, strict=True))}

    def scope(self, options: StoreOptions) -> dict[str, Any]:
        return {"searcher": options.name}

    def before(self, merge: Merge) -> None:
        session, name = merge.session, str(merge.options.name)
        known = entrants.of_vector_board(session)
        if name in known and known[name].kind != "baseline" and known[name].method != entrants.RUN:
            raise InputError(f'"{name}" is a vector set or a fusion. Pick another --name.')
        stored = [other for other in known if known[other].kind != "baseline"]
        spelling.refuse_look_alikes("run", [name], stored)
        spelling.refuse_decimal_ids(merge, "query", _KNOWN_QUERIES)
        _check_queries(merge)
        _check_articles(merge)
        # What is left of last week's run must not stand in for what this one lacks.
        if merge.options.replace and not merge.options.patch:
            lacking = "query not in (select query from incoming)"
            gone = session.delete(self.table, lacking, **merge.scope)
            merge.tell(gone, "Queries that the run no longer has (--patch keeps them)")
        row = {"searcher": name, "method": entrants.RUN, "parents": []}
        session.put(tables.searchers, pa.Table.from_pylist([row], tables.searchers.arrow))

    def exported(self, session: Session, name: str | None) -> Query:
        if name not in (runs := self.parts(session)):
            names = ", ".join(map(str, runs)) or "there are none"
            raise UsageError(f"Name a run with --name: {names}.")
        return session.select("search_results", "query", "article", "rank", "score", run=name)

    def parts(self, session: Session) -> list[str | None]:
        return list(session.counts(tables.searchers, "searcher", method=entrants.RUN))

    def status(self, session: Session) -> Iterator[StatusLine]:
        for name, count in session.counts(self.table, "searcher").items():
            yield name, count, None


def _check_queries(merge: Merge) -> None:
    session = merge.session
    example = session.value(f"select min(id) from ({_KNOWN_QUERIES})")
    if example is None:
        return
    total, unknown, first = session.rows(
        f"""select count(*), count(*) filter (query not in ({_KNOWN_QUERIES})), min(query)
        from incoming"""
    )[0]
    if unknown == total:
        raise InputError(
            f"The run knows none of the dataset's queries: it has {quote(first)}, and the dataset "
            f"{quote(example)}. Check the ids, and --dataset."
        )
    merge.tell(unknown, "Queries that have neither a text nor a label")


def _check_articles(merge: Merge) -> None:
    """By the first batch, which is enough to tell ids that are written another way."""
    session = merge.session
    found = next(read_arrow(merge.staged))["articles"].flatten().unique()
    example = session.first(tables.articles, "id")
    with session.viewing("found", pa.table({"id": found})):
        if example and not session.first(tables.articles, where="id in (from found)"):
            raise InputError(
                f"The run knows none of the dataset's articles: it has {quote(found[0])}, and the "
                f"dataset {quote(example)}. Check the ids, and --dataset."
            )


class _Results:
    """A run's rows as they are read, which may be in any order."""

    def __init__(self) -> None:
        self._batches: list[pa.RecordBatch] = []
        self._queries: dict[str, int] = {}
        self._files: list[str] = []
        self._count = 0

    def add(self, table: FileTable, reading: Reading) -> None:
        numbers = NumberReader(reading.options.decimal, table.semicolons)
        columns = {
            ours: Column(theirs, to_required_key, pa.string())
            for ours, theirs in id_columns(table, reading).items()
        }
        is_standard = numbers.mark == "."
        for name in {"score", "rank"} & set(table.columns):
            columns[name] = Column(name, partial(required, numbers), pa.float64(), is_standard)
        self._files.append(table.file)
        for batch in by_column.batches(table, reading, columns):
            self._count += len(batch)
            if self._count > MOST_RESULTS:
                raise InputError(
                    f"A run has at most {MOST_RESULTS:,} results. Keep fewer for each query."
                )
            self._batches.append(self._compact(batch))

    def _compact(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        queries = batch["query"].dictionary_encode()
        ids = queries.dictionary.to_pylist()
        numbers = [self._queries.setdefault(id_, len(self._queries)) for id_ in ids]
        has = batch.column_names
        columns = {
            "query": pa.array(numbers, pa.int32()).take(queries.indices),
            "article": batch["article"],
            "score": batch["score"] if "score" in has else pc.negate(batch["rank"]),
            "rank": np.asarray(batch["rank"] if "rank" in has else [0] * len(batch), np.float32),
            "file": np.full(len(batch), len(self._files) - 1, np.int16),
            "line": batch["line"].cast(pa.int32()),
        }
        return pa.record_batch(columns)

    def by_query(self) -> Iterator[pa.RecordBatch]:
        """Rows of `found_articles`."""
        if not self._count:
            return
        rows = pa.Table.from_batches(self._batches)
        self._batches.clear()
        # Some engines give no scores, and fill the column with one number.
        if pc.min(rows["score"]) == pc.max(rows["score"]):
            ranks = rows["rank"].cast(pa.float64())
            rows = rows.set_column(rows.column_names.index("score"), "score", pc.negate(ranks))
        queries = rows["query"].to_numpy()
        if (np.diff(queries) < 0).any():
            rows = rows.sort_by("query")
        starts = np.append(0, np.cumsum(np.bincount(queries)))
        cuts = starts[np.searchsorted(starts, np.arange(0, len(rows), _RESULTS_PER_BATCH))]
        ids = pa.array(self._queries, pa.string())
        for start, stop in pairwise(np.union1d(cuts, len(rows))):
            yield self._lists(pa.concat_batches(rows[start:stop].to_batches()), ids)

    def _lists(self, rows: pa.RecordBatch, ids: pa.Array) -> pa.RecordBatch:
        """`rows` are all the results of some queries."""
        self._refuse_repeats(rows, ids)
        rows = rows.sort_by(
            [("query", "ascending"), ("score", "descending"), ("article", "ascending")]
        )
        self._refuse_distances(rows)
        firsts = np.flatnonzero(np.diff(rows["query"].to_numpy(), prepend=-1))
        offsets = np.append(firsts, len(rows))
        columns = {
            "query": ids.take(rows["query"].take(firsts)),
            "articles": pa.ListArray.from_arrays(offsets, rows["article"]),
            "scores": pa.ListArray.from_arrays(offsets, rows["score"]),
            "file": pa.array(self._files).take(rows["file"].take(firsts)),
            "line": np.minimum.reduceat(rows["line"].to_numpy(), firsts).astype(np.int64),
        }
        return pa.record_batch(columns)

    def _refuse_repeats(self, rows: pa.RecordBatch, ids: pa.Array) -> None:
        articles = rows["article"].dictionary_encode().indices.to_numpy()
        pairs = rows["query"].to_numpy().astype(np.int64) * len(rows) + articles
        order = np.argsort(pairs, kind="stable")
        repeats = np.flatnonzero(np.diff(pairs[order]) == 0)
        if len(repeats):
            place = repeats[0]
            first, again = rows.take(order[place : place + 2]).to_pylist()
            raise InputError(
                f"{self._files[again['file']]}, line {again['line']}: article "
                f"{quote(again['article'])} is on line {first['line']} too, for query "
                f"{quote(ids[again['query']])}. Keep the better of the two. If these are passages "
                "or several runs, give each article's best result, and one run at a time."
            )

    def _refuse_distances(self, rows: pa.RecordBatch) -> None:
        """Read as scores, distances would turn every list upside down."""
        is_lower = (np.diff(rows["query"].to_numpy()) == 0) & (
            np.diff(rows["score"].to_numpy()) < 0
        )
        by_rank = np.diff(rows["rank"].to_numpy())[is_lower]
        by_line = np.diff(rows["line"].to_numpy())[is_lower]
        # Without ranks, the order of the file tells, if there are too many rows for luck.
        steps = by_rank if by_rank.any() or len(by_line) < _ENOUGH_ROWS else by_line
        if len(steps) and (steps < 0).mean() > _NEARLY_ALL:
            raise InputError(
                f"{self._files[0]}: the scores rise down each list. The highest comes first, so "
                "negate them if they are distances. If they are not, put the best result first."
            )
