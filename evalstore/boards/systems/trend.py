"""The trend: each version of a system on its own, and against the version before it.

It is no board, since a version's point must outlast the arrival of the next.
"""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from evalstore.boards.systems.gathering import gathered
from evalstore.boards.systems.means import Means
from evalstore.jobs.job import Job, Outcome, attempt
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import one_core
from evalstore.notes import joined, worded
from evalstore.stats.observations import Preferences
from evalstore.stats.significance import Versus, rounded
from evalstore.store import catalog, tables
from evalstore.store.reader import Reader

_KIND = "trend"
_WAKING = """
    select distinct system, previous from trend_states
    where dataset = :dataset and not is_kept order by all
"""


@dataclass(frozen=True, kw_only=True)
class _Point:
    """A row of `trend_points`."""

    ranking: str
    system: str
    method: str
    higher_is_better: bool
    value: float | None
    ci_low: float | None
    ci_high: float | None
    n: int
    since: str | None
    change: float | None = None
    change_low: float | None = None
    change_high: float | None = None
    p: float | None = None
    paired: bool | None = None
    note: str | None


def renew(runner: Runner, dataset: str) -> None:
    """Measure the versions that do not rest, if anything has changed. Call it after the boards."""
    with runner.reading(dataset) as session:
        if not session.first(tables.series) or not catalog.is_due(session, _KIND):
            return
        previous = dict(session.rows(_WAKING))
        rankings = list(session.counts("trend_states", "ranking"))
        job = Job(dataset, _KIND, _KIND, "mean")
        Reader(session, job.inputs).depend("results:systems", "versions")
    if previous:
        with runner.progress.bar(f"{dataset}: comparing versions"), one_core():
            tried = attempt(partial(_measured, runner, job, rankings, previous))
        runner.finish(job, Outcome.of(tried))
        runner.store()


def _measured(
    runner: Runner, job: Job, rankings: list[str], previous: dict[str, str | None]
) -> Outcome:
    names = {*previous, *filter(None, previous.values())}
    points = []
    for means in gathered(runner, job.dataset, rankings, names):
        job.inputs |= means.inputs
        for name, before in previous.items():
            points.append(asdict(_point(means, name, before)))
    schema = tables.trend_points.arrow
    schema = schema.remove(schema.get_field_index("run_id"))
    return Outcome({tables.trend_points.name: pa.Table.from_pylist(points, schema)})


def _point(means: Means, name: str, before: str | None) -> _Point:
    own = means.on_its_own(name)
    changes = {}
    caveat = None
    if before and means.has(before) and means.has(name):
        versus = means.between(name, before)
        if isinstance(means.observations, Preferences):
            # A share of wins has a meaning only against a rival.
            own = versus.a
        changes = _changes(versus)
        caveat = versus.caveat
    source = means.source
    return _Point(
        ranking=source.name,
        system=name,
        method=source.scored.method if source.scored else "",
        higher_is_better=source.higher_is_better,
        value=_tidy(own.value),
        ci_low=_tidy(own.low),
        ci_high=_tidy(own.high),
        n=own.n,
        since=before,
        note=worded(joined(own.notes, caveat)),
        **changes,
    )


def _changes(versus: Versus) -> dict[str, Any]:
    """Where other raters could explain the gap, it has no p, and so is never called a drop."""
    gap = versus.gap
    if gap.value is None:
        return {}
    caveat = versus.caveat and versus.caveat.code
    return {
        "change": _tidy(gap.value),
        "change_low": _tidy(gap.low),
        "change_high": _tidy(gap.high),
        "p": None if caveat == "no_shared_rater" else gap.p,
        "paired": caveat != "unpaired",
    }


def _tidy(value: float | None) -> float | None:
    return None if value is None else float(rounded(value))
