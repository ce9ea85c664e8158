"""`learned:<criterion>`, which is fitted to a dataset's judgments; and `learned:<criterion>@<other
dataset>`, which borrows that dataset's model."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.errors import EvalstoreError, TooLittleDataError
from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.makers import topics
from evalstore.makers.maker import Batch, Maker, Stage
from evalstore.makers.scorers import scoring
from evalstore.makers.scorers.scorer import Loaded, Scorer, due, place_for
from evalstore.store import catalog, tables
from evalstore.store.reader import Input, Reader
from evalstore.store.session import Session
from evalstore.summaries.features import FEATURES, features
from evalstore.summaries.grid import Grid, of_criterion
from evalstore.summaries.learned import LinearModel, fit_learned, refit_in_groups

FAMILY = "learned"
_MODELS = """
    select scorer, dataset, state = 'done' as is_current from models join run_states using (run_id)
    order by all
"""
_LIKE_SCORERS = 23
"""A summary's features take about as long as this many scorers do."""
_Features = dict[tuple[str, str], np.ndarray]
"""By topic and the digest of a summary's text."""


def offered(session: Session) -> Iterator[Scorer]:
    for scorer, home, is_current in session.rows(_MODELS):
        yield Scorer(
            name=f"{scorer}@{home}",
            kind="borrowed",
            makers=scoring.makers,
            load=partial(_borrow, scorer, home),
            obstacle=None if is_current else not_fitted(scorer, home),
            as_theta=LinearModel,
            learned_in=(scorer, home),
        )
    for criterion in catalog.criteria(session):
        name = f"{FAMILY}:{criterion}"
        yield Scorer(
            name=name,
            kind=tables.FITTED,
            makers=_makers,
            recipe={"criterion": criterion},
            runs_unasked=True,
            as_theta=LinearModel,
            learned_in=(name, session.dataset),
        )


def frozen(name: str, model: str) -> Scorer:
    """A learned model as it was when a generated system took it for its θ."""
    return Scorer(name=name, kind="borrowed", load=partial(_load, model))


def not_fitted(scorer: str, home: str) -> str:
    return f'the dataset "{home}" has no up-to-date {scorer}; run evalstore score'


def _borrow(scorer: str, home: str, runner: Runner, job: Job, folder: Path) -> Loaded:
    with runner.reader(job) as reader:
        model = reader.model(scorer, home)
    if model is None:
        raise EvalstoreError(not_fitted(scorer, home))
    return _load(model, runner, job, folder)


def _load(model: str, runner: Runner, job: Job, folder: Path) -> Loaded:
    with runner.reader(job) as reader:
        reader.depend("scorer:learned")
    return Loaded(LinearModel.from_json(model))


def _makers(runner: Runner, dataset: str, scorers: list[Scorer]) -> list[Maker]:
    return [Fitting(runner, dataset, scorers)]


class Fitting(Maker):
    """Any change to the summaries or judgments moves the folds, so every value is made anew."""

    def __init__(self, runner: Runner, dataset: str, scorers: list[Scorer]) -> None:
        super().__init__(runner, dataset)
        self._scorers = scorers
        self._inputs: set[Input] = set()

    def load(self, folder: Path) -> bool:
        with self.runner.reading(self.dataset) as session:
            self._scorers = due(session, self._scorers)
            if not self._scorers:
                return False
            reader = Reader(session, self._inputs)
            reader.depend("scorer:learned", "summarised sources")
            reader.languages()
            self._seed = reader.setting("seed")
            self._languages = dict(session.find("topic_digests", "topic", "language"))
            self._judgments = reader.merits()
            self._summaries = reader.summaries()
            self._topics = reader.topics(folder / "topics", "texts")
        return True

    def stages(self) -> Iterator[Stage]:
        place = place_for(len(self._summaries), _LIKE_SCORERS)
        features_of: _Features = {}

        def keep(future: Future[_Features]) -> None:
            features_of.update(future.result())

        chunks = topics.chunks(self._topics)
        batches = (Batch(len(chunk), partial(_features, chunk), keep) for chunk in chunks)
        label = f"{self.dataset}: features of summaries"
        yield Stage(label, topics.count(self._topics), batches, place=place)

        examples = _Examples.of(self._summaries, features_of, self._languages)
        fits = [self._fit(scorer, examples) for scorer in self._scorers]
        yield Stage(f"{self.dataset}: learning from judgments", len(fits), fits, place=place)

    def _fit(self, scorer: Scorer, examples: "_Examples") -> Batch:
        job = scorer.job(self.dataset, FAMILY)
        job.inputs = self._inputs
        job.settings = {"seed": self._seed}
        job.clears = {table: {"scorer": scorer.name} for table in ("fitted_scores", "models")}
        judgments = of_criterion(self._judgments, scorer.recipe["criterion"])
        return self.whole_job(job, partial(_fit, scorer.name, examples, judgments, self._seed))


def _features(chunk: list[topics.TopicTexts]) -> _Features:
    """A summary has none if its topic has no sources."""
    features_of = {}
    for texts in chunk:
        topic = texts.topic(["sources"])
        for summary in texts.summaries:
            with suppress(TooLittleDataError):
                values = features(topic.summary(summary.text), topic)
                features_of[texts.name, summary.digest] = values
    return features_of


@dataclass(frozen=True)
class _Examples:
    summaries: pa.Table
    has_features: np.ndarray
    features: np.ndarray
    """A row for each summary that has them."""
    languages: np.ndarray

    @classmethod
    def of(cls, summaries: pa.Table, features_of: _Features, languages: dict[str, str]) -> Self:
        columns = summaries["topic"].to_pylist(), summaries["text_digest"].to_pylist()
        keys = list(zip(*columns, strict=True))
        known = [key for key in keys if key in features_of]
        return cls(
            summaries,
            np.array([key in features_of for key in keys]),
            np.array([features_of[key] for key in known]).reshape(-1, len(FEATURES)),
            np.array([languages[topic] for topic, _ in known], str),
        )

    def column(self, values: np.ndarray | None) -> pa.Array:
        """A value for every summary, from those of the summaries that have features."""
        full = np.full(len(self.summaries), np.nan)
        if values is not None:
            full[self.has_features] = values
        return pa.array(full, mask=np.isnan(full))


def _fit(name: str, examples: _Examples, judgments: pa.Table, seed: int) -> Outcome:
    grid = Grid.of(examples.summaries)
    systems, topic_places = grid.places(examples.summaries.filter(examples.has_features))
    ratings = grid.matrix(judgments)[systems, topic_places]
    # The samples of a system are held out together.
    entrants = examples.summaries["entrant"].filter(examples.has_features)
    owners = np.asarray(pc.index_in(entrants, examples.summaries["entrant"].unique().sort()))
    data = examples.features, ratings, topic_places, owners.astype(np.int64)
    learned = fit_learned(*data, seed=seed)
    if len(set(examples.languages)) > 1:
        learned = refit_in_groups(learned, examples.languages, *data, seed=seed)

    reasons = [None if has else "the topic has no sources" for has in examples.has_features]
    scores = {
        "topic": examples.summaries["topic"],
        "system": examples.summaries["system"],
        "scorer": [name] * len(reasons),
        "value": examples.column(learned.by_topic),
        "held_out": examples.column(learned.by_topic_and_system),
        "note": pa.array(reasons, pa.string()),
    }
    weights = [{"feature": f, "weight": weight} for f, weight in learned.model.weights.items()]
    model = {"scorer": [name], "model": [learned.model.to_json()], "weights": [weights]}
    return Outcome({"fitted_scores": pa.table(scores), "models": pa.table(model)})
