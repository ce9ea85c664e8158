"""What an LLM judge has yet to be asked, and what its stored replies already say."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from evalstore.endpoints.chat import FILTERED, Reply
from evalstore.makers import topics
from evalstore.makers.asking import Replies, Request, bill_of, digest_of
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
class Question(Request):
    """A request to grade one summary."""

    judged: str
    """The texts that the judge is shown."""
    is_empty: bool
    """Whether the summary is. Such a request is never sent."""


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

    def requests(self, path: Path) -> Iterator[tuple[Item, Question | None]]:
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

    def _request(self, texts: dict[str, list[str]]) -> Question:
        recipe, rubric = self.recipe, self.rubric
        messages = prompts.messages(recipe["prompt"], rubric, texts, recipe["language"])
        scale = float(rubric.low), float(rubric.high)
        settings = [recipe["model"], recipe["host"], recipe["max_tokens"], *scale]
        judged = "\n".join(chain.from_iterable(texts.values()))
        return Question(digest_of(settings, messages), messages, judged, not any(texts["summary"]))

    def read(self, request: Question, first: Reply, second: Reply | None) -> Reading:
        """The first reply's reading. It stays `unclear` until there is a second."""
        if first.finish == FILTERED:
            return Reading(None, None, first.reply)
        asked = self.rubric, request.judged, self.criterion
        reading = replies.read(first.reply, first.finish, *asked)
        if not reading.unclear or second is None:
            return reading
        value = replies.read(second.reply, second.finish, *asked).value
        return Reading(value, reading.explanation, reading.reason if value is None else None)


class Backlog:
    """A judge's due summaries, by the digests of their requests."""

    def __init__(self, session: Session, judge: Judge, path: Path, limit: int | None) -> None:
        self.judge = judge
        self._path = path
        name = judge.scorer.name
        digests = (request.digest for _, request in judge.requests(path) if request)
        recipe = spool.to_json(judge.recipe)
        model = session.first(tables.graders, "answered_by", scorer=name, recipe=recipe)
        self.replies = Replies.read(session, judge.recipe, digests, model)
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

        failures = set(
            session.find(tables.scores, "topic", "text_digest", scorer=name, state=State.FAILED)
        )
        self._failed = {
            digest
            for digest, (item, *_) in self.items.items()
            if (item["topic"], item["text_digest"]) in failures
        }
        self._asked = set(sorted(tokens, key=self._failed.__contains__)[:limit])
        self.bill = bill_of(tokens, self._asked)

    def unanswered(self) -> Iterator[Question]:
        """The requests to send. Those that failed before come last, to hold up no others."""
        for unsent in (self._asked - self._failed, self._asked & self._failed):
            if not unsent:
                continue
            for _, request in self.judge.requests(self._path):
                if request and request.digest in unsent:
                    unsent.remove(request.digest)
                    yield request

    def _stored_reading(self, request: Question) -> Reading | None:
        if request.is_empty:
            rubric = self.judge.rubric
            worst = rubric.high if rubric.lower_is_better else rubric.low
            return Reading(worst, "The summary is empty, so the judge was not asked.", None)
        if first := self.replies.answer(request.digest):
            return self.judge.read(request, first, self.replies.answer(request.follow_up))
        if self.replies.has(request.digest):
            return Reading(None, None, "the reply was empty", unclear=True)
        return None
