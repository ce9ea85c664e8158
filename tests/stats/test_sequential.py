import numpy as np
import pytest

from evalstore.stats.bounded import Bounds
from evalstore.stats.contest import plain_means
from evalstore.stats.observations import Preferences
from evalstore.stats.sequential import standing


def of(values, reach=2):
    values = np.array(values, float)
    board = plain_means(values, Bounds.scale(-reach, reach))
    return standing(board, dict(enumerate("abcdef"[: len(values)])))


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.uniform(-2, 2, (6, 100)),
        lambda rng: np.array([rng.choice([1, 0, -4], 100, p=[0.4, 0.5, 0.1]), np.zeros(100)]),
    ],
    ids=["six equals", "rare disasters"],
)
def test_equal_entrants_are_seldom_settled_however_often_one_looks(draw):
    runs = (draw(np.random.default_rng(seed)) for seed in range(80))
    crowned = [any(of(run[:, :n]).settled for n in range(10, 101, 6)) for run in runs]
    assert np.mean(crowned) <= 0.05


def test_the_estimate_is_about_what_the_same_gap_would_need():
    def after(pairs):
        return of([[1.4, -0.6] * pairs, [0, 0] * pairs, [-2, -2] * pairs])

    early = after(20)
    assert (early.leader, early.rival) == ("a", "b")
    needed = early.items + early.more
    assert after(round(needed * 0.55)).more == 0 < after(round(needed * 0.35)).more


def test_too_few_items_and_identical_entrants_are_not_settled():
    assert of([[2] * 4, [-2] * 4]).more >= 6
    assert of(np.ones((2, 50))).more is None
    assert of(np.ones((1, 50))).leader is None


@pytest.mark.parametrize(("wins", "settled"), [(33, False), (54, True)])
def test_preferences_are_settled_by_their_own_board(wins, settled):
    topics = np.arange(60)
    board = Preferences.of(2, 0 * topics + 1, 0 * topics, topics, 1.0 * (topics < wins)).contest()
    found = standing(board, {0: "a", 1: "b"})
    assert (found.leader, found.settled) == ("b", settled)
