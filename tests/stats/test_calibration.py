import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "calibrate_scorers.py"))


@pytest.mark.parametrize(
    ("systems", "topics", "level"), [(16, 30, "summary"), (6, 10, "summary"), (16, 30, "system")]
)
def test_equally_good_scorers_seldom_differ(systems, topics, level):
    rates = SCRIPT["scorer_rates"](systems, topics, 1.0, level=level, trials=100, resamples=100)
    for name, (false, covered) in rates.items():
        assert false <= 0.08, name
        assert covered >= 0.85, name


@pytest.mark.parametrize(("systems", "topics"), [(2, 3), (10, 30)])
def test_equally_good_systems_seldom_split(systems, topics):
    false, split, covered = SCRIPT["system_rates"](systems, topics, trials=300, resamples=200)
    assert false <= 0.08
    assert split <= 0.08
    assert covered >= 0.9
