"""Reading scorers' and people's values for the boards, with what a board should say of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.jobs.runner import Runner
from evalstore.stats.assisted import Assisted
from evalstore.stats.bias import biases
from evalstore.stats.bounded import USUAL_SCALES, Bounds
from evalstore.stats.estimate import joined
from evalstore.stats.evidence import Evidence, Ratings, Scores
from evalstore.store import catalog, tables
from evalstore.store.reader import Input, Reader
from evalstore.store.session import Session
from evalstore.store.states import DUE, State
from evalstore.workflows.summaries.grid import Grid, of_criterion
from evalstore.workflows.summaries.scorers import Fitted, Imported

NEGATED = "negated: lower was better"
_VALUES_AT_ONCE = 1_000_000
_READ_OF_TOPICS = {"sources": "summarised sources", "references": "references"}


@dataclass(frozen=True)
class Scored:
    """Whoever uses it must also have read the summaries or the judgments that it is used with."""

    name: str
    rows: pa.Table
    """topic, system, value and held_out, where values stand."""
    inputs: set[Input]
    note: str | None = None
    fitted: bool = False
    needs: Sequence[str] = ()
    owed: frozenset[str] = frozenset()
    """The systems that have a summary which it has yet to try."""
    due: bool = False
    """Whether any value is missing that `score` would try again."""
    is_cost: bool = False
    judges: str | None = None
    """The criterion of an LLM judge."""
    remarks: Mapping[str, str] = field(default_factory=dict)
    """By system."""
    higher_is_better: bool = True
    """False for a cost, and for ratings of a fault. A scorer's values are negated instead."""

    def evidence(self, grid: Grid) -> Evidence:
        values = np.asarray(self.rows["value"], float)
        bounds = Bounds.seen(values)
        if self.is_cost:
            bounds = bounds._replace(floor=0 if bounds.low >= 0 else -np.inf, ceiling=np.inf)
        return Scores(len(grid.systems), bounds, *grid.places(self.rows), values)


@dataclass(frozen=True)
class Rated(Scored):
    """Its rows are judgments."""

    scale: tuple[float, float] | None = None

    def evidence(self, grid: Grid) -> Evidence:
        values, names = (
            np.asarray(self.rows["value"], float),
            self.rows["rater"].unique().drop_null(),
        )
        raters = np.asarray(pc.index_in(self.rows["rater"], names).fill_null(-1), np.int64)
        bounds, places = rating_bounds(values, self.scale), grid.places(self.rows)
        return Ratings(len(grid.systems), bounds, *places, values, raters, names.to_pylist())


@dataclass(frozen=True)
class Preferred(Scored):
    """Its rows are preferences."""

    def evidence(self, grid: Grid) -> Evidence:
        return grid.choices(self.rows)


@dataclass(frozen=True, kw_only=True)
class Assisting(Scored):
    """Its rows are a scorer's, which sharpens the `rated` values."""

    rated: Rated

    def evidence(self, grid: Grid) -> Evidence:
        ratings, places = self.rated.evidence(grid), grid.places(self.rows)
        assert isinstance(ratings, Ratings)
        # The sum of a random number for each distinct rater tells one panel from another.
        seats = np.unique([ratings.systems, ratings.topics, ratings.raters + 1], axis=1)
        marks, panels = (
            np.random.default_rng(0).integers(2**40, size=len(ratings.names) + 1),
            np.zeros(grid.shape, np.int64),
        )
        np.add.at(panels, (seats[0], seats[1]), marks[seats[2]])
        scores, human = np.asarray(self.rows["value"], float), grid.matrix(self.rated.rows)
        if not self.higher_is_better:
            scores = -scores  # They must run the way of the ratings.
        return Assisted(
            len(grid.systems), ratings.bounds, *places, scores, human[places], panels[places]
        )


def rating_bounds(ratings: np.ndarray, declared: tuple[float, float] | None) -> Bounds:
    fitting = (s for s in USUAL_SCALES if ((s[0] <= ratings) & (ratings <= s[1])).all())
    scale = declared or next(fitting, None)
    return Bounds.scale(*scale) if scale else Bounds.seen(ratings)


def people(session: Session) -> list[str]:
    """The names of people's rankings of systems."""
    rated, compared = catalog.criteria(session), catalog.preferred(session)
    families = {"human": rated, "preferred": compared, "assisted": assistants(session)}
    return [f"{family}:{criterion}" for family, some in families.items() for criterion in some]


def assistants(session: Session) -> dict[str, str]:
    """The scorer that assists each criterion, while both are there."""
    pairs = (pair.split("=", 1) for pair in catalog.settings(session)["assisted"] or ())
    return {
        criterion: scorer
        for criterion, scorer in pairs
        if session.first(tables.judgments, criterion=criterion)
        and session.first(tables.scorers, scorer=scorer)
    }


def by_people(reader: Reader, names: Sequence[str]) -> list[Scored]:
    """Those of the rankings that are by people."""
    found = list[Scored]()
    if rated := {n: n.removeprefix("human:") for n in names if n.startswith("human:")}:
        own = reader.into(set())
        rows, scales, faults = own.judgments(), own.scales(), own.faults()
        for name, criterion in rated.items():
            is_fault = criterion in faults
            ratings = Rated(
                name,
                of_criterion(rows, criterion),
                own.inputs,
                "lower is better" if is_fault else None,
                higher_is_better=not is_fault,
                scale=scales.get(criterion),
            )
            found.append(ratings)
    if compared := {n: n.partition(":")[2] for n in names if n.startswith("preferred:")}:
        rows = (own := reader.into(set())).preferences()
        found += (Preferred(n, of_criterion(rows, c), own.inputs) for n, c in compared.items())
    for criterion, scorer in assistants(reader.session).items():
        if f"assisted:{criterion}" in names:
            found.append(_assisting(reader, criterion, scorer))
    return found


def _assisting(reader: Reader, criterion: str, scorer: str) -> Assisting:
    (rated,) = by_people(reader, [f"human:{criterion}"])
    (own := reader.into(set())).depend("assisted")
    known = {scored.name: scored for scored in read(reader, [scorer, "length"])}
    scored, grid = known[scorer], Grid.of(rated.rows)
    lengths = grid.matrix(known["length"].rows) if "length" in known else None
    merits = grid.matrix(rated.rows) * (1 if rated.higher_is_better else -1)
    found = bias_notes(grid.matrix(scored.rows), merits, lengths, grid)
    assert isinstance(rated, Rated)
    its_note = None if scored.note == NEGATED else scored.note
    return Assisting(
        f"assisted:{criterion}",
        scored.rows,
        own.inputs.union(rated.inputs, *(each.inputs for each in known.values())),
        joined(rated.note, f"assisted by {scorer}", found.pop("", None), its_note),
        owed=scored.owed,
        due=scored.due,
        remarks=found,
        higher_is_better=rated.higher_is_better,
        rated=rated,
    )


def bias_notes(
    scores: np.ndarray, ratings: np.ndarray, lengths: np.ndarray | None, grid: Grid
) -> dict[str, str]:
    """By the system that a scorer flatters, or under "" if it rewards length."""
    notes = {}
    for system, low, high in biases(scores, ratings, lengths) if grid.named.all() else ():
        name, points = (
            "" if system is None else grid.systems[system].as_py(),
            f"{low:.2g} to {high:.2g} points",
        )
        length = (
            f"the scorer rewards length beyond what people do, by {points} a standard deviation"
        )
        notes[name] = f"the scorer flatters {name} by {points}" if name else length
    return notes


def read(reader: Reader, names: Sequence[str]) -> list[Scored]:
    """The stored scorers among the names, each with inputs of its own."""
    session, found = reader.session, []
    columns = ("scorer", "topic", "system", "value", "held_out", "state", "note")
    cells = session.table(session.select("score_states", *columns, scorer=names))
    made_by = """
        select scorer, flatten(list(inputs)) as inputs, min(note) filter (status = 'done') as note
        from (
            select distinct dataset, scorer, run_id from scores
            union select dataset, scorer, run_id from scorers
        )
        join runs using (dataset, run_id) where dataset = :dataset and list_contains(:names, scorer)
        group by scorer
    """
    runs = {row.scorer: row for row in session.rows(made_by, names=list(names))}
    graders = dict(session.find(tables.graders, "scorer", "criterion"))
    (tokens := reader.into(set())).languages()
    for scorer in session.find(tables.scorers, scorer=names):
        name, own = scorer.scorer, reader.into(set())
        own.inputs |= set() if scorer.kind == Imported.kind else tokens.inputs
        own.depend(*(f"{digest}:{name}" for digest in ("scores", "fitted", "imported")))
        own.depend(*(_READ_OF_TOPICS[need] for need in scorer.needs))
        own.follow(read.values() for read in (runs[name].inputs if name in runs else ()))
        mine = cells.filter(pc.field("scorer") == name)
        rows, due = (
            mine.filter(pc.field("value").is_valid()),
            mine.filter(pc.field("state").isin(DUE)),
        )
        note = (
            ("a cost: lower is better" if scorer.is_cost else NEGATED)
            if scorer.lower_is_better
            else name in runs and runs[name].note
        )
        if len(due) or not len(rows):
            note = pc.min((due if len(due) else mine)["note"]).as_py()
        owed = frozenset(due.filter(pc.field("state") != State.FAILED.value)["system"].to_pylist())
        rows = rows.select(["topic", "system", "value", "held_out"])
        fitted = scorer.kind == Fitted.kind
        found.append(
            Scored(
                name,
                rows,
                own.inputs,
                note or None,
                fitted,
                scorer.needs,
                owed,
                bool(len(due)),
                scorer.is_cost,
                graders.get(name),
                higher_is_better=not scorer.is_cost,
            )
        )
    return found


def each(runner: Runner, dataset: str, names: Sequence[str]) -> Iterator[Scored]:
    """As many at a time as fit in memory, since opening the store costs more than one scorer."""
    left = list(names)
    while left:
        with runner.reading(dataset) as session:
            size = 1 + _VALUES_AT_ONCE // (1 + session.count(tables.summaries))
            some, left = read(Reader(session), left[:size]), left[size:]
        yield from some
