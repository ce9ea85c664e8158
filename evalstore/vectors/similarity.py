"""How a model compares its vectors. Search follows what the model declares."""

import numpy as np

from evalstore.vectors.matrix import Floats, unit_length

COSINE = "cosine"
_DISTANCES = {"euclidean": "euclidean", "manhattan": "cityblock"}


def of_all(similarity: str, queries: Floats, vectors: Floats) -> Floats:
    """Each query's score of each vector, as queries × vectors. Higher is nearer."""
    if similarity in _DISTANCES:
        from scipy.spatial.distance import cdist

        return -cdist(queries, vectors, _DISTANCES[similarity])  # type: ignore[call-overload,no-any-return]
    if similarity == COSINE:
        queries, vectors = unit_length(queries), unit_length(vectors)
    return queries @ vectors.T


def of_pairs(similarity: str, queries: Floats, vectors: Floats) -> Floats:
    """Each query's score of the vector in its own row."""
    if similarity in _DISTANCES:
        order = 1 if similarity == "manhattan" else 2
        return np.asarray(-np.linalg.norm(queries - vectors, order, axis=1))
    if similarity == COSINE:
        queries, vectors = unit_length(queries), unit_length(vectors)
    return np.asarray(np.vecdot(queries, vectors))
