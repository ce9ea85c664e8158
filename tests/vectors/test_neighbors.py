from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import cosine_similarity

from evalstore.vectors.neighbors import nearest


@given(st.integers(0, 999), st.integers(1, 60), st.integers(1, 25))
def test_nearest_is_brute_force_with_ties_copies_and_zero_vectors(seed, n, k):
    rng = np.random.default_rng(seed)
    vectors = rng.integers(-1, 3, (n, 3)).astype("f") * (rng.random((n, 1)) > 0.1)
    copies = rng.integers(n, size=n)
    with patch("evalstore.vectors.neighbors._BLOCK", 16):
        rows, cosines = nearest(vectors, vectors, k, query_copies=copies, copies=copies)

    every, known = cosine_similarity(vectors.astype(float)).round(9), vectors.any(axis=1)
    for query in range(n):
        allowed = np.flatnonzero(known & known[query] & (copies != copies[query]))
        best = allowed[np.argsort(-every[query, allowed], kind="stable")][:k]
        missing = k - len(best)
        assert rows[query].tolist() == [*best, *[-1] * missing]
        expected = [*every[query, best], *[np.nan] * missing]
        assert cosines[query] == pytest.approx(expected, abs=1e-6, nan_ok=True)


def test_vectors_that_nearly_coincide_keep_their_order():
    vectors = np.array([[1, 0], [1, 3e-5], [1, 1e-5], [1, 2e-5]], "f")
    rows, _ = nearest(vectors[:1], vectors, 3, query_copies=np.arange(1), copies=np.arange(4))
    assert rows.tolist() == [[2, 3, 1]]
