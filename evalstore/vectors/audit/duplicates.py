"""Near duplicates in linear time, by b-bit MinHash (Li and König 2010) and banding."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from evalstore.vectors.audit.tokens import Tokens, hashes

SIMILARITY = 0.8
"""The least Jaccard similarity of two articles' sets of token trigrams."""

_HASHES = 128
_MULTIPLIERS = np.random.default_rng(0).integers(2**32, size=_HASHES, dtype=np.uint32) | 1
_MIX = np.uint64(0x9E3779B97F4A7C15)
_PAIRS_AT_ONCE = 65_536

Sketches = NDArray[np.uint8]


def sketch(tokens: Tokens) -> Sketches:
    """A byte of each text's least trigram under each of 128 hashes; zeros if it has no trigram."""
    words = hashes(tokens.words)[tokens.codes]
    texts = tokens.texts
    trigrams = ((words[:-2] * _MIX + words[1:-1]) * _MIX + words[2:])[texts[:-2] == texts[2:]]
    trigrams = (trigrams >> 32).astype(np.uint32)
    rows = np.flatnonzero(tokens.lengths > 2)
    sizes = tokens.lengths[rows] - 2
    starts = np.cumsum(sizes) - sizes
    sketches = np.zeros((len(tokens.lengths), _HASHES), np.uint8)
    for column, multiplier in enumerate(_MULTIPLIERS):
        least = np.minimum.reduceat(trigrams * multiplier, starts)
        # A minimum's high bits are mostly zero, and its low bits ignore most of the trigram.
        sketches[rows, column] = (least * _MIX) >> 56
    return sketches


def near_groups(sketches: Sketches, originals: NDArray[np.intp]) -> NDArray[np.int32]:
    """Number the groups of articles that are linked by being copies or near duplicates.

    `originals` holds, for each article, the first that has its text.
    """
    everyone = np.arange(len(originals))
    rows = np.flatnonzero((originals == everyone) & sketches.any(axis=1))
    groups = _merge(everyone.astype(np.int32), everyone, originals)
    # Eight bytes make a band, and only articles that agree on a whole band are compared.
    for band in sketches.view(np.uint64).T:
        order = rows[np.argsort(band[rows], kind="stable")]
        keys = band[order]
        later = np.flatnonzero(keys[1:] == keys[:-1]) + 1
        # Each meets the first of its bucket and the one before it: all pairs would be quadratic.
        left = np.tile(order[later], 2)
        right = order[np.concatenate([np.searchsorted(keys, keys[later]), later - 1])]
        alike = np.zeros(len(left), np.bool_)
        for start in range(0, len(left), _PAIRS_AT_ONCE):
            pairs = slice(start, start + _PAIRS_AT_ONCE)
            agreement = (sketches[left[pairs]] == sketches[right[pairs]]).mean(axis=1)
            alike[pairs] = agreement >= SIMILARITY
        groups = _merge(groups, left[alike], right[alike])
    return groups


def _merge(
    groups: NDArray[np.int32], left: NDArray[np.intp], right: NDArray[np.intp]
) -> NDArray[np.int32]:
    links = (np.ones(len(left), np.bool_), (groups[left], groups[right]))
    _, merged = connected_components(coo_array(links, (len(groups), len(groups))), directed=False)
    return merged[groups]
