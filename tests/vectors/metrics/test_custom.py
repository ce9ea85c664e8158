import numpy as np
import pytest
from sklearn import metrics as sk

from evalstore.vectors.metrics import measure, measure_custom

LABELS = np.repeat([0, 1, 2], [80, 70, 60])
VECTORS = np.random.default_rng(0).normal(size=(210, 12)) + 2 * np.eye(12)[LABELS]


def measured(function, resamples=1000):
    return measure_custom(function, VECTORS, LABELS, seed=0, resamples=resamples)


@pytest.mark.parametrize(
    ("name", "function"),
    [("silhouette", sk.silhouette_score), ("pseudo_f", sk.calinski_harabasz_score)],
)
def test_a_custom_metric_matches_the_built_in_one(name, function):
    custom = measured(function)
    built_in = measure(VECTORS, LABELS, np.arange(210), [name], seed=0, resamples=1000)
    built_in = built_in.estimates[name]
    assert custom.value == pytest.approx(built_in.value, rel=1e-5)
    assert custom.chance == pytest.approx(built_in.chance, rel=0.5)
    assert custom.draws.std() == pytest.approx(built_in.draws.std(), rel=0.4)


def test_a_large_corpus_is_sampled():
    vectors = np.random.default_rng(0).normal(size=(60_000, 2))
    labels = np.repeat([0, 1], [40_000, 20_000])
    found = measure_custom(lambda unit, _: len(unit), vectors, labels, seed=0, resamples=0)
    assert (found.value, found.n, found.note) == (50_000, 60_000, "on a sample of 50,000 articles")


def test_a_result_that_is_not_finite_is_no_value():
    found = measured(lambda *_: np.nan)
    assert (found.value, found.note) == (None, "the metric returned nan")


def test_a_metric_may_write_into_its_arguments():
    def destructive(unit, labels):
        value = sk.calinski_harabasz_score(unit, labels)
        unit[:], labels[:] = 0, 0
        return value

    assert measured(destructive) == measured(sk.calinski_harabasz_score)


def test_a_metric_that_fails_only_on_halves_keeps_its_value():
    def needs_all(unit, _):
        if len(unit) < 210:
            raise ValueError("too few")
        return 1.0

    found = measured(needs_all)
    assert (found.value, found.low, found.draws) == (1.0, None, None)
