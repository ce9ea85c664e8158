import runpy
from pathlib import Path

import pytest

SCRIPT, SYSTEMS, SAMPLES = (
    runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / f"calibrate_{board}.py"))
    for board in ("scorers", "systems", "samples")
)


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
    assert max(SYSTEMS["equal_rates"](systems, topics, trials=300)) <= 0.08


def test_the_gate_seldom_passes_or_fails_a_drop_of_just_the_margin():
    assert max(SYSTEMS["gate_rates"](100, 0.05, 0.05, trials=400)) <= 0.08


def test_easier_topics_do_not_crown_the_runner_up():
    plainly_wrong, _, wrong, covered, split = SYSTEMS["uneven_rates"](1, trials=100)
    assert plainly_wrong > 0.6 > 0.2 > wrong
    assert covered >= 0.9
    assert split <= 0.08


def test_samples_are_not_taken_for_topics():
    covered, differ = SAMPLES["rates"]("Grades from 1 to 5", 20, trials=300)
    assert covered >= 0.92
    assert differ <= 0.08
