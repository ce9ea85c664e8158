"""Two scorers or two systems, measured against each other by their boards' own statistics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalstore.errors import UsageError
from evalstore.stats.estimate import Estimate, joined
from evalstore.stats.evidence import Evidence
from evalstore.stats.significance import Difference
from evalstore.stats.systems import Versus, lacked, versus
from evalstore.store.database import Database
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.workflows.boards import INAPPLICABLE, Asked, Pair
from evalstore.workflows.slices import WHOLE
from evalstore.workflows.summaries import values
from evalstore.workflows.summaries.grid import Grid
from evalstore.workflows.summaries.judged import Judged, gaps
from evalstore.workflows.summaries.system_board import Systems

_Slices = list[tuple[dict[str, str], np.ndarray | None]]


def _slices(grid: Grid, reader: Reader, columns: Sequence[str]) -> _Slices:
    """The whole and each slice, as the parts of a key and the places of its topics."""
    return [
        ({"sliced_by": by, "slice": name}, topics)
        for by in (WHOLE, *columns)
        for name, topics in grid.parts(reader, by).topics.items()
    ]


def of_scorers(database: Database, asked: Asked, keys: list[Key]) -> Iterator[Pair]:
    """On the judged summaries that both have scored."""
    with database.reading(asked.dataset) as session:
        judged = Judged.read(reader := Reader(session))
        scored = {each.name: each for each in values.read(reader, asked.names)}
        parts = _slices(judged.grid, reader, asked.by)
    judged.settings["global_intervals"] = True
    for key in keys:
        own = [judged.scores(scored[name], key.level) for name in asked.names]
        sides = [np.where(np.isnan(own[0] + own[1]), np.nan, side) for side in own]
        for part, topics in parts:
            columns = slice(None) if topics is None else topics
            needed = judged.criteria[key.criterion].needed(key.metric)[:, columns]
            a, b = (
                judged.estimates(side, key.criterion, key.level, [key.metric], topics)[key.metric]
                for side in sides
            )
            if topics is not None and not needed.any():
                continue
            if INAPPLICABLE in (a, b):
                a = b = Estimate(None, note=f"{key.metric} does not apply to both")
            pair = Pair.of_draws(key._replace(**part), a, b, key.metric != "false_alarms")
            note, too_many = gaps(own[0][:, columns], needed)
            yield (
                replace(pair, at_worst=None, remark=f"{asked.names[0]}: {note}")
                if too_many
                else pair
            )


def of_systems(database: Database, asked: Asked, keys: list[Key]) -> Iterator[Pair]:
    with database.reading(asked.dataset) as session:
        systems, metrics = Systems.read(reader := Reader(session)), [key.metric for key in keys]
        rankings = [*values.by_people(reader, metrics), *values.read(reader, metrics)]
        parts = _slices(systems.grid, reader, asked.by)
    a, b = (systems.grid.systems.index(name).as_py() for name in asked.names)
    if not systems.grid.named[[a, b]].all():
        raise UsageError("These systems have no names: each is another system in each topic.")
    for scored in sorted(rankings, key=lambda scored: scored.name):
        key, up = Key("systems", scored.name, asked.names[0]), not scored.is_cost
        if absent := next(filter(None, map(systems.absent(scored).get, asked.names)), None):
            yield Pair(key, Versus(absent, absent, Difference()))
            continue
        remarks = [
            f"{name}: {note}" for name in asked.names if (note := systems.remark(name, scored))
        ]
        whole = systems.evidence(scored)
        for part, topics in parts:
            evidence = whole.on(topics)
            if topics is not None and not np.isin(evidence.systems, [a, b]).any():
                continue
            pair = Pair(key._replace(**part), versus(evidence, a, b), up)
            if asked.strict:
                pair = _strictly(pair, evidence, a, b, systems.written[a])
            if not systems.intervals:
                untested = replace(pair.found, gap=Difference(pair.found.gap.value))
                pair = replace(pair, found=untested, at_worst=None)
            yield replace(pair, remark=joined(pair.remark, *remarks))


def _strictly(pair: Pair, evidence: Evidence, a: int, b: int, written: np.ndarray) -> Pair:
    """For a gate. Where the baseline has a value, a missing summary or score is the worst.

    A summary that merely awaits its rating cannot fail the candidate, but may keep it from passing.
    """
    lacking = lacked(evidence, a, b)
    failed = lacking if evidence.complete else lacking[~written[lacking]]
    worst = evidence.bounds.low if pair.higher_is_better else evidence.bounds.high
    seen, at_worst = (
        versus(evidence.with_worst(a, b, some, worst), a, b) if len(some) else pair.found
        for some in (failed, lacking)
    )
    notes = {
        "topics without a value, counted as its worst": len(failed),
        "topics rated for the baseline alone": len(lacking) - len(failed),
    }
    remark = joined(*(f"{count:,} {what}" for what, count in notes.items() if count))
    return replace(
        pair, found=seen, remark=remark, at_worst=None if at_worst.caveat else at_worst.gap.test
    )
