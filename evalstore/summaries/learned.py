"""A scorer fitted to people's ratings: ridge regression on `FEATURES`."""

import json
from contextlib import suppress
from copy import copy
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalstore.errors import InputError, TooLittleDataError
from evalstore.summaries.counts import Floats, Ints
from evalstore.summaries.features import FEATURES, FEATURES_VERSION, features
from evalstore.summaries.topic import Text, Topic

MIN_TOPICS = 5
MIN_SUMMARIES = 20
MIN_SYSTEMS = 4

_TOPIC_FOLDS = 10
# One system a fold where that is affordable: which systems share a fold sways the result.
_SYSTEM_FOLDS = 30
_INNER_FOLDS = 5
_PENALTIES = np.logspace(4, -1, 11)
_LENGTH = FEATURES.index("length")


@dataclass(frozen=True)
class LinearModel:
    """A scorer that gives rating points above or below the average summary that it was fitted on.

    Each feature is held to the range that was seen in fitting, so nothing is won by extrapolation.
    An empty summary gets `floor`, and no summary gets less.
    """

    coefficients: tuple[float, ...]
    means: tuple[float, ...]
    scales: tuple[float, ...]
    lows: tuple[float, ...]
    highs: tuple[float, ...]
    floor: float

    def __call__(self, summary: Text, topic: Topic) -> float:
        return float(self.predict(summary.derive(features, topic)[None])[0])

    def predict(self, rows: Floats) -> Floats:
        """The score of each row of features."""
        standard = (np.clip(rows, self.lows, self.highs) - self.means) / self.scales
        # A matrix product may round equal rows differently, and equal summaries must tie.
        values = np.maximum((standard * self.coefficients).sum(axis=1), self.floor)
        return np.where(rows[:, _LENGTH] == 0, self.floor, values)

    @property
    def weights(self) -> dict[str, float]:
        """The rating points that one standard deviation of each feature adds."""
        return dict(zip(FEATURES, self.coefficients, strict=True))

    def to_json(self) -> str:
        return json.dumps({"version": FEATURES_VERSION, "features": FEATURES, **asdict(self)})

    @staticmethod
    def from_json(text: str) -> "LinearModel":
        remedy = "Run `evalstore score` on its dataset to fit it again."
        try:
            stored = json.loads(text)
            if (stored["version"], stored["features"]) != (FEATURES_VERSION, list(FEATURES)):
                raise InputError(f"The learned scorer was fitted on other features. {remedy}")
            columns = [stored[key] for key in ("coefficients", "means", "scales", "lows", "highs")]
            table = np.array(columns, np.float64).reshape(len(columns), len(FEATURES))
            return _model(table, float(stored["floor"]))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The learned scorer cannot be read. {remedy}") from error


@dataclass(frozen=True, eq=False)
class Learned:
    model: LinearModel
    """Fitted to every rating: for use as θ and on other datasets, never on the rated summaries."""
    by_topic: Floats
    """Each summary's score from a model that saw no rating of its topic."""
    by_topic_and_system: Floats | None
    """The same with its system unseen too, or None if that leaves too little to fit."""


def fit_learned(
    features: Floats,
    ratings: Floats,
    topics: Ints,
    systems: Ints,
    *,
    seed: int,
    only_unrated: bool = False,
) -> Learned:
    """Fit a criterion, given one row for each summary and NaN for those that nobody rated.

    With `only_unrated`, the scores of rated summaries may be left NaN, which spares most folds.

    No model has an intercept. The mean rating of the other folds is low just where a fold's own is
    high, so it would correlate negatively with the ratings across topics and across systems.
    Features are scaled over all rated rows, which uses no rating's value and gives all folds one
    origin. So a summary that nobody has rated moves no other's score.
    """
    filled = features[:, _LENGTH] != 0
    rated = filled & ~np.isnan(ratings)
    rated_topics = len(np.unique(topics[rated]))
    if rated_topics < MIN_TOPICS or rated.sum() < MIN_SUMMARIES:
        raise TooLittleDataError(
            f"A learned scorer needs {MIN_SUMMARIES} rated summaries in {MIN_TOPICS} topics, and "
            f"there are {rated.sum()} in {rated_topics}. Ingest more judgments."
        )
    if np.ptp(ratings[rated]) == 0:
        raise TooLittleDataError("Every summary has the same rating, so there is nothing to learn.")
    means, spread = features[rated].mean(axis=0), features[rated].std(axis=0)
    scales = np.where(spread > 1e-9, spread, 1)
    standard = (features - means) / scales

    def fit(rows: NDArray[np.bool_]) -> LinearModel:
        training, scaled = features[rows], standard[rows]
        weights = _ridge(scaled, ratings[rows], topics[rows])
        fitted = scaled @ weights
        table = np.array([weights, means, scales, training.min(axis=0), training.max(axis=0)])
        return _model(table, float(fitted.min() - (fitted.std() or 1)))

    def out_of_fold(topic_folds: Ints, system_folds: Ints) -> Floats | None:
        values = np.full(len(ratings), np.nan)
        floor = np.inf
        for topic_fold, system_fold in product(np.unique(topic_folds), np.unique(system_folds)):
            in_topics, in_systems = topic_folds == topic_fold, system_folds == system_fold
            if (held_out := in_topics & in_systems & wanted).any():
                training = rated & ~in_topics & (~in_systems | (system_fold < 0))
                if len(np.unique(topics[training])) < 2:
                    return None
                model = fit(training)
                values[held_out] = model.predict(features[held_out])
                floor = min(floor, model.floor)
        return np.where(filled, values, floor)

    # An empty summary gets the lowest floor of all folds, so it needs them all.
    wanted = ~rated if only_unrated and filled.all() else np.full(len(ratings), True)
    generator = np.random.default_rng(seed)
    topic_folds = _folds(topics, rated, _TOPIC_FOLDS, generator)
    system_folds = _folds(systems, rated, _SYSTEM_FOLDS, generator)
    by_topic = out_of_fold(topic_folds, np.full(len(ratings), -1))
    assert by_topic is not None  # MIN_TOPICS leaves every fold enough
    enough_systems = len(np.unique(systems[rated])) >= MIN_SYSTEMS
    by_both = out_of_fold(topic_folds, system_folds) if enough_systems else None
    return Learned(fit(rated), by_topic, by_both)


def refit_in_groups(
    whole: Learned, groups: NDArray[Any], *rows: NDArray[Any], seed: int, only_unrated: bool = False
) -> Learned:
    """Score each group, such as a language, as `fit_learned` would score its `rows` alone.

    A group with too few ratings keeps its scores from the whole.
    """
    by_topic, by_both = whole.by_topic.copy(), copy(whole.by_topic_and_system)
    for group in (groups == name for name in np.unique(groups)):
        with suppress(TooLittleDataError):
            own = fit_learned(
                *(column[group] for column in rows), seed=seed, only_unrated=only_unrated
            )
            by_topic[group] = own.by_topic
            if by_both is not None and own.by_topic_and_system is not None:
                by_both[group] = own.by_topic_and_system
    return Learned(whole.model, by_topic, by_both)


def _model(table: Floats, floor: float) -> LinearModel:
    coefficients, means, scales, lows, highs = map(tuple, table.tolist())
    return LinearModel(coefficients, means, scales, lows, highs, floor)


def _folds(
    groups: Ints, rated: NDArray[np.bool_], count: int, generator: np.random.Generator
) -> Ints:
    """Deal the rated groups into folds. Those with no rating, which no model sees, get −1."""
    names, group = np.unique(groups, return_inverse=True)
    dealt = generator.permutation(np.unique(group[rated]))
    folds = np.full(len(names), -1)
    folds[dealt] = np.arange(len(dealt)) % count
    return folds[group]


def _ridge(rows: Floats, ratings: Floats, topics: Ints) -> Floats:
    """Ridge weights, with the penalty that best predicts held-out topics among these rows."""
    _, topic = np.unique(topics, return_inverse=True)
    table = _without_topic_effects(np.column_stack([rows, ratings]), topic)
    parts = [table[topic % _INNER_FOLDS == fold] for fold in range(_INNER_FOLDS)]
    moments = np.array([part.T @ part for part in parts])
    total = moments.sum(axis=0)
    errors = np.zeros(len(_PENALTIES))
    for held_out in moments:
        residual = np.vstack([_ridge_path(total - held_out), -np.ones(len(_PENALTIES))])
        errors += (residual * (held_out @ residual)).sum(axis=0)
    return _ridge_path(total)[:, errors.argmin()]


def _without_topic_effects(table: Floats, topic: Ints) -> Floats:
    """Generalised least squares for a random topic effect that is as large as the noise.

    What makes a whole topic easy says little about which of its summaries is best. A topic of m
    rows keeps 1 / √(1 + m) of its mean, so that one summary a topic can still be learned from.
    """
    from scipy.sparse import csr_array

    sizes = np.bincount(topic)
    members = csr_array((np.ones(len(topic)), (topic, np.arange(len(topic)))))
    means = np.asarray(members @ table) / sizes[:, None]
    centre = np.average(means, axis=0, weights=sizes / (1 + sizes))
    kept = (means - centre) / np.sqrt(1 + sizes)[:, None]
    adjusted: Floats = table - (means - kept)[topic]
    return adjusted


def _ridge_path(moments: Floats) -> Floats:
    """Weights for each penalty, from the cross-products of [features, rating]."""
    variances, axes = np.linalg.eigh(moments[:-1, :-1])
    path: Floats = axes @ ((axes.T @ moments[:-1, -1])[:, None] / (variances[:, None] + _PENALTIES))
    return path
