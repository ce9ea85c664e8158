"""A scorer made from any way of turning texts into vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalstore.errors import TooLittleDataError
from evalstore.summaries.counts import Floats
from evalstore.summaries.topic import Text, Topic

_WORST = -1.0


@dataclass(frozen=True, eq=False)
class EmbeddingScorer:
    """The cosine of the summary's vector and the mean of the source articles' unit vectors.

    A summary that is empty, or whose vector is zero, gets −1.
    """

    encode: Callable[[list[str]], NDArray[Any]]
    as_read: Callable[[Text], str] = attrgetter("text")
    """What `encode` is given of a text, such as its tokens."""

    def __call__(self, summary: Text, topic: Topic) -> float:
        source = topic.derive(self._source_vector)
        if not summary.words or not (vector := self._unit_vectors([summary])[0]).any():
            return _WORST
        return float(np.clip(vector @ source, _WORST, 1))

    def _source_vector(self, topic: Topic) -> Floats:
        if not topic.sources:
            raise TooLittleDataError("The topic has no source text. Ingest its articles.")
        total: Floats = self._unit_vectors(topic.sources).sum(axis=0)
        if not total.any():
            raise TooLittleDataError("The vector set knows no word of the topic's sources.")
        return total / float(np.linalg.norm(total))

    def _unit_vectors(self, texts: Sequence[Text]) -> Floats:
        vectors = np.asarray(self.encode(list(map(self.as_read, texts))), np.float64)
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors / np.where(norms > 0, norms, 1)
