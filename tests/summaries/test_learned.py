import json

import numpy as np
import pytest
from scipy.linalg import sqrtm
from sklearn.linear_model import Ridge

from evalstore.errors import InputError, TooLittleDataError
from evalstore.summaries.features import FEATURES, features
from evalstore.summaries.learned import LinearModel, fit_learned
from evalstore.summaries.topic import Topic

JS1, LENGTH = FEATURES.index("js1"), FEATURES.index("length")


def board(systems=4, topics=30):
    """Features, and ratings that are 2 × js1 − length, a topic's effect and noise."""
    rng = np.random.default_rng(0)
    system, topic = np.indices((systems, topics)).reshape(2, -1)
    rows = rng.normal(10, 1, (len(topic), len(FEATURES)))
    noise = rng.normal(0, 0.3, topics)[topic] + rng.normal(0, 0.3, len(topic))
    return rows, 2 * rows[:, JS1] - rows[:, LENGTH] + noise, topic, system


@pytest.fixture(scope="module")
def fitted():
    return fit_learned(*board(), seed=0)


def test_the_weights_are_what_the_raters_reward(fitted):
    expected = dict.fromkeys(FEATURES, 0) | {"js1": 2, "length": -1}
    assert fitted.model.weights == pytest.approx(expected, abs=0.25)
    for values in (fitted.by_topic, fitted.by_topic_and_system):
        assert np.corrcoef(values, board()[1])[0, 1] > 0.9


def test_the_weights_are_scikit_learns_ridge_under_a_random_topic_effect(fitted):
    rows, ratings, topic, _ = board()
    whiten = np.linalg.inv(sqrtm(np.eye(len(topic)) + (topic[:, None] == topic)))
    x, y = whiten @ ((rows - rows.mean(0)) / rows.std(0)), whiten @ (ratings - ratings.mean())
    path = [Ridge(alpha, fit_intercept=False).fit(x, y).coef_ for alpha in np.logspace(-1, 4, 11)]
    assert np.abs(np.array(path) - fitted.model.coefficients).max(axis=1).min() < 1e-9


def test_no_rating_reaches_the_scores_of_its_own_topic(fitted):
    rows, ratings, topic, system = board()
    own = topic == 7
    ratings[own] = [90, -50, 0, 30]
    changed = fit_learned(rows, ratings, topic, system, seed=0)
    for name in ("by_topic", "by_topic_and_system"):
        before, after = getattr(fitted, name), getattr(changed, name)
        np.testing.assert_array_equal(after[own], before[own])
        assert not np.allclose(after[~own], before[~own])


def test_no_rating_reaches_the_scores_of_its_own_system(fitted):
    rows, ratings, topic, system = board()
    own = system == 2
    changed = fit_learned(rows, np.where(own, -ratings, ratings), topic, system, seed=0)
    np.testing.assert_array_equal(changed.by_topic_and_system[own], fitted.by_topic_and_system[own])
    assert not np.allclose(changed.by_topic[own], fitted.by_topic[own])


def test_the_seed_decides_the_folds(fitted):
    np.testing.assert_array_equal(fit_learned(*board(), seed=0).by_topic, fitted.by_topic)
    assert not np.allclose(fit_learned(*board(), seed=1).by_topic, fitted.by_topic)


def test_unrated_topics_and_systems_are_scored():
    rows, ratings, topic, system = board(systems=5)
    unrated = (topic < 3) | (system == 0)
    found = fit_learned(rows, np.where(unrated, np.nan, ratings), topic, system, seed=0)
    for values in (found.by_topic, found.by_topic_and_system):
        assert np.corrcoef(values[unrated], ratings[unrated])[0, 1] > 0.9


def test_equal_summaries_of_a_topic_tie_and_an_empty_one_is_last():
    rows, ratings, topic, system = board()
    rows[30], rows[5] = rows[0], 0
    values = fit_learned(rows, ratings, topic, system, seed=0).by_topic
    assert values[30] == values[0]
    assert values[5] < np.delete(values, 5).min()


def test_three_systems_are_too_few_to_hold_one_out():
    assert fit_learned(*board(systems=3), seed=0).by_topic_and_system is None


@pytest.mark.parametrize("shape", [(10, 4), (3, 6)])
def test_too_few_ratings_are_skipped(shape):
    with pytest.raises(TooLittleDataError, match="20 rated summaries in 5 topics"):
        fit_learned(*board(*shape), seed=0)


def test_equal_ratings_are_skipped():
    rows, ratings, topic, system = board()
    with pytest.raises(TooLittleDataError, match="nothing to learn"):
        fit_learned(rows, ratings * 0 + 3, topic, system, seed=0)


def test_nothing_is_won_beyond_the_range_that_was_fitted(fitted):
    rows = board()[0][[0, 0]]
    rows[:, JS1] = board()[0][:, JS1].max(), 1e6
    assert np.ptp(fitted.model.predict(rows)) == 0


def test_json_round_trip(fitted):
    restored = LinearModel.from_json(fitted.model.to_json())
    assert restored == fitted.model
    topic = Topic(["The cat sat. A dog ran."], [], "en")
    assert restored(topic.summary(""), topic) == fitted.model.floor


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"version": 0}, "other features"),
        ({"features": FEATURES[::-1]}, "other features"),
        ({"means": [1]}, "cannot be read"),
        ({"floor": None}, "cannot be read"),
    ],
)
def test_json_of_another_model_is_refused(fitted, change, reason):
    with pytest.raises(InputError, match=reason):
        LinearModel.from_json(json.dumps(json.loads(fitted.model.to_json()) | change))


@pytest.fixture(scope="module")
def fit_summeval(summeval):
    rows = np.array([features(*pair) for pair in summeval.pairs])
    system, topic = np.indices((16, 100)).reshape(2, -1)
    return lambda ratings: fit_learned(rows, ratings, topic, system, seed=0)


@pytest.mark.parametrize(
    ("criterion", "least"), [("relevance", 0.34), ("coherence", 0.37), ("consistency", 0.38)]
)
def test_it_beats_rouge_on_summeval(summeval, fit_summeval, criterion, least):
    ratings = summeval.ratings(criterion)
    assert summeval.spearman(fit_summeval(ratings).by_topic, ratings) >= least


def test_shuffled_ratings_teach_nothing(summeval, fit_summeval):
    rng, ratings = np.random.default_rng(0), summeval.ratings("relevance")
    shuffles = [rng.permutation(ratings) for _ in range(3)]
    found = [summeval.spearman(fit_summeval(each).by_topic, each) for each in shuffles]
    # One shuffle has a standard error of about 0.04. A model scored on its own rows gets 0.075.
    assert abs(np.mean(found)) < 0.05
