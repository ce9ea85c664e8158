"""Topics as units of work: read from a file, a few at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.compute as pc

from evalstore.store.workspace import read_parquet
from evalstore.summaries.topic import Topic
from evalstore.workflows.jobs import Work
from evalstore.workflows.workers import Place

_CHARACTERS_PER_CALL = 64_000


class Summary(NamedTuple):
    system: str
    text: str
    text_digest: str
    scorers: list[str]
    """Those that have yet to score it."""


@dataclass
class TopicTexts:
    name: str
    sources: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    summaries: list[Summary] = field(default_factory=list)

    def topic(self, needs: Sequence[str], language: str) -> Topic:
        """Only what a method says that it reads: a change to the rest would not outdate it."""
        sources = self.sources if "sources" in needs else []
        return Topic(sources, self.references if "references" in needs else [], language)


def over_topics(
    work: Work, label: str, path: Path, place: Place, function: Callable[..., Any], *arguments: Any
) -> Iterator[Any]:
    """What `function(some topics, *arguments)` returns, for all topics of `Reader.topics`."""
    names = {name for group in read_parquet(path, ["topic"]) for name in pc.unique(group["topic"])}
    calls = ((len(some), (function, some, *arguments)) for some in _chunks(path))
    with work.progress.bar(label, len(names)) as advance:
        for size, done in work.workers.completed(calls, place):
            yield done.result()
            advance(size)


def _chunks(path: Path) -> Iterator[list[TopicTexts]]:
    rows = (row for group in read_parquet(path) for row in group.to_pylist())
    chunk, characters = [], 0
    for name, parts in groupby(rows, key=itemgetter("topic")):
        chunk.append(texts := TopicTexts(name))
        for part in parts:
            characters += len(part["text"]) + 1
            if part["role"] == "summary":
                texts.summaries.append(Summary(*itemgetter(*Summary._fields)(part)))
            else:
                (texts.sources if part["role"] == "source" else texts.references).append(
                    part["text"]
                )
        if characters >= _CHARACTERS_PER_CALL:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
