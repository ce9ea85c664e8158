"""The tasks on random topics: how good each summary is, and which of two is better."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from evalstore.rating import selection, topic_standings
from evalstore.rating.items import Item, Passage, lot
from evalstore.rating.ledger import Ledger
from evalstore.rating.records import Judgment, Preference, Rating
from evalstore.rating.task import Task
from evalstore.stats.sequential import Standing
from evalstore.store import catalog, tables, versions
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.store.table import Table

_TIE = 0.5
_COUNTING = "not superseded and not lapsed and list_contains(:criteria, criterion)"
_IN_PARTS = "dataset = :dataset and topic in (select unnest(:topics))"


class _Subject(NamedTuple):
    """The texts of an item, and a rating of them on no criterion."""

    texts: list[str]
    blank: Judgment | Preference


class TopicTask(Task):
    """A task that shows summaries beside their topic's sources, or else its references."""

    called = ("topic", "topics")
    reads = ("summaries", "versions", "summarised sources", "references")
    table: ClassVar[Table]
    family: ClassVar[str]
    """What the names of its rankings start with."""
    fewest: ClassVar[int]
    """How many summaries an item takes."""

    def draw(self, session: Session, count: int) -> dict[str, bool]:
        return selection.topics(
            session, count, self.table.name, self.criteria, self._systems(session), self.fewest
        )

    def items(self, session: Session, parts: list[str]) -> dict[str, list[Item]]:
        summaries = self._summaries(session, parts)
        subjects = [subject for topic in parts for subject in self.subjects(summaries[topic])]
        items: dict[str, list[Item]] = {topic: [] for topic in parts}
        for item in self._items(session, subjects):
            items[item.part].append(item)
        return items

    def no_longer_asked(self, session: Session, ratings: Sequence[Rating]) -> list[Item]:
        topics = {rating.parts[0] for rating in ratings}
        summaries = defaultdict[str, list[Any]](list)
        for row in session.find(tables.summaries, where="text != ''", topic=topics):
            summaries[row.topic].append(row)
        subjects = [self.subject_of(rating, summaries[rating.parts[0]]) for rating in ratings]
        items = self._items(session, [subject for subject in subjects if subject])
        return [replace(item, is_asked=False) for item in items]

    def standings(self, session: Session) -> dict[str, Standing]:
        rankings = [f"{self.family}:{criterion}" for criterion in self.criteria]
        systems = self._systems(session)
        found = topic_standings.standings(Reader(session), systems, rankings, self.entrants)
        return dict(zip(self.criteria, found, strict=True))

    @abstractmethod
    def subjects(self, summaries: list[Any]) -> Iterable[_Subject]:
        """What to ask about one topic's summaries."""

    @abstractmethod
    def subject_of(self, rating: Rating, summaries: list[Any]) -> _Subject | None:
        """What a rating is about, among its topic's summaries. None if that has been rewritten."""

    def _items(self, session: Session, subjects: Sequence[_Subject]) -> Iterator[Item]:
        topics = list({subject.blank.topic for subject in subjects})
        sources = _sources(session, topics)
        references = _references(session, topics)
        digests = dict(session.find("topic_sources", "topic", "sources_digest", topic=topics))
        for texts, blank in subjects:
            topic = blank.topic
            digest = digests.get(topic, "")
            yield Item(
                part=topic,
                context=sources[topic] or references[topic],
                subjects=[Passage(None, text) for text in texts],
                blanks={
                    name: replace(blank, criterion=name, sources_digest=digest)
                    for name in self.criteria
                },
                against="source" if sources[topic] else "references",
                is_asked=len(set(texts)) == len(texts),
            )

    def _systems(self, session: Session) -> Sequence[str]:
        """The task's own, or else those on the board. One that is alone there is rated beside its
        previous version."""
        if self.entrants:
            return self.entrants
        names = list(catalog.systems(session))
        previous = versions.predecessors(session).get(names[0]) if len(names) == 1 else None
        return [*names, previous] if previous else names

    def _summaries(self, session: Session, topics: list[str]) -> defaultdict[str, list[Any]]:
        """By topic, each system's first sample that has a text. An empty one has failed.

        A rater's time tells more on another topic than on another sample.
        """
        picked = {"topic": topics, "entrant": list(self._systems(session)), "order_by": "sample"}
        summaries = defaultdict[str, list[Any]](list)
        for row in session.find("outputs", where="text != '' and not has_lapsed", **picked):
            if all(other.entrant != row.entrant for other in summaries[row.topic]):
                summaries[row.topic].append(row)
        return summaries


class SummaryTask(TopicTask):
    """How good each summary is. A text that several systems wrote is one item."""

    name = "summaries"
    table = tables.judgments
    family = "human"
    fewest = 1

    def subjects(self, summaries: list[Any]) -> list[_Subject]:
        by_text = {row.text_digest: row for row in summaries}
        return [self._subject(by_text[digest]) for digest in sorted(by_text)]

    def subject_of(self, rating: Rating, summaries: list[Any]) -> _Subject | None:
        _, digest, _ = rating.cell
        return next((self._subject(row) for row in summaries if row.text_digest == digest), None)

    def _subject(self, row: Any) -> _Subject:
        return _Subject([row.text], Judgment(self.dataset, row.topic, row.text_digest, ""))

    def stored(self, session: Session, parts: Sequence[str]) -> list[Judgment]:
        """A rating of a text may be stored once for each system that wrote it. It counts once."""
        query = f"""
            select
                topic, text_digest, criterion, coalesce(rater, ''), value,
                coalesce(sources_digest, '')
            from stored_judgments where {_IN_PARTS} and {_COUNTING}
            qualify system = min(system) over (partition by topic, text_digest, criterion, rater)
        """
        rows = session.rows(query, topics=[*parts, ""], criteria=list(self.criteria))
        return [Judgment(self.dataset, *row) for row in rows]


class PreferenceTask(TopicTask):
    """Which of two summaries is better. Two that are the same are a tie, which nobody is asked."""

    name = "preferences"
    table = tables.preferences
    family = "preferred"
    fewest = 2

    def subjects(self, summaries: list[Any]) -> list[_Subject]:
        """Each system meets its neighbours in a ring that is drawn for the topic. That links them
        all, and one that joins later adds two pairs."""
        ring = sorted(summaries, key=lambda row: lot(row.topic, row.system))
        pair_count = len(ring) if len(ring) > 2 else 1
        return [self._subject(ring[place - 1], ring[place]) for place in range(pair_count)]

    def subject_of(self, rating: Rating, summaries: list[Any]) -> _Subject | None:
        _, a, b, digest, _ = rating.cell
        pair = [row for row in summaries if row.system in (a, b)]
        if len(pair) < 2:
            return None
        subject = self._subject(*pair)
        return subject if subject.blank.text_digest == digest else None

    def _subject(self, *pair: Any) -> _Subject:
        a, b = sorted(pair, key=lambda row: row.system)
        digest = f"{a.text_digest}-{b.text_digest}"
        blank = Preference(self.dataset, a.topic, a.system, b.system, digest, "")
        return _Subject([a.text, b.text], blank)

    def stored(self, session: Session, parts: Sequence[str]) -> list[Preference]:
        query = f"""
            select
                topic, a, b, text_digest, criterion, coalesce(rater, ''), value,
                coalesce(shown_first, ''), coalesce(sources_digest, '')
            from stored_preferences where {_IN_PARTS} and {_COUNTING}
        """
        rows = session.rows(query, topics=[*parts, ""], criteria=list(self.criteria))
        return [Preference(self.dataset, *row) for row in rows]

    def implied(self, items: Sequence[Item], ledger: Ledger) -> list[Rating]:
        twins = [item for item in items if item.subjects[0] == item.subjects[1]]
        blanks = [blank for item in twins for blank in item.blanks.values()]
        return [replace(blank, value=_TIE) for blank in blanks if not ledger.of_cell(blank.cell)]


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
