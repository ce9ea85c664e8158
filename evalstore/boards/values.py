"""Reading scorers' values for the boards, with what a board should say of them."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.jobs.runner import Runner
from evalstore.notes import Note, Notes, from_stored
from evalstore.stats.bias import biases
from evalstore.stats.bounded import USUAL_SCALES, Bounds
from evalstore.store import catalog, tables, versions
from evalstore.store.reader import Input, Reader
from evalstore.store.states import DUE, State
from evalstore.summaries.grid import Grid

_VALUES_AT_ONCE = 1_000_000
_DIGEST_OF_NEED = {"sources": "summarised sources", "references": "references"}
# What was read by the runs that made each scorer's values, and what they said.
_RUNS = """
    select
        scorer, flatten(list(inputs)) as inputs,
        arg_min(notes, note) filter (status = 'done') as notes
    from (
        select distinct dataset, scorer, run_id from scores where rests is not true
        union select dataset, scorer, run_id from scorers
    )
    join runs using (dataset, run_id) where dataset = :dataset and list_contains(:names, scorer)
    group by scorer
"""
# {states} holds only the `:scorers` and `:series` that are asked for.
_CELLS = (
    "select scorer, topic, system, value, held_out, state from {states} where dataset = :dataset"
)
_WHY_MISSING = """
    select arg_min(notes, worded(notes)) from {states}
    where dataset = :dataset and list_contains(:states, state)
"""


@dataclass(frozen=True, kw_only=True)
class Scored:
    """One scorer's values. Whoever uses them must also have read the summaries or the judgments."""

    name: str
    rows: pa.Table
    """topic, system, value and held_out, where values stand."""
    choices: pa.Table | None
    """If it is a model that chooses between summaries, its choices."""
    inputs: set[Input]
    method: str
    """A digest of how it scores. Values are comparable only while this stays the same."""
    notes: Notes
    needs: Sequence[str]
    is_fitted: bool
    is_cost: bool
    is_rule: bool
    judges: str | None
    """The criterion of an LLM judge."""
    untried: frozenset[str]
    """The series that have a summary which it has yet to try."""
    is_due: bool
    """Whether any value is missing that `score` would try again."""


def read(reader: Reader, names: Sequence[str], series: Sequence[str] | None = None) -> list[Scored]:
    """The stored scorers among the names, each with inputs of its own. They have the values of
    some `series`, or else of all summaries that do not rest."""
    session = reader.session
    states = versions.some_score_states(session, series)
    cells = session.table(_CELLS.format(states=states), scorers=list(names), series=series)
    runs = {row.scorer: row for row in session.rows(_RUNS, names=list(names))}
    criteria = dict(session.find(tables.graders, "scorer", "criterion"))
    choosers = session.counts(tables.model_preferences, "scorer")
    scorers = []
    for scorer in session.find(tables.scorers, scorer=names):
        name = scorer.scorer
        its_cells = cells.filter(pc.field("scorer") == name)
        rows = its_cells.filter(pc.field("value").is_valid())
        due = its_cells.filter(pc.field("state").isin(DUE))
        untried = due.filter(pc.field("state") != State.FAILED.value)
        if len(due) or not len(rows):
            missing = {
                "scorers": [name],
                "states": DUE if len(due) else list(State),
                "series": series,
            }
            notes = from_stored(session.value(_WHY_MISSING.format(states=states), **missing))
        elif scorer.lower_is_better:
            notes = (Note("cost") if scorer.is_cost else Note("negated"),)
        else:
            notes = from_stored(runs[name].notes) if name in runs else ()
        own = reader.into(set())
        method = _method(own, scorer, runs.get(name))
        _depend_on_values(own, scorer)
        scored = Scored(
            name=name,
            rows=rows.select(["topic", "system", "value", "held_out"]),
            choices=own.choices(name) if name in choosers else None,
            inputs=own.inputs,
            method=method,
            notes=notes,
            needs=scorer.needs,
            is_fitted=scorer.kind == tables.FITTED,
            is_cost=scorer.is_cost,
            is_rule=scorer.kind == tables.RULE,
            judges=criteria.get(name),
            untried=frozenset(untried["system"].to_pylist()),
            is_due=bool(len(due)),
        )
        scorers.append(scored)
    return scorers


def _method(reader: Reader, scorer: Any, runs: Any) -> str:
    """Depend on what decides how a scorer scores, and give a digest of that."""
    if runs:
        reader.follow(read.values() for read in runs.inputs)
    if scorer.kind == tables.IMPORTED:
        reader.depend(f"grader:{scorer.scorer}")
    else:
        reader.depend(f"tokens:{reader.into(set()).languages()[0]}")
    state = scorer.lower_is_better, sorted(reader.inputs, key=repr)
    return hashlib.sha256(repr(state).encode()).hexdigest()[:16]


def _depend_on_values(reader: Reader, scorer: Any) -> None:
    if scorer.kind != tables.IMPORTED:
        reader.languages()
    reader.depend(*(f"{digest}:{scorer.scorer}" for digest in ("scores", "fitted", "imported")))
    reader.depend(*(_DIGEST_OF_NEED[need] for need in scorer.needs))


def in_turn(
    runner: Runner, dataset: str, names: Sequence[str], series: Sequence[str] | None = None
) -> Iterator[Scored]:
    """Each scorer's values. As many are read at once as fit in memory."""
    unread = list(names)
    while unread:
        with runner.reading(dataset) as session:
            count = 1 + _VALUES_AT_ONCE // (1 + catalog.waking_summaries(session))
            batch = unread[:count]
            by_name = {scored.name: scored for scored in read(Reader(session), batch, series)}
        unread = unread[count:]
        yield from (by_name[name] for name in batch)


def rating_bounds(ratings: np.ndarray, declared: tuple[float, float] | None) -> Bounds:
    """The declared scale, or else the first usual one that holds the ratings, or their range."""
    if declared:
        return Bounds.scale(*declared)
    for low, high in USUAL_SCALES:
        if ((low <= ratings) & (ratings <= high)).all():
            return Bounds.scale(low, high)
    return Bounds.seen(ratings)


def bias_notes(
    scores: np.ndarray, ratings: np.ndarray, lengths: np.ndarray | None, grid: Grid
) -> dict[str, Note]:
    """A note for each system that a scorer flatters, and under "" one if it rewards length."""
    if not grid.named.all():
        return {}
    notes = {}
    for system, low, high in biases(scores, ratings, lengths):
        points = {"low": f"{low:.2g}", "high": f"{high:.2g}"}
        if system is None:
            notes[""] = Note("rewards_length", **points)
        else:
            name = grid.systems[system].as_py()
            notes[name] = Note("flatters", name=name, **points)
    return notes
