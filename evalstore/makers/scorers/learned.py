"""`learned:<criterion>`, which is fitted to a dataset's judgments; and `learned:<criterion>@<other
dataset>`, which borrows that dataset's model."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import joblib
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.errors import EvalstoreError
from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place
from evalstore.makers import topics
from evalstore.makers.maker import Batch, Maker, Stage
from evalstore.makers.scorers import features, scoring
from evalstore.makers.scorers.scorer import Loaded, Scorer, due, place_for
from evalstore.registry import SHARED_VERSIONS
from evalstore.store import catalog, tables
from evalstore.store.reader import Input, Reader
from evalstore.store.session import Session
from evalstore.summaries.features import FEATURES
from evalstore.summaries.grid import Grid, of_criterion
from evalstore.summaries.learned import LinearModel, fit_learned, refit_in_groups

FAMILY = "learned"
BORROWED = "borrowed"
_MODELS = """
    select scorer, dataset, state = 'done' as is_current from models join run_states using (run_id)
    order by all
"""
_DETAILS = """
    select details from models join runs using (dataset, run_id)
    where dataset = :dataset and scorer = :scorer
"""
_LIKE_SCORERS = 23
"""A summary's features take about as long as this many scorers do."""
_TEXT = ["topic", "text_digest"]


def offered(session: Session) -> Iterator[Scorer]:
    for scorer, home, is_current in session.rows(_MODELS):
        yield Scorer(
            name=f"{scorer}@{home}",
            kind=BORROWED,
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
    return Scorer(name=name, kind=BORROWED, load=partial(_load, model))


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
    """A new rating moves the folds, so then every value is made anew. The features are kept, and
    while the ratings stay the same, so are the rated summaries' values."""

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
            self._earlier = {s.name: _Earlier.read(session, s.name) for s in self._scorers}
            self._features = features.stored(session)
            texts = self._summaries.filter(pc.field("is_empty").is_valid())
            lacking = (
                texts.group_by(_TEXT)
                .aggregate([])
                .join(self._features.select(_TEXT), _TEXT, join_type="left anti")
            )
            self._lacking = len(lacking)
            with session.viewing("wanted", lacking):
                self._topics = reader.topics(folder / "topics", "wanted")
        return True

    def stages(self) -> Iterator[Stage]:
        made: list[pa.Table] = []
        batches = (
            Batch(
                len(chunk), partial(_features, chunk), lambda future: made.append(future.result())
            )
            for chunk in topics.chunks(self._topics)
        )
        label = f"{self.dataset}: features of summaries"
        place = place_for(self._lacking, _LIKE_SCORERS)
        yield Stage(label, topics.count(self._topics), batches, place=place)
        if made:
            with self.runner.writing(self.dataset) as session:
                session.put(tables.features, pa.concat_tables(made))

        parts = [rows.select(self._features.column_names) for rows in made]
        known = pa.concat_tables([self._features, *parts], promote_options="permissive")
        examples = _Examples.of(self._summaries, known, self._languages)
        fits = [self._fit(scorer, examples) for scorer in self._scorers]
        place = place_for(len(self._summaries), len(fits)) if len(fits) > 1 else Place.HERE
        yield Stage(f"{self.dataset}: learning from judgments", len(fits), fits, place=place)

    def _fit(self, scorer: Scorer, examples: "_Examples") -> Batch:
        job = scorer.job(self.dataset, FAMILY)
        job.inputs = self._inputs
        job.settings = {"seed": self._seed}
        job.clears = {table: {"scorer": scorer.name} for table in ("fitted_scores", "models")}
        judgments = of_criterion(self._judgments, scorer.recipe["criterion"])
        earlier = self._earlier[scorer.name]
        return self.whole_job(
            job, partial(_fit, scorer.name, examples, judgments, earlier, self._seed)
        )


def _features(chunk: list[topics.TopicTexts]) -> pa.Table:
    return pa.Table.from_pylist(list(features.rows(chunk)), tables.features.arrow)


@dataclass(frozen=True)
class _Examples:
    summaries: pa.Table
    has_features: np.ndarray
    features: np.ndarray
    """A row for each summary that has them."""
    languages: np.ndarray

    @classmethod
    def of(cls, summaries: pa.Table, known: pa.Table, languages: dict[str, str]) -> Self:
        """`known` has the features of each topic's texts."""
        keys, known_keys = (
            pc.binary_join_element_wise(rows["topic"], rows["text_digest"], " ")
            for rows in (summaries, known)
        )
        lists = known["features"].take(pc.index_in(keys, known_keys.combine_chunks()))
        has_features = np.asarray(lists.is_valid())
        topics = summaries["topic"].filter(has_features).to_pylist()
        return cls(
            summaries,
            has_features,
            np.asarray(pc.list_flatten(lists), float).reshape(-1, len(FEATURES)),
            np.array([languages[topic] for topic in topics], str),
        )

    def column(self, values: np.ndarray | None) -> pa.Array:
        """A value for every summary, from those of the summaries that have features."""
        full = np.full(len(self.summaries), np.nan)
        if values is not None:
            full[self.has_features] = values
        return pa.array(full, mask=np.isnan(full))


class _Earlier(NamedTuple):
    """What a scorer's last fit gave."""

    details: dict[str, str]
    scores: pa.Table

    @classmethod
    def read(cls, session: Session, scorer: str) -> "_Earlier":
        details = json.loads(session.value(_DETAILS, scorer=scorer) or "{}")
        columns = "topic", "system", "value", "held_out"
        return cls(
            details, session.table(session.select(tables.fitted_scores, *columns, scorer=scorer))
        )


def _fit(
    name: str, examples: _Examples, judgments: pa.Table, earlier: _Earlier, seed: int
) -> Outcome:
    grid = Grid.of(examples.summaries)
    summaries = examples.summaries.filter(examples.has_features)
    cells = grid.places(summaries)
    ratings = grid.matrix(judgments)[cells]
    details = {"rated": _digest_of_rated(examples, ratings, seed)}
    kept = {column: grid.matrix(earlier.scores, column)[cells] for column in ("value", "held_out")}
    is_rated = ~np.isnan(ratings)
    # Scores go with a system that is removed, though its ratings may come back the same.
    can_keep = details == earlier.details and not np.isnan(kept["value"][is_rated]).any()
    # The samples of a system are held out together.
    entrants = examples.summaries["entrant"].unique().sort()
    owners = np.asarray(pc.index_in(summaries["entrant"], entrants), np.int64)
    data = examples.features, ratings, cells[1], owners
    learned = fit_learned(*data, seed=seed, only_unrated=can_keep)
    if len(set(examples.languages)) > 1:
        learned = refit_in_groups(
            learned, examples.languages, *data, seed=seed, only_unrated=can_keep
        )

    values = {"value": learned.by_topic, "held_out": learned.by_topic_and_system}
    if can_keep:
        values = {column: _completed(new, kept[column], is_rated) for column, new in values.items()}

    reasons = [None if has else "the topic has no sources" for has in examples.has_features]
    scores = {
        "topic": examples.summaries["topic"],
        "system": examples.summaries["system"],
        "scorer": [name] * len(reasons),
        "value": examples.column(values["value"]),
        "held_out": examples.column(values["held_out"]),
        "note": pa.array(reasons, pa.string()),
    }
    weights = [{"feature": f, "weight": weight} for f, weight in learned.model.weights.items()]
    model = {"scorer": [name], "model": [learned.model.to_json()], "weights": [weights]}
    return Outcome({"fitted_scores": pa.table(scores), "models": pa.table(model)}, details)


def _completed(new: np.ndarray | None, kept: np.ndarray, is_rated: np.ndarray) -> np.ndarray | None:
    """Fill in the rated summaries that the fit has left out. None where either fit had too few
    ratings to give such scores."""
    if new is None:
        return None
    whole = np.where(is_rated & np.isnan(new), kept, new)
    return None if np.isnan(whole).any() else whole


def _digest_of_rated(examples: _Examples, ratings: np.ndarray, seed: int) -> str:
    """A digest of all that decides the rated summaries' values."""
    is_rated = ~np.isnan(ratings)
    rated = examples.summaries.filter(examples.has_features).filter(is_rated)
    names = ["\n".join(rated[column].to_pylist()) for column in ("topic", "system", "entrant")]
    arrays = [array[is_rated] for array in (examples.features, examples.languages, ratings)]
    is_in_groups = len(set(examples.languages)) > 1
    version = SHARED_VERSIONS["scorer:learned"]
    return str(joblib.hash([names, arrays, is_in_groups, seed, version]))
