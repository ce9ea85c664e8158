"""A short run of the simulation. Its bounds are looser, because so few trials are noisy."""

import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "calibrate_vectors.py"))
Shape = SCRIPT["Shape"]


def assert_calibrated(rates):
    assert rates.covered >= 0.9
    assert 0.85 < rates.width < 1.5
    assert rates.split <= 0.1


@pytest.mark.parametrize(
    "shape", [Shape([60, 30, 12]), Shape([3] * 30, category_spread=1), Shape([200, 90], anchors=60)]
)
def test_metrics_of_categories(shape):
    metrics = ["neighbor_precision", "silhouette", "pseudo_f"]
    for rates in SCRIPT["category_rates"](shape, metrics, trials=100, resamples=50).values():
        assert_calibrated(rates)


@pytest.mark.parametrize(
    "name", ["human_spearman, all pairs of 50 articles", "human_ndcg, 10 queries"]
)
def test_metrics_of_ratings(name):
    assert_calibrated(SCRIPT["human_rates"](name, trials=80, resamples=60))
