"""The tasks on random topics: how good each summary is, and which of two is better."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from evalstore.boards import slices
from evalstore.boards.evidence import Pair, Rows
from evalstore.boards.slices import Slices
from evalstore.boards.systems import traces
from evalstore.boards.systems.means import Means
from evalstore.boards.systems.outputs import Outputs
from evalstore.boards.systems.sources import of_people
from evalstore.notes import Notes
from evalstore.rating import selection
from evalstore.rating.records import Judgment, Preference, Rating
from evalstore.rating.task import Item, Passage, Task, lot
from evalstore.stats.sequential import Standing, standing
from evalstore.store import catalog, tables, versions
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.store.tables import Table
from evalstore.verdicts.duels import Duels
from evalstore.verdicts.rule import why_blocked

_Asked = Iterator[tuple[list[str], dict[str, Rating]]]
"""The texts of each item, and its blank ratings."""


class TopicTask(Task):
    """A task that shows summaries beside their topic's sources, or else its references."""

    called = "topics"
    reads = ("summaries", "versions", "summarised sources", "references")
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
            session, count, self.table.name, self.criteria, self._systems(session), self.fewest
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
        outputs = Outputs.read(reader, self._systems(session))
        names = {criterion: f"{self.family}:{criterion}" for criterion in self.criteria}
        by_ranking = traces.read(reader, outputs, names.values())
        standings = {}
        for criterion, name in names.items():
            evidence = Means.of(outputs, of_people(reader, outputs, name))
            strict = replace(evidence, is_strict=True, traces=by_ranking[name])
            standings[criterion] = self._standing(reader, strict)
        return standings

    def _standing(self, reader: Reader, evidence: Means) -> Standing:
        outputs = evidence.outputs
        contenders = self.entrants or outputs.grid.systems.filter(outputs.grid.named).to_pylist()
        ranked = evidence.ranked()
        places = {place: name for place, name in enumerate(ranked) if name in contenders}
        result = Standing(0)
        if places:
            observations = evidence.observations.among([outputs.places[name] for name in ranked])
            contest = evidence.in_units(observations).contest()
            result = standing(contest, places, higher_is_better=evidence.source.higher_is_better)
        result = replace(result, unranked=[name for name in contenders if name not in ranked])
        if result.settled and result.leader:
            rivals = [name for name in places.values() if name != result.leader]
            result = replace(result, blocks=_blocks(reader, evidence, result.leader, rivals))
        return result


def _blocks(reader: Reader, evidence: Means, leader: str, rivals: list[str]) -> Notes:
    """What stands between a leader and a verdict, by the rule that `score` goes by."""
    whole = Key("systems", evidence.source.name, leader)
    cuts: dict[Key, Rows] = {}
    for by in slices.kept(reader.session, "topic"):
        members = Slices(reader.slices("topic", by), set()).rows(evidence.ids)
        cuts |= {whole.within(by, name): rows for name, rows in members.items()}

    def pairs(rival: str, cuts: dict[Key, Rows]) -> list[Pair]:
        return [pair for key, rows in cuts.items() if (pair := evidence.versus(key, rival, rows))]

    by_rival = {rival: pairs(rival, {whole: None}) for rival in rivals}
    duels = Duels(leader, by_rival, lambda _, rival: pairs(rival, cuts))
    obstacle = duels.obstacle({whole.of(""): 0.0})
    return why_blocked(obstacle) if obstacle else ()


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
