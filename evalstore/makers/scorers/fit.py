"""One fit of `learned:<criterion>`: from a dataset's rows to the rows that it stores."""

import json
from dataclasses import dataclass
from typing import NamedTuple, Self

import joblib
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.jobs.job import Outcome
from evalstore.registry import SHARED_VERSIONS
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.summaries.features import FEATURES
from evalstore.summaries.grid import Grid
from evalstore.summaries.learned import Learned, LinearModel, fit_learned, refit_in_groups

_DETAILS = """
    select details from models join runs using (dataset, run_id)
    where dataset = :dataset and scorer = :scorer
"""


@dataclass(frozen=True)
class Examples:
    """A dataset's summaries, and the features of those that have sources."""

    summaries: pa.Table
    has_features: np.ndarray
    features: np.ndarray
    """A row for each summary that has them."""
    languages: np.ndarray

    @classmethod
    def of(cls, summaries: pa.Table, known: pa.Table, languages: dict[str, str]) -> Self:
        """`known` has the features of each topic's texts."""
        keys, known_keys = (
            pc.binary_join_element_wise(rows["topic"], rows["text_digest"], " ")
            for rows in (summaries, known)
        )
        lists = known["features"].take(pc.index_in(keys, known_keys.combine_chunks()))
        has_features = np.asarray(lists.is_valid())
        topics = summaries["topic"].filter(has_features).to_pylist()
        return cls(
            summaries,
            has_features,
            np.asarray(pc.list_flatten(lists), float).reshape(-1, len(FEATURES)),
            np.array([languages[topic] for topic in topics], str),
        )

    @property
    def are_multilingual(self) -> bool:
        return len(set(self.languages)) > 1

    def column(self, values: np.ndarray | None) -> pa.Array:
        """A value for every summary, from those of the summaries that have features."""
        full = np.full(len(self.summaries), np.nan)
        if values is not None:
            full[self.has_features] = values
        return pa.array(full, mask=np.isnan(full))


class LastFit(NamedTuple):
    """What a scorer's last fit stored."""

    details: dict[str, str]
    scores: pa.Table

    @classmethod
    def read(cls, session: Session, scorer: str) -> "LastFit":
        details = json.loads(session.value(_DETAILS, scorer=scorer) or "{}")
        columns = "topic", "system", "value", "held_out"
        scores = session.table(session.select(tables.fitted_scores, *columns, scorer=scorer))
        return cls(details, scores)


def fit(name: str, examples: Examples, judgments: pa.Table, last: LastFit, seed: int) -> Outcome:
    """If the rated summaries and their ratings are as they were, they keep their last values."""
    grid = Grid.of(examples.summaries)
    cells = grid.places(examples.summaries.filter(examples.has_features))
    ratings = grid.matrix(judgments)[cells]
    is_rated = ~np.isnan(ratings)
    details = {"rated": _digest_of_rated(examples, ratings, seed)}

    last_values = grid.matrix(last.scores, "value")[cells]
    last_held_out = grid.matrix(last.scores, "held_out")[cells]
    # Scores go with a system that is removed, though its ratings may come back the same.
    can_keep = details == last.details and not np.isnan(last_values[is_rated]).any()

    _, topics = cells
    learned = _learn(examples, ratings, topics, seed, only_unrated=can_keep)
    values: np.ndarray | None = learned.by_topic
    held_out = learned.by_topic_and_system
    if can_keep:
        values = _completed(values, last_values, is_rated)
        held_out = _completed(held_out, last_held_out, is_rated)
    rows = {
        tables.fitted_scores.name: _score_rows(name, examples, values, held_out),
        tables.models.name: _model_row(name, learned.model),
    }
    return Outcome(rows, details)


def _learn(
    examples: Examples, ratings: np.ndarray, topics: np.ndarray, seed: int, *, only_unrated: bool
) -> Learned:
    # The samples of a system are held out together.
    entrants = examples.summaries["entrant"]
    places = pc.index_in(entrants.filter(examples.has_features), entrants.unique().sort())
    rows = examples.features, ratings, topics, np.asarray(places, np.int64)
    learned = fit_learned(*rows, seed=seed, only_unrated=only_unrated)
    if not examples.are_multilingual:
        return learned
    return refit_in_groups(learned, examples.languages, *rows, seed=seed, only_unrated=only_unrated)


def _completed(new: np.ndarray | None, last: np.ndarray, is_rated: np.ndarray) -> np.ndarray | None:
    """Fill in the rated summaries that the fit has left out. None where either fit had too few
    ratings to give such scores."""
    if new is None:
        return None
    whole = np.where(is_rated & np.isnan(new), last, new)
    return None if np.isnan(whole).any() else whole


def _digest_of_rated(examples: Examples, ratings: np.ndarray, seed: int) -> str:
    """A digest of all that decides the rated summaries' values."""
    is_rated = ~np.isnan(ratings)
    rated = examples.summaries.filter(examples.has_features).filter(is_rated)
    names = ["\n".join(rated[column].to_pylist()) for column in ("topic", "system", "entrant")]
    arrays = [array[is_rated] for array in (examples.features, examples.languages, ratings)]
    version = SHARED_VERSIONS["scorer:learned"]
    return str(joblib.hash([names, arrays, examples.are_multilingual, seed, version]))


def _score_rows(
    name: str, examples: Examples, values: np.ndarray | None, held_out: np.ndarray | None
) -> pa.Table:
    notes = [None if has else "the topic has no sources" for has in examples.has_features]
    columns = {
        "topic": examples.summaries["topic"],
        "system": examples.summaries["system"],
        "scorer": [name] * len(notes),
        "value": examples.column(values),
        "held_out": examples.column(held_out),
        "note": pa.array(notes, pa.string()),
    }
    return pa.table(columns)


def _model_row(name: str, model: LinearModel) -> pa.Table:
    weights = [{"feature": feature, "weight": weight} for feature, weight in model.weights.items()]
    return pa.table({"scorer": [name], "model": [model.to_json()], "weights": [weights]})
