"""How good a summary is: random topics, each with every distinct text that a system wrote."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from evalstore.errors import UsageError
from evalstore.formats.reading.header import fold_name
from evalstore.inputs.judgments import Judgments
from evalstore.inputs.summaries import UNNAMED
from evalstore.jobs.runner import Runner
from evalstore.stats.sequential import Standing, standing
from evalstore.store import catalog, tables
from evalstore.store.session import Session
from evalstore.workflows.judging import selection
from evalstore.workflows.judging.journal import Judgment
from evalstore.workflows.judging.task import Item, Passage, Scale, Task
from evalstore.workflows.methods import record_methods
from evalstore.workflows.summaries.writing import write_systems

DEFAULT_CRITERIA = ("relevance", "coherence")


class SummaryTask(Task):
    name = "summaries"
    ends = ("poor", "excellent")

    @classmethod
    def read(
        cls, runner: Runner, dataset: str, limit: int, criteria: Sequence[str], scale: str | None
    ) -> Self:
        criteria = list(dict.fromkeys(map(_criterion, criteria)))
        record_methods(runner, dataset)
        write_systems(runner, dataset)
        with runner.reading(dataset) as session:
            criteria = criteria or list(session.counts("criteria", "criterion")) or DEFAULT_CRITERIA
            points = _scale(session, criteria, scale)
            task = cls(catalog.contents(session).language, points, selection.raters(session))
            task._ask(session, selection.topics(session, limit), criteria)
        return task

    def _ask(self, session: Session, topics: list[str], criteria: Sequence[str]) -> None:
        self._criteria, summaries = (
            criteria,
            session.find(tables.summaries, where="text is not null", topic=topics),
        )
        self._lay_out([row for row in summaries if not row.system.startswith(UNNAMED)], topics)
        self._count(session.find("judgments", topic=topics))
        sources, references = (defaultdict[str, list[Passage]](list) for _ in range(2))
        for row in sorted(session.find(tables.articles, topic=topics), key=lambda row: row.id):
            sources[row.topic].append(Passage(row.title, row.body))
        for row in sorted(session.find(tables.references, topic=topics)):
            references[row.topic].append(Passage("Reference summary", row.text))
        place = {topic: index for index, topic in enumerate(topics)}
        texts = {(row.topic, row.text_digest): row.text for row in summaries}
        for topic, digest in sorted(texts, key=lambda cell: (place[cell[0]], cell[1])):
            blanks = {c: Judgment(session.dataset, topic, digest, c, "") for c in criteria}
            context, summary = sources[topic] or references[topic], texts[topic, digest]
            self.items.append(Item(topic, context, Passage(None, summary), blanks, (topic, digest)))

    def _count(self, judgments: list[Any]) -> None:
        """A text that several systems wrote has its ratings once for each. They count once."""
        firsts: dict[object, str] = {}
        for row in judgments:
            key = (row.topic, row.text_digest), row.criterion
            if firsts.setdefault((key, row.rater), row.system) == row.system:
                self.ratings[key].append((row.rater, row.value))
        for criterion in self._criteria:
            self.scale.check(criterion, [r.value for r in judgments if r.criterion == criterion])

    def _lay_out(self, summaries: list[Any], topics: list[str]) -> None:
        """The systems that wrote half of the topics or more, and their texts on shared ones."""
        digests = {(row.system, row.topic): row.text_digest for row in summaries}
        counts = Counter(system for system, _ in digests)
        self._systems = sorted(
            s for s, count in counts.items() if 2 * count >= max(counts.values())
        )
        shared = [
            t for t in topics if self._systems and all((s, t) in digests for s in self._systems)
        ]
        self._cells = [[(t, digests[s, t]) for s in self._systems] for t in shared]

    def standings(self) -> dict[str, Standing]:
        """A topic counts once every system's summary of it is rated."""
        found = {}
        for criterion in self._criteria:
            means = ([self.mean(cell, criterion) for cell in topic] for topic in self._cells)
            rated = [topic for topic in means if None not in topic]
            values = np.array(rated, float).reshape(len(rated), len(self._systems))
            found[criterion] = standing(self._systems, values.T)
        return found

    def row(self, item: Item) -> dict[str, object]:
        blank = next(iter(item.questions.values()))
        texts = {"source": "\n\n".join(map(str, item.context)), "summary": str(item.subject)}
        return {**texts, "topic": item.group, "text_digest": blank.text_digest}


def _criterion(name: str) -> str:
    if not (folded := fold_name(name)) or not Judgments.form.is_extra(folded):
        raise UsageError(f'"{name}" cannot name a criterion: ingest reads it as something else.')
    return folded


def _scale(session: Session, criteria: Sequence[str], given: str | None) -> Scale:
    """The one that all the criteria are asked on. A declared one cannot be overruled."""
    declared = {
        r.criterion: f"{r.low:g}-{r.high:g}"
        for r in session.find(tables.criteria, criterion=criteria)
    }
    scales = {Scale.parse(text) for text in (*declared.values(), given) if text}
    if len(scales) > 1:
        listed = ", ".join(f"{name} is {text}" for name, text in declared.items())
        raise UsageError(
            f"One task has one scale, and {listed}. Choose with --criteria, and leave --scale out."
        )
    return scales.pop() if scales else Scale(1, 5)
