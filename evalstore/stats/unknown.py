"""What a test of a gap becomes if the items that nobody knows turn out at their worst."""

import numpy as np

from evalstore.stats.correlation import Array
from evalstore.stats.student import Student


def with_unknown(test: Student, gaps: Array, weights: Array) -> Student:
    """The test of a mean, had it also held these gaps. A weight is how many items each counts as.

    This is Manski's bound for missing values, with the error that the added items bring.
    """
    added = weights.sum()
    if not added:
        return test
    centre, error, items = test.centre, test.error, test.items
    if test.fisher:
        centre, error = np.tanh(centre), error / np.cosh(centre) ** 2
    size = items + added
    mean = (items * centre + weights @ gaps) / size
    squares = items * (items - 1) * error**2 + items * (centre - mean) ** 2
    squares += weights @ (gaps - mean) ** 2
    return Student(mean, np.sqrt(squares / (size * (size - 1))), test.freedom, size)


def missed_by_sample(is_failure: np.ndarray, is_sampled: np.ndarray) -> float:
    """How many failures a sample would have to gain, to hold the share of them that all have."""
    share = is_failure.mean() if len(is_failure) else 0.0
    short = share * is_sampled.sum() - is_failure[is_sampled].sum()
    return max(0.0, float(short / (1 - share))) if share < 1 else 0.0


def in_their_share(failed: np.ndarray, sound: np.ndarray, rated: np.ndarray) -> np.ndarray:
    """The failed outputs that count beside a system's ratings. Each matrix is systems × topics.

    A failure needs no rater. So where a system's sound outputs are rated on only a part of the
    topics that anyone is rated on, only that part of its failures there counts. Any that a rater
    has seen always does.
    """
    in_play = rated.any(axis=0)
    failed = failed & in_play
    sound = sound & in_play
    sound_counts = sound.sum(axis=1)
    rated_counts = (sound & rated).sum(axis=1)
    # A system with no sound output keeps all its failures.
    shares = np.where(sound_counts > 0, rated_counts / np.maximum(sound_counts, 1), 1)

    seen = failed & rated
    unseen = failed & ~rated
    more_to_count = np.round(shares * failed.sum(axis=1)) - seen.sum(axis=1)
    first_unseen = unseen & (unseen.cumsum(axis=1) <= more_to_count[:, None])
    return np.asarray(seen | first_unseen)
