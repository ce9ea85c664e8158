from itertools import permutations

import bm25s
import numpy as np
import pyarrow as pa
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from evalstore.vectors.metrics import retrieval
from evalstore.vectors.metrics.bm25 import by_bm25, shortlists
from evalstore.vectors.metrics.retrieval import Found, Judgments, by_vectors
from evalstore.vectors.metrics.tags import tagged_precision

MEASURES = (retrieval.ndcg, retrieval.recall, retrieval.reciprocal_rank)


def judgments(grades, **more):
    queries, rows = np.nonzero(grades)
    return Judgments(queries, rows, grades[queries, rows].astype(float), grades.shape[1], **more)


def trec_eval(grades, scores):
    """Its ranks go in, since it keeps scores in 32 bits."""
    labels = {str(q): {str(d): int(g) for d, g in enumerate(row)} for q, row in enumerate(grades)}
    orders = [[d for d in np.argsort(-row, kind="stable") if row[d] > -np.inf] for row in scores]
    found = []
    for name, depth in (("ndcg_cut_10", 10), ("recall_100", 100), ("recip_rank", 10)):
        run = {str(q): {str(d): -n for n, d in enumerate(o[:depth])} for q, o in enumerate(orders)}
        values = pytrec_eval.RelevanceEvaluator(labels, {name}).evaluate(run)
        found.append([values[query][name] for query in labels])
    return np.array(found)


def ours(found):
    return np.array([measure(found) for measure in MEASURES])


def graded(rng, queries, articles):
    grades = rng.integers(1, 4, (queries, articles)) * (rng.random((queries, articles)) < 0.03)
    grades[np.arange(queries), rng.integers(articles, size=queries)] = 1
    return grades


@given(st.integers(0, 99), st.sampled_from([0, 30]))
def test_cosines_give_trec_evals_values(seed, offset):
    """With an offset the vectors all but coincide, as those of a poorly trained model do."""
    rng = np.random.default_rng(seed)
    queries, vectors = (rng.normal(offset, 1, (n, 5)).astype(np.float32) for n in (7, 300))
    grades = graded(rng, 7, 300)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(retrieval, "_QUERIES", 3)
        patch.setattr(retrieval, "_ARTICLES", 64)
        found = by_vectors(judgments(grades), queries, vectors)
    scores = normalize(queries.astype(float)) @ normalize(vectors.astype(float)).T
    assert ours(found) == pytest.approx(trec_eval(grades, scores))


def test_a_tie_is_the_mean_over_its_orders():
    vectors = np.array([[1, 0.01 * n] for n in range(8)] + [[1, 1]] * 4 + [[0, 1]])
    grades, query = np.array([[0] * 8 + [2, 0, 1, 0, 3]]), np.array([[1.0, 0]])
    orders = [[*range(8), *tie, 12] for tie in permutations(range(8, 12))]
    each = [trec_eval(grades, -np.argsort([order]).astype(float)) for order in orders]
    assert ours(by_vectors(judgments(grades), query, vectors)) == pytest.approx(
        np.mean(each, axis=0)
    )


def test_equal_vectors_get_chance_and_zero_vectors_nothing():
    judged = judgments(graded(np.random.default_rng(0), 4, 200))
    same = by_vectors(judged, np.ones((4, 3)), np.ones((200, 3)))
    assert ours(same) == pytest.approx(ours(Found.by_chance(judged)))
    assert retrieval.recall(same) == pytest.approx(0.5)
    assert ours(Found.at_best(judged)) == pytest.approx(1)
    for queries, vectors in ((0, 1), (1, 0)):
        assert not ours(
            by_vectors(judged, np.full((4, 3), queries), np.full((200, 3), vectors))
        ).any()


def test_an_article_never_finds_itself_or_a_copy():
    vectors, copies = np.array([[1, 0], [1, 0], [1, 1], [0, 1]]), np.array([7, 7, 8, 9])
    judged = judgments(np.array([[0, 0, 1, 0]]), copies=(copies[:1], copies))
    assert ours(by_vectors(judged, vectors[:1], vectors)) == pytest.approx(1)


def test_bm25_equals_bm25s():
    rng = np.random.default_rng(0)
    texts, queries = (
        [[f"w{w}" for w in rng.zipf(1.4, size) % 40] for size in sizes]
        for sizes in (rng.permutation(250) + 20, rng.integers(2, 7, 12))
    )
    (index := bm25s.BM25(dtype="float64")).index(texts, show_progress=False)
    scores, grades = np.array(list(map(index.get_scores, queries))), graded(rng, 12, 250)
    parts = np.array_split(rng.permutation(250), 4)
    found = by_bm25(
        judgments(grades),
        list(map(" ".join, queries)),
        lambda: ((rows, pa.array([" ".join(texts[row]) for row in rows])) for rows in parts),
    )
    assert ours(found) == pytest.approx(trec_eval(grades, np.where(scores > 0, scores, -np.inf)))


@pytest.mark.parametrize("depth", [1, 10, 300])
def test_keyword_lists_are_a_full_sort_of_bm25s_scores(depth):
    """Short texts of few words tie often, and some are empty."""
    rng = np.random.default_rng(depth)
    texts, queries = (
        [[f"w{w}" for w in rng.integers(8, size=size)] for size in sizes]
        for sizes in (rng.integers(0, 4, 250), rng.integers(1, 3, 12))
    )
    (index := bm25s.BM25(dtype="float64")).index(texts, show_progress=False)
    parts = np.array_split(rng.permutation(250), 9)
    best = shortlists(
        list(map(" ".join, queries)),
        250,
        lambda: ((rows, pa.array([" ".join(texts[row]) for row in rows])) for rows in parts),
        depth,
    )
    for rows, found, query in zip(*best, queries, strict=True):
        scores = index.get_scores(query).round(9)
        expected = [row for row in np.argsort(-scores, kind="stable") if scores[row] > 0]
        assert rows[np.isfinite(found)].tolist() == expected[:depth]


def test_with_tags_a_neighbour_is_right_if_it_shares_one():
    rng = np.random.default_rng(0)
    tags = rng.random((150, 6)) < [0.4, 0.3, 0.2, 0.1, 0.05, 0.02]
    tags = tags[tags.any(axis=1)].astype(float)
    vectors, n = rng.normal(tags, 0.6), len(tags)
    shared, cosines = (
        (tags @ tags.T > 0) & ~np.eye(n, dtype=bool),
        normalize(vectors) @ normalize(vectors).T,
    )
    right = np.take_along_axis(shared, np.argsort(-cosines)[:, 1:11], axis=1).mean(axis=1)
    found = tagged_precision(vectors, csr_array(tags), np.arange(n), seed=0, resamples=50)
    whole = found.estimates["neighbor_precision"]
    assert (whole.value, whole.chance) == pytest.approx(
        (right.mean(), shared.sum() / (n * (n - 1)))
    )
    assert whole.best == pytest.approx(np.minimum(shared.sum(axis=1), 10).mean() / 10)
    assert whole.low < whole.value < whole.high
    assert [e.value for e in found.by_category["neighbor_precision"]] == pytest.approx(
        right @ tags / tags.sum(axis=0)
    )
