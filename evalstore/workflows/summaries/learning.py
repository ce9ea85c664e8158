"""Fitting `learned:<criterion>` to a dataset's judgments."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa

from evalstore.errors import TooLittleDataError
from evalstore.jobs.job import Outcome
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import place_for
from evalstore.store.reader import Reader
from evalstore.summaries.features import FEATURES, features
from evalstore.summaries.learned import fit_learned, refit_in_groups
from evalstore.workflows.summaries import topics
from evalstore.workflows.summaries.grid import Grid
from evalstore.workflows.summaries.scorers import Fitted, ScorerKind
from evalstore.workflows.summaries.scoring import due_scorers, scorer_job


def fit_criteria(runner: Runner, dataset: str, kinds: Sequence[ScorerKind]) -> None:
    """Any change to the summaries or judgments moves the folds, so every value is made anew."""
    with runner.temporary() as folder:
        with runner.reading(dataset) as session:
            if not (due := [k for k in due_scorers(session, kinds) if isinstance(k, Fitted)]):
                return
            reader = Reader(session)
            reader.depend("scorer:learned", "summarised sources")
            reader.languages()
            seed, spoken = (
                reader.setting("seed"),
                dict(session.find("topic_digests", "topic", "language")),
            )
            judgments, cells = reader.merits(), reader.summaries()
            path = reader.topics(folder / "topics", "texts")
        found: dict[tuple[str, str], np.ndarray] = {}
        calls = ((len(some), partial(_features, some)) for some in topics.chunks(path))
        with runner.progress.bar(
            f"{dataset}: features of summaries", topics.count(path)
        ) as advance:
            for size, done in runner.workers.completed(calls, place_for(len(cells))):
                found |= done.result()
                advance(size)
    keys = list(zip(cells["topic"].to_pylist(), cells["text_digest"].to_pylist(), strict=True))
    known = np.array([key in found for key in keys])
    matrix = np.array([found[key] for key in keys if key in found]).reshape(-1, len(FEATURES))
    languages = np.array([spoken[key[0]] for key in keys if key in found], str)
    jobs = []
    for kind in due:
        job = scorer_job(dataset, kind, "learned")
        job.inputs, job.settings = reader.inputs, {"seed": seed}
        job.clears = {table: {"scorer": kind.name} for table in ("fitted_scores", "models")}
        jobs.append((job, partial(_fit, kind, cells, known, matrix, languages, judgments, seed)))
    runner.run(f"{dataset}: learning from judgments", jobs, len(jobs), place_for(len(cells)))


def _features(chunk: list[topics.TopicTexts]) -> dict[tuple[str, str], np.ndarray]:
    """By topic and digest. A summary has none if its topic has no sources."""
    found = {}
    for texts in chunk:
        topic = texts.topic(["sources"])
        for summary in texts.summaries:
            with suppress(TooLittleDataError):
                found[texts.name, summary.digest] = features(topic.summary(summary.text), topic)
    return found


def _fit(
    kind: Fitted,
    cells: pa.Table,
    known: np.ndarray,
    matrix: np.ndarray,
    languages: np.ndarray,
    judgments: pa.Table,
    seed: int,
) -> Outcome:
    grid = Grid.of(cells)
    places = grid.places(cells.filter(known))
    ratings = grid.human(judgments, kind.criterion)[places]
    learned = fit_learned(matrix, ratings, places[1], places[0], seed=seed)
    if len(set(languages)) > 1:
        learned = refit_in_groups(
            learned, languages, matrix, ratings, places[1], places[0], seed=seed
        )

    def column(values: np.ndarray | None) -> pa.Array:
        full = np.full(len(known), np.nan)
        full[known] = np.nan if values is None else values
        return pa.array(full, mask=np.isnan(full))

    scores = {name: cells[name] for name in ("topic", "system")} | {
        "scorer": [kind.name] * len(known),
        "value": column(learned.by_topic),
        "held_out": column(learned.by_topic_and_system),
        "note": pa.array(
            [None if has else "the topic has no sources" for has in known], pa.string()
        ),
    }
    weights = [{"feature": f, "weight": w} for f, w in learned.model.weights.items()]
    model = {"scorer": [kind.name], "model": [learned.model.to_json()], "weights": [weights]}
    return Outcome({"fitted_scores": pa.table(scores), "models": pa.table(model)})
