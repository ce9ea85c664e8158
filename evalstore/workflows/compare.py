"""`compare`: a verdict on two entrants, from the boards' own statistics."""

from dataclasses import replace
from difflib import get_close_matches
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from evalstore.errors import EvalstoreError, UsageError, nearest
from evalstore.formats.reading.header import fold_name
from evalstore.stats.agreement import LEVELS
from evalstore.stats.estimate import joined
from evalstore.stats.significance import holm, rounded
from evalstore.store import catalog, results, tables
from evalstore.store.database import Database
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.store.states import State
from evalstore.workflows import slices, verdicts
from evalstore.workflows.boards import Asked, Pair
from evalstore.workflows.leaderboard import by_people, usual_cells
from evalstore.workflows.summaries.differences import of_scorers, of_systems
from evalstore.workflows.summaries.values import assistants, people
from evalstore.workflows.vectors.differences import OVERLAP, of_vectors
from evalstore.workflows.vectors.items import HEADLINES, possible_metrics

_NUMBERS = ("a", "b", "difference", "ci_low", "ci_high", "p")
_SCHEMA = pa.schema(
    {"metric": pa.string(), "within": pa.string()}
    | dict.fromkeys(_NUMBERS, pa.float64())
    | {"n": pa.int64()}
    | dict.fromkeys(("verdict", "sliced_by", "slice", "note"), pa.string())
)


def compare(database: Database, asked: Asked) -> pa.Table:
    """The verdicts on one column's slices are corrected for their number, by Holm's method."""
    rows = []
    for _, group in groupby(pairs(database, asked), key=lambda pair: pair.key._replace(slice="")):
        some = list(group)
        differing = holm(np.array([pair.found.gap.p for pair in some], float))
        for pair, differs in zip(some, differing, strict=True):
            rows.append(columns(pair) | {"verdict": _verdict(pair, asked.names, differs)})
    return pa.Table.from_pylist(rows, _SCHEMA)


def pairs(database: Database, asked: Asked) -> list[Pair]:
    """The two entrants in each ranking that was asked for. Outdated results are refused."""
    if asked.names[0] == asked.names[1]:
        raise UsageError(f'Both names are "{asked.names[0]}". Name two entrants.')
    with database.reading(asked.dataset) as session:
        board, by = _board(session, asked), list(dict.fromkeys(map(fold_name, asked.by)))
        asked = replace(asked, board=board, by=by)
        slices.check(session, by, *(("article", "query") if board == "vectors" else ("topic",)))
        keys, caveats = (
            _current(session, asked),
            dict(session.find("caveats", "ranking", "caveat", board=board)),
        )
    measure = {"vectors": of_vectors, "scorers": of_scorers, "systems": of_systems}[board]
    return [
        replace(
            pair,
            caveat=joined(
                pair.caveat,
                caveats.get(pair.key.criterion if board == "scorers" else pair.key.metric),
            ),
        )
        for pair in measure(database, asked, keys)
    ]


def columns(pair: Pair) -> dict[str, Any]:
    key, (a, b, gap) = pair.key, (pair.found.a, pair.found.b, pair.found.gap)
    numbers = rounded(np.array([a.value, b.value, gap.value, gap.low, gap.high, gap.p], float))
    return {
        "metric": key.metric,
        "within": key.criterion or None,
        **{
            name: None if np.isnan(n) else n
            for name, n in zip(_NUMBERS, numbers.tolist(), strict=True)
        },
        "n": min(a.n, b.n),
        "sliced_by": key.sliced_by or None,
        "slice": key.slice or None,
        "note": pair.caveat,
    }


def _verdict(pair: Pair, names: tuple[str, str], differs: bool) -> str:
    a, b, gap = pair.found.a, pair.found.b, pair.found.gap
    leader = names[((gap.value or 0) > 0) != pair.higher_is_better]
    if pair.finding:
        verdict = pair.finding
    elif gap.value is None:
        verdict = f"not comparable: {a.note if a.value is None else b.note}"
    elif gap.p is None:
        verdict = f"{leader} is ahead, untested" if gap.value else "equal, untested"
    elif differs:
        verdict = f"{leader} {verdicts.ahead(pair.key, pair.higher_is_better)}"
    else:
        verdict = "cannot be told apart"
    remark = joined(pair.found.caveat, pair.remark)
    return f"{verdict} ({remark})" if remark else verdict


def _board(session: Session, asked: Asked) -> str:
    entrants = {
        "vectors": {
            *catalog.vector_sets(session),
            *session.counts(tables.results, "entrant", board="vectors"),
        },
        "scorers": session.counts(tables.scorers, "scorer", is_cost=False).keys(),
        "systems": catalog.systems(session).keys(),
    }
    a, b = asked.names
    fitting = [
        board
        for board, names in entrants.items()
        if {a, b} <= names and asked.board in (None, board)
    ]
    if len(fitting) > 1:
        raise UsageError(f"These are names of both {' and '.join(fitting)}. Choose with --board.")
    if not fitting:
        known = {name.casefold(): name for names in entrants.values() for name in names}
        unknown = (name.casefold() for name in asked.names if name not in known.values())
        near = [f'"{known[m]}"' for name in unknown for m in get_close_matches(name, known, 1)]
        raise UsageError(
            f'"{a}" and "{b}" are not two vector sets, two scorers or two systems of the dataset '
            f'"{session.dataset}". '
            + (f"Did you mean {' and '.join(near)}?" if near else "evalstore status lists them.")
        )
    return fitting[0]


def _current(session: Session, asked: Asked) -> list[Key]:
    """The first entrant's rows to compare on. Both entrants' must be up to date."""
    (a, b), states = asked.names, results.states(session, str(asked.board))
    unscored = _unscored(session, asked, list(states))
    keys = [key for key in states if key.entrant == a and not key.sliced_by]
    keys = [key for key in keys if states[key] != State.INAPPLICABLE]
    if asked.board == "vectors":
        # BM25 has no vectors, and an imported set no model, so each is on some boards only.
        gone = State.INAPPLICABLE if b in catalog.vector_sets(session) else State.PENDING
        keys = [key for key in keys if states[key._replace(entrant=b)] != gone]
        if list(asked.metrics) == [OVERLAP] and not asked.strict:
            return []  # It is measured on the spot, for any two sets.
    keys = _named(session, asked, keys)
    if (
        unscored
        or not keys
        or any(states[key._replace(entrant=name)].due for key in keys for name in (a, b))
    ):
        raise EvalstoreError(
            f'"{a}" and "{b}" have no such results that are up to date. Run evalstore score.'
        )
    return sorted(keys)


def _named(session: Session, asked: Asked, keys: list[Key]) -> list[Key]:
    """Those that the options name, or else the usual ones."""
    if asked.level not in (None, *LEVELS):
        raise UsageError(f'There is no level "{asked.level}". Choose from {", ".join(LEVELS)}.')
    keys = [key for key in keys if key.level in ("", asked.level or key.level)]
    criteria, metrics = list(map(fold_name, asked.criteria)), list(asked.metrics)
    if asked.board != "scorers":
        criteria, metrics = [], metrics + criteria
    for part, names in (("criterion", criteria), ("metric", metrics)):
        known = sorted({getattr(key, part) for key in keys})
        # A criterion stands for people's ranking on it.
        meant = {n: {n} & {*known} or {fold_name(n), *by_people([n])} & {*known} for n in names}
        if keys and (unknown := [name for name, found in meant.items() if not found]):
            raise UsageError(
                f'"{asked.names[0]}" has no such result as "{unknown[0]}". '
                f"{nearest(unknown[0], known)}Choose from {', '.join(known)}, "
                "or name it to evalstore score first."
            )
        keys = [k for k in keys if not names or any(getattr(k, part) in m for m in meant.values())]
    if asked.board == "scorers":
        unnamed = ["measure"] * (not metrics) + ["level"] * (not asked.level)
        usual = usual_cells(session, {(k.criterion, k.level, k.metric) for k in keys}, unnamed)
        return [key for key in keys if (key.criterion, key.level, key.metric) in usual]
    if metrics or (asked.board == "vectors" and not asked.strict):
        return keys
    headline = session.counts("leaderboard", "metric", board=asked.board)
    if asked.board == "systems":
        # An assisted ranking holds the same ratings, and would gain nothing if both had to pass.
        spared = {f"human:{criterion}" for criterion in assistants(session) if asked.strict}
        names = [name for name in people(session) or headline if name not in spared]
        return [Key("systems", name, asked.names[0]) for name in names]
    return [key for key in keys if key.metric in headline]


def _unscored(session: Session, asked: Asked, keys: list[Key]) -> bool:
    """Whether `score` would add a headline ranking, which a gate on all of them must not skip."""
    if not asked.strict or asked.metrics or asked.criteria:
        return False
    if asked.board == "scorers":
        criteria = {*catalog.criteria(session), *catalog.preferred(session)}
        return bool(criteria - {key.criterion for key in keys})
    if asked.board == "systems":
        owed = people(session) or session.counts(tables.scorers, "scorer", is_cost=False)
    else:
        owed = [name for name in possible_metrics(session) if name in HEADLINES]
    return bool(set(owed) - {key.metric for key in keys})
