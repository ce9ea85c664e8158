"""Asking an LLM judge about each summary that it has yet to grade. No request is paid for twice."""

import shlex
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from evalstore.endpoints import Bill, Endpoint
from evalstore.endpoints.chat import Chat, Reply
from evalstore.endpoints.failures import ItemError
from evalstore.errors import EvalstoreError, StoreError
from evalstore.inputs.criteria import stored_rubric
from evalstore.jobs.job import Attempt, Job, Outcome, storable
from evalstore.jobs.progress import Advance
from evalstore.jobs.runner import Runner
from evalstore.registry import Score
from evalstore.store import spool, tables
from evalstore.store.reader import Reader
from evalstore.store.states import DUE, State
from evalstore.summaries import prompts
from evalstore.summaries.replies import Reading
from evalstore.workflows.summaries.requests import Backlog, History, Judge, Request
from evalstore.workflows.summaries.scorers import Graded, ScorerKind
from evalstore.workflows.summaries.scoring import due_scorers, score_rows, scorer_job

# With so many failures in a row, the fault is not in the texts.
_FAILURES_IN_A_ROW = 20
# No tokenizer needs as few tokens as this share of the rough count.
_FEWEST_TOKENS = 0.35


def grade_due(runner: Runner, dataset: str, kinds: Sequence[ScorerKind]) -> None:
    """For `score`, which goes on if a judge cannot be reached."""
    with runner.reading(dataset) as session:
        due = due_scorers(session, [kind for kind in kinds if isinstance(kind, Graded)])
    for kind in (kind for kind in due if isinstance(kind, Graded)):
        try:
            grade(runner, dataset, kind)
        except StoreError:
            raise
        except EvalstoreError as error:
            runner.progress.fail(f"{dataset}: {kind.name} failed: {error}")


def grade(runner: Runner, dataset: str, kind: Graded, limit: int | None = None) -> Counter[str]:
    """Without an endpoint, only stored replies are read. Returns the calls and tokens used."""
    endpoint = runner.endpoint
    with runner.temporary() as folder:
        with runner.reading(dataset) as session:
            reader = Reader(session)
            reader.depend("grading", f"grader:{kind.name}", f"rubric:{kind.criterion}")
            judge = judge_of(reader, kind)
            path = _due_topics(reader, kind, folder / "topics")
            history = History.read(session, kind)
        backlog = Backlog(history, judge, path, limit)
        if backlog.bill.calls and endpoint:
            endpoint.check_is(kind.recipe["host"])
            prompts.check_fields(kind.recipe["prompt"] or "", f"The prompt of {kind.name}")
        elif backlog.bill.calls:
            runner.progress.remind(
                f"{dataset}: {kind.name} awaits --remote, which would send {backlog.bill}."
            )
        if not (backlog.readings or None in backlog.items or (endpoint and backlog.bill.calls)):
            return Counter()
        job = scorer_job(dataset, kind, "grade", lower_is_better=judge.rubric.lower_is_better)
        job.settings = {"criterion": kind.criterion} | kind.recipe
        job.inputs = reader.inputs
        job.libraries = ("openai",)
        runner.start([(job, Outcome())])
        return _Grading(runner, job, backlog).run()


class _Grading:
    """One run of a judge. Its calls are made by several threads."""

    def __init__(self, runner: Runner, job: Job, backlog: Backlog) -> None:
        self._runner = runner
        self._job = job
        self._backlog = backlog
        self._judge = backlog.judge
        self._model = backlog.model
        self._counts = Counter[str]()
        self._failure: str | None = None
        self._failures_in_a_row = 0
        self._lock = threading.Lock()

    def run(self) -> Counter[str]:
        runner, job = self._runner, self._job
        self._save_what_is_known()
        stopped = None
        try:
            if runner.endpoint and self._backlog.bill.calls:
                self._ask_all(runner.endpoint)
        except EvalstoreError as error:
            stopped = error
        details = dict(self._counts) | {"answered_by": self._model or None}
        runner.finish(replace(job, owes={}), Outcome(details=details))
        runner.store()
        if self._model:
            with runner.writing(job.dataset) as session:
                session.update(tables.graders, {"answered_by": self._model}, scorer=job.name)
        if stopped:
            raise stopped
        self._tell_of_faults()
        return self._counts

    def _save_what_is_known(self) -> None:
        lacks = f"the topic has no {' or no '.join(self._judge.kind.needs)}"
        rows = self._rows(None, Attempt(None, State.SKIPPED, lacks, 0))
        for digest, reading in self._backlog.readings.items():
            rows += self._rows(digest, _as_attempt(reading))
        spool.add_items(self._runner.database, self._job.run_id, rows)

    def _ask_all(self, endpoint: Endpoint) -> None:
        recipe, label = self._judge.kind.recipe, f"{self._job.dataset}: grading"
        chat = Chat(endpoint, recipe["model"], recipe["max_tokens"])
        with self._runner.progress.bar(label, self._backlog.bill.calls) as advance:
            requests = self._backlog.unanswered()
            calls = (partial(self._grade, chat, request, advance) for request in requests)
            endpoint.run(calls, self._runner.store_paid_work)

    def _grade(self, chat: Chat, request: Request, advance: Advance) -> None:
        try:
            outcome = _as_attempt(self._reading(chat, request))
            self._failures_in_a_row = 0
        except ItemError as error:
            outcome = Attempt(None, State.FAILED, str(error), 0)
            with self._lock:
                self._failure = str(error)
                self._failures_in_a_row += 1
                self._counts["failed"] += len(self._backlog.items[request.digest])
        rows = self._rows(request.digest, outcome)
        spool.add_items(self._runner.database, self._job.run_id, rows)
        if self._failures_in_a_row >= _FAILURES_IN_A_ROW:
            raise EvalstoreError(f"{_FAILURES_IN_A_ROW} requests in a row failed: {self._failure}")
        advance(1)

    def _reading(self, chat: Chat, request: Request) -> Reading:
        rubric = self._judge.rubric
        first = self._backlog.answer(request.digest)
        if first is None:
            first = chat.ask(request.messages, prompts.response_format(rubric))
            self._keep(request.digest, first)
            if 0 < (first.prompt_tokens or 0) < _FEWEST_TOKENS * request.tokens:
                with self._lock:
                    self._counts["cut"] += 1
        reading = self._judge.read(request, first, None)
        if not reading.unclear:
            return reading
        language = self._judge.kind.recipe["language"]
        second = chat.ask([*request.messages, *prompts.follow_up(first.reply, rubric, language)])
        self._keep(request.follow_up, second)
        return self._judge.read(request, first, second)

    def _keep(self, digest: str, reply: Reply) -> None:
        """Save a reply at once, whichever model gave it. Only one model's may become grades."""
        with self._lock:
            self._model = self._model or reply.model or ""
            self._counts["calls"] += 1
            self._counts["prompt_tokens"] += reply.prompt_tokens or 0
            self._counts["completion_tokens"] += reply.completion_tokens or 0
        model = reply.model or self._model
        row = reply._asdict() | {"request": digest, "model": model}
        spool.add_items(self._runner.database, self._job.run_id, [{tables.replies.name: row}])
        if model != self._model:
            kind = self._judge.kind
            command = ["evalstore", "grade", kind.criterion, "--model", kind.recipe["model"]]
            if kind.recipe["max_tokens"]:
                command += ["--max-tokens", str(kind.recipe["max_tokens"])]
            if kind.recipe["prompt"]:
                command += ["--prompt", "FILE"]
            raise EvalstoreError(
                f'"{model}" now answers in place of "{self._model}", whose grades {kind.name} '
                "holds. Two models cannot be one judge, so start another: "
                f"{shlex.join(command)} --name NEW. Then: evalstore remove scorer "
                f"{shlex.quote(kind.name)}"
            )

    def _rows(self, digest: str | None, outcome: Attempt[Score]) -> list[dict[str, Any]]:
        return [score_rows(item, outcome) for item in self._backlog.items.get(digest, ())]

    def _tell_of_faults(self) -> None:
        who, progress = f"{self._job.dataset}: {self._job.name}", self._runner.progress
        if failed := self._counts["failed"]:
            progress.fail(f"{who} failed on {failed:,}, such as: {self._failure}")
        if self._model and self._backlog.has_unnamed_replies:
            progress.notify(
                f'{who}: its earlier replies name no model, and are taken to be by "{self._model}".'
            )
        if cut := self._counts["cut"]:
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


def judge_of(reader: Reader, kind: Graded) -> Judge:
    rubric = stored_rubric(reader.session, kind.criterion)
    assert rubric  # The two are only ever removed together.
    return Judge(kind, rubric)


def _due_topics(reader: Reader, kind: Graded, path: Path) -> Path:
    if reader.session.first(tables.scorers, scorer=kind.name):
        return reader.topics(path, "scores", [kind.name], DUE)
    return reader.topics(path, "texts")


def bill(runner: Runner, dataset: str, judge: Judge, limit: int | None = None) -> Bill:
    with runner.temporary() as folder:
        with runner.reading(dataset) as session:
            # Whatever has been answered is found among the replies.
            path = Reader(session).topics(folder / "topics", "texts")
            history = History.read(session, judge.kind)
        return Backlog(history, judge, path, limit).bill
