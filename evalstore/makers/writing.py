"""Systems that an LLM writes: each sample of each topic is one request.

The replies are saved as they come. The summaries and their costs follow from those, all at once.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from evalstore.endpoints import Bill
from evalstore.endpoints.chat import CUT_OFF, REFUSED, Chat, Reply
from evalstore.formats.reading.cells import to_text
from evalstore.jobs.job import Job
from evalstore.jobs.runner import Runner
from evalstore.makers import topics
from evalstore.makers.asking import Asker, Replies, Request, bill_of, digest_of
from evalstore.makers.maker import Stage
from evalstore.store import entrants, sources, spool, tables, versions
from evalstore.store.digests import text_digest
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.store.states import DUE, State
from evalstore.store.table import Table
from evalstore.summaries import prompts
from evalstore.text.markup import strip_reasoning

FIELDS = ("source",)
"""The fields that a prompt may have."""
_FAULTS = {CUT_OFF: "the reply was cut off"} | dict.fromkeys(REFUSED, "the request was refused")


@dataclass(frozen=True)
class Writer:
    """The recipe of one series."""

    model: str
    prompt: str
    host: str
    max_tokens: int | None = None
    temperature: float | None = None
    sample: int = 1
    price: tuple[float, float] | None = None
    """In dollars, of a million tokens that are read and of a million that are written."""
    every_article: bool = False

    @property
    def asking(self) -> list[Any]:
        """All that decides a reply, besides the messages."""
        return [self.model, self.host, self.max_tokens, self.temperature, "sample", self.sample]

    def request(self, sources: list[str]) -> Request:
        messages = prompts.filled(self.prompt, {"source": "\n\n".join(sources)})
        return Request(digest_of(self.asking, messages), messages)

    def costs(self, reply: Reply) -> dict[str, float]:
        """Only those that the endpoint has told."""
        costs = {} if reply.seconds is None else {"seconds": reply.seconds}
        read, written = reply.prompt_tokens, reply.completion_tokens
        if read is not None and written is not None:
            costs["tokens"] = read + written
            if self.price:
                costs["usd"] = (read * self.price[0] + written * self.price[1]) / 1e6
        return costs


class _Item(NamedTuple):
    key: dict[str, str]
    """The columns that say which summary it is, and what it is made from."""
    writer: Writer
    request: Request


def recipes(session: Session, entrant: str) -> dict[str, Writer]:
    """By series. There are none unless an LLM writes the system."""
    series = versions.series_of(session, [entrant])
    rows = session.find(tables.summarizers, where="llm is not null", system=series)
    writers = {row.system: Writer(**json.loads(row.recipe)) for row in rows}
    # JSON has made a list of the price.
    return {
        name: replace(writer, price=writer.price and (writer.price[0], writer.price[1]))
        for name, writer in writers.items()
    }


def makers(runner: Runner, dataset: str) -> list["Writing"]:
    """For each system's latest version. An earlier one stays as it was written."""
    with runner.reading(dataset) as session:
        entrant_of = versions.entrant_of(session)
        earlier = versions.latest_of(session)
        series = session.counts(tables.summarizers, "system", where="llm is not null")
        names = sorted({entrant_of.get(name, name) for name in series} - earlier.keys())
        return [Writing(runner, dataset, name, recipes(session, name)) for name in names]


class Writing(Asker):
    """One run of one version, with all its samples."""

    def __init__(
        self,
        runner: Runner,
        dataset: str,
        entrant: str,
        writers: dict[str, Writer],
        limit: int | None = None,
    ) -> None:
        self._first = next(iter(writers.values()))
        settings = asdict(self._first) | {"sample": None, "samples": len(writers)}
        super().__init__(runner, Job(dataset, "summarize", entrant, "llm"), settings)
        self._writers = writers
        self._limit = limit
        self._errors: dict[str, str | None] = {}
        """Why each request failed that did."""

    def bills(self, folder: Path) -> dict[str, Bill]:
        with self.runner.reading(self.dataset) as session:
            return {self.job.name: self.plan(session, folder)}

    def plan(self, session: Session, folder: Path) -> Bill:
        """Find the summaries that are due, and those of their requests that have no reply yet."""
        series = list(self._writers)
        reader = Reader(session, self.job.inputs)
        reader.depend(*(f"summarizer:{name}" for name in series))
        self._path = reader.topics(folder / "topics", "summaries", series, DUE)
        due = session.find("writing_states", "topic", "system", "state", system=series, state=DUE)
        self._due = defaultdict[str, list[str]](list)
        for row in sorted(due):
            self._due[row.topic].append(row.system)
        # What has failed before comes last, to hold up nothing else.
        failed = {(row.topic, row.system) for row in due if row.state == State.FAILED}

        tokens, self._failed = {}, set()
        for key, _, request in self._items():
            tokens[request.digest] = request.tokens
            if (key["topic"], key["system"]) in failed:
                self._failed.add(request.digest)
        model = session.first(tables.summarizers, "answered_by", system=series)
        self.replies = Replies.read(session, self.job.settings, tokens, model)
        unanswered = [digest for digest in tokens if not self.replies.answer(digest)]
        self._has_answers = len(unanswered) < len(tokens)
        self._asked = set(sorted(unanswered, key=self._failed.__contains__)[: self._limit])
        self._bill = bill_of(tokens, self._asked)
        return self._bill

    def load(self, folder: Path) -> bool:
        with self.runner.reading(self.dataset) as session:
            bill = self.plan(session, folder)
        return self.may_ask(bill) or self._has_answers

    def stages(self) -> Iterator[Stage]:
        self.start()
        if self._bill.calls and self.runner.endpoint:
            writer = self._first
            chat = Chat(
                self.runner.endpoint,
                writer.model,
                writer.max_tokens,
                writer.temperature,
                needs_temperature=True,
            )
            calls = (partial(self._write, chat, request) for request in self._unanswered())
            yield self.stage(f"writing {self.job.name}", self._bill.calls, calls)

    def how_to_start_anew(self) -> str:
        return (
            f"which has written for {self.job.name}. Two models cannot be one system, so run "
            "evalstore summarize with a new --version."
        )

    def store_results(self, model: str) -> None:
        rows = _Rows()
        for item in self._items():
            digest = item.request.digest
            if reply := self.replies.answer(digest):
                rows.add_reply(item, reply)
            elif digest in self._errors:
                rows.add_failure(item, self._errors[digest])
        if not rows.written:
            return
        with self.runner.writing(self.dataset) as session:
            # An ingest may have given the system texts of the user's own meanwhile.
            if recipes(session, self.job.name) == self._writers:
                rows.store(session, self.job.run_id)
                if rows.summaries and model:
                    answered = {"answered_by": model}
                    session.update(tables.summarizers, answered, system=list(self._writers))

    def _items(self) -> Iterator[_Item]:
        for chunk in topics.chunks(self._path):
            for topic in chunk:
                for series in self._due[topic.name]:
                    writer = self._writers[series]
                    key = topic.read(["sources"]) | {"system": series}
                    yield _Item(key, writer, writer.request(topic.texts["sources"]))

    def _unanswered(self) -> Iterator[Request]:
        for unsent in (self._asked - self._failed, self._asked & self._failed):
            for _, _, request in self._items() if unsent else ():
                if request.digest in unsent:
                    unsent.remove(request.digest)
                    yield request

    def _write(self, chat: Chat, request: Request) -> None:
        tried = self.tried(partial(self.reply_to, chat, request))
        if tried.state == State.FAILED:
            self._errors[request.digest] = tried.note


class _Rows:
    """What a run has to store."""

    def __init__(self) -> None:
        self.written: list[dict[str, Any]] = []
        self.summaries: list[dict[str, Any]] = []
        self._gone: list[dict[str, Any]] = []
        self._costs: list[dict[str, Any]] = []

    def add_reply(self, item: _Item, reply: Reply) -> None:
        """One that was cut off or refused is an empty summary, which counts as the worst."""
        fault = _FAULTS.get(reply.finish or "")
        text = "" if fault else to_text(strip_reasoning(reply.reply))
        if not (text or fault):
            fault = "the reply holds only reasoning"
        summary = item.key | {"text": text, "text_digest": text_digest(text)}
        original = reply.reply if to_text(reply.reply) != text else None
        self.summaries.append(summary | {"original_text": original})
        self.written.append(item.key | {"state": State.DONE, "note": fault})
        for name, value in item.writer.costs(reply).items():
            cost = {"scorer": name, "value": value, "sources_digest": None, "lapsed": False}
            self._costs.append(summary | cost)

    def add_failure(self, item: _Item, why: str | None) -> None:
        """A topic that cannot be summarised loses the summary that it had."""
        self.written.append(item.key | {"state": State.FAILED, "note": why})
        self._gone.append(item.key)

    def store(self, session: Session, run_id: str) -> None:
        def table(rows: list[dict[str, Any]], of: Table) -> pa.Table:
            return pa.Table.from_pylist(rows, of.arrow)

        written = table([row | {"run_id": run_id} for row in self.written], tables.written_topics)
        session.put(tables.written_topics, written)
        summaries, gone = (table(rows, tables.summaries) for rows in (self.summaries, self._gone))
        session.put(tables.summaries, summaries, gone)

        with session.viewing("rewritten", written.select(["topic", "system"])):
            is_rewritten = "(topic, system) in (from rewritten)"
            session.delete(tables.imported_scores, is_rewritten, scorer=tables.WRITERS_COSTS)
        session.insert(tables.imported_scores, self._costs)
        _declare_costs(session, {row["scorer"] for row in self._costs})
        sources.follow(session)
        versions.follow(session)


def _declare_costs(session: Session, names: Collection[str]) -> None:
    new = sorted(set(names) - session.counts(tables.scorers, "scorer").keys())
    session.insert(tables.scorers, [entrants.imported_scorer(name, is_cost=True) for name in new])


def as_row(series: str, writer: Writer) -> dict[str, str]:
    """A row of `summarizers`."""
    return {"system": series, "llm": writer.model, "recipe": spool.to_json(asdict(writer))}
