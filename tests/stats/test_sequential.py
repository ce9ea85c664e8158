import numpy as np

from evalstore.stats.sequential import standing

NAMES = list("abcdef")


def test_equal_entrants_are_seldom_settled_however_often_one_looks():
    random = np.random.default_rng(0)
    runs = (random.normal(size=(6, 100)) for _ in range(100))
    crowned = [any(standing(NAMES, run[:, :n]).more == 0 for n in range(5, 101, 2)) for run in runs]
    assert np.mean(crowned) <= 0.05


def test_the_estimate_is_what_the_same_gap_would_need():
    def board(pairs):
        return standing(
            NAMES[:3], np.array([[1.4, -0.6] * pairs, [0, 0] * pairs, [-9, -9] * pairs])
        )

    early = board(10)
    assert (early.leader, early.rival) == ("a", "b")
    needed = early.items + early.more
    assert board(round(needed * 0.55)).more == 0 < board(round(needed * 0.4)).more


def test_too_few_items_and_identical_entrants_are_not_settled():
    assert standing(NAMES[:2], np.array([[5.0] * 4, [1] * 4])).more == 6
    assert standing(NAMES[:2], np.ones((2, 50))).more is None
    assert standing(NAMES[:1], np.ones((1, 50))).leader is None
