"""Asking an LLM judge to choose between two systems' summaries of each topic, in both orders."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalstore.endpoints import Bill
from evalstore.endpoints.chat import Chat
from evalstore.jobs.job import Job, storable
from evalstore.jobs.runner import Runner
from evalstore.makers import topics
from evalstore.makers.asking import Asker, Replies, Request, bill_of, digest_of
from evalstore.makers.maker import Stage
from evalstore.store import entrants, sources, spool, tables
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.summaries import choices
from evalstore.summaries.replies import Reading

_TIE = 0.5
_FLIPPED = "The choice changed with the order, so it is a tie."
_OUTPUTS = """
    select topic, entrant, system, text_digest from outputs
    where dataset = :dataset and list_contains(:entrants, entrant) and text is not null
        and not has_lapsed
    order by topic, sample
"""


@dataclass(frozen=True)
class _Question(Request):
    judged: str
    """The texts that the judge is shown."""


@dataclass(frozen=True)
class _Meeting:
    """Two summaries of one topic, with their series in order of name."""

    row: dict[str, str | None]
    """What `model_preferences` holds of it, besides the choice."""
    questions: tuple[_Question, ...] = ()
    """With a first, and with b first."""
    settled: Reading | None = None
    """The choice, where there is no need to ask."""


class Choosing(Asker):
    """One run of a judge on two systems. Its choices are stored once the replies are."""

    def __init__(
        self,
        runner: Runner,
        dataset: str,
        name: str,
        recipe: Mapping[str, Any],
        pair: tuple[str, str],
        limit: int | None,
    ) -> None:
        super().__init__(runner, Job(dataset, "score", name, "grade"), recipe)
        self.outcomes = Counter[str]()
        """How many meetings were `chosen`, `flipped`, `missing` or are still `due`."""
        self.wins = Counter[str]()
        """By system."""
        self.why_missing: str | None = None
        self._recipe = recipe
        self._pair = pair
        self._limit = limit

    def bills(self, folder: Path) -> dict[str, Bill]:
        self._read(folder)
        return {self.job.name: self._bill}

    def load(self, folder: Path) -> bool:
        self._read(folder)
        self.may_ask(self._bill)
        return True

    def stages(self) -> Iterator[Stage]:
        assert self.runner.endpoint
        self.start()
        chat = Chat(self.runner.endpoint, self._recipe["model"], self._recipe["max_tokens"])
        calls = (partial(self._choose, chat, question) for question in self._unanswered())
        yield self.stage("choosing", self._bill.calls, calls)

    def how_to_start_anew(self) -> str:
        name = self.job.name
        return (
            f"whose choices {name} holds. Two models cannot be one judge, so pass another --name, "
            f"or first: evalstore remove scorer {shlex.quote(name)}"
        )

    def store_results(self, model: str) -> None:
        rows = []
        for meeting in self._meetings():
            outcome, reading = self._choice(meeting)
            self.outcomes[outcome] += 1
            if reading.value is None:
                self.why_missing = self.why_missing or reading.reason
                continue
            explanation = reading.explanation and storable(reading.explanation)
            rows.append(meeting.row | {"value": reading.value, "explanation": explanation})
            self._count_win(meeting, reading.value)
        if rows:
            with self.runner.writing(self.dataset) as session:
                self._store(session, rows, model)

    def _read(self, folder: Path) -> None:
        with self.runner.reading(self.dataset) as session:
            self._path = Reader(session).topics(folder / "topics", "versions", self._pair)
            self._outputs = defaultdict[tuple[str, str], list[Any]](list)
            for row in session.rows(_OUTPUTS, entrants=list(self._pair)):
                self._outputs[row.topic, row.entrant].append(row)
            self._sources = dict(session.find("topic_sources", "topic", "sources_digest"))
            stored = {"scorer": self.job.name, "recipe": spool.to_json(self._recipe)}
            model = session.first(tables.graders, "answered_by", **stored)
            digests = (question.digest for question in self._questions())
            self.replies = Replies.read(session, self._recipe, digests, model)
        tokens = {q.digest: q.tokens for q in self._questions() if self._reading(q) is None}
        self._asked = set(list(tokens)[: self._limit])
        self._bill = bill_of(tokens, self._asked)

    def _meetings(self) -> Iterator[_Meeting]:
        """Each sample of the system that has more meets one of the other's."""
        for chunk in topics.chunks(self._path):
            for topic in chunk:
                sides = [self._outputs[topic.name, name] for name in self._pair]
                fewer, more = sorted(sides, key=len)
                for both in zip(more, cycle(fewer)):
                    a, b = sorted(both, key=lambda row: row.system)
                    yield self._meeting(topic, a, b)

    def _meeting(self, topic: topics.TopicTexts, a: Any, b: Any) -> _Meeting:
        row = {"topic": topic.name, "a": a.system, "b": b.system}
        row |= {"text_digest": f"{a.text_digest}-{b.text_digest}"}
        row |= {"sources_digest": self._sources.get(topic.name)}
        texts = {summary.digest: summary.text for summary in topic.summaries}
        first, second = texts[a.text_digest], texts[b.text_digest]
        given = {n.removesuffix("s"): "\n\n".join(topic.texts[n]) for n in self._recipe["needs"]}
        if first == second:
            return _Meeting(row, settled=Reading(_TIE, "The two are the same."))
        if not (first and second):
            return _Meeting(row, settled=Reading(float(bool(first)), "One of the two is empty."))
        if not all(given.values()):
            lacks = f"the topic has no {' or no '.join(self._recipe['needs'])}"
            return _Meeting(row, settled=Reading(None, None, lacks))
        orders = (first, second), (second, first)
        questions = [self._question(given | {"summary_a": x, "summary_b": y}) for x, y in orders]
        return _Meeting(row, tuple(questions))

    def _question(self, texts: dict[str, str]) -> _Question:
        recipe = self._recipe
        messages = choices.messages(recipe["prompt"], recipe["question"], texts, recipe["language"])
        settings = [recipe["model"], recipe["host"], recipe["max_tokens"], "choice"]
        return _Question(digest_of(settings, messages), messages, "\n".join(texts.values()))

    def _questions(self) -> Iterator[_Question]:
        return (question for meeting in self._meetings() for question in meeting.questions)

    def _unanswered(self) -> Iterator[_Question]:
        unsent = set(self._asked)
        for question in self._questions():
            if question.digest in unsent:
                unsent.remove(question.digest)
                yield question

    def _choose(self, chat: Chat, question: _Question) -> None:
        def ask() -> None:
            first = self.reply_to(chat, question, choices.RESPONSE_FORMAT)
            if self._reading(question) is None:
                more = choices.follow_up(first.reply, self._recipe["language"])
                self.reply_to(chat, Request(question.follow_up, [*question.messages, *more]))

        self.tried(ask)

    def _reading(self, question: _Question) -> Reading | None:
        """What the replies say of one order. None while there is more to ask."""
        first = self.replies.answer(question.digest)
        if first is None:
            return None
        reading = choices.read(first.reply, first.finish, question.judged)
        if not reading.unclear:
            return reading
        second = self.replies.answer(question.follow_up)
        if second is None:
            return None
        value = choices.read(second.reply, second.finish, question.judged).value
        return Reading(value, reading.explanation, reading.reason)

    def _choice(self, meeting: _Meeting) -> tuple[str, Reading]:
        """One of the `outcomes`, and the share of the win that goes to a."""
        if meeting.settled:
            return "missing" if meeting.settled.value is None else "chosen", meeting.settled
        first, second = map(self._reading, meeting.questions)
        if first is None or second is None:
            return "due", Reading(None, None)
        if first.value is None or second.value is None:
            return "missing", first if first.value is None else second
        if first.value != 1 - second.value:
            return "flipped", Reading(_TIE, _FLIPPED)
        sides = f"(A is {meeting.row['a']}, and B {meeting.row['b']}.)"
        return "chosen", Reading(first.value, first.explanation and f"{first.explanation} {sides}")

    def _count_win(self, meeting: _Meeting, share: float) -> None:
        if share != _TIE:
            winner = meeting.row["a" if share else "b"]
            first = self._outputs[str(meeting.row["topic"]), self._pair[0]]
            is_first = any(row.system == winner for row in first)
            self.wins[self._pair[0] if is_first else self._pair[1]] += 1

    def _store(self, session: Session, rows: list[dict[str, Any]], model: str) -> None:
        """A judge that is set up in another way starts with no choices."""
        name, criterion = self.job.name, self._recipe["criterion"]
        grader = {"scorer": name, "criterion": criterion, "recipe": spool.to_json(self._recipe)}
        is_new = not session.first(tables.graders, "scorer", **grader)
        if is_new and session.delete(tables.model_preferences, scorer=name):
            notice = f"This replaces {name}. Grading as before restores it at no cost."
            self.runner.progress.notify(notice)
        known = grader | {"answered_by": model or None}
        session.put(tables.graders, pa.Table.from_pylist([known], tables.graders.arrow))
        scorer = entrants.imported_scorer(name)
        session.put(tables.scorers, pa.Table.from_pylist([scorer], tables.scorers.arrow))

        constant = {"scorer": name, "criterion": criterion, "lapsed": False}
        new = pa.Table.from_pylist([row | constant for row in rows], tables.model_preferences.arrow)
        with session.viewing("met", new.select(["topic", "a", "b"])):
            session.delete(tables.model_preferences, "(topic, a, b) in (from met)", scorer=name)
        session.insert(tables.model_preferences, new)
        sources.follow(session)
