import csv

import krippendorff
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalstore.stats.raters import krippendorff_alpha, rater_agreement


@given(st.integers(0, 999), st.integers(2, 5))
def test_alpha_equals_the_krippendorff_package(seed, raters):
    rng = np.random.default_rng(seed)
    table = (rng.integers(0, 3, (raters, 30)) + rng.integers(0, 4, 30)).astype(float)
    table[rng.random(table.shape) < 0.3] = np.nan
    rated = ~np.isnan(table)
    found = krippendorff_alpha(np.nonzero(rated)[1], table[rated])
    assert found.value == pytest.approx(krippendorff.alpha(table, level_of_measurement="interval"))
    assert found.n == (rated.sum(axis=0) > 1).sum()


@pytest.mark.parametrize(
    ("units", "values"), [([], []), ([0, 1], [1, 2]), ([0, 0, 1, 1], [0.3, 0.1 + 0.2, 0.3, 0.3])]
)
def test_undefined_agreement_has_a_reason(units, values):
    units, values = np.array(units, dtype=int), np.array(values, dtype=float)
    raters = np.arange(len(units)) % 2
    for found in (
        krippendorff_alpha(units, values),
        rater_agreement(units, units * 0, raters, values, level="summary", measure="spearman"),
    ):
        assert found.value is None
        assert found.note


def test_summeval_experts(public_data):
    with (public_data / "summeval" / "judgments.csv").open(encoding="utf-8") as lines:
        rows = list(csv.DictReader(lines))
    indices = [
        np.unique([row[key] for row in rows], return_inverse=True)[1]
        for key in ("system", "topic", "rater")
    ]
    expected = {"coherence": 0.678, "consistency": 0.810, "fluency": 0.649, "relevance": 0.473}
    for criterion, figure in expected.items():
        values = np.array([float(row[criterion]) for row in rows])
        found = rater_agreement(*indices, values, level="summary", measure="spearman")
        assert round(found.value, 3) == figure


@pytest.mark.parametrize("level", ["system", "global"])
def test_raters_who_saw_only_some_summaries(level):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(4, 6, 12)) + rng.normal(size=(6, 12))
    table = np.ma.masked_where(rng.random(table.shape) < 0.4, table)
    values, weights = [], []
    for rater, own in enumerate(table):
        rest = table[np.arange(4) != rater].mean(axis=0)
        sides = [np.ma.masked_where(own.mask | rest.mask, side) for side in (own, rest)]
        weights.append(sides[0].count())
        sides = [side.mean(axis=1) for side in sides] if level == "system" else sides
        values.append(stats.pearsonr(*(side.compressed() for side in sides)).statistic)
    raters, systems, topics = np.nonzero(~table.mask)
    found = rater_agreement(
        systems, topics, raters, table.compressed(), level=level, measure="pearson"
    )
    assert found.value == pytest.approx(np.average(values, weights=weights))


def test_ordinal_alpha_equals_the_krippendorff_package():
    rng = np.random.default_rng(0)
    table = np.clip(rng.integers(1, 6, 40) + rng.integers(-1, 3, (3, 40)), 1, 5).astype(float)
    table[rng.random(table.shape) < 0.3] = np.nan
    rated = ~np.isnan(table)
    for ratings, level in ((table, "ordinal"), (np.where(rated, table > 3, np.nan), "nominal")):
        ours = krippendorff_alpha(np.nonzero(rated)[1], ratings[rated], ordinal=level == "ordinal")
        assert ours.value == pytest.approx(krippendorff.alpha(ratings, level_of_measurement=level))
