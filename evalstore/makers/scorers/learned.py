"""`learned:<criterion>`, which is fitted to a dataset's judgments; and `learned:<criterion>@<other
dataset>`, which borrows that dataset's model."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from evalstore.errors import EvalstoreError
from evalstore.jobs.job import Job
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place
from evalstore.makers import topics
from evalstore.makers.maker import Batch, Maker, Stage
from evalstore.makers.scorers import features, scoring
from evalstore.makers.scorers.fit import Examples, LastFit, fit
from evalstore.makers.scorers.scorer import Loaded, Scorer, due, place_for
from evalstore.store import catalog, tables
from evalstore.store.reader import Input, Reader
from evalstore.store.session import Session
from evalstore.summaries.grid import of_criterion
from evalstore.summaries.learned import LinearModel

FAMILY = "learned"
BORROWED = "borrowed"
_MODELS = """
    select scorer, dataset, state = 'done' as is_current from models join run_states using (run_id)
    order by all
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
            self._last_fits = {s.name: LastFit.read(session, s.name) for s in self._scorers}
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
        examples = Examples.of(self._summaries, known, self._languages)
        fits = [self._fit(scorer, examples) for scorer in self._scorers]
        place = place_for(len(self._summaries), len(fits)) if len(fits) > 1 else Place.HERE
        yield Stage(f"{self.dataset}: learning from judgments", len(fits), fits, place=place)

    def _fit(self, scorer: Scorer, examples: Examples) -> Batch:
        job = scorer.job(self.dataset, FAMILY)
        job.inputs = self._inputs
        job.settings = {"seed": self._seed}
        job.clears = {table: {"scorer": scorer.name} for table in ("fitted_scores", "models")}
        judgments = of_criterion(self._judgments, scorer.recipe["criterion"])
        last_fit = self._last_fits[scorer.name]
        call = partial(fit, scorer.name, examples, judgments, last_fit, self._seed)
        return self.whole_job(job, call)


def _features(chunk: list[topics.TopicTexts]) -> pa.Table:
    return pa.Table.from_pylist(list(features.rows(chunk)), tables.features.arrow)
