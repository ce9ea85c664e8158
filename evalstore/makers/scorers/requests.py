"""What an LLM judge has yet to be asked, and what its stored replies already say."""

import hashlib
import json
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from evalstore.endpoints import Bill, rough_tokens
from evalstore.endpoints.chat import FILTERED, Messages, Reply
from evalstore.makers import topics
from evalstore.makers.scorers.scorer import Scorer
from evalstore.store import spool, tables
from evalstore.store.session import Session
from evalstore.store.states import State
from evalstore.summaries import prompts, replies
from evalstore.summaries.replies import Reading
from evalstore.summaries.rubrics import Rubric

Item = dict[str, str]
"""The columns that say what a score is of."""


@dataclass(frozen=True)
class Request:
    digest: str
    messages: Messages
    judged: str
    """The texts that the judge is shown."""
    is_empty: bool
    """Whether the summary is. Such a request is never sent."""

    @property
    def follow_up(self) -> str:
        """The digest of the second request, for the score alone."""
        return f"{self.digest}+"

    @property
    def tokens(self) -> int:
        return sum(rough_tokens(message["content"]) for message in self.messages)


@dataclass(frozen=True)
class Judge:
    scorer: Scorer
    criterion: str
    rubric: Rubric

    @property
    def recipe(self) -> dict[str, Any]:
        return self.scorer.recipe

    @property
    def command(self) -> str:
        """The command that sets up a judge like this one."""
        words = ["evalstore", "grade", self.criterion, "--model", self.recipe["model"]]
        if self.recipe["max_tokens"]:
            words += ["--max-tokens", str(self.recipe["max_tokens"])]
        if self.recipe["prompt"]:
            words += ["--prompt", "FILE"]
        return shlex.join(words)

    def requests(self, path: Path) -> Iterator[tuple[Item, Request | None]]:
        """Each summary in a file of topics, with no request if its topic lacks what is read."""
        needs = self.scorer.needs
        for chunk in topics.chunks(path):
            for topic in chunk:
                given = {need.removesuffix("s"): topic.texts[need] for need in needs}
                for summary in topic.summaries:
                    item = topic.read(needs)
                    item |= {"scorer": self.scorer.name, "text_digest": summary.digest}
                    texts = given | {"summary": [summary.text]}
                    yield item, self._request(texts) if all(given.values()) else None

    def _request(self, texts: dict[str, list[str]]) -> Request:
        recipe, rubric = self.recipe, self.rubric
        messages = prompts.messages(recipe["prompt"], rubric, texts, recipe["language"])
        scale = float(rubric.low), float(rubric.high)
        settings = [recipe["model"], recipe["host"], recipe["max_tokens"], *scale]
        digest = hashlib.sha256(spool.to_json([settings, messages]).encode()).hexdigest()[:32]
        judged = "\n".join(chain.from_iterable(texts.values()))
        return Request(digest, messages, judged, not any(texts["summary"]))

    def read(self, request: Request, first: Reply, second: Reply | None) -> Reading:
        """The first reply's reading. It stays `unclear` until there is a second."""
        if first.finish == FILTERED:
            return Reading(None, None, first.reply)
        asked = self.rubric, request.judged, self.criterion
        reading = replies.read(first.reply, first.finish, *asked)
        if not reading.unclear or second is None:
            return reading
        value = replies.read(second.reply, second.finish, *asked).value
        return Reading(value, reading.explanation, reading.reason if value is None else None)


@dataclass(frozen=True)
class History:
    """What the store knows of a judge."""

    replies: dict[tuple[str, str], Reply]
    """All that its server gave under its model's name, by request and answering model, in order."""
    model: str | None
    """The model that answered it. None for a new judge."""
    failures: set[tuple[str, str]]
    """The topics and texts that it failed on."""

    @classmethod
    def read(cls, session: Session, judge: Judge) -> "History":
        runs = _runs_of_its_model(session, judge)
        rows = session.find(
            tables.replies, "request", *Reply._fields, run_id=runs, order_by="rowid"
        )
        # Replies that name no model are taken for those of the first that named itself.
        unnamed = next((row.model for row in rows if row.model), "")
        replies = {(row.request, row.model or unnamed): Reply(*row[1:]) for row in rows}
        recipe = spool.to_json(judge.recipe)
        model = session.first(
            tables.graders, "answered_by", scorer=judge.scorer.name, recipe=recipe
        )
        failed = session.find(
            tables.scores, "topic", "text_digest", scorer=judge.scorer.name, state=State.FAILED
        )
        return cls(replies, unnamed if model == "" else model, set(map(tuple, failed)))


def _runs_of_its_model(session: Session, judge: Judge) -> list[str]:
    run_ids = []
    for run_id, settings in session.find(tables.runs, "run_id", "settings", method="grade"):
        recipe = json.loads(settings)
        if all(recipe.get(name) == judge.recipe[name] for name in ("model", "host")):
            run_ids.append(run_id)
    return run_ids


class Backlog:
    """A judge's due summaries, by the digests of their requests."""

    def __init__(self, history: History, judge: Judge, path: Path, limit: int | None) -> None:
        self.judge = judge
        self._path = path
        self._stored = history.replies
        self.model = self._its_model(history)
        """The model whose grades these are. Empty if none has named itself yet."""
        self.items = defaultdict[str | None, list[Item]](list)
        self.readings: dict[str, Reading] = {}
        """What the stored replies say."""
        tokens: dict[str, int] = {}
        for item, request in judge.requests(path):
            self.items[request.digest if request else None].append(item)
            if request is None:
                continue
            if reading := self._stored_reading(request):
                self.readings[request.digest] = reading
            if reading is None or reading.unclear:
                tokens[request.digest] = request.tokens

        self._failed = {
            digest
            for digest, (item, *_) in self.items.items()
            if (item["topic"], item["text_digest"]) in history.failures
        }
        self._asked = set(sorted(tokens, key=self._failed.__contains__)[:limit])
        calls = len(self._asked)
        self.bill = Bill(calls, calls, sum(tokens[digest] for digest in self._asked))

    @property
    def has_unnamed_replies(self) -> bool:
        return not self.model and bool(self._stored)

    def answer(self, digest: str) -> Reply | None:
        """The stored reply of this judge's model, if it is an answer."""
        reply = self._stored.get((digest, self.model))
        return reply if reply and reply.is_answer else None

    def unanswered(self) -> Iterator[Request]:
        """The requests to send. Those that failed before come last, to hold up no others."""
        for unsent in (self._asked - self._failed, self._asked & self._failed):
            if not unsent:
                continue
            for _, request in self.judge.requests(self._path):
                if request and request.digest in unsent:
                    unsent.remove(request.digest)
                    yield request

    def _stored_reading(self, request: Request) -> Reading | None:
        if request.is_empty:
            rubric = self.judge.rubric
            worst = rubric.high if rubric.lower_is_better else rubric.low
            return Reading(worst, "The summary is empty, so the judge was not asked.", None)
        if first := self.answer(request.digest):
            return self.judge.read(request, first, self.answer(request.follow_up))
        if (request.digest, self.model) in self._stored:
            return Reading(None, None, "the reply was empty", unclear=True)
        return None

    def _its_model(self, history: History) -> str:
        """A new judge goes on with the model that last answered any of its requests."""
        if history.model is not None:
            return history.model
        requests = self.judge.requests(self._path) if self._stored else ()
        asked = {request.digest for _, request in requests if request}
        return next((model for digest, model in reversed(self._stored) if digest in asked), "")
