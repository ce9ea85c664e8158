"""Systems' strengths from people's choices between two, with errors that allow for topics.

The log-odds that a beats b are a's strength less b's, plus a term if a was shown first.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from evalstore.notes import Note
from evalstore.stats.bounded import Bounds, estimates
from evalstore.stats.contest import Contest
from evalstore.stats.correlation import Array
from evalstore.stats.student import Student
from evalstore.stats.uneven import Indices

_STEPS = 200
_SORTED = 0.97
"""Where the first wins so large a share of the choices, the table was sorted by its winners."""
_TIES_FOR_FIRST_PLACE = 0.25


def bradley_terry(a: Indices, b: Indices, topics: Indices, won: Array, orders: Indices) -> Contest:
    """Each system's mean probability of beating the others, who must all be connected.

    `a` is below `b`, and `won` is a's share of the win: 1 where it was chosen, ½ for a tie.
    `orders` is 1 where a was shown first, −1 where b was, and 0 if that is unknown. Each pair that
    met gets systems / (2 × such pairs) pseudo-ties, so that a clean sweep is no certainty.
    """
    orders, note = _telling_orders(a, b, won, orders)
    count = int(b.max()) + 1
    present = np.zeros((int(topics.max()) + 1, count), bool)
    present[topics, a] = present[topics, b] = True
    strengths, covariance = _fitted(a, b, topics, won, orders, 2 * len(won) / present.sum())

    chances = _chance(strengths[:, None] - strengths)
    slopes = chances * chances.T
    change = (np.diag(slopes.sum(axis=1)) - slopes) / (count - 1)
    covariance = change @ covariance @ change.T
    variances = np.diag(covariance)
    values = (chances.sum(axis=1) - 0.5) / (count - 1)
    n = present.sum(axis=0)

    def within_one(value: Any, variance: Any, n: Any) -> Student:
        return Student(np.arctanh(value), np.sqrt(variance) / (1 - value**2), n - 1, n, fisher=True)

    def test(one: int, other: Any) -> Student:
        variance = variances[one] + variances[other] - 2 * covariance[one, other]
        return within_one(values[one] - values[other], variance, np.minimum(n[one], n[other]))

    # The arctanh of 2p − 1 is half the logit of p.
    doubled = 2 * values - 1
    on_both_sides = estimates(
        doubled, within_one(doubled, 4 * variances, n), n, Bounds.scale(-1, 1)
    )
    return Contest([_as_probability(each).noted(note) for each in on_both_sides], test, 1.0)


def _telling_orders(
    a: Indices, b: Indices, won: Array, orders: Indices
) -> tuple[Indices, Note | None]:
    """The orders if they can show what the first place is worth, else zeros; and what to say."""
    is_decided = (orders != 0) & (won != 0.5)
    first_won = ((won > 0.5) == (orders > 0))[is_decided]
    if not len(first_won):
        return 0 * orders, None
    pairs = a * (b.max() + 1) + b
    if not len(np.intersect1d(pairs[orders > 0], pairs[orders < 0])):
        return 0 * orders, Note("one_order")
    if first_won.mean() >= _SORTED:
        return 0 * orders, Note("sorted_choices")
    return orders, Note("adjusted_for_order")


def _fitted(
    a: Indices, b: Indices, topics: Indices, won: Array, orders: Indices, per_topic: float
) -> tuple[Array, Array]:
    """The strengths, and their covariance. A system is in `per_topic` choices of a topic."""
    from scipy.sparse import csr_array, diags_array, vstack

    count = int(b.max()) + 1
    real = _design(a, b, orders, count)
    pairs = np.unique([a, b], axis=1)
    # The last row is a tie between equals, which keeps the term for the first place finite.
    pseudo = _design(np.r_[pairs[0], 0], np.r_[pairs[1], 0], np.r_[0 * pairs[0], 1], count)
    ties = np.r_[np.full(pairs.shape[1], count / (2 * pairs.shape[1])), _TIES_FOR_FIRST_PLACE]
    design = vstack([real, pseudo]).tocsr()
    shares = np.r_[won, np.full(len(ties), 0.5)]
    terms, inverse = _newton(design, shares, np.r_[np.ones(len(won)), ties])

    residuals = won - _chance(real @ terms)
    gradients = (csr_array((residuals, (topics, np.arange(len(won))))) @ real).toarray()
    gradients -= gradients.mean(axis=0)
    scatter = len(gradients) / max(len(gradients) - 1, 1) * gradients.T @ gradients
    scatter += (pseudo.T @ diags_array(per_topic * ties / 4) @ pseudo).toarray()
    return terms[:count], (inverse @ scatter @ inverse)[:count, :count]


def _design(a: Indices, b: Indices, orders: Indices, count: int) -> Any:
    """A row for each choice: 1 for a, −1 for b, and its order in a last column."""
    from scipy.sparse import csr_array

    ones = np.ones(len(a))
    rows = np.tile(np.arange(len(a)), 3)
    columns = np.r_[a, b, np.full(len(a), count)]
    return csr_array((np.r_[ones, -ones, orders], (rows, columns)), (len(a), count + 1))


def _newton(design: Any, shares: Array, weights: Array) -> tuple[Array, Array]:
    """The terms of greatest likelihood, and the inverse of their information.

    Only differences between strengths are known, so the strengths are held to a sum of zero.
    """
    from scipy.sparse import diags_array

    terms = np.zeros(design.shape[1])
    level = np.zeros((len(terms), len(terms)))
    level[:-1, :-1] = 1 / (len(terms) - 1)
    for _ in range(_STEPS):
        chances = _chance(design @ terms)
        information = design.T @ diags_array(weights * chances * (1 - chances)) @ design
        inverse = np.linalg.inv(information.toarray() + level) - level
        step = inverse @ (design.T @ (weights * (shares - chances)))
        largest = np.abs(step).max()
        # Far from the answer a full step can overshoot.
        terms += step / max(1, largest)
        if largest < 1e-12:
            break
    return terms, inverse


def _as_probability(estimate: Any) -> Any:
    ends = {name: getattr(estimate, name) for name in ("value", "low", "high")}
    return replace(estimate, **{name: (v + 1) / 2 for name, v in ends.items() if v is not None})


def _chance(log_odds: Array) -> Array:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)
