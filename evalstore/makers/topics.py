"""Topics as units of work: read from the file that `Reader.topics` wrote, a few at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import pyarrow.compute as pc

from evalstore.store.arrow_files import read_parquet
from evalstore.summaries.topic import Topic

_CHARACTERS_PER_CALL = 128_000


class DueSummary(NamedTuple):
    text: str
    digest: str
    scorers: list[str]
    """Those that have yet to score it."""


@dataclass
class TopicTexts:
    name: str
    language: str
    tokens: str
    """The signature of that language's tokenizer."""
    texts: dict[str, list[str]] = field(default_factory=lambda: {"sources": [], "references": []})
    digests: dict[str, str] = field(default_factory=dict)
    summaries: list[DueSummary] = field(default_factory=list)

    def topic(self, needs: Sequence[str]) -> Topic:
        """The topic with only the texts that a method needs. It does not follow the others."""
        sources = self.texts["sources"] if "sources" in needs else []
        references = self.texts["references"] if "references" in needs else []
        return Topic(sources, references, self.language)

    def read(self, needs: Sequence[str]) -> dict[str, str]:
        """The columns by which an item says what it was computed from."""
        columns = {"topic": self.name, "tokens": self.tokens}
        for need in needs:
            columns[f"{need}_digest"] = self.digests.get(need, "")
        return columns


def count(path: Path) -> int:
    names = set()
    for rows in read_parquet(path, ["topic"]):
        names.update(pc.unique(rows["topic"]).to_pylist())
    return len(names)


def chunks(path: Path) -> Iterator[list[TopicTexts]]:
    rows = (row for group in read_parquet(path) for row in group.to_pylist())
    chunk = []
    characters = 0
    for key, parts in groupby(rows, key=itemgetter("topic", "language", "tokens")):
        topic = TopicTexts(*key)
        chunk.append(topic)
        for part in parts:
            characters += len(part["text"]) + 1
            if part["role"] == "summary":
                topic.summaries.append(DueSummary(part["text"], part["digest"], part["due"]))
            else:
                topic.texts[part["role"]].append(part["text"])
                topic.digests[part["role"]] = part["digest"]
        if characters >= _CHARACTERS_PER_CALL:
            yield chunk
            chunk = []
            characters = 0
    if chunk:
        yield chunk
