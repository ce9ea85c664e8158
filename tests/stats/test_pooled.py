import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from evalstore.stats import influence, pooled, within
from evalstore.stats.agreement import agreement, judged_cells
from evalstore.stats.observations import Preferences
from evalstore.stats.pairwise import pairwise_accuracy

DRAWING = {"resamples": 200, "seed": 0}
ORACLES = {
    "pearson": lambda x, y: stats.pearsonr(x, y)[0],
    "spearman": lambda x, y: stats.spearmanr(x, y)[0],
    "kendall": lambda x, y: stats.kendalltau(x, y)[0],
    "auroc": lambda x, y: roc_auc_score(y, x),
    "kappa": lambda x, y: cohen_kappa_score(x, y, weights="quadratic"),
}


def rated(shape, points=5, seed=0):
    rng = np.random.default_rng(seed)
    human = rng.integers(points, size=shape).astype(float)
    return np.clip(human + rng.integers(-2, 3, shape), 0, 4), human


@pytest.mark.parametrize("name", ORACLES)
def test_values_equal_their_oracles_and_influences_the_jackknife(name):
    x, y = rated(200, 2 if name == "auroc" else 5)
    if name in ("spearman", "kendall"):
        found = getattr(within, name)(x, y, [np.arange(200)])
    else:
        found = getattr(influence, name)(x, y)
    assert found.value == pytest.approx(ORACLES[name](x, y))
    without = [ORACLES[name](np.delete(x, n), np.delete(y, n)) for n in range(20)]
    assert found.influence[:20] == pytest.approx(
        found.value - np.array(without), rel=0.05, abs=5e-5
    )


@pytest.mark.parametrize("systems", [1, 2, 5])
def test_within_correlates_what_the_systems_means_leave(systems):
    scores, human = (side + np.arange(systems)[:, None] for side in rated((systems, 40)))
    human[0, :7] = np.nan
    rows = pd.DataFrame({"x": scores.ravel(), "y": human.ravel()}).dropna()
    rest = (rows - rows.groupby(rows.index // 40).transform("mean")).round(9)
    found = agreement(scores, human, level="within", **DRAWING)
    assert found["pearson"].value == pytest.approx(ORACLES["pearson"](rest["x"], rest["y"]))
    for name in ("pearson", "spearman", "kendall"):
        assert found[name].low < found[name].value < found[name].high
    assert ("speaks for" in (found["pearson"].note or "")) == (systems < 4)


def test_a_judge_that_knows_only_the_system_agrees_with_nobody():
    rng, holds = np.random.default_rng(0), []
    for _ in range(300):
        human, judge = (1.0 * (rng.random((2, 100)) < [[p], [1 - p]]) for p in (0.92, 0.96))
        found = agreement(judge, human, level="within", measures=list(ORACLES)[:3], **DRAWING)
        holds.append([(each.value, each.low <= 0 <= each.high) for each in found.values()])
    values, coverage = np.mean(holds, axis=0).T
    assert np.abs(values).max() < 0.02
    assert coverage.min() >= 0.93


def test_a_judge_of_pass_and_fail_is_taken_at_its_word():
    human = np.array([[0.0] * 20 + [1.0] * 80])
    verdicts = np.array([[0.0] * 15 + [1.0] * 77 + [0.0] * 8])
    found = pooled.pass_fail(judged_cells(verdicts, human), **DRAWING)
    assert [(found[n].value, found[n].n) for n in pooled.RATES] == [(0.75, 20), (0.1, 80)]


def test_a_threshold_is_never_tried_on_the_topics_that_chose_it():
    rng, gains = np.random.default_rng(0), []
    for _ in range(40):
        cells = judged_cells(rng.random((1, 40)), rng.integers(2, size=(1, 40)).astype(float))
        found = pooled.pass_fail(cells, resamples=0, seed=0)
        gains.append(found["failures_caught"].value - found["false_alarms"].value)
    assert np.mean(gains) < 0.05  # On the topics that chose it, noise gains 0.2.


def test_a_perfect_judge_of_a_few_failures_is_no_certainty():
    cells = judged_cells(human := np.array([[0.0] * 4 + [1.0] * 96]), human)
    found = pooled.pass_fail(cells, **DRAWING) | {"kappa": pooled.kappa(cells, **DRAWING)}
    assert all(
        found[n].low < 0.6 and found[n].value == 1 for n in ("auroc", "failures_caught", "kappa")
    )
    assert found["false_alarms"].high > 0.03


def test_pairwise_accuracy_of_ratings_is_that_of_the_choices_that_they_imply():
    scores, human = rated((5, 30))
    a, b, topics = np.nonzero(np.triu(np.ones((5, 5)), 1)[..., None] * np.ones(30))
    won = (1 + np.sign(human[a, topics] - human[b, topics])) / 2
    right = (1 + np.sign(scores[a, topics] - scores[b, topics]) * (2 * won - 1)) / 2
    chosen = pairwise_accuracy(scores, Preferences.of(5, a, b, topics, won), **DRAWING)
    decided = won != 0.5
    assert chosen.value == pytest.approx(
        pd.Series(right[decided]).groupby(topics[decided]).mean().mean()
    )
    (implied,) = agreement(
        scores, human, level="summary", measures=["pairwise_accuracy"], **DRAWING
    ).values()
    assert implied.draws == pytest.approx(chosen.draws)
    assert (
        pairwise_accuracy(0 * scores, Preferences.of(5, a, b, topics, won), **DRAWING).value == 0.5
    )


@pytest.mark.parametrize("level", ["summary", "within"])
def test_a_scorer_that_lacks_a_whole_topic_keeps_paired_draws(level):
    scores, human = rated((5, 60))
    gappy = np.where(np.arange(60) == 3, np.nan, scores)
    a, b = (agreement(s, human, level=level, **DRAWING)["spearman"] for s in (scores, gappy))
    assert np.corrcoef(a.draws, b.draws)[0, 1] > 0.9
