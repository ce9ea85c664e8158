from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy

from evalstore.summaries.scorers import SOURCE_SCORERS
from evalstore.summaries.topic import Topic

WORDS = st.lists(st.sampled_from(["cat", "dog", "fish", "bird", "yak", "owl"]), min_size=2)


@given(WORDS, WORDS, st.sampled_from([1, 2]))
def test_divergences_equal_scipy(source, summary, n):
    counts = [Counter(zip(*(w[i:] for i in range(n)), strict=False)) for w in (source, summary)]
    p, q = np.array([[count[ngram] for ngram in counts[0] | counts[1]] for count in counts])
    topic = Topic([" ".join(source)], [], "en")
    js, kl = (
        SOURCE_SCORERS[f"{x}{n}"](topic.summary(" ".join(summary)), topic) for x in ("js", "kl")
    )
    assert js == pytest.approx(-(jensenshannon(p, q) ** 2), abs=1e-12)
    assert kl == pytest.approx(-entropy(p, q + 0.005), abs=1e-12)
