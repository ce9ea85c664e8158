"""What an optimiser is given and what it returns."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from evalstore.errors import UsageError
from evalstore.summaries.topic import Text, Theta, Topic


@dataclass(frozen=True)
class Budget:
    """The most that a summary may hold: words as `length` counts them, or characters."""

    size: int
    unit: Literal["words", "chars"] = "words"

    def __post_init__(self) -> None:
        if self.unit not in ("words", "chars"):
            raise UsageError(f'"{self.unit}" is not a unit. Use words or chars.')
        if self.size < 1:
            raise UsageError(f"A budget of {self.size} holds nothing. Give 1 or more.")

    def measure(self, text: str, language: str) -> int:
        """The size of a text in this budget's unit. Spaces and line ends are characters."""
        return len(Text(text, language).words) if self.unit == "words" else len(text)

    @property
    def capacity(self) -> int:
        """What `costs` may add up to. The last sentence needs no line end."""
        return self.size if self.unit == "words" else self.size + 1

    def costs(self, topic: Topic) -> dict[int, int]:
        """The cost of each source sentence that may be chosen, by index, in source order.

        Left out are sentences with no word, repeats of an earlier one, and those that exceed the
        budget alone.
        """
        source = topic.source
        costs: dict[int, int] = {}
        seen: set[str] = set()
        for index, (text, tokens) in enumerate(zip(source.sentences, source.tokens, strict=True)):
            cost = len(tokens) if self.unit == "words" else len(text) + 1
            if tokens and cost <= self.capacity and text not in seen:
                costs[index] = cost
                seen.add(text)
        return costs

    def fill(self, costs: dict[int, int], order: Iterable[int]) -> list[int]:
        """Go through sentences in the order given, and take each one that still fits."""
        room = self.capacity
        taken = []
        for index in dict.fromkeys(order):
            if costs[index] <= room:
                taken.append(index)
                room -= costs[index]
        return sorted(taken)


@dataclass(frozen=True)
class Selection:
    """An extractive summary. `sentences` are indices into `topic.source.sentences`."""

    sentences: tuple[int, ...]
    text: str
    note: str | None = None

    @classmethod
    def of(cls, topic: Topic, sentences: Iterable[int], note: str | None = None) -> "Selection":
        """These source sentences, in source order, one to a line."""
        chosen = tuple(sorted({int(index) for index in sentences}))
        if not chosen:
            note = note or "no sentence fits the budget"
        return cls(chosen, topic.extract(chosen).text, note)


class Search(Protocol):
    """Finds a summary within the budget that θ rates highly, in about `time_limit` seconds."""

    def __call__(
        self, theta: Theta | None, topic: Topic, budget: Budget, *, seed: int, time_limit: float
    ) -> Selection: ...


def topic_generator(topic: Topic, seed: int) -> np.random.Generator:
    """Draws that differ from topic to topic under one seed, whatever the order of the topics."""
    text = topic.source.text.encode(errors="replace")
    return np.random.default_rng([seed, zlib.crc32(text)])
