"""Asking an LLM judge about each summary that it has yet to grade. No request is paid for twice."""

import json
import shlex
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from evalstore.endpoints import Bill
from evalstore.endpoints.chat import Chat, Reply
from evalstore.endpoints.failures import ItemError
from evalstore.errors import EvalstoreError, StoreError
from evalstore.inputs.criteria import stored_rubric
from evalstore.jobs.job import Attempt, Outcome, storable
from evalstore.jobs.runner import Runner
from evalstore.makers.maker import Batch, Maker, Stage, Weight
from evalstore.makers.scorers.requests import Backlog, History, Judge, Request
from evalstore.makers.scorers.scorer import Scorer, due
from evalstore.makers.scorers.scoring import score_rows
from evalstore.registry import Score
from evalstore.store import spool, tables
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.store.states import DUE, State
from evalstore.summaries import prompts
from evalstore.summaries.replies import Reading

KIND = "graded"
# With so many failures in a row, the fault is not in the texts.
_FAILURES_IN_A_ROW = 20
# No tokenizer needs as few tokens as this share of the rough count.
_FEWEST_TOKENS = 0.35


def offered(session: Session) -> Iterator[Scorer]:
    for row in session.find(tables.graders):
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


class Grading(Maker):
    """One run of a judge. Without an endpoint, it only reads the replies that are stored."""

    def __init__(
        self, runner: Runner, dataset: str, judge: Judge, limit: int | None = None
    ) -> None:
        super().__init__(runner, dataset)
        self.counts = Counter[str]()
        """Its calls, tokens and failures."""
        self._judge = judge
        self._limit = limit
        self._job = judge.scorer.job(dataset, "grade", lower_is_better=judge.rubric.lower_is_better)
        self._job.settings = {"criterion": judge.criterion} | judge.recipe
        self._job.libraries = ("openai",)
        self._has_begun = False
        self._failure: str | None = None
        self._failures_in_a_row = 0
        self._lock = threading.Lock()

    def bills(self, folder: Path) -> dict[str, Bill]:
        with self.runner.reading(self.dataset) as session:
            # Whatever has been answered is found among the replies.
            path = Reader(session).topics(folder / "topics", "texts")
            history = History.read(session, self._judge)
        return {self._job.name: Backlog(history, self._judge, path, self._limit).bill}

    def load(self, folder: Path) -> bool:
        name = self._job.name
        with self.runner.reader(self._job) as reader:
            if not due(reader.session, [self._judge.scorer]):
                return False
            reader.depend("grading", f"grader:{name}", f"rubric:{self._judge.criterion}")
            if reader.session.first(tables.scorers, scorer=name):
                path = reader.topics(folder / "topics", "scores", [name], DUE)
            else:
                path = reader.topics(folder / "topics", "texts")
            history = History.read(reader.session, self._judge)
        self._backlog = backlog = Backlog(history, self._judge, path, self._limit)
        self._model = backlog.model

        if backlog.bill.calls and self.runner.endpoint:
            self.runner.endpoint.check_is(self._judge.recipe["host"])
            prompts.check_fields(self._judge.recipe["prompt"] or "", f"The prompt of {name}")
            return True
        if backlog.bill.calls:
            self.runner.progress.remind(
                f"{self.dataset}: {name} awaits --remote, which would send {backlog.bill}."
            )
        return bool(backlog.readings) or None in backlog.items

    def stages(self) -> Iterator[Stage]:
        self.begin(self._job)
        self.runner.store()
        self._has_begun = True
        self._save_what_is_known()
        calls = self._backlog.bill.calls
        if calls and self.runner.endpoint:
            recipe = self._judge.recipe
            chat = Chat(self.runner.endpoint, recipe["model"], recipe["max_tokens"])
            requests = self._backlog.unanswered()
            batches = (Batch(1, partial(self._grade, chat, request)) for request in requests)
            yield Stage(f"{self.dataset}: grading", calls, batches, Weight.REMOTE)

    def conclude(self) -> None:
        self._record_run()
        self._tell_of_faults()

    def stop(self, error: BaseException) -> None:
        """What was answered is kept. `score` goes on, though a judge cannot be reached."""
        if isinstance(error, StoreError) or not isinstance(error, EvalstoreError):
            raise error
        if self._has_begun:
            self._record_run()
        self.give_up(error)

    def give_up(self, error: EvalstoreError) -> None:
        self.runner.progress.fail(f"{self.dataset}: {self._job.name} failed: {error}")

    def _record_run(self) -> None:
        self._has_begun = False
        details = dict(self.counts) | {"answered_by": self._model or None}
        self.runner.finish(replace(self._job, owes={}), Outcome(details=details))
        self.runner.store()
        if self._model:
            with self.runner.writing(self.dataset) as session:
                session.update(tables.graders, {"answered_by": self._model}, scorer=self._job.name)

    def _save_what_is_known(self) -> None:
        lacks = f"the topic has no {' or no '.join(self._judge.scorer.needs)}"
        rows = self._rows(None, Attempt(None, State.SKIPPED, lacks, 0))
        for digest, reading in self._backlog.readings.items():
            rows += self._rows(digest, _as_attempt(reading))
        self._save(rows)

    def _grade(self, chat: Chat, request: Request) -> None:
        try:
            tried = _as_attempt(self._reading(chat, request))
            self._failures_in_a_row = 0
        except ItemError as error:
            tried = Attempt(None, State.FAILED, str(error), 0)
            with self._lock:
                self._failure = str(error)
                self._failures_in_a_row += 1
                self.counts["failed"] += len(self._backlog.items[request.digest])
        self._save(self._rows(request.digest, tried))
        if self._failures_in_a_row >= _FAILURES_IN_A_ROW:
            raise EvalstoreError(f"{_FAILURES_IN_A_ROW} requests in a row failed: {self._failure}")

    def _reading(self, chat: Chat, request: Request) -> Reading:
        rubric = self._judge.rubric
        first = self._backlog.answer(request.digest)
        if first is None:
            first = chat.ask(request.messages, prompts.response_format(rubric))
            self._keep(request.digest, first)
            if 0 < (first.prompt_tokens or 0) < _FEWEST_TOKENS * request.tokens:
                with self._lock:
                    self.counts["cut"] += 1
        reading = self._judge.read(request, first, None)
        if not reading.unclear:
            return reading
        follow_up = prompts.follow_up(first.reply, rubric, self._judge.recipe["language"])
        second = chat.ask([*request.messages, *follow_up])
        self._keep(request.follow_up, second)
        return self._judge.read(request, first, second)

    def _keep(self, digest: str, reply: Reply) -> None:
        """Save a reply at once, whichever model gave it. Only one model's may become grades."""
        with self._lock:
            self._model = self._model or reply.model or ""
            self.counts["calls"] += 1
            self.counts["prompt_tokens"] += reply.prompt_tokens or 0
            self.counts["completion_tokens"] += reply.completion_tokens or 0
        model = reply.model or self._model
        self._save([{tables.replies.name: reply._asdict() | {"request": digest, "model": model}}])
        if model != self._model:
            name = self._job.name
            raise EvalstoreError(
                f'"{model}" now answers in place of "{self._model}", whose grades {name} holds. '
                f"Two models cannot be one judge, so start another: {self._judge.command} "
                f"--name NEW. Then: evalstore remove scorer {shlex.quote(name)}"
            )

    def _rows(self, digest: str | None, tried: Attempt[Score]) -> list[dict[str, Any]]:
        return [score_rows(item, tried) for item in self._backlog.items.get(digest, ())]

    def _save(self, rows: list[dict[str, Any]]) -> None:
        spool.add_items(self.runner.database, self._job.run_id, rows)

    def _tell_of_faults(self) -> None:
        who = f"{self.dataset}: {self._job.name}"
        progress = self.runner.progress
        if failed := self.counts["failed"]:
            progress.fail(f"{who} failed on {failed:,}, such as: {self._failure}")
        if self._model and self._backlog.has_unnamed_replies:
            progress.notify(
                f'{who}: its earlier replies name no model, and are taken to be by "{self._model}".'
            )
        if cut := self.counts["cut"]:
            progress.notify(
                f"{who}: the server seems to have cut {cut:,} prompts, by its count of tokens. "
                "Give the model a longer context, and grade again under another --model name."
            )


def _as_attempt(reading: Reading) -> Attempt[Score]:
    """An unclear reply counts as a failure, so that a later run asks for the score alone."""
    if reading.unclear:
        return Attempt(None, State.FAILED, f"{reading.reason}; score --remote asks once more", 0)
    explanation = reading.explanation and storable(reading.explanation)
    return Attempt(Score(reading.value, explanation, reading.reason), State.DONE, None, 0)
