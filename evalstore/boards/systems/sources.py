"""What systems can be ranked by: a scorer's values, people's ratings or their preferences."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.boards import values
from evalstore.boards.systems.outputs import Outputs
from evalstore.boards.values import Scored
from evalstore.makers.scorers.catalogue import BASELINE
from evalstore.notes import Note, Notes, joined
from evalstore.stats.assisted import Assisted
from evalstore.stats.bounded import Bounds
from evalstore.stats.observations import Observations, Preferences, Ratings, Scores
from evalstore.store import catalog, tables
from evalstore.store.reader import Input, Reader
from evalstore.store.session import Session
from evalstore.summaries.grid import Grid, of_criterion


@dataclass(frozen=True, kw_only=True)
class Source:
    name: str
    observed: Callable[[Outputs], Observations]
    """Gives its values, by the places of their systems and topics in the outputs' grid."""
    inputs: set[Input]
    notes: Notes = ()
    higher_is_better: bool = True
    """False for a cost, and for ratings of a fault. A scorer's values are negated instead."""
    by_people: bool = True
    scored: Scored | None = None
    """The scorer that it is, or that assists it."""
    remarks: Mapping[str, Note] = field(default_factory=dict)
    """By system."""

    @property
    def is_cost(self) -> bool:
        return bool(self.scored and self.scored.is_cost)


def of_scorer(scored: Scored) -> Source:
    """A model that chooses is ranked by its choices, since a share of wins depends on the rival."""
    observed: Callable[[Outputs], Observations] = partial(_scores, scored)
    if scored.choices is not None:
        observed = partial(_choices, scored.choices)
    return Source(
        name=scored.name,
        observed=observed,
        inputs=scored.inputs,
        notes=scored.notes,
        higher_is_better=not scored.is_cost,
        by_people=False,
        scored=scored,
    )


def people(session: Session) -> list[str]:
    """The names of people's rankings of systems."""
    return [
        *(f"human:{criterion}" for criterion in catalog.criteria(session)),
        *(f"preferred:{criterion}" for criterion in catalog.preferred(session)),
        *(f"assisted:{criterion}" for criterion in assistants(session)),
    ]


def assistants(session: Session) -> dict[str, str]:
    """The scorer that assists each criterion, while both are there."""
    scorers = {}
    for setting in catalog.settings(session)["assisted"] or ():
        criterion, scorer = setting.split("=", 1)
        is_rated = session.first(tables.judgments, criterion=criterion)
        if is_rated and session.first(tables.scorers, scorer=scorer):
            scorers[criterion] = scorer
    return scorers


def of_people(reader: Reader, outputs: Outputs, name: str) -> Source:
    """One of the rankings that `people` names."""
    family, _, criterion = name.partition(":")
    reader = reader.into(set())
    if family == "preferred":
        choices = of_criterion(reader.preferences(), criterion)
        return Source(name=name, observed=partial(_choices, choices), inputs=reader.inputs)

    judgments = of_criterion(reader.judgments(of_each_version=True), criterion)
    judgments = outputs.by_system(judgments)
    is_fault = criterion in reader.faults()
    rated = Source(
        name=name,
        observed=partial(_ratings, judgments, reader.scales().get(criterion)),
        inputs=reader.inputs,
        notes=(Note("lower_is_better"),) if is_fault else (),
        higher_is_better=not is_fault,
    )
    if family == "human":
        return rated
    scorer = assistants(reader.session)[criterion]
    return _with_assistant(reader, outputs, rated, judgments, scorer)


def _with_assistant(
    reader: Reader, outputs: Outputs, rated: Source, judgments: pa.Table, scorer: str
) -> Source:
    reader.depend("assisted")
    read = values.read(reader, [scorer, BASELINE], list(outputs.entrant_of))
    by_name = {scored.name: scored for scored in read}
    scored = by_name[scorer]
    grid = Grid.of(judgments)
    matrices = {name: grid.matrix(outputs.by_system(by_name[name].rows)) for name in by_name}
    merits = grid.matrix(judgments) if rated.higher_is_better else -grid.matrix(judgments)
    biases = values.bias_notes(matrices[scorer], merits, matrices.get(BASELINE), grid)
    of_length = biases.pop("", None)
    its_notes = [note for note in scored.notes if note.code != "negated"]
    return replace(
        rated,
        observed=partial(_assisted, rated, judgments, scored),
        inputs=reader.inputs.union(*(other.inputs for other in by_name.values())),
        notes=joined(rated.notes, Note("assisted_by", scorer=scorer), of_length, its_notes),
        scored=scored,
        remarks=biases,
    )


def _scores(scored: Scored, outputs: Outputs) -> Scores:
    grid = outputs.grid
    rows = outputs.by_system(scored.rows, is_cost=scored.is_cost)
    scores = np.asarray(rows["value"], float)
    bounds = Bounds.seen(scores)
    if scored.is_cost:
        bounds = bounds._replace(floor=0 if bounds.low >= 0 else -np.inf, ceiling=np.inf)
    return Scores(len(grid.systems), bounds, *grid.places(rows), scores)


def _choices(rows: pa.Table, outputs: Outputs) -> Preferences:
    """Two samples of one system say nothing of it."""
    rows = outputs.by_system(rows, "a", "b")
    return outputs.grid.choices(rows.filter(pc.field("a") != pc.field("b")))


def _ratings(judgments: pa.Table, scale: tuple[float, float] | None, outputs: Outputs) -> Ratings:
    grid = outputs.grid
    ratings = np.asarray(judgments["value"], float)
    bounds = values.rating_bounds(ratings, scale)
    names = judgments["rater"].unique().drop_null()
    raters = np.asarray(pc.index_in(judgments["rater"], names).fill_null(-1), np.int64)
    systems, topics = grid.places(judgments)
    return Ratings(len(grid.systems), bounds, systems, topics, ratings, raters, names.to_pylist())


def _assisted(rated: Source, judgments: pa.Table, scored: Scored, outputs: Outputs) -> Assisted:
    grid = outputs.grid
    ratings = rated.observed(outputs)
    assert isinstance(ratings, Ratings)
    # The sum of a random number for each distinct rater tells one panel from another.
    systems, topics, raters = np.unique(
        [ratings.systems, ratings.topics, ratings.raters + 1], axis=1
    )
    marks = np.random.default_rng(0).integers(1, 2**40, size=len(ratings.names) + 1)
    panels = np.zeros(grid.shape, np.int64)
    np.add.at(panels, (systems, topics), marks[raters])

    scores = grid.matrix(outputs.by_system(scored.rows))
    if not rated.higher_is_better:
        scores = -scores  # They must run the way of the ratings.
    human = grid.matrix(judgments)
    systems, topics = np.nonzero(~np.isnan(scores) | ~np.isnan(human))
    cells = [matrix[systems, topics] for matrix in (scores, human, panels)]
    return Assisted(len(grid.systems), ratings.bounds, systems, topics, *cells)
