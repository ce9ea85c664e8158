"""Ways to turn articles into vectors.

A method is a module with a frozen dataclass `Settings` and a function
`fit(corpus, settings) -> Encoder`. Importing one loads no numerical library but NumPy.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

Encoder = Callable[[list[str]], Vectors]
"""Texts, as in the corpus file, to one row each.

An encoder may also have `details`, a dict for the record of the run, and `note`, a remark for the
leaderboard or None. Both describe all that it has encoded so far.
"""
