import csv
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nlpstats.correlations import bootstrap, correlate
from scipy import stats
from sklearn.metrics import ndcg_score

from evalstore.errors import UsageError
from evalstore.stats import measures, resampling
from evalstore.stats.agreement import ALL_MEASURES, LEVELS, MEASURES, agreement
from evalstore.stats.significance import difference, tiered

CORRELATIONS = ("pearson", "spearman", "kendall")
RESAMPLED = ("summary", "system", "global")


def measure(scores, human, level="summary", resamples=0, seed=0, **options):
    scores, human = np.asarray(scores, dtype=float), np.asarray(human, dtype=float)
    if human.ndim == 1:
        scores, human = scores[:, None], human[:, None]
    return agreement(scores, human, level=level, resamples=resamples, seed=seed, **options)


def noisy(systems, topics, seed=0):
    rng = np.random.default_rng(seed)
    human = rng.normal(size=(systems, topics)) + rng.normal(0, 0.5, (systems, 1))
    return human + rng.normal(size=human.shape), human, rng.integers(9, 99, human.shape) * 1.0


def residual(values, lengths):
    design = np.c_[np.ones(len(values)), stats.rankdata(lengths)]
    ranks = stats.rankdata(values)
    return np.round(ranks - design @ np.linalg.lstsq(design, ranks)[0], 9)


def plain(name, x, y, lengths):
    """One ranking's measure, by SciPy and scikit-learn."""
    x, y, lengths = (np.round(side[~np.isnan(y)], 11) for side in (x, y, lengths))
    if name == "spearman_partial" and len(y):
        name, x, y = "pearson", residual(x, lengths), residual(y, lengths)
    if len(set(y)) < 2:
        return np.nan
    if name == "pairwise_accuracy":
        ours, theirs = np.sign(x[:, None] - x), np.sign(y[:, None] - y)
        return np.mean((1 + ours * theirs)[theirs != 0] / 2)
    if name == "ndcg":
        return ndcg_score([y], [x], k=10)
    if name == "ndcg_jk":
        weights = np.r_[1, 1 / np.log2(np.arange(2, 11)), np.zeros(len(y))][: len(y)]
        shared = np.array([y[x == score].mean() for score in sorted(x, reverse=True)])
        return shared @ weights / (np.sort(y)[::-1] @ weights)
    if len(set(x)) < 2:
        return 0.0
    if name == "kendall":
        return stats.kendalltau(x, y).statistic
    return np.corrcoef(*((x, y) if name == "pearson" else stats.rankdata([x, y], axis=1)))[0, 1]


def within_systems(name, sides):
    if name != "pearson":
        counts = (~np.isnan(sides[1])).sum(axis=1, keepdims=True)
        sides = [stats.rankdata(s, axis=1, nan_policy="omit") / counts for s in sides]
    x, y, lengths = (np.round(s - np.nanmean(s, axis=1, keepdims=True), 11) for s in sides)
    if name == "kendall":
        x, y = (np.nan_to_num(np.sign(s[:, None] - s[:, :, None])) for s in (x, y))
        return (x * y).sum() / np.sqrt(max((x * x).sum(), 1) * (y * y).sum()) if y.any() else np.nan
    x, y, lengths = (side[~np.isnan(y)] for side in (x, y, lengths))
    if name == "spearman_partial" and len(y):
        fits = (np.linalg.lstsq(lengths[:, None], side)[0] for side in (x, y))
        x, y = (np.round(side - lengths * fit, 9) for side, fit in zip((x, y), fits, strict=True))
    return plain("pearson", x, y, lengths)


def brute_force(name, level, sides):
    if level == "global":
        return plain(name, *(side.ravel() for side in sides))
    if level == "within":
        return within_systems(name, sides)
    if level == "system":
        return plain(name, *(np.ma.masked_invalid(s).mean(axis=1).filled(np.nan) for s in sides))
    values = [plain(name, *topic) for topic in zip(*(side.T for side in sides), strict=True)]
    return np.nan if np.isnan(values).all() else np.nanmean(values)


def ragged(systems, topics, seed):
    """Scores, human values and lengths with many ties and a fifth of the cells missing."""
    rng = np.random.default_rng(seed)
    sides = rng.integers(0, 4, (3, systems, topics)).astype(float)
    missing = rng.random((systems, topics)) < 0.2
    missing[0] = missing[:, 0] = False
    sides[:, missing] = np.nan
    return sides


@pytest.fixture(scope="module")
def realsumm(public_data):
    def matrix(file, column):
        with (public_data / "realsumm" / file).open(encoding="utf-8") as lines:
            cells = {(r["system"], r["topic"]): float(r[column]) for r in csv.DictReader(lines)}
        return np.array([cells[key] for key in sorted(cells)]).reshape(24, 100)

    return lambda scorer: (matrix("scores.csv", scorer), matrix("judgments.csv", "value"))


@pytest.mark.parametrize(
    ("scorer", "figures"),
    [
        ("perl_rouge1_recall", ".5230 .4970 .4064 .9085 .9113 .7536 .5551 .5341 .3841 .8420"),
        ("perl_rouge2_recall", ".4485 .4211 .3502 .9615 .9522 .8478 .5129 .5153 .3695 .8194"),
        ("bertscore_f1", ".3472 .3241 .2522 .3292 .3157 .2101 .4618 .4414 .3142 .7890"),
    ],
)
def test_realsumm_to_four_decimals(realsumm, scorer, figures):
    found = {level: measure(*realsumm(scorer), level) for level in LEVELS}
    values = [found[level][name].value for level in RESAMPLED for name in CORRELATIONS]
    values.append(found["summary"]["ndcg"].value)
    assert " ".join(f"{value:.4f}"[1:] for value in values) == figures
    assert found["summary"]["ndcg"].chance == pytest.approx(0.69, abs=0.005)


def test_realsumm_interval(realsumm):
    found = measure(*realsumm("perl_rouge2_recall"), resamples=9999, measures=["kendall"])
    assert (found["kendall"].low, found["kendall"].high) == pytest.approx((0.258, 0.436), abs=0.01)


@given(st.integers(3, 14), st.integers(1, 4), st.integers(0, 999), st.sampled_from(LEVELS))
def test_values_equal_scipy_and_scikit_learn(systems, topics, seed, level):
    sides = ragged(systems, topics, seed)
    for name, found in measure(*sides[:2], level, lengths=sides[2], measures=ALL_MEASURES).items():
        value = np.nan if found.value is None else found.value
        assert value == pytest.approx(brute_force(name, level, sides), abs=1e-8, nan_ok=True), name
        assert found.value is not None or found.note


@pytest.mark.parametrize("level", RESAMPLED)
@pytest.mark.parametrize(("systems", "topics", "resamples"), [(5, 6, 20), (14, 4, 8), (260, 3, 2)])
def test_every_draw_equals_brute_force(level, systems, topics, resamples, monkeypatch):
    monkeypatch.setattr(resampling, "_BLOCK_CELLS", 4 * resamples)
    monkeypatch.setattr(measures, "_TILE_DRAWS", 7)
    monkeypatch.setattr(measures, "_TILE_CELLS", 100)
    sides = ragged(systems, topics, seed=1)
    if level == "global":
        indices = list(resampling.cell_draws(systems, np.arange(topics), resamples, 3))
    else:
        counts = np.vstack(
            [block for _, block in resampling.topic_counts(np.arange(topics), resamples, 3)]
        )
        columns = [np.repeat(np.arange(topics), count) for count in counts.T.astype(int)]
        rows = resampling.system_draws(systems, resamples, 3)
        indices = list(map(np.ix_, rows, columns))
    found = measure(*sides[:2], level, resamples, 3, lengths=sides[2], measures=ALL_MEASURES)
    for name, estimate in found.items():
        expected = [brute_force(name, level, [side[index] for side in sides]) for index in indices]
        np.testing.assert_allclose(estimate.draws, expected, atol=1e-8, err_msg=name)


def test_topic_counts_are_multinomial_across_blocks(monkeypatch):
    monkeypatch.setattr(resampling, "_BLOCK_CELLS", 3 * 20_000)
    counts = np.vstack([block for _, block in resampling.topic_counts(np.arange(8), 20_000, 0)])
    assert (counts.sum(axis=0) == 8).all()
    np.testing.assert_allclose(counts.mean(axis=1), 1, atol=0.03)
    np.testing.assert_allclose(np.cov(counts), np.eye(8) - 1 / 8, atol=0.04)


@pytest.mark.parametrize("level", ["summary", "system", "global", "within"])
def test_copies_of_a_topic_make_no_interval_narrower(level, monkeypatch):
    monkeypatch.setattr(resampling, "_BLOCK_CELLS", 3 * 200)
    scores, human, _ = noisy(5, 12)
    once = measure(scores, human, level, 200, measures=["pearson"])["pearson"]
    units = np.tile(np.arange(12), 6)
    copied = {"measures": ["pearson"], "units": units}
    six_times = measure(scores[:, units], human[:, units], level, 200, **copied)["pearson"]
    assert six_times.value == pytest.approx(once.value)
    assert six_times.high - six_times.low == pytest.approx(once.high - once.low, rel=0.03)


@pytest.mark.parametrize(
    ("level", "theirs"), [("summary", "input"), ("system", "system"), ("global", "global")]
)
def test_intervals_agree_with_nlpstats(level, theirs):
    scores, human, _ = noisy(16, 10)
    ours = measure(scores, human, level, 2000, measures=["pearson"])["pearson"]
    assert ours.value == pytest.approx(correlate(scores, human, theirs, "pearson"))
    np.random.seed(0)
    peer = bootstrap(
        scores, human, theirs, lambda x, y: np.corrcoef(x, y)[0, 1], "both", n_resamples=1000
    )
    assert stats.ks_2samp(ours.draws, peer.samples).pvalue > 0.001
    # Each of our bounds cuts off 2.5% of their draws, to within three standard errors.
    assert np.mean(np.array(peer.samples) < ours.low) == pytest.approx(0.025, abs=0.018)
    assert np.mean(np.array(peer.samples) > ours.high) == pytest.approx(0.025, abs=0.018)


def test_ties_take_midranks():
    found = measure([1, 2, 2, 2, 5], [3, 1, 2, 5, 4])
    assert found["spearman"].value == pytest.approx(0.223607, abs=1e-6)


def test_signs_are_kept():
    found = measure([4, 3, 2, 1], [1, 2, 3, 4])
    assert [found[name].value for name in CORRELATIONS] == pytest.approx([-1, -1, -1])
    assert found["ndcg"].value < found["ndcg"].chance


@pytest.mark.parametrize("level", RESAMPLED)
def test_rounding_noise_is_a_tie(level):
    noise = np.array([0.3, 0.3, 0.1 + 0.2])
    assert [measure(noise, [1, 2, 3], level)[name].value for name in CORRELATIONS] == [0, 0, 0]
    for human in (noise, -noise):
        assert {found.value for found in measure([1, 2, 3], human, level).values()} == {None}


def test_noise_from_averaging_is_a_tie():
    cancelling = [[0.1, 0.2, -0.3], [0.3, -0.1, -0.2], [0, 0, 0]]
    human = np.arange(9).reshape(3, 3)
    assert measure(cancelling, human, "system")["spearman"].value == 0
    assert measure(human, cancelling, "system")["spearman"].value is None


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_scores_does_not_matter(level, scale):
    scores, human, _ = noisy(6, 5)
    for name in CORRELATIONS:
        expected = measure(scores, human, level)[name].value
        assert measure(scores * scale, human, level)[name].value == pytest.approx(expected)


def test_tiny_scores_keep_their_order():
    assert measure([1e-30, 1e-20, 1e-10, 1], [1, 2, 3, 4])["kendall"].value == 1


def test_a_scorer_cannot_win_by_abstaining():
    human = np.tile(np.arange(5.0)[:, None], 30)
    scores = np.zeros_like(human)
    scores[:, 0] = human[:, 0]
    found = measure(scores, human)["spearman"]
    assert found.value == pytest.approx(1 / 30)
    assert "29 of 30 topics tied" in found.note


def test_topics_with_equal_ratings_are_left_out_and_counted():
    scores, human, lengths = noisy(6, 8)
    human = np.abs(human)
    human[:, :2] = 3
    rest = measure(scores[:, 2:], human[:, 2:], lengths=lengths[:, 2:])
    for name, found in measure(scores, human, lengths=lengths).items():
        assert (found.value, found.n) == (pytest.approx(rest[name].value), 6)
        assert "2 of 8 topics left out" in found.note


def test_ndcg_of_z_scores_and_its_chance():
    scores, human, _ = noisy(12, 9)
    found = measure(scores, human)["ndcg"]
    gains = (human - human.min()).T
    assert found.value == pytest.approx(ndcg_score(gains, scores.T, k=10))
    assert found.chance == pytest.approx(ndcg_score(gains, np.zeros_like(gains), k=10))


@pytest.mark.parametrize("level", LEVELS)
def test_length_has_nothing_left_once_length_is_held_fixed(level):
    _, human, lengths = noisy(8, 12)
    found = measure(lengths, human, level, 30, lengths=lengths)["spearman_partial"]
    assert (found.value, found.low, found.high) == (0, 0, 0)
    assert "length itself" in found.note


def test_identical_scorers_and_undefined_values_in_a_test():
    scores, human, _ = noisy(8, 12)
    a, b = (measure(s, human, resamples=100)["spearman"] for s in (scores, 2 * scores))
    undefined = measure(scores, np.ones_like(human), resamples=100)["spearman"]
    assert difference(a, b).p == 1
    assert difference(a, undefined).p is None


def test_thirty_scorers_fall_into_several_tiers():
    rng = np.random.default_rng(0)
    human = rng.normal(size=(16, 50))
    board = [
        measure(
            human + rng.normal(0, noise, human.shape), human, resamples=1000, measures=["kendall"]
        )["kendall"]
        for noise in np.repeat([0.3, 1, 5], 10)
    ]
    placed = tiered(sorted(board, key=lambda e: -e.value))
    assert [estimate.tier for estimate in placed] == [1] * 10 + [2] * 10 + [3] * 10


@pytest.mark.parametrize("level", LEVELS)
def test_unjudged_systems_and_topics_change_nothing(level):
    scores, human, _ = noisy(6, 7)
    padded = np.pad(scores, 1), np.pad(human, 1, constant_values=np.nan)
    assert measure(*padded, level, 20) == measure(scores, human, level, 20)
    assert measure(scores, human, level, 20, seed=1) != measure(scores, human, level, 20)


def test_intervals_hold_the_value_when_topics_are_many():
    rng = np.random.default_rng(0)
    human = rng.random((30, 1500))
    for found in measure(
        human + rng.random(human.shape), human, resamples=50, measures=["spearman", "ndcg"]
    ).values():
        assert found.low < found.value < found.high


@pytest.mark.parametrize(
    ("shape", "level", "has_value", "reason"),
    [
        ((0, 0), "summary", False, "no summary is judged"),
        ((1, 9), "summary", False, "no topic has two"),
        ((2, 9), "system", False, "needs 3 judged systems"),
        ((2, 1), "global", False, "needs 3 judged summaries"),
        ((3, 9), "system", True, "no interval: needs 4 judged systems"),
        ((9, 2), "system", True, "no interval: needs 3 topics"),
    ],
)
def test_too_little_data_gives_a_reason(shape, level, has_value, reason):
    found = measure(*noisy(*shape)[:2], level, 50)["spearman"]
    assert (found.value is not None) == has_value
    assert reason in found.note
    assert (found.low, found.high, found.draws) == (None, None, None)


def test_keys_follow_the_request():
    scores, human, _ = noisy(5, 5)
    assert tuple(measure(scores, human)) == MEASURES
    assert "lengths" in measure(scores, human)["spearman_partial"].note
    assert measure(scores, human, "global", measures=["ndcg", "ndcg_jk"]) == {}


def test_bad_arguments_are_refused():
    with pytest.raises(UsageError, match="summary, system, global"):
        measure([1, 2], [1, 2], "topic")
    with pytest.raises(UsageError, match="ndcg_jk"):
        measure([1, 2], [1, 2], measures=["tau"])
    with pytest.raises(ValueError, match="finite"):
        measure([1, np.inf], [1, 2])


def test_memory_does_not_grow_with_topics_times_draws():
    scores, human, _ = noisy(4, 20_000)
    tracemalloc.start()
    try:
        measure(scores, human, resamples=1000, measures=["kendall"])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20_000 * 1000 * 8 / 2
