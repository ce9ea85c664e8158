"""Lists of results, their fusion, and the measures of labels with holes, beside trec_eval."""

import numpy as np
import pyarrow as pa
import pytest
import pytrec_eval
from sklearn.metrics import ndcg_score
from sklearn.metrics.pairwise import cosine_similarity

from evalstore.vectors import shortlists
from evalstore.vectors.hits import Hits, by_lists, fused
from evalstore.vectors.metrics import retrieval
from evalstore.vectors.metrics.retrieval import Judgments

QUERIES, ARTICLES = 30, 150


def hits(scores):
    best_first = sorted(scores, key=lambda article: (-scores[article], article))
    return Hits(pa.array(best_first, pa.string()), np.array([scores[a] for a in best_first], float))


def labels_of(luck):
    """Queries × articles. NaN is no label."""
    grades = luck.choice([np.nan, 0, 1, 3], (QUERIES, ARTICLES), p=[0.7, 0.2, 0.07, 0.03])
    grades[:, 0] = 1
    queries, rows = np.nonzero(~np.isnan(grades))
    return grades, Judgments(queries, rows, grades[queries, rows], ARTICLES)


def by_trec_eval(grades, runs, measure, *, judged_only=False):
    qrels = {
        str(query): {str(a): int(grade) for a, grade in enumerate(row) if grade >= 0}
        for query, row in enumerate(grades)
    }
    evaluator = pytrec_eval.RelevanceEvaluator(qrels, {measure}, judged_docs_only_flag=judged_only)
    values = evaluator.evaluate({str(query): run for query, run in runs.items()})
    return [next(iter(values[str(q)].values())) if q in runs else 0 for q in range(QUERIES)]


@pytest.mark.parametrize("seed", range(3))
def test_lists_get_trec_evals_values(seed):
    luck = np.random.default_rng(seed)
    grades, judged = labels_of(luck)
    runs = {
        query: {str(a): luck.random() for a in luck.permutation(ARTICLES)[: luck.integers(3, 140)]}
        for query in range(2, QUERIES)
    }
    lists = [(query, hits(run)) for query, run in runs.items()]
    found = by_lists(judged, pa.array(map(str, judged.rows)), lists)
    assert retrieval.ndcg(found) == pytest.approx(by_trec_eval(grades, runs, "ndcg_cut.10"))
    assert retrieval.recall(found) == pytest.approx(by_trec_eval(grades, runs, "recall.100"))
    ranks = np.array(by_trec_eval(grades, runs, "recip_rank"))
    assert retrieval.reciprocal_rank(found) == pytest.approx(np.where(ranks < 0.1, 0, ranks))
    cut = {
        query: dict(sorted(run.items(), key=lambda hit: -hit[1])[:100])
        for query, run in runs.items()
    }
    condensed = by_trec_eval(grades, cut, "ndcg_cut.10", judged_only=True)
    assert retrieval.condensed_ndcg(found) == pytest.approx(condensed)
    tops = [(query, list(map(int, each.articles[:10].to_pylist()))) for query, each in lists]
    shares = [np.mean(grades[query, top] >= 0) for query, top in tops]
    assert retrieval.judged_share(found) == pytest.approx([0, 0, *shares])


def test_vectors_with_ties_get_the_condensed_ndcg_of_scikit_learn():
    luck = np.random.default_rng(0)
    grades, judged = labels_of(luck)
    queries, vectors = (luck.choice([-1.0, 1], (count, 4)) for count in (QUERIES, ARTICLES))
    found = retrieval.by_vectors(judged, queries, vectors)
    assert found.above.max() >= retrieval.DEPTH
    # Ten labelled articles come well before the cut at 100.
    expected = [
        ndcg_score([row[row >= 0]], [scores[row >= 0]], k=10)
        for row, scores in zip(grades, queries @ vectors.T, strict=True)
    ]
    assert retrieval.condensed_ndcg(found) == pytest.approx(expected)


def test_fusion_sums_reciprocal_ranks_of_the_first_hundred():
    long = hits({f"a{rank}": -rank for rank in range(1, 103)})
    scores = dict(zip(*fused([long, hits({"a101": 9, "a2": 8, "x": 8})]), strict=True))
    scores = {article.as_py(): score for article, score in scores.items()}
    shared = (1 / 62 + 1 / 63) / 2
    expected = {"a1": 1 / 61, "a2": 1 / 62 + shared, "x": shared, "a100": 1 / 160, "a101": 1 / 61}
    assert {article: scores[article] for article in expected} == pytest.approx(expected)
    assert "a102" not in scores
    assert list(scores.values()) == sorted(scores.values(), reverse=True)


@pytest.mark.parametrize("depth", [1, 7, 200])
def test_shortlists_are_those_of_a_full_sort(monkeypatch, depth):
    monkeypatch.setattr(shortlists, "_ARTICLES_AT_ONCE", 16)
    monkeypatch.setattr(shortlists, "QUERIES_AT_ONCE", 7)
    luck = np.random.default_rng(depth)
    queries, vectors = (luck.integers(-1, 2, (n, 3)).astype(float) for n in (QUERIES, ARTICLES))
    best = shortlists.by_vectors(queries, vectors, "cosine", depth)
    for place, cosines in enumerate(cosine_similarity(queries, vectors).round(9)):
        order = [row for row in np.argsort(-cosines, kind="stable") if vectors[row].any()]
        expected = order[:depth] if queries[place].any() else []
        assert best.rows[place, np.isfinite(best.scores[place])].tolist() == expected
