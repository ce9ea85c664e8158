"""A column of token texts as arrays of numbers."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.util import hash_array


class Tokens(NamedTuple):
    """The tokens of all texts end to end, as indices into `words`, and how many each text has."""

    words: pa.Array
    codes: NDArray[np.int32]
    lengths: NDArray[np.int64]

    @property
    def texts(self) -> NDArray[np.int32]:
        """The text that each token is in."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)


def split(texts: pa.Array) -> Tokens:
    lists = pc.split_pattern(pc.if_else(pc.equal(texts, ""), None, texts), " ")
    tokens = lists.flatten().dictionary_encode()
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy().astype(np.int64)
    return Tokens(tokens.dictionary, tokens.indices.to_numpy(), lengths)


def hashes(values: pa.Array) -> NDArray[np.uint64]:
    """64 well-mixed bits for each value, the same in every process."""
    hashed: NDArray[np.uint64] = hash_array(values.to_numpy(zero_copy_only=False), categorize=False)
    return hashed
