"""Asking an LLM judge about each summary that it has yet to grade. No request is paid for twice."""

import json
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from evalstore.endpoints import Bill
from evalstore.endpoints.chat import Chat
from evalstore.inputs.criteria import stored_rubric
from evalstore.jobs.job import Attempt, storable
from evalstore.jobs.runner import Runner
from evalstore.makers.asking import Asker, Request
from evalstore.makers.maker import Maker, Stage
from evalstore.makers.scorers.requests import Backlog, Judge, Question
from evalstore.makers.scorers.scorer import Scorer, due
from evalstore.makers.scorers.scoring import score_rows
from evalstore.registry import Score
from evalstore.store import tables
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.store.states import DUE, State
from evalstore.summaries import prompts
from evalstore.summaries.replies import Reading

KIND = "graded"


def offered(session: Session) -> Iterator[Scorer]:
    """A model that chooses between summaries has a recipe too, but only `grade` runs it."""
    choosers = session.counts(tables.scorers, "scorer", kind=tables.IMPORTED)
    for row in session.find(tables.graders):
        if row.scorer in choosers:
            continue
        yield as_scorer(row.scorer, json.loads(row.recipe))


def as_scorer(name: str, recipe: dict[str, Any]) -> Scorer:
    needs = tuple(recipe["needs"])
    return Scorer(
        name=name, kind=KIND, needs=needs, makers=_makers, recipe=recipe, runs_unasked=True
    )


def as_stored(runner: Runner, dataset: str, scorer: Scorer) -> Judge:
    with runner.reading(dataset) as session:
        criterion = session.first(tables.graders, "criterion", scorer=scorer.name)
        rubric = stored_rubric(session, criterion)
    assert rubric  # The two are only ever removed together.
    return Judge(scorer, criterion, rubric)


def _makers(runner: Runner, dataset: str, scorers: list[Scorer]) -> list[Maker]:
    return [Grading(runner, dataset, as_stored(runner, dataset, scorer)) for scorer in scorers]


class Grading(Asker):
    """One run of a judge."""

    def __init__(
        self, runner: Runner, dataset: str, judge: Judge, limit: int | None = None
    ) -> None:
        job = judge.scorer.job(dataset, "grade", lower_is_better=judge.rubric.lower_is_better)
        super().__init__(runner, job, {"criterion": judge.criterion} | judge.recipe)
        self._judge = judge
        self._limit = limit

    def bills(self, folder: Path) -> dict[str, Bill]:
        with self.runner.reading(self.dataset) as session:
            # Whatever has been answered is found among the replies.
            path = Reader(session).topics(folder / "topics", "texts")
            return {self.job.name: Backlog(session, self._judge, path, self._limit).bill}

    def load(self, folder: Path) -> bool:
        name = self.job.name
        with self.runner.reader(self.job) as reader:
            if not due(reader.session, [self._judge.scorer]):
                return False
            reader.depend("grading", f"grader:{name}", f"rubric:{self._judge.criterion}")
            if reader.session.first(tables.scorers, scorer=name):
                path = reader.topics(folder / "topics", "scores", [name], DUE)
            else:
                path = reader.topics(folder / "topics", "texts")
            self._backlog = backlog = Backlog(reader.session, self._judge, path, self._limit)
        self.replies = backlog.replies
        if self.may_ask(backlog.bill):
            prompts.check_fields(self._judge.recipe["prompt"] or "", f"The prompt of {name}")
            return True
        return bool(backlog.readings) or None in backlog.items

    def stages(self) -> Iterator[Stage]:
        self.start()
        self._save_what_is_known()
        count = self._backlog.bill.calls
        if count and self.runner.endpoint:
            recipe = self._judge.recipe
            chat = Chat(self.runner.endpoint, recipe["model"], recipe["max_tokens"])
            calls = (partial(self._grade, chat, request) for request in self._backlog.unanswered())
            yield self.stage("grading", count, calls)

    def store_results(self, model: str) -> None:
        if model:
            with self.runner.writing(self.dataset) as session:
                session.update(tables.graders, {"answered_by": model}, scorer=self.job.name)

    def how_to_start_anew(self) -> str:
        name = self.job.name
        return (
            f"whose grades {name} holds. Two models cannot be one judge, so start another: "
            f"{self._judge.command} --name NEW. Then: evalstore remove scorer {shlex.quote(name)}"
        )

    def _save_what_is_known(self) -> None:
        lacks = f"the topic has no {' or no '.join(self._judge.scorer.needs)}"
        rows = self._rows(None, Attempt(None, State.SKIPPED, lacks, 0))
        for digest, reading in self._backlog.readings.items():
            rows += self._rows(digest, _as_attempt(reading))
        self.save(rows)

    def _grade(self, chat: Chat, request: Question) -> None:
        items = len(self._backlog.items[request.digest])
        tried: Attempt[Any] = self.tried(partial(self._reading, chat, request), items)
        self.save(self._rows(request.digest, _as_attempt(tried.value) if tried.value else tried))

    def _reading(self, chat: Chat, request: Question) -> Reading:
        rubric = self._judge.rubric
        first = self.reply_to(chat, request, prompts.response_format(rubric))
        reading = self._judge.read(request, first, None)
        if not reading.unclear:
            return reading
        follow_up = prompts.follow_up(first.reply, rubric, self._judge.recipe["language"])
        second = self.reply_to(chat, Request(request.follow_up, [*request.messages, *follow_up]))
        return self._judge.read(request, first, second)

    def _rows(self, digest: str | None, tried: Attempt[Score]) -> list[dict[str, Any]]:
        return [score_rows(item, tried) for item in self._backlog.items.get(digest, ())]


def _as_attempt(reading: Reading) -> Attempt[Score]:
    """An unclear reply counts as a failure, so that a later run asks for the score alone."""
    if reading.unclear:
        return Attempt(None, State.FAILED, f"{reading.reason}; score --remote asks once more", 0)
    explanation = reading.explanation and storable(reading.explanation)
    return Attempt(Score(reading.value, explanation, reading.reason), State.DONE, None, 0)
