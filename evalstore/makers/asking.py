"""What all makers share that ask a chat model: no request is paid for twice, and no entrant is
made by two models."""

import hashlib
import threading
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

import pyarrow as pa

from evalstore.endpoints import Bill, rough_tokens
from evalstore.endpoints.chat import Chat, Messages, Reply
from evalstore.endpoints.failures import ItemError
from evalstore.errors import EvalstoreError, StoreError
from evalstore.jobs.job import Attempt, Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.makers.maker import Batch, Maker, Stage, Weight
from evalstore.store import spool, tables
from evalstore.store.session import Session
from evalstore.store.states import State

T = TypeVar("T")
USAGE = ("calls", "prompt_tokens", "completion_tokens")
"""What a command reports of its `counts`."""
# With so many failures in a row, the fault is not in the texts.
_FAILURES_IN_A_ROW = 20
# No tokenizer needs as few tokens as this share of the rough count.
_FEWEST_TOKENS = 0.35
_OF_THE_SERVER = """
    from replies where dataset = :dataset and run_id in (
        select run_id from runs
        where dataset = :dataset and (settings ->> 'model') = :model
            and (settings ->> 'host') = :host
    )
"""


@dataclass(frozen=True)
class Request:
    digest: str
    messages: Messages

    @property
    def follow_up(self) -> str:
        """The digest of a second request, for the answer alone."""
        return f"{self.digest}+"

    @property
    def tokens(self) -> int:
        return sum(rough_tokens(message["content"]) for message in self.messages)


def digest_of(settings: list[Any], messages: Messages) -> str:
    """`settings` are all else that decides the reply."""
    return hashlib.sha256(spool.to_json([settings, messages]).encode()).hexdigest()[:32]


def bill_of(tokens: Mapping[str, int], asked: Collection[str]) -> Bill:
    """For some requests, given the tokens of each by its digest."""
    return Bill(len(asked), len(asked), sum(tokens[digest] for digest in asked))


@dataclass
class Replies:
    """The stored replies to some requests, of the one model that an entrant is made by."""

    model: str
    """As it names itself. Empty if none has yet."""
    _by_request: dict[tuple[str, str], Reply]
    """By request and answering model."""

    @classmethod
    def read(
        cls, session: Session, recipe: Mapping[str, Any], digests: Iterable[str], model: str | None
    ) -> Self:
        """`model` is the one that has answered the entrant so far. A new entrant has None, and goes
        on with the one that last answered any of its requests."""
        server = {"model": recipe["model"], "host": recipe["host"]}
        wanted = pa.table({"request": pa.array(set(digests), pa.string())})
        with session.viewing("wanted", wanted):
            rows = session.rows(
                f"select request, {', '.join(Reply._fields)} {_OF_THE_SERVER} "
                "and rtrim(request, '+') in (from wanted) order by rowid",
                **server,
            )
        # Replies that name no model are taken for those of the first that named itself.
        first_named = f"select arg_min(model, rowid) {_OF_THE_SERVER} and model != ''"
        unnamed = session.value(first_named, **server) or ""
        by_request = {(row.request, row.model or unnamed): Reply(*row[1:]) for row in rows}
        if model is None:
            model = (rows[-1].model or unnamed) if rows else ""
        elif model == "":
            model = unnamed
        return cls(model, by_request)

    @property
    def are_unnamed(self) -> bool:
        return any(not model for _, model in self._by_request)

    def answer(self, digest: str) -> Reply | None:
        """The reply, if there is one and it is no fault of the server's."""
        reply = self._by_request.get((digest, self.model))
        return reply if reply and reply.is_answer else None

    def has(self, digest: str) -> bool:
        return (digest, self.model) in self._by_request

    def add(self, digest: str, reply: Reply) -> None:
        self._by_request[digest, self.model] = reply


class Asker(Maker):
    """One run of a chat model. Without an endpoint, it only reads the replies that are stored.

    `load` must set `replies`.
    """

    replies: Replies

    def __init__(self, runner: Runner, job: Job, recipe: Mapping[str, Any]) -> None:
        """`recipe` has at least the `model` and the `host`."""
        super().__init__(runner, job.dataset)
        self.job = job
        self.job.settings = recipe
        self.job.libraries = ("openai",)
        self.counts = Counter[str]()
        """Its calls, tokens and failures."""
        self.ends_the_command = False
        """Whether it raises if it cannot go on. In `score`, other work goes on without it."""
        self._answering = ""
        self._had_unnamed_replies = False
        self._has_begun = False
        self._failure: str | None = None
        self._failures_in_a_row = 0
        self._lock = threading.Lock()

    @abstractmethod
    def store_results(self, model: str) -> None:
        """Store what is left to store, and the `model` that answered. The replies are stored."""

    @abstractmethod
    def how_to_start_anew(self) -> str:
        """What to tell the user when another model answers."""

    def may_ask(self, bill: Bill) -> bool:
        """Whether there is anything to send, and leave to send it. If not, say what it awaits."""
        if bill.calls and self.runner.endpoint:
            self.runner.endpoint.check_is(self.job.settings["host"])
            return True
        if bill.calls:
            self.runner.progress.remind(
                f"{self.dataset}: {self.job.name} awaits --remote, which would send {bill}."
            )
        return False

    def start(self) -> None:
        """Store the run, which replies and items belong to."""
        self.begin(self.job)
        self.runner.store()
        self._answering = self.replies.model
        self._had_unnamed_replies = self.replies.are_unnamed
        self._has_begun = True

    def stage(self, doing: str, count: int, calls: Iterable[Callable[[], None]]) -> Stage:
        batches = (Batch(1, partial(self._go_on_after, call)) for call in calls)
        return Stage(f"{self.dataset}: {doing}", count, batches, Weight.REMOTE)

    def tried(self, call: Callable[[], T], items: int = 1) -> Attempt[T]:
        """The result of a call that asks, or the failure of the so many items that rest on it."""
        try:
            value = call()
        except ItemError as error:
            with self._lock:
                self._failure = str(error)
                self._failures_in_a_row += 1
                self.counts["failed"] += items
            return Attempt(None, State.FAILED, str(error), 0)
        self._failures_in_a_row = 0
        return Attempt(value, State.DONE, None, 0)

    def reply_to(
        self, chat: Chat, request: Request, response_format: Mapping[str, Any] | None = None
    ) -> Reply:
        """The stored reply or else a new one, which is saved at once, whichever model gave it."""
        if stored := self.replies.answer(request.digest):
            return stored
        reply = chat.ask(request.messages, response_format)
        with self._lock:
            self._answering = self._answering or reply.model or ""
            self.counts["calls"] += 1
            self.counts["prompt_tokens"] += reply.prompt_tokens or 0
            self.counts["completion_tokens"] += reply.completion_tokens or 0
            self.counts["cut"] += 0 < (reply.prompt_tokens or 0) < _FEWEST_TOKENS * request.tokens
        model = reply.model or self._answering
        row = reply._asdict() | {"request": request.digest, "model": model}
        self.save([{tables.replies.name: row}])
        if model != self._answering:
            raise EvalstoreError(
                f'"{model}" now answers in place of "{self._answering}", {self.how_to_start_anew()}'
            )
        self.replies.add(request.digest, reply)
        return reply

    def save(self, rows: list[dict[str, Any]]) -> None:
        spool.add_items(self.runner.database, self.job.run_id, rows)

    def conclude(self) -> None:
        self._record_run()
        self._tell_of_faults()

    def stop(self, error: BaseException) -> None:
        """What was answered is kept."""
        if isinstance(error, StoreError) or not isinstance(error, EvalstoreError):
            raise error
        if self._has_begun:
            self._record_run()
        if self.ends_the_command:
            raise error
        self.runner.progress.fail(f"{self.dataset}: {self.job.name} failed: {error}")

    def _go_on_after(self, call: Callable[[], None]) -> None:
        call()
        if self._failures_in_a_row >= _FAILURES_IN_A_ROW:
            raise EvalstoreError(f"{_FAILURES_IN_A_ROW} requests in a row failed: {self._failure}")

    def _record_run(self) -> None:
        self._has_begun = False
        details = dict(+self.counts) | {"answered_by": self._answering or None}
        self.runner.finish(replace(self.job, owes={}), Outcome(details=details))
        self.runner.store()
        self.store_results(self._answering)

    def _tell_of_faults(self) -> None:
        who = f"{self.dataset}: {self.job.name}"
        progress = self.runner.progress
        if failed := self.counts["failed"]:
            progress.fail(f"{who} failed on {failed:,}, such as: {self._failure}")
        if self._answering and self._had_unnamed_replies:
            progress.notify(
                f"{who}: its earlier replies name no model, and are taken to be by "
                f'"{self._answering}".'
            )
        if cut := self.counts["cut"]:
            progress.notify(
                f"{who}: the server seems to have cut {cut:,} prompts, by its count of tokens. "
                "Give the model a longer context, and run it again under another --model name."
            )
