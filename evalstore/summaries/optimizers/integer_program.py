"""The exact maximum of a coverage θ, as an integer linear program (Gillick and Favre 2009)."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from evalstore.errors import EvalstoreError, UsageError
from evalstore.summaries.counts import Ints
from evalstore.summaries.objectives import Coverage, CoverageScorer
from evalstore.summaries.optimizers.greedy_search import Clock, climb, exceeds
from evalstore.summaries.optimizers.selection import Budget, Selection
from evalstore.summaries.topic import Theta, Topic

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

# HiGHS stops within 1e-6 of the optimum, in absolute terms, which is coarse for a θ below 1.
_SCALE = 10_000
_OPTIMAL, _TIME_LIMIT = 0, 1


def ilp(
    theta: Theta | None, topic: Topic, budget: Budget, *, seed: int, time_limit: float
) -> Selection:
    """The best summary there is; past the time limit, the best found and how far off it may be."""
    if not isinstance(theta, CoverageScorer):
        raise UsageError("ilp needs a coverage or additive θ. Use greedy or genetic for this one.")
    coverage = theta.coverage(topic)
    costs = budget.costs(topic)
    chosen = climb(coverage, costs, budget.capacity, Clock())
    if not costs or not coverage.payoff.any():
        return Selection.of(topic, chosen)
    result = _solve(coverage, costs, budget.capacity, time_limit)
    if result.status not in (_OPTIMAL, _TIME_LIMIT):
        raise EvalstoreError(f"The ILP solver failed: {result.message} Use greedy or genetic.")
    if result.x is not None:
        solved = [index for index in costs if result.x[index] > 0.5]
        if exceeds(coverage.value(solved), coverage.value(chosen)):
            chosen = _without_padding(coverage, solved)
    if result.status == _OPTIMAL:
        return Selection.of(topic, chosen)
    bound = float(coverage.payoff[:, -1].sum())
    if result.mip_dual_bound is not None:
        bound = min(bound, -result.mip_dual_bound / _SCALE)
    gap = max(0.0, 1 - coverage.value(chosen) / bound) if bound > 0 else 0.0
    note = f"ilp stopped at its time limit of {time_limit:g} s, with a gap of at most {gap:.2%}"
    return Selection.of(topic, chosen, note)


def _solve(
    coverage: Coverage, costs: dict[int, int], capacity: int, time_limit: float
) -> "OptimizeResult[Any]":
    """Maximise Σ step × y over four groups of variables, each between 0 and 1.

    x: a sentence is chosen. Only these need be integers.
    y: one step of a concept's payoff is earned, which takes one use of the concept.
    z: the two sentences of a join are chosen and adjacent.
    u: x plus the joins that pass over the sentence, kept as a running sum so as to stay sparse.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import block_array, csr_array, eye_array

    holds = coverage.holds
    sentences, concepts = holds.shape
    prices = np.zeros(sentences)
    prices[list(costs)] = list(costs.values())
    steps = np.diff(coverage.payoff)
    stepping, level = steps.nonzero()
    joins = [(*pair, c) for pair, c in coverage.joins.items() if prices[list(pair)].all()]
    first, second, joined = np.array(joins, np.intp).reshape(-1, 3).T

    def incidence(rows: Ints, height: int) -> Any:
        return csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (height, len(rows)))

    uses = np.minimum(holds.counts, np.count_nonzero(steps, axis=1)[holds.columns])
    held = csr_array((uses, (holds.columns, holds.rows)), (concepts, sentences))
    blocks: list[list[Any]] = [
        [csr_array(prices[None]), None],
        [-held, incidence(stepping, concepts)],
    ]
    if joins:
        same, previous = eye_array(sentences), eye_array(sentences, k=-1)
        leaving, arriving = incidence(first, sentences), incidence(second, sentences)
        blocks[0] += [None, None]
        blocks[1] += [-incidence(joined, concepts), None]
        blocks += [
            [-same, None, leaving, None],
            [-same, None, arriving, None],
            [same - previous, None, previous @ leaving - arriving, previous - same],
        ]
    matrix: Any = block_array(blocks, format="csr")
    limits = np.zeros(matrix.shape[0])
    limits[0] = capacity
    gains, upper = np.zeros(matrix.shape[1]), np.ones(matrix.shape[1])
    gains[sentences : sentences + len(level)] = steps[stepping, level] * _SCALE
    upper[:sentences] = prices > 0
    with _silenced():
        return milp(
            -gains,
            integrality=(np.arange(len(gains)) < sentences).astype(np.intp),
            bounds=Bounds(0, upper),
            constraints=LinearConstraint(matrix, ub=limits),
            # On thousands of sentences, presolve overruns the time limit before any bound is known.
            options={"time_limit": time_limit, "mip_rel_gap": 0, "presolve": False},
        )


@contextmanager
def _silenced() -> Iterator[None]:
    """Now and then HiGHS prints a debugging line to C's stdout, which would spoil our results."""
    stdout = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        os.dup2(stdout, 1)
        os.close(stdout)


def _without_padding(coverage: Coverage, chosen: list[int]) -> list[int]:
    """The solver is free to fill spare room with sentences that earn nothing."""
    value = coverage.value(chosen)
    for index in reversed(chosen):
        rest = [other for other in chosen if other != index]
        if not exceeds(value, coverage.value(rest)):
            chosen = rest
    return chosen
