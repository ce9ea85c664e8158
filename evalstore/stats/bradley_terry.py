"""Systems' strengths from people's choices between two, with errors that allow for topics."""

from dataclasses import replace
from typing import Any

import numpy as np

from evalstore.stats.bounded import Bounds, estimates
from evalstore.stats.contest import Contest
from evalstore.stats.correlation import Array
from evalstore.stats.student import Student
from evalstore.stats.uneven import Indices

_STEPS = 200


def strengths(wins: Array) -> Array:
    """The log-strengths of greatest likelihood, by Newton's method. They sum to zero.

    `wins[a, b]` is how often a beat b.
    """
    found, games = np.zeros(len(wins)), wins + wins.T
    for _ in range(_STEPS):
        chances = _chances(found)
        information = _laplacian(games * chances * chances.T)
        step = _inverse(information) @ (wins - games * chances).sum(axis=1)
        # Far from the answer a full step can overshoot.
        found += step / max(1, largest := np.abs(step).max())
        if largest < 1e-12:
            break
    return found


def bradley_terry(a: Indices, b: Indices, topics: Indices, won: Array) -> Contest:
    """Each system's mean probability of beating the others, who must all be connected.

    `won` is a's share of the win: 1 where it was chosen, ½ for a tie. Each pair that met gets
    systems / (2 × such pairs) pseudo-ties, so that a clean sweep is no certainty.
    """
    count, size = int(max(a.max(), b.max())) + 1, int(topics.max()) + 1
    wins = np.zeros((count, count))
    np.add.at(wins, (a, b), won)
    np.add.at(wins, (b, a), 1 - won)
    met = (wins + wins.T > 0).astype(float)
    ties = count / met.sum()
    wins += met * ties / 2
    chances = _chances(strengths(wins))
    slopes = chances * chances.T

    gradients, present = np.zeros((size, count)), np.zeros((size, count), bool)
    for side, sign in ((a, 1), (b, -1)):
        np.add.at(gradients, (topics, side), sign * (won - chances[a, b]))
        present[topics, side] = True
    gradients -= gradients.mean(axis=0)
    scatter = size / max(size - 1, 1) * gradients.T @ gradients
    scatter += 2 * len(won) / present.sum() * ties / 4 * _laplacian(met)
    change = _laplacian(slopes) / (count - 1) @ _inverse(_laplacian((wins + wins.T) * slopes))
    covariance = change @ scatter @ change.T
    values, n = (chances.sum(axis=1) - 0.5) / (count - 1), present.sum(axis=0)
    variances = np.diag(covariance)

    def within_one(value: Any, variance: Any, n: Any) -> Student:
        return Student(np.arctanh(value), np.sqrt(variance) / (1 - value**2), n - 1, n, fisher=True)

    def test(one: int, other: Any) -> Student:
        variance = variances[one] + variances[other] - 2 * covariance[one, other]
        return within_one(values[one] - values[other], variance, np.minimum(n[one], n[other]))

    # The arctanh of 2p − 1 is half the logit of p.
    doubled = 2 * values - 1
    found = estimates(doubled, within_one(doubled, 4 * variances, n), n, Bounds.scale(-1, 1))
    return Contest([_as_probability(estimate) for estimate in found], test, 1.0)


def _as_probability(estimate: Any) -> Any:
    ends = {name: getattr(estimate, name) for name in ("value", "low", "high")}
    return replace(estimate, **{name: (v + 1) / 2 for name, v in ends.items() if v is not None})


def _chances(strengths: Array) -> Array:
    """That the row's system beats the column's."""
    return np.asarray((1 + np.tanh((strengths[:, None] - strengths) / 2)) / 2)


def _laplacian(weights: Array) -> Array:
    return np.asarray(np.diag(weights.sum(axis=1)) - weights)


def _inverse(laplacian: Array) -> Array:
    """The pseudo-inverse, for a connected graph."""
    return np.asarray(np.linalg.inv(laplacian + 1 / len(laplacian)) - 1 / len(laplacian))
