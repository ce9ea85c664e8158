"""Ways to turn articles into vectors.

A method is a module with a frozen dataclass `Settings` and a function
`fit(corpus, settings) -> Encoder`. Importing one loads no numerical library but NumPy.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class Encoded(NamedTuple):
    """What an encoder may return in place of bare vectors."""

    vectors: Vectors
    tokens: NDArray[np.float64]
    """How many the model read of each text."""
    cut: NDArray[np.bool_]
    """Which texts were too long to be read whole."""
    model: str | None = None
    """The model that answered, as an endpoint names it."""


Encoder = Callable[[list[str]], Any]
"""Texts, as in the corpus file, to one row each.

An encoder may also have `queries`, the same for texts that are queries; `save(path)`, if its
embedder can `load` it; `details`, a dict for the record of the run; `note`, a remark for the
leaderboard or None; and, if it is ready-made, the `similarity` that its vectors are searched by.
"""
