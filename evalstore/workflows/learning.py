"""Fitting `learned:<criterion>` to a dataset's judgments."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from evalstore import registry
from evalstore.errors import TooLittleDataError
from evalstore.store import catalog
from evalstore.store.reader import Reader
from evalstore.store.runs import Run
from evalstore.summaries.features import FEATURES, features
from evalstore.summaries.learned import fit_learned
from evalstore.workflows import corpora, thetas
from evalstore.workflows.jobs import Job, Made, Work
from evalstore.workflows.matrices import Grid
from evalstore.workflows.topics import TopicTexts, over_topics

_Row = tuple[str, str, str, np.ndarray | None]
"""topic, system, text_digest, and the features unless the topic has no sources."""


def fit_criteria(work: Work, dataset: str, names: Sequence[str]) -> None:
    """Any change to the summaries or judgments moves the folds, so every value is made anew."""
    with work.database.workspace.temporary() as folder:
        with work.reading(dataset) as session:
            stored, reader = catalog.scorers(session), Reader(session)
            unfinished = reader.unfinished(list(filter(thetas.is_fitted_here, names)))
            # One that was skipped for too little data waits until its inputs change.
            due = [n for n in unfinished if n not in stored or stored[n].status != "skipped"]
            if not due:
                return
            reader.methods(registry.LEARNED)
            reader.depend("sources", "summaries")
            language, seed = corpora.read_language(reader), reader.setting("seed")
            judgments = reader.judgments()
            # No scorer has this name, so every summary is yet to be scored by it.
            path = reader.topics(folder / "topics", scored_by=[thetas.LEARNED])
        label = f"{dataset}: features of summaries"
        parts = over_topics(work, label, path, "anywhere", _features, language)
        rows = sorted((row for part in parts for row in part), key=lambda row: row[:2])
    jobs = (
        Job(
            Run(dataset, "score", name, "learned", reader.inputs, seed=seed),
            (_fit, name, rows, judgments, seed),
        )
        for name in due
    )
    work.run(f"{dataset}: learning from judgments", jobs, len(due))


def _features(chunk: list[TopicTexts], language: str) -> list[_Row]:
    rows: list[_Row] = []
    for texts in chunk:
        topic = texts.topic(["sources"], language)
        for summary in texts.summaries:
            values = None
            with suppress(TooLittleDataError):
                values = features(topic.summary(summary.text), topic)
            rows.append((texts.name, summary.system, summary.text_digest, values))
    return rows


def _fit(name: str, rows: list[_Row], judgments: pa.Table, seed: int) -> Made:
    topics, systems, digests, vectors = zip(*rows, strict=True)
    cells = pa.table({"topic": topics, "system": systems, "text_digest": digests})
    known, grid = np.array([vector is not None for vector in vectors]), Grid.of(cells)
    places = grid.places(cells.filter(known))
    ratings = grid.human(judgments, name.removeprefix(thetas.LEARNED))[places]
    matrix = np.array([v for v in vectors if v is not None]).reshape(-1, len(FEATURES))
    learned = fit_learned(matrix, ratings, places[1], places[0], seed=seed)

    def column(values: np.ndarray | None) -> pa.Array:
        full = np.full(len(rows), np.nan)
        full[known] = np.nan if values is None else values
        return pa.array(full, mask=np.isnan(full))

    scores = {
        **dict(zip(cells.column_names, cells.columns, strict=True)),
        "value": column(learned.by_topic),
        "held_out": column(learned.by_topic_and_system),
        "note": pa.array(
            [None if has else "the topic has no sources" for has in known], pa.string()
        ),
    }
    weights = [{"feature": f, "weight": w} for f, w in learned.model.weights.items()]
    model = {"model": [learned.model.to_json()], "weights": [weights]}
    return Made({"scores": pa.table(scores), "models": pa.table(model)})
