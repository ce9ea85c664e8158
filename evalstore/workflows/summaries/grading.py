"""Asking an LLM judge about each summary that it has yet to grade. No request is paid for twice."""

import hashlib
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from evalstore.endpoints import Bill, Endpoint, RefusedError, UnansweredError, rough_tokens
from evalstore.errors import EvalstoreError
from evalstore.inputs.criteria import stored_rubric
from evalstore.jobs.job import Attempt, Job, Outcome, storable
from evalstore.jobs.runner import Runner
from evalstore.registry import Score
from evalstore.store import spool, tables
from evalstore.store.reader import Reader
from evalstore.store.states import DUE, State
from evalstore.summaries import prompts, replies
from evalstore.summaries.rubrics import Rubric
from evalstore.workflows.summaries import topics
from evalstore.workflows.summaries.scorers import Graded, ScorerKind
from evalstore.workflows.summaries.scoring import due_scorers, score_rows, scorer_job

# With so many failures in a row, the fault is not in the texts.
_FAILURES_IN_A_ROW, _REFUSALS_OF_AN_OPTION = 20, 5
_NO_MODEL = re.compile(r"model.*(not found|not exist)|(invalid|unknown|no such) model", re.I)
# What a server may not know, and the words by which it says so.
_OPTIONAL = {
    "response_format": r"response_format|schema|json|structured",
    "temperature": r"temperature",
}
Item = dict[str, str]
"""The columns that say what a score is of."""


@dataclass(frozen=True)
class Judge:
    kind: Graded
    rubric: Rubric

    def requests(self, path: Path) -> Iterator[tuple[Item, str | None, list[dict[str, str]]]]:
        """Each due summary of a file of topics, the digest of its request, and the messages. There
        is no digest where the topic lacks what the prompt reads."""
        recipe, needs = self.kind.recipe, self.kind.needs
        same = [
            recipe["model"],
            recipe["host"],
            recipe["max_tokens"],
            self.rubric.low,
            self.rubric.high,
        ]
        for topic in (topic for chunk in topics.chunks(path) for topic in chunk):
            given = {need.removesuffix("s"): topic.texts[need] for need in needs}
            for summary in topic.summaries:
                item = topic.read(needs) | {"scorer": self.kind.name, "text_digest": summary.digest}
                texts = given | {"summary": [summary.text]}
                messages = prompts.messages(
                    recipe["prompt"], self.rubric, texts, recipe["language"]
                )
                digest = hashlib.sha256(spool.to_json([same, messages]).encode()).hexdigest()[:32]
                yield item, digest if all(given.values()) else None, messages


class Backlog:
    """The due summaries by their request, some of which have been answered before."""

    def __init__(
        self, runner: Runner, dataset: str, judge: Judge, path: Path, limit: int | None
    ) -> None:
        self.judge, self._path = judge, path
        self.items, tokens = defaultdict[str | None, list[Item]](list), dict[str | None, int]()
        for item, digest, messages in judge.requests(path):
            self.items[digest].append(item)
            tokens[digest] = sum(rough_tokens(message["content"]) for message in messages)
        with runner.reading(dataset) as session:
            stored = session.table(session.select(tables.replies, "request", "reply", "finish"))
            failed = {"scorer": judge.kind.name, "state": State.FAILED}
            failures = {*map(tuple, session.find(tables.scores, "topic", "text_digest", **failed))}
        known = (
            stored.filter([request in tokens for request in stored["request"].to_pylist()])
            if len(stored)
            else stored
        )
        self.answered = {row["request"]: row for row in known.to_pylist()}
        self._failed = {
            digest
            for digest, items in self.items.items()
            if (items[0]["topic"], items[0]["text_digest"]) in failures
        }
        unanswered = (digest for digest in tokens if digest and digest not in self.answered)
        self._asked = sorted(unanswered, key=self._failed.__contains__)[:limit]
        self.bill = Bill(len(self._asked), len(self._asked), sum(tokens[d] for d in self._asked))

    def unanswered(self) -> Iterator[tuple[str, list[dict[str, str]]]]:
        """Those that have failed before come last, so that they hold up no others."""
        asked = set[str | None](self._asked)
        for left in filter(None, (asked - self._failed, asked & self._failed)):
            for _, digest, messages in self.judge.requests(self._path):
                if digest in left:
                    left.remove(digest)
                    yield str(digest), messages


@dataclass
class _Calls:
    """One run's calls, which threads share."""

    backlog: Backlog
    run_id: str
    log: TextIO
    counts: Counter[str] = field(default_factory=Counter)
    failure: str | None = None
    _in_a_row: int = 0
    _refused: Counter[str] = field(default_factory=Counter)
    """How often in a row each option was refused."""
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def save(self, digest: str | None, found: Attempt[Score]) -> None:
        for item in self.backlog.items.get(digest, ()):
            rows = score_rows(item, found)
            with self._lock:
                spool.log(self.log, self.run_id, rows)
                self.counts[rows["scores"]["state"]] += 1

    def take(self, digest: str, reply: dict[str, Any]) -> None:
        score = Score(*replies.read(reply["reply"], reply["finish"], self.backlog.judge.rubric))
        score = replace(score, explanation=score.explanation and storable(score.explanation))
        self.save(digest, Attempt(score, State.DONE, None, 0))

    def ask(
        self, endpoint: Endpoint, digest: str, messages: Any, advance: Callable[[int], None]
    ) -> None:
        try:
            reply = self._reply(endpoint, messages) | {"request": digest}
        except (RefusedError, UnansweredError) as error:
            self.failure, self._in_a_row = str(error), self._in_a_row + 1
            self.save(digest, Attempt(None, State.FAILED, self.failure, 0))
            if self._in_a_row >= _FAILURES_IN_A_ROW or _NO_MODEL.search(self.failure):
                raise
        else:
            with self._lock:
                spool.log(self.log, self.run_id, {tables.replies.name: reply})
                self._in_a_row = 0
                self.counts.update(
                    {"calls": 1}
                    | {n: reply[n] or 0 for n in ("prompt_tokens", "completion_tokens")}
                )
            self.take(digest, reply)
        advance(1)

    def _reply(
        self, endpoint: Endpoint, messages: Any, without: Collection[str] = ()
    ) -> dict[str, Any]:
        recipe, rubric = self.backlog.judge.kind.recipe, self.backlog.judge.rubric
        options = {"response_format": prompts.response_format(rubric), "temperature": 0}
        dropped = {*without, *(n for n in options if self._refused[n] >= _REFUSALS_OF_AN_OPTION)}
        options = {name: value for name, value in options.items() if name not in dropped}
        options |= {"max_completion_tokens": recipe["max_tokens"]} if recipe["max_tokens"] else {}
        try:
            with endpoint.explained(recipe["model"]):
                answer = endpoint.client.chat.completions.create(
                    model=recipe["model"], messages=messages, **options
                )
                (choice,) = answer.choices
                refusal, content = choice.message.refusal, choice.message.content
        except RefusedError as error:
            unknown = {
                n
                for n, words in _OPTIONAL.items()
                if n in options and re.search(words, str(error), re.I)
            }
            if not unknown:
                raise
            self._refused.update(unknown)
            return self._reply(endpoint, messages, dropped | unknown)
        for name in options:
            self._refused[name] = 0
        if choice.finish_reason in ("error", "abort"):
            raise UnansweredError(f"{endpoint.host} broke off its answer")
        used = {
            name: getattr(answer.usage, name, None)
            for name in ("prompt_tokens", "completion_tokens")
        }
        finish = "refusal" if refusal else choice.finish_reason
        return {
            "reply": endpoint.without_key(storable(refusal or content or "")),
            "finish": finish,
        } | used


def grade_due(runner: Runner, dataset: str, kinds: Sequence[ScorerKind]) -> None:
    """For `score`, which goes on if a judge cannot be reached."""
    with runner.reading(dataset) as session:
        due = due_scorers(session, [kind for kind in kinds if isinstance(kind, Graded)])
    for kind in (kind for kind in due if isinstance(kind, Graded)):
        try:
            grade(runner, dataset, kind)
        except EvalstoreError as error:
            runner.progress.fail(f"{dataset}: {kind.name} failed: {error}")


def grade(runner: Runner, dataset: str, kind: Graded, limit: int | None = None) -> Counter[str]:
    """Without an endpoint, only stored replies are read. Returns what was done and used."""
    job, endpoint = scorer_job(dataset, kind, "grade"), runner.endpoint
    job.settings, job.libraries = {"criterion": kind.criterion} | kind.recipe, ("openai",)
    with runner.temporary() as folder:
        with runner.reader(job) as reader:
            reader.depend("grading", f"grader:{kind.name}", f"rubric:{kind.criterion}")
            judge, path = judge_of(reader, kind), due_topics(reader, kind, folder / "topics")
        backlog = Backlog(runner, dataset, judge, path, limit)
        if backlog.bill.calls and endpoint is None:
            runner.progress.remind(
                f"{dataset}: {kind.name} awaits --remote, which would send {backlog.bill}."
            )
        elif backlog.bill.calls and endpoint:
            endpoint.check_is(kind.recipe["host"])
        if not (backlog.answered or None in backlog.items or (endpoint and backlog.bill.calls)):
            return Counter()
        runner.start([(job, Outcome())])
        return _run(runner, job, backlog)


def _run(runner: Runner, job: Job, backlog: Backlog) -> Counter[str]:
    endpoint, error = runner.endpoint, None
    with (
        spool.new_entry(runner.database, ".jsonl").open("a", encoding="utf-8") as log,
        runner.progress.bar(f"{job.dataset}: grading", backlog.bill.calls) as advance,
    ):
        asking = _Calls(backlog, job.run_id, log)
        lacks = f"the topic has no {' or no '.join(backlog.judge.kind.needs)}"
        asking.save(None, Attempt(None, State.SKIPPED, lacks, 0))
        for digest, reply in backlog.answered.items():
            asking.take(digest, reply)
        try:
            if endpoint:
                calls = (
                    partial(asking.ask, endpoint, *request, advance)
                    for request in backlog.unanswered()
                )
                # The first goes alone, so that a wrong key or model costs one request.
                endpoint.run(islice(calls, 1))
                endpoint.run(calls)
        except EvalstoreError as stopped:
            error = stopped
    runner.finish(replace(job, owes={}), Outcome(details=dict(asking.counts)))
    runner.store()
    if error:
        raise error
    if failed := asking.counts[State.FAILED]:
        runner.progress.fail(
            f"{job.dataset}: {job.name} failed on {failed:,}, such as: {asking.failure}"
        )
    return asking.counts


def judge_of(reader: Reader, kind: Graded) -> Judge:
    rubric = stored_rubric(reader.session, kind.criterion)
    assert rubric  # The two are only ever removed together.
    return Judge(kind, rubric)


def due_topics(reader: Reader, kind: Graded, path: Path) -> Path:
    if reader.session.first(tables.scorers, scorer=kind.name):
        return reader.topics(path, "scores", [kind.name], DUE)
    return reader.topics(path, "texts")


def bill(runner: Runner, dataset: str, judge: Judge, limit: int | None = None) -> Bill:
    with runner.temporary() as folder:
        with runner.reading(dataset) as session:
            # Whatever has been answered is found among the replies.
            path = Reader(session).topics(folder / "topics", "texts")
        return Backlog(runner, dataset, judge, path, limit).bill
