"""`export` of what a team needs to ship a winner: its results, its vectors and its model."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy

from evalstore.boards.vectors import listing
from evalstore.boards.vectors.listing import Lister
from evalstore.endpoints import Endpoint
from evalstore.errors import UsageError, unknown
from evalstore.formats.writing import trec
from evalstore.formats.writing.files import replacing, write
from evalstore.inputs import KINDS
from evalstore.jobs.runner import Runner
from evalstore.makers.vectors import text_model, texts_due
from evalstore.makers.vectors.recipes import Recipe
from evalstore.makers.vectors.text_model import Model
from evalstore.store import entrants, search_inputs, tables
from evalstore.store.arrow_files import ROWS_PER_BATCH
from evalstore.store.reader import Reader
from evalstore.vectors.hits import Hits
from evalstore.vectors.matrix import is_zero
from evalstore.vectors.shrinking import Shrinker
from evalstore.workflows import encode
from evalstore.workflows.export import File, check_free

_RESULTS = pa.schema(
    {"query": pa.string(), "article": pa.string(), "rank": pa.int64(), "score": pa.float64()}
)


def run(runner: Runner, dataset: str, name: str | None, path: Path, force: bool) -> list[File]:
    """All of an imported run, or any other entrant's first 100 results for each query."""
    files = [File(path, "run", name)]
    check_free(files, force)
    with runner.reading(dataset) as session:
        known = entrants.of_vector_board(session)
        if name is None or name not in listing.answering(known):
            names = ", ".join(listing.answering(known)) or "there are none"
            raise UsageError(f"Name a run, a fusion or a vector set with --name: {names}.")
        if name in KINDS["run"].parts(session):
            with session.batches(KINDS["run"].exported(session, name), ROWS_PER_BATCH) as batches:
                _write_run(batches, name, path)
            return files
        queries = search_inputs.queries(Reader(session))
        left_out = session.count(tables.queries) - len(queries)
    if not len(queries):
        raise UsageError(f'The dataset "{dataset}" has no queries. Ingest them first.')
    if sets := [n for n in entrants.lineage(known, [name]) if known[n].recipe]:
        encode.complete(runner, dataset, sets, texts_due.ASKED)
    with runner.temporary() as folder, runner.progress.bar(f"{dataset}: searching"):
        lists = Lister(runner, dataset, folder, queries, needed=0).lists(name)
    if empty := sum(not len(hits.scores) for hits in lists):
        runner.progress.notify(f"Queries for which it finds nothing, or has no vector: {empty:,}.")
    if left_out > 0:
        runner.progress.notify(f"Queries that have no label, and are left out: {left_out:,}.")
    _write_run(_as_batches(queries["id"].to_pylist(), lists), name, path)
    return files


def _as_batches(queries: list[str], lists: list[Hits]) -> Iterator[pa.RecordBatch]:
    for query, hits in zip(queries, lists, strict=True):
        ranks = np.arange(len(hits.scores)) + 1
        columns = [pa.repeat(query, len(ranks)), hits.articles, ranks, hits.scores]
        yield pa.record_batch(columns, schema=_RESULTS)


def _write_run(batches: Iterable[pa.RecordBatch], name: str, path: Path) -> None:
    if path.suffix.lower() in trec.SUFFIXES:
        trec.write_run(batches, name, path)
    else:
        write(
            pa.RecordBatchReader.from_batches(_RESULTS, (b.cast(_RESULTS) for b in batches)), path
        )


def vectors(runner: Runner, dataset: str, name: str | None, path: Path, force: bool) -> list[File]:
    """An array in the set's own precision, and beside it the id of each row."""
    if path.suffix.lower() != ".npy":
        raise UsageError(f"An array's file ends in .npy, which {path} does not.")
    with runner.reading(dataset) as session:
        query = KINDS["vectors"].exported(session, name)
        (stored,) = session.find(tables.vector_sets, vector_set=name)
        vector_set = entrants.vector_sets(session)[str(name)]
    files = [File(path, "vectors", name), File(path.with_suffix(".ids.txt"), "ids", name)]
    shrinker = None
    if stored.bits == 8 and stored.parent:
        recipe = Recipe.from_json(vector_set.method, vector_set.recipe)
        shrinker = encode.shrinker_of(runner, dataset, recipe)
        files.append(File(path.with_suffix(".scale.npy"), "scale", name))
    check_free(files, force)
    packed = _packer(stored.bits or 32, shrinker)

    ids: list[str] = []
    zeros = 0
    with runner.temporary() as folder:
        rows = folder / "rows"
        with (
            rows.open("wb") as stream,
            runner.reading(dataset) as session,
            session.batches(query, ROWS_PER_BATCH) as batches,
        ):
            for batch in batches:
                values = batch["vector"].flatten().to_numpy().reshape(len(batch), stored.dim)
                # Bits and steps have no zero, and any other vector could be found.
                kept = ~is_zero(values) | ((stored.bits or 32) > 8)
                zeros += int((~kept).sum())
                ids += batch["id"].filter(kept).to_pylist()
                stream.write(packed(values[kept]).tobytes())
        header = npy.header_data_from_array_1_0(packed(np.zeros((0, stored.dim), np.float32)))
        with replacing(path) as array, rows.open("rb") as body:
            npy.write_array_header_1_0(array, header | {"shape": (len(ids), header["shape"][1])})
            shutil.copyfileobj(body, array)
    with replacing(files[1].path) as listed:
        listed.writelines(f"{id_}\n".encode() for id_ in ids)
    if shrinker:
        low, step = shrinker.fitted["low"], shrinker.fitted["step"]
        with replacing(files[2].path) as scale:
            np.save(scale, np.array([low + 128 * step, step]))
    if zeros:
        runner.progress.notify(f"Articles that have a zero vector, and are left out: {zeros:,}.")
    return files


def _packer(bits: int, shrinker: Shrinker | None) -> Callable[[np.ndarray], np.ndarray]:
    """From the floats that are stored to the values that they stand for."""
    if shrinker and shrinker.keeps_length:
        raise UsageError(
            "This set keeps each vector's length, which bytes cannot hold. Export it as .parquet."
        )
    if shrinker:
        return lambda values: (shrinker.steps(values) - 128).astype(np.int8)
    if bits == 1:
        return lambda values: np.packbits(values > 0, axis=1)

    def exactly(values: np.ndarray) -> np.ndarray:
        small = values.astype({8: np.int8, 16: np.float16, 32: np.float32}[bits])
        if not np.allclose(small, values, rtol=1e-3, atol=1e-7):
            raise UsageError(f"These vectors do not fit {small.dtype}. Export them as .parquet.")
        return small

    return exactly


def model(runner: Runner, dataset: str, name: str | None, folder: Path, force: bool) -> list[File]:
    with runner.reading(dataset) as session:
        known = entrants.of_vector_board(session)
    built = [other for other, entrant in known.items() if entrant.recipe]
    if name in known and name not in built:
        parts = [part for part in entrants.lineage(known, [name]) if part in built]
        remedy = f"Export those of its parts: {', '.join(parts)}." if parts else "embed makes one."
        raise UsageError(f'"{name}" has no model. {remedy}')
    if name is None:
        raise UsageError(f"Name a built set with --name: {', '.join(built) or 'there are none'}.")
    if name not in built:
        raise unknown("built vector set", name, built)
    is_a_model = (folder / text_model.DESCRIPTION).exists()
    if folder.exists() and not (is_a_model and force):
        remedy = "Pass --force." if is_a_model else "Name a new folder."
        raise UsageError(f"{folder} exists. {remedy}")
    made = encode.model_of(runner, dataset, name)
    with runner.temporary() as scratch:
        (scratch / "model").mkdir()
        made.save(scratch / "model")
        text_model.delete(folder)
        shutil.copytree(scratch / "model", folder, dirs_exist_ok=True)
    return [File(folder, "model", name)]


def load_model(folder: Path, device: str | None, endpoint: Endpoint | None) -> Model:
    return text_model.load(folder, device, endpoint)
