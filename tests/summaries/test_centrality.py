import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from evalstore.errors import TooLittleDataError
from evalstore.summaries.centrality import latent_lengths, page_ranks
from evalstore.summaries.topic import Topic


def zipf_lines(count, exponent):
    """Random sentences, and one that shares no word."""
    words = np.random.default_rng(0).zipf(exponent, (count - 1, 6)) % 300
    return [" ".join(f"w{word}" for word in line) + "." for line in words] + ["alone."]


# The second is past the size at which iterative solvers take over.
@pytest.mark.parametrize(
    "lines", [zipf_lines(30, 1.3), zipf_lines(450, 1.3), zipf_lines(450, 1.001)]
)
def test_weights_equal_plain_pagerank_and_svd(lines):
    topic = Topic(["\n".join(lines)], [], "en")
    tfidf = TfidfVectorizer(norm=None).fit_transform(lines).toarray()

    links = cosine_similarity(tfidf)
    np.fill_diagonal(links, 0)
    links[~links.any(axis=1)] = 1
    links /= links.sum(axis=1, keepdims=True)
    ranks = np.full(len(lines), 1 / len(lines))
    for _ in range(200):
        ranks = 0.15 / len(lines) + 0.85 * ranks @ links
    np.testing.assert_allclose(page_ranks(topic), ranks, rtol=1e-9)

    axes, singular, _ = np.linalg.svd(tfidf, full_matrices=False)
    lengths = np.linalg.norm((axes * singular)[:, singular >= singular[0] / 2], axis=1)
    np.testing.assert_allclose(latent_lengths(topic), lengths, atol=1e-8)


def test_lsa_refuses_a_long_source_with_no_leading_themes():
    words = np.random.default_rng(0).integers(20_000, size=(2001, 5))
    lines = (" ".join(f"w{word}" for word in line) + "." for line in words)
    with pytest.raises(TooLittleDataError, match="at most 2,000 sentences"):
        latent_lengths(Topic(["\n".join(lines)], [], "en"))
