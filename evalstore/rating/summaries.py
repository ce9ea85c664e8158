"""The tasks on random topics: how good each summary is, and which of two is better."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

from evalstore.boards.systems.means import Means, Systems
from evalstore.boards.systems.sources import of_people
from evalstore.rating import selection
from evalstore.rating.records import Judgment, Preference, Rating
from evalstore.rating.task import Item, Passage, Task, lot
from evalstore.stats.sequential import Standing, standing
from evalstore.store import tables
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.store.tables import Table

_Asked = Iterator[tuple[list[str], dict[str, Rating]]]
"""The texts of each item, and its blank ratings."""


class TopicTask(Task):
    called = "topics"
    reads = ("summaries", "summarised sources", "references")
    table: ClassVar[Table]
    family: ClassVar[str]
    """What the names of its rankings start with."""
    fewest: ClassVar[int]
    """How many summaries an item takes."""

    def draw(self, session: Session, count: int) -> dict[str, bool]:
        return selection.topics(
            session, count, self.table.name, self.criteria, self.entrants, self.fewest
        )

    def items(self, session: Session, parts: list[str]) -> dict[str, list[Item]]:
        sources = defaultdict[str, list[Passage]](list)
        references = defaultdict[str, list[Passage]](list)
        for row in sorted(session.find(tables.articles, topic=parts), key=lambda row: row.id):
            sources[row.topic].append(Passage(row.title, row.body))
        for topic, text in sorted(session.find(tables.references, "topic", "text", topic=parts)):
            references[topic].append(Passage(None, text))
        summaries = defaultdict[str, list[Any]](list)
        for row in session.find(tables.summaries, where="text is not null", topic=parts):
            if not self.entrants or row.system in self.entrants:
                summaries[row.topic].append(row)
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
        reader = Reader(session)
        systems = Systems.read(reader)
        sources = {name: of_people(reader, f"{self.family}:{name}") for name in self.criteria}
        return {name: self._standing(Means.of(systems, source)) for name, source in sources.items()}

    def _standing(self, evidence: Means) -> Standing:
        grid = evidence.systems.grid
        contenders = self.entrants or grid.systems.filter(grid.named).to_pylist()
        ranked = evidence.ranked()
        places = {place: name for place, name in enumerate(ranked) if name in contenders}
        result = Standing(0)
        if places:
            contest = evidence.observations.among([evidence.places[n] for n in ranked]).contest()
            result = standing(contest, places, higher_is_better=evidence.source.higher_is_better)
        return replace(result, unranked=[name for name in contenders if name not in ranked])


class SummaryTask(TopicTask):
    name = "summaries"
    table = tables.judgments
    family = "human"
    fewest = 1

    def asked(self, topic: str, summaries: list[Any]) -> _Asked:
        """A text that several systems wrote is one item."""
        for digest, text in sorted({(row.text_digest, row.text) for row in summaries}):
            yield [text], {c: Judgment(self.dataset, topic, digest, c) for c in self.criteria}

    def stored(self, session: Session) -> list[Any]:
        """A text that several systems wrote may be stored once for each, and counts once."""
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
    name = "preferences"
    table = tables.preferences
    family = "preferred"
    fewest = 2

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
