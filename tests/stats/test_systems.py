import choix
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.special import expit
from statsmodels.discrete.discrete_model import Logit

from evalstore.stats.bounded import Bounds, padded_mean
from evalstore.stats.contest import plain_means, unpaired
from evalstore.stats.gate import items_needed, verdicts
from evalstore.stats.observations import Preferences, Ratings, Scores
from evalstore.stats.systems import rank, versus
from evalstore.stats.uneven import Model

PASS_FAIL, LIKERT, OPEN = Bounds.scale(0, 1), Bounds.scale(1, 5), Bounds(-9, 9, -np.inf, np.inf)


def scores(matrix, kind=Scores, raters=None):
    matrix = np.asarray(matrix, float)
    cells = np.nonzero(~np.isnan(matrix))
    more = () if kind is Scores else (np.broadcast_to(raters, matrix.shape)[cells], "xyz")
    return kind(len(matrix), Bounds.seen(matrix[cells]), *cells, matrix[cells], *more)


def spans(*ranges, topics=100):
    values, topic = np.random.default_rng(0).random((len(ranges), topics)), np.arange(topics)
    return np.where([(topic >= a) & (topic < b) for a, b in ranges], values, np.nan)


@pytest.mark.parametrize(
    ("value", "bounds", "interval"), [(1, PASS_FAIL, (0.859, 1)), (4, LIKERT, (3.604, 4.214))]
)
def test_twenty_equal_values_are_no_certainty(value, bounds, interval):
    (found,) = plain_means(np.full((1, 20), float(value)), bounds).estimates
    assert (found.value, found.low, found.high) == pytest.approx((value, *interval), abs=5e-4)


def test_identical_systems_may_still_differ():
    gap = plain_means(np.ones((2, 20)), PASS_FAIL).difference(0, 1)
    assert (gap.low, gap.high, gap.p) == pytest.approx((-0.138, 0.138, 1), abs=5e-4)


@pytest.mark.parametrize("topics", [4, 12, 300])
def test_with_no_ties_it_is_students_test(topics):
    values = np.random.default_rng(0).normal(size=(2, topics))
    board = plain_means(values, OPEN)
    assert board.difference(0, 1).p == pytest.approx(stats.ttest_rel(*values).pvalue)
    a = board.estimates[0]
    assert (a.low, a.high) == pytest.approx(stats.ttest_1samp(values[0], 0).confidence_interval())
    welch = stats.ttest_ind(values[0], values[1, 1:], equal_var=False).pvalue
    assert unpaired(values[0], values[1, 1:], OPEN).difference(0, 1).p == pytest.approx(welch)


@given(arrays(float, st.tuples(st.just(2), st.integers(2, 30)), elements=st.integers(1, 5)))
def test_intervals_stay_on_the_scale_and_have_width(values):
    board = plain_means(values, LIKERT)
    for found in board.estimates:
        assert 1 <= found.low <= found.value <= found.high <= 5
        assert found.low < found.high
    gap = board.difference(0, 1)
    assert -4 <= gap.low <= gap.value <= gap.high <= 4
    assert (gap.p < 0.05) == (not gap.low <= 0 <= gap.high)
    assert board.difference(1, 0).p == pytest.approx(gap.p)


def test_a_sweep_of_three_topics_is_no_proof():
    for topics, tiers in ((3, [1, 1]), (30, [2, 1])):
        board = plain_means(np.array([[4.0] * topics, [5.0] * topics]), LIKERT)
        assert [found.tier for found in board.tiered()] == tiers
    (one,) = plain_means(np.ones((1, 1)), LIKERT).tiered()
    assert (one.low, one.tier, one.note) == (None, None, "no interval: needs 2 topics, has 1")


@pytest.mark.parametrize(
    ("ranges", "topics"),
    [
        ([(0, 100), (0, 100), (0, 95)], [100, 100, 95]),
        ([(0, 100), (0, 100), (0, 94)], [100, 100, 0]),
        ([(0, 100), (0, 60), (0, 60)], [100, 0, 0]),
        ([(0, 90), (10, 100)], [0, 0]),
        ([(0, 60), (0, 60), (60, 100)], [60, 60, 0]),
        ([(0, 51), (51, 100)], [0, 0]),
        ([(0, 60), (0, 60), (60, 100), (60, 100)], [0] * 4),
    ],
)
def test_who_is_ranked_on_how_many_topics(ranges, topics):
    board = rank(scores(spans(*ranges)))
    assert [0 if board[s].unranked else board[s].n for s in range(len(ranges))] == topics


def test_a_guest_with_more_topics_unranks_nobody():
    board = rank(scores(spans((0, 100), (0, 20), (0, 20))), guests=[0])
    assert {(found.n, found.unranked) for found in board.values()} == {(20, None)}


def test_many_small_gaps_do_not_empty_the_board():
    values = spans(*[(0, 100)] * 25) + np.arange(25)[:, None]
    values[np.repeat(np.arange(25), 4), np.arange(100)] = np.nan
    board = rank(scores(values))
    assert [board[s].value for s in range(25)] == pytest.approx(np.arange(25) + 0.5, abs=0.1)


@pytest.fixture(scope="module")
def uneven():
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(
        {n: rng.integers(k, size=150) for n, k in {"s": 4, "t": 25, "r": 3}.items()}
    )
    rows = rows.drop_duplicates()
    return rows.assign(y=rng.normal(rows["s"] / 2 + rows["r"] + np.sin(rows["t"])))


def by_statsmodels(rows):
    fit = smf.ols("y ~ C(s) + C(r) + C(t)", rows).fit().params
    effects = np.array([0, *(fit[f"C(s)[T.{s}]"] for s in (1, 2, 3))])
    return effects + (rows["y"] - effects[rows["s"]]).groupby(rows["t"]).mean().mean()


def test_the_uneven_model_and_its_jackknife_equal_statsmodels(uneven):
    s, t, r, y = (uneven[name].to_numpy() for name in "stry")
    evidence = Ratings(4, OPEN, s, t, y, r, "xyz")
    board = rank(evidence)
    assert [board[n].value for n in range(4)] == pytest.approx(by_statsmodels(uneven), abs=1e-6)
    without = np.array([by_statsmodels(uneven[uneven["t"] != topic]) for topic in range(25)])
    error = np.sqrt(24 * (without[:, 0] - without[:, 3]).var())
    assert versus(evidence, 0, 3).gap.test.error == pytest.approx(error, rel=1e-5)


def test_on_complete_ratings_the_model_gives_plain_means():
    values = np.random.default_rng(0).integers(1, 6, (3, 12, 2)).astype(float)
    board = Model(*np.indices(values.shape).reshape(3, -1), values.ravel()).contest(LIKERT)
    plain = plain_means(values.mean(axis=2), LIKERT)
    for ours, theirs in zip(board.estimates, plain.estimates, strict=True):
        assert (ours.value, ours.low) == pytest.approx((theirs.value, theirs.low))
    assert board.difference(0, 2).p == pytest.approx(plain.difference(0, 2).p)


def test_a_lenient_rater_crowns_nobody_and_is_named():
    raters = np.array([np.arange(50) % 5 > 0, np.arange(50) % 5 == 1]).astype(int)
    values = np.random.default_rng(0).normal([[0], [0.5]] + 2 * raters, 0.2)
    assert values[0].mean() > values[1].mean()
    board = rank(scores(values, Ratings, raters))
    assert (board[0].tier, board[1].tier) == (2, 1)
    assert "y gave 80% of its ratings and 50% of all" in board[0].note


def test_systems_with_raters_of_their_own_are_not_ranked():
    evidence = scores(spans((0, 100), (0, 100)), Ratings, [[0], [1]])
    assert {found.unranked for found in rank(evidence).values()} == {"apart"}
    assert versus(evidence, 0, 1).caveat.code == "no_shared_rater"


def test_raters_who_each_gave_one_rating_leave_plain_means():
    values = spans((0, 100), (0, 100))
    board = rank(scores(values, Ratings, np.arange(200).reshape(2, 100)))
    assert [board[0].value, board[1].value] == pytest.approx(values.mean(axis=1))


def test_one_shared_topic_ranks_nobody_and_a_chain_of_them_does():
    assert all(e.unranked for e in rank(scores(spans((0, 50), (49, 100)), Ratings, -1)).values())
    chain = scores(spans((0, 40), (30, 70), (60, 100)), Ratings, -1)
    assert not any(found.unranked for found in rank(chain).values())
    assert versus(chain, 0, 2).caveat is None


@given(st.integers(0, 99), st.floats(0.05, 1))
def test_any_ratings_give_a_board_on_the_scale_whatever_their_order(seed, density):
    rng = np.random.default_rng(seed)
    systems, topics, raters = np.nonzero(rng.random((4, 9, 3)) < density)
    values = rng.integers(2, size=len(systems)).astype(float)
    evidence = Ratings(4, PASS_FAIL, systems, topics, values, raters - 1, "xy")
    board, shuffled = rank(evidence), rank(evidence.where(rng.permutation(len(values))))
    assert board.keys() == set(systems)
    for system, found in board.items():
        assert found.value == pytest.approx(shuffled[system].value, abs=1e-6)
        assert found.low is None or 0 <= found.low <= found.value <= found.high <= 1
        assert found.low is None or found.low < found.high


@pytest.mark.parametrize("seed", range(3))
def test_chances_equal_choix(seed):
    wins = np.random.default_rng(seed).integers(1, 5 ** (seed + 1), (5, 5)) * (1 - np.eye(5))
    rows = [(a, b, t, 1) for (a, b), count in np.ndenumerate(wins) for t in range(int(count))]
    # Each pair has a quarter of a pseudo-tie, half of which goes to either side.
    strengths = choix.ilsr_pairwise_dense(wins + (1 - np.eye(5)) / 8, tol=1e-12)
    expected = (expit(strengths[:, None] - strengths).sum(axis=1) - 0.5) / 4
    board = rank(choices(*rows))
    assert [board[system].value for system in range(5)] == pytest.approx(expected, abs=1e-8)


def choices(*rows):
    """Each row is a, b, the topic, a's share of the win and, if it is known, the order."""
    a, b, topics, won, *orders = np.array(rows).T
    whole = [column.astype(int) for column in (a, b, topics, *orders)]
    return Preferences.of(5, *whole[:3], won, *whole[3:])


def test_the_first_place_gets_the_term_of_a_logistic_regression():
    rng = np.random.default_rng(0)
    orders = np.where(rng.random(4000) < 0.9, 1, -1)
    won = rng.random(4000) < expit(-0.4 + 1.2 * orders)
    fitted = Logit(won, np.c_[np.ones(4000), orders]).fit(disp=False)
    first = rank(choices(*zip([0] * 4000, [1] * 4000, range(4000), won, orders, strict=True)))[0]
    assert won.mean() > 0.6
    assert first.value == pytest.approx(expit(fitted.params[0]), abs=0.002)
    assert (first.low, first.high) == pytest.approx(expit(fitted.conf_int()[0]), abs=0.003)
    assert [note.code for note in first.notes] == ["adjusted_for_order"]


@pytest.mark.parametrize(
    ("orders", "code"), [([1] * 30 + [-1] * 10, "sorted_choices"), ([1] * 40, "one_order")]
)
def test_a_sorted_table_or_a_single_order_gets_no_term(orders, code):
    rows = [(0, 1, topic, topic < 30) for topic in range(40)]
    first = rank(choices(*[(*row, order) for row, order in zip(rows, orders, strict=True)]))[0]
    assert first.value == pytest.approx(rank(choices(*rows))[0].value)
    assert [note.code for note in first.notes] == [code]


@pytest.mark.parametrize("topics", [30, 100])
def test_a_taste_for_the_first_place_seldom_makes_a_winner(topics):
    rng, wins = np.random.default_rng(0), 0
    for _ in range(200):
        orders = np.where(np.arange(topics) % 10, 1, -1)
        won = rng.random(topics) < expit(1.2 * orders)
        rows = zip([0] * topics, [1] * topics, range(topics), won, orders, strict=True)
        wins += versus(choices(*rows), 0, 1).gap.test.p_above(0) < 0.025
    assert wins <= 10


def test_ten_wins_of_ten_are_no_certainty():
    winner = rank(choices(*[(0, 1, t, 1) for t in range(10)]))[0]
    assert (winner.value, winner.low, winner.high) == pytest.approx((0.955, 0.663, 0.996), abs=6e-4)


def test_many_raters_of_one_topic_are_not_many_topics():
    once = [(0, 1, t, t < 7) for t in range(10)]
    assert versus(choices(*once * 20), 0, 1).gap.p > 0.2


def test_preferences_rank_only_systems_that_are_connected():
    evidence = choices(*[(a, a + 1, t, 1) for t in range(9) for a in (0, 2)])
    assert {found.unranked for found in rank(evidence).values()} == {"apart"}
    assert versus(evidence, 0, 2).gap.value is None


def test_the_gate_takes_one_sided_bounds():
    gaps = np.random.default_rng(0).normal(-1, 1, 40)
    test = [padded_mean(gaps, OPEN)]
    low, high = stats.ttest_1samp(gaps, 0).confidence_interval(0.9)
    margins = (-low + 1e-6, -low - 1e-6, -high + 1e-6, -high - 1e-6)
    found = [verdicts(test, test, [margin])[0] for margin in margins]
    assert found == ["pass", "undecided", "undecided", "fail"]
    assert verdicts(test * 2, test * 2, [margins[3]] * 2) == ["undecided"] * 2
    assert items_needed(test[0], 0.1) == np.ceil(6.2 * gaps.var(ddof=1) / 0.01)
