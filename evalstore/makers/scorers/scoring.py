"""The maker for scorers that are a function of one summary."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from evalstore import registry
from evalstore.jobs.items import ItemLog
from evalstore.jobs.job import Attempt, attempt
from evalstore.jobs.runner import Runner
from evalstore.makers.by_topic import Chunk, TopicMaker
from evalstore.makers.maker import Maker, Weight
from evalstore.makers.scorers import features
from evalstore.makers.scorers.scorer import Loaded, Scorer, owed, place_for
from evalstore.makers.topics import TopicTexts
from evalstore.registry import Score
from evalstore.store import catalog, tables
from evalstore.store.reader import Reader
from evalstore.store.states import State
from evalstore.summaries.topic import Text, Topic

_WITH_FEATURES = "lexrank"
"""Once this has scored a summary, most of what a learned scorer reads is at hand."""


def makers(runner: Runner, dataset: str, scorers: list[Scorer]) -> Iterator[Maker]:
    """Scorers of one weight run together, so that each text is analysed once for them all."""
    for weight in (Weight.LIGHT, Weight.HEAVY):
        alike = [scorer for scorer in scorers if scorer.is_heavy == (weight is Weight.HEAVY)]
        if alike:
            yield Scoring(runner, dataset, alike, weight)


class Scoring(TopicMaker):
    """Scores each summary that has no score, or an outdated or failed one."""

    def __init__(self, runner: Runner, dataset: str, scorers: list[Scorer], weight: Weight) -> None:
        super().__init__(runner, dataset)
        self.label = f"{dataset}: scoring summaries"
        self.weight = weight
        self._scorers = scorers
        self._loaded: dict[str, tuple[str, Loaded]] = {}
        """By name: each scorer's run, and its function."""

    def load(self, folder: Path) -> bool:
        self._path = folder / "topics"
        if unversioned := [s.name for s in self._scorers if s.method and not s.method.version]:
            with self.runner.writing(self.dataset) as session:
                session.delete(tables.scores, scorer=unversioned)
        with self.runner.reading(self.dataset) as session:
            owing = owed(session, self._scorers)
            scorers = [scorer for scorer in self._scorers if scorer.name in owing]
            self._is_rated = bool(catalog.criteria(session))
            # A plugin may be slow, or may kill its process, so it always goes to a worker.
            if all(registry.is_built_in(scorer.method) for scorer in scorers if scorer.method):
                self.place = place_for(max(owing.values(), default=0), len(scorers))
                self.is_careful = self.weight is Weight.HEAVY
        for scorer in scorers:
            assert scorer.load
            job = scorer.job(self.dataset, scorer.name)
            if loaded := self.runner.prepare(job, partial(scorer.load, self.runner, job, folder)):
                self._loaded[scorer.name] = job.run_id, loaded
                self.jobs.append((job, loaded.notes))
        return bool(self.jobs)

    def due_topics(self, reader: Reader, states: list[str]) -> Path:
        return reader.topics(self._path, "scores", list(self._loaded), states)

    def call(self, chunk: Chunk) -> Callable[[ItemLog], None]:
        return partial(_score, chunk, self._loaded, self._is_rated)


class _Item(NamedTuple):
    key: dict[str, str]
    """The columns that say what the score is of."""
    summary: Text
    topic: Topic
    texts: TopicTexts


def _score(
    chunk: Chunk, scorers: dict[str, tuple[str, Loaded]], is_rated: bool, log: ItemLog
) -> None:
    needs = {name: loaded.needs for name, (_, loaded) in scorers.items()}
    items: Iterable[_Item] = _items(chunk, needs)
    for name, (_, scorer) in scorers.items():
        if scorer.prepares:
            items = list(items)
            pairs = [(item.summary, item.topic) for item in items if item.key["scorer"] == name]
            # If this fails, each summary is tried alone, and tells its own cause.
            attempt(scorer.prepare, pairs)
    for key, summary, topic, texts in items:
        run_id, scorer = scorers[key["scorer"]]
        call = partial(scorer.score, summary, topic)
        log.compute(run_id, f'a summary of "{key["topic"]}"', call, partial(score_rows, key))
        if is_rated and key["scorer"] == _WITH_FEATURES:
            tried = attempt(features.row, texts, key["text_digest"], summary, topic)
            if tried.value:
                log.add(run_id, {tables.features.name: tried.value})


def _items(chunk: Chunk, needs: dict[str, tuple[str, ...]]) -> Iterator[_Item]:
    """Scorers share each `Text` and `Topic`, which keep what was derived from them."""
    for texts in chunk:
        views = {need: texts.topic(need) for need in set(needs.values())}
        read = {need: texts.read(need) for need in views}
        for summary in texts.summaries:
            text = Text(summary.text, texts.language)
            for name in sorted(summary.scorers):
                key = read[needs[name]] | {"scorer": name, "text_digest": summary.digest}
                yield _Item(key, text, views[needs[name]], texts)


def score_rows(key: dict[str, str], tried: Attempt[Score]) -> dict[str, dict[str, Any]]:
    """An item's row, by the name of its table."""
    score = tried.value or Score(None, reason=tried.note)
    gave_no_value = tried.value and score.value is None
    row = {
        "value": score.value,
        "explanation": score.explanation,
        "note": score.reason,
        "state": State.SKIPPED if gave_no_value else tried.state,
    }
    return {"scores": key | row}
