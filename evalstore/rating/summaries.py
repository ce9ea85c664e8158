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
    """A task that shows summaries beside their topic's sources, or else its references."""

    called = "topics"
    reads = ("summaries", "summarised sources", "references")
    table: ClassVar[Table]
    family: ClassVar[str]
    """What the names of its rankings start with."""
    fewest: ClassVar[int]
    """How many summaries an item takes."""
    cell_sql: ClassVar[str]
    without_repeats: ClassVar[str] = ""
    """A clause that keeps one row of an answer that is stored several times."""

    def draw(self, session: Session, count: int) -> dict[str, bool]:
        return selection.topics(
            session, count, self.table.name, self.criteria, self.entrants, self.fewest
        )

    def items(self, session: Session, parts: list[str]) -> dict[str, list[Item]]:
        sources = _sources(session, parts)
        references = _references(session, parts)
        summaries = self._summaries(session, parts)
        digests = dict(session.find("topic_sources", "topic", "sources_digest", topic=parts))
        items: dict[str, list[Item]] = {topic: [] for topic in parts}
        for topic in parts:
            for texts, blanks in self.asked(topic, summaries[topic]):
                item = Item(
                    part=topic,
                    context=sources[topic] or references[topic],
                    subjects=[Passage(None, text) for text in texts],
                    blanks=blanks,
                    against="source" if sources[topic] else "references",
                    sources_digest=digests.get(topic, ""),
                )
                items[topic].append(item)
        return items

    def _summaries(self, session: Session, topics: list[str]) -> defaultdict[str, list[Any]]:
        """By topic, the rows of the task's systems that have a text."""
        summaries = defaultdict[str, list[Any]](list)
        for row in session.find(tables.summaries, where="text is not null", topic=topics):
            if not self.entrants or row.system in self.entrants:
                summaries[row.topic].append(row)
        return summaries

    @abstractmethod
    def asked(self, topic: str, summaries: list[Any]) -> _Asked:
        """What to ask about one topic's rows of `summaries`."""

    def stored(self, session: Session) -> list[Any]:
        query = f"""
            select [{self.cell_sql}], rater, value from {self.table.name}
            where dataset = :dataset and not superseded and not lapsed
                and topic in (select unnest(:topics))
            {self.without_repeats}
        """
        return session.rows(query, topics=[*self.parts, ""])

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
    """How good each summary is. A text that several systems wrote is one item."""

    name = "summaries"
    table = tables.judgments
    family = "human"
    fewest = 1
    cell_sql = Judgment.CELL_SQL
    # A rating of such a text may be stored once for each of the systems.
    without_repeats = f"qualify system = min(system) over (partition by {cell_sql}, rater)"

    def asked(self, topic: str, summaries: list[Any]) -> _Asked:
        for digest, text in sorted({(row.text_digest, row.text) for row in summaries}):
            yield [text], {c: Judgment(self.dataset, topic, digest, c) for c in self.criteria}


class PreferenceTask(TopicTask):
    """Which of two summaries is better."""

    name = "preferences"
    table = tables.preferences
    family = "preferred"
    fewest = 2
    cell_sql = Preference.CELL_SQL

    def asked(self, topic: str, summaries: list[Any]) -> _Asked:
        """Each system meets its neighbours in a ring that is drawn for the topic. That links them
        all, and one that joins later adds two pairs."""
        ring = sorted(summaries, key=lambda row: lot(topic, row.system))
        pair_count = len(ring) if len(ring) > 2 else 1
        for place in range(pair_count):
            a, b = sorted((ring[place - 1], ring[place]), key=lambda row: row.system)
            digest = f"{a.text_digest}-{b.text_digest}"
            blanks: dict[str, Rating] = {
                criterion: Preference(self.dataset, topic, a.system, b.system, digest, criterion)
                for criterion in self.criteria
            }
            yield [a.text, b.text], blanks


def _sources(session: Session, topics: list[str]) -> defaultdict[str, list[Passage]]:
    sources = defaultdict[str, list[Passage]](list)
    for row in sorted(session.find(tables.articles, topic=topics), key=lambda row: row.id):
        sources[row.topic].append(Passage(row.title, row.body))
    return sources


def _references(session: Session, topics: list[str]) -> defaultdict[str, list[Passage]]:
    references = defaultdict[str, list[Passage]](list)
    for topic, text in sorted(session.find(tables.references, "topic", "text", topic=topics)):
        references[topic].append(Passage(None, text))
    return references
