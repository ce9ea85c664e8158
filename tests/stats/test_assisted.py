import numpy as np
import pytest

from evalstore.stats.assisted import assisted_means, corrected
from evalstore.stats.bias import biases
from evalstore.stats.bounded import Bounds
from evalstore.stats.picked import looks_random

LIKERT = Bounds.scale(1, 5)


def world(seed, topics=200, rated=30, systems=3):
    rng = np.random.default_rng(seed)
    ratings = rng.normal(3, 1, (systems, topics)).round().clip(1, 5)
    scores = ratings + rng.normal(0, 0.5, ratings.shape)
    return ratings, scores, rng.permutation(topics) < rated


def test_the_correction_equals_refitting_without_each_topic():
    ratings, scores, rated = world(0)
    y, f = ratings[:, rated], scores[:, rated]

    def slope(topics):
        own_y, own_f = (v[:, topics] - v[:, topics].mean(axis=1, keepdims=True) for v in (y, f))
        return np.linalg.lstsq(own_f.reshape(-1, 1), own_y.ravel())[0][0]

    slopes = np.array([slope(np.arange(30) != t) for t in range(30)])
    trust = 1 - 29 * slopes.var() / slope(np.arange(30)) ** 2
    expected = y - trust * slopes * (f - scores.mean(axis=1, keepdims=True))
    assert corrected(y, scores, rated) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_flattery_and_the_scorers_unit_change_nothing(seed):
    ratings, scores, rated = world(seed)
    flattered = 10 * (scores + np.array([[2], [0], [0]]))
    fair, unfair = (corrected(ratings[:, rated], f, rated) for f in (scores, flattered))
    assert unfair == pytest.approx(fair)


def test_with_every_topic_rated_or_a_useless_scorer_it_is_the_plain_mean():
    ratings, scores, rated = world(1)
    for useless in (-scores, 0 * scores):
        assert corrected(ratings[:, rated], useless, rated) == pytest.approx(ratings[:, rated])
    board = assisted_means(ratings, scores, np.ones(200, bool), LIKERT)
    assert [e.value for e in board.estimates] == pytest.approx(ratings.mean(axis=1), abs=0.005)


def test_topics_that_were_picked_for_their_gap_are_noticed():
    _, scores, rated = world(2, systems=2)
    assert looks_random([scores], rated)
    assert not looks_random([scores], np.argsort(np.argsort(scores[0] - scores[1])) < 30)


def test_bias_is_found_where_it_is_and_not_in_noise():
    found = 0
    for seed in range(40):
        ratings, scores, _ = world(seed)
        better = np.array([[1], [0], [-1]])
        lengths = np.random.default_rng(seed + 99).integers(20, 200, ratings.shape)
        found += bool(biases(0.5 * (scores + better), ratings + better, lengths))
    assert found <= 2
    (flattery,) = biases(scores + np.array([[0], [1], [0]]), ratings, lengths)
    assert flattery.system == 1
    assert flattery.low < 1 < flattery.high
    assert [bias.system for bias in biases(scores + np.log(lengths), ratings, lengths)] == [None]
