"""The tasks on random topics: how good each summary is, and which of two is better."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

from evalstore.stats.sequential import Standing, standing
from evalstore.store import tables
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.store.tables import Table
from evalstore.workflows.judging import selection
from evalstore.workflows.judging.records import Judgment, Preference, Rating
from evalstore.workflows.judging.task import Item, Passage, Task, lot
from evalstore.workflows.summaries import values
from evalstore.workflows.summaries.system_board import Systems

_Asked = Iterator[tuple[list[str], dict[str, Rating]]]
"""The texts of each item, and its blank ratings."""


class TopicTask(Task):
    called, reads = "topics", ("summaries", "summarised sources", "references")
    table: ClassVar[Table]
    board: ClassVar[str]
    fewest: ClassVar[int]
    """How many summaries an item takes."""

    def draw(self, session: Session, count: int) -> dict[str, bool]:
        return selection.topics(
            session, count, self.table.name, self.criteria, self.entrants, self.fewest
        )

    def items(self, session: Session, parts: list[str]) -> dict[str, list[Item]]:
        sources, references = (defaultdict[str, list[Passage]](list) for _ in range(2))
        for row in sorted(session.find(tables.articles, topic=parts), key=lambda row: row.id):
            sources[row.topic].append(Passage(row.title, row.body))
        for topic, text in sorted(session.find(tables.references, "topic", "text", topic=parts)):
            references[topic].append(Passage(None, text))
        summaries = defaultdict[str, list[Any]](list)
        for row in session.find(tables.summaries, where="text is not null", topic=parts):
            summaries[row.topic] += [row] * (row.system in (self.entrants or [row.system]))
        digests = dict(session.find("topic_sources", "topic", "sources_digest", topic=parts))
        return {
            topic: [
                Item(
                    topic,
                    sources[topic] or references[topic],
                    [Passage(None, text) for text in texts],
                    blanks,
                    against="source" if sources[topic] else "references",
                    sources_digest=digests.get(topic, ""),
                )
                for texts, blanks in self.asked(topic, summaries[topic])
            ]
            for topic in parts
        }

    @abstractmethod
    def asked(self, topic: str, summaries: list[Any]) -> _Asked: ...

    def standings(self, session: Session) -> dict[str, Standing]:
        systems, found = Systems.read(reader := Reader(session)), {}
        names = systems.grid.systems.to_pylist()
        contenders = self.entrants or [
            n for n, named in zip(names, systems.grid.named, strict=True) if named
        ]
        for rated in values.by_people(reader, [f"{self.board}:{name}" for name in self.criteria]):
            own, ranked = Standing(0), list[str]()
            if len(rated.rows):
                estimates = systems.estimates(rated, evidence := systems.evidence(rated), None)
                ranked = [n for n, e in estimates.items() if e.value is not None and not e.unranked]
            if places := {place: name for place, name in enumerate(ranked) if name in contenders}:
                board = evidence.among(list(map(names.index, ranked))).board()
                own = standing(board, places, higher_is_better=rated.higher_is_better)
            waiting = [name for name in contenders if name not in ranked]
            found[rated.name.partition(":")[2]] = replace(own, unranked=waiting)
        return found


class SummaryTask(TopicTask):
    name, table, board, fewest = "summaries", tables.judgments, "human", 1

    def asked(self, topic: str, summaries: list[Any]) -> _Asked:
        """A text that several systems wrote is one item."""
        for digest, text in sorted({(row.text_digest, row.text) for row in summaries}):
            yield [text], {c: Judgment(self.dataset, topic, digest, c) for c in self.criteria}

    def stored(self, session: Session) -> list[Any]:
        """Its ratings may be stored once for each of them, and count once."""
        return session.rows(
            """
            select [topic, text_digest, criterion], rater, value from stored_judgments
            where dataset = :dataset and not superseded and not lapsed
                and topic in (select unnest(:parts))
            qualify system = min(system) over (partition by topic, text_digest, criterion, rater)
            """,
            parts=[*self.parts, ""],
        )


class PreferenceTask(TopicTask):
    name, table, board, fewest = "preferences", tables.preferences, "preferred", 2

    def asked(self, topic: str, summaries: list[Any]) -> _Asked:
        """Each system meets its neighbours in a ring that is drawn for the topic. That links them
        all, and one that joins later adds two pairs."""
        ring = sorted(summaries, key=lambda row: lot(topic, row.system))
        for place in range(len(ring) if len(ring) > 2 else 1):
            a, b = sorted((ring[place - 1], ring[place]), key=lambda row: row.system)
            pair = self.dataset, topic, a.system, b.system, f"{a.text_digest}-{b.text_digest}"
            yield [a.text, b.text], {c: Preference(*pair, c) for c in self.criteria}

    def stored(self, session: Session) -> list[Any]:
        return session.rows(
            """
            select [topic, a, b, text_digest, criterion], rater, value from stored_preferences
            where dataset = :dataset and not superseded and not lapsed
                and topic in (select unnest(:parts))
            """,
            parts=[*self.parts, ""],
        )
