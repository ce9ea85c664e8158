"""The maker of vector sets whose model is trained here, and then encodes every article."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from evalstore import registry
from evalstore.errors import EvalstoreError, TooLittleDataError
from evalstore.jobs.job import Outcome
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place
from evalstore.makers.maker import Batch, Maker, Stage, Weight
from evalstore.makers.vectors import corpora, encoding, models
from evalstore.makers.vectors.plans import Plan
from evalstore.makers.vectors.recipes import Wording
from evalstore.notes import joined
from evalstore.store.arrow_files import read_parquet
from evalstore.store.workspace import flush

_MIDDLING_CORPUS_BYTES = 3 << 20
_FEW_TEXTS = 5000


class _Ready(NamedTuple):
    batch: Batch
    weight: Weight
    place: Place
    effort: float


class Training(Maker):
    """Each set is one batch. Sets that read the same texts share their files."""

    def __init__(self, runner: Runner, dataset: str, plans: list[Plan]) -> None:
        super().__init__(runner, dataset)
        self._plans = plans
        self._ready: list[_Ready] = []
        self._corpora: dict[Wording, Path] = {}
        self._texts: list[tuple[Wording, pa.Table, Path]] = []

    def load(self, folder: Path) -> bool:
        if names := [plan.job.name for plan in self._plans if plan.afresh]:
            self.runner.progress.notify(f"{self.dataset}: building {', '.join(names)}.")
        for plan in self._plans:
            if ready := self.runner.prepare(plan.job, partial(self._get_ready, plan, folder)):
                self._ready.append(ready)
        return bool(self._ready)

    def stages(self) -> Iterator[Stage]:
        groups = defaultdict[tuple[Weight, Place], list[Batch]](list)
        # Long jobs go first, so that no core is left waiting for one at the end.
        for ready in sorted(self._ready, key=lambda ready: -ready.effort):
            groups[ready.weight, ready.place].append(ready.batch)
        for (weight, place), batches in groups.items():
            label = f"{self.dataset}: building vector sets"
            yield Stage(label, len(batches), batches, weight, place)

    def conclude(self) -> None:
        if any(plan.afresh for plan in self._plans):
            self.runner.store()
            models.forget_unused(self.runner.database, self.dataset)

    def _get_ready(self, plan: Plan, folder: Path) -> _Ready:
        job, recipe = plan.job, plan.recipe
        corpus = None
        if plan.afresh:
            job.clears = {table.name: {"vector_set": job.name} for table in encoding.TABLES}
            if recipe.embedder.trained:
                corpus = self._corpus(recipe.wording, folder / f"{job.run_id}-corpus")
        texts = self._texts_file(recipe.wording, plan.texts, folder / job.run_id)
        model = self.runner.database.workspace.model(self.dataset, plan.row["model"])
        job.files = encoding.files_in(folder, job.run_id)
        files = corpus, model, texts, job.files["vectors"], job.files["probes"]
        call = partial(_encode_all, recipe.embedder, recipe.settings, plan.row, *files)

        weight = Weight.HEAVY if recipe.embedder.multithreaded else Weight.LIGHT
        place = Place.POOL if recipe.model_file else Place.ANYWHERE
        if not plan.afresh and len(plan.texts) < _FEW_TEXTS:
            place = Place.HERE
        return _Ready(self.whole_job(job, call), weight, place, _effort(recipe.settings, corpus))

    def _corpus(self, wording: Wording, path: Path) -> Path:
        if wording not in self._corpora:
            self._corpora[wording] = corpora.write_corpus(self.runner, self.dataset, wording, path)
        return self._corpora[wording]

    def _texts_file(self, wording: Wording, texts: pa.Table, path: Path) -> Path:
        for other_wording, other_texts, other_path in self._texts:
            if other_wording == wording and other_texts == texts:
                return other_path
        corpora.write_texts(self.runner, self.dataset, wording, texts, path)
        self._texts.append((wording, texts, path))
        return path


def _effort(settings: Mapping[str, Any], corpus: Path | None) -> float:
    """A number that grows with the time that training takes."""
    if corpus is None or "epochs" not in settings:
        return 0
    # A small corpus is trained on for more epochs, so it takes about as long as a middling one.
    size = max(corpus.stat().st_size, _MIDDLING_CORPUS_BYTES)
    return float(size * (300 + (settings.get("dim") or 300)))


def _encode_all(
    embedder: registry.Embedder,
    settings: Mapping[str, Any],
    row: dict[str, Any],
    corpus: Path | None,
    model: Path,
    texts: Path,
    vectors: Path,
    probes: Path,
) -> Outcome:
    """Train on the `corpus` and keep the `model`, or with no corpus load it; then encode the texts.

    `row` is the set's own, which gets the dimension that its vectors turn out to have.
    """
    if corpus is None and embedder.load and embedder.trained:
        encoder = embedder.load(model)
    else:
        encoder = models.fit(embedder, settings, corpus)
        if embedder.load:
            encoder.save(model)  # type: ignore[attr-defined]
            flush(model)
    with encoding.Files(vectors, probes) as files:
        for batch in read_parquet(texts):
            is_query = pc.field("role").isin(encoding.AS_QUERIES)
            for are_queries, rows in (
                (True, batch.filter(is_query)),
                (False, batch.filter(~is_query)),
            ):
                if len(rows):
                    encoded = encoding.encoded(
                        encoder, rows["text"].to_pylist(), queries=are_queries
                    )
                    files.write(row["vector_set"], rows.drop_columns("text"), encoded)
    if len(files.dims) > 1:
        raise EvalstoreError(f"its vectors differ in length: {sorted(files.dims)}")
    dim = next(iter(files.dims), row["dim"])
    if not dim:
        raise TooLittleDataError("there are no articles")
    details = getattr(encoder, "details", {}) | {"dim": dim}
    notes = joined(getattr(encoder, "note", None))
    return Outcome(encoding.as_stored(row | {"dim": dim}), details, notes)
