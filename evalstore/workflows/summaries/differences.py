"""Two scorers or two systems, measured against each other by their boards' own statistics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from evalstore.errors import UsageError
from evalstore.formats.reading.problems import plural
from evalstore.registry import BY_PEOPLE
from evalstore.stats.estimate import Estimate, joined
from evalstore.stats.evidence import MAY_LACK, Evidence, Preferences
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

# Where the candidate, a, has no text and the baseline has. Topics that only the candidate has
# offset those, since in an arena each topic has just two systems.
_LACKED = """
    with sole as (
        select topic, min(system) as system from summaries
        where dataset = :dataset and system in (:a, :b) and text != ''
        group by topic having count(*) = 1
    )
    select topic from sole where system = :b
    qualify row_number() over (order by md5(topic)) > (select count(*) from sole where system = :a)
"""
# Where preferences may flatter the candidate. "" stands for every criterion.
_UNSEEN = f"""
    select topic, '' as criterion from ({_LACKED})
    union
    select topic, criterion from stored_preferences
    anti join preferences using (dataset, topic, a, b, criterion)
    semi join summaries using (dataset, topic)
    where dataset = :dataset and not superseded and :a in (a, b) and :b in (a, b)
"""
# Failed outputs tend to go unrated. A candidate that has no texts at all has not failed.
_FAILED = f"""
    from ({_LACKED})
    where exists (from summaries where dataset = :dataset and system = :a and text != '')
"""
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
        unseen, failed = (
            session.table(query, a=asked.names[0], b=asked.names[1]) if asked.strict else None
            for query in (_UNSEEN, _FAILED)
        )
    a, b = (systems.grid.systems.index(name).as_py() for name in asked.names)
    if not systems.grid.named[[a, b]].all():
        raise UsageError("These systems have no names: each is another system in each topic.")
    for scored in sorted(rankings, key=lambda scored: scored.name):
        key, up = Key("systems", scored.name, asked.names[0]), scored.higher_is_better
        if absent := next(filter(None, map(systems.absent(scored).get, asked.names)), None):
            yield Pair(key, Versus(absent, absent, Difference()))
            continue
        remarks = [
            f"{name}: {note}" for name in asked.names if (note := systems.remark(name, scored))
        ]
        if scored.note == values.NEGATED:
            remarks.append(scored.note)
        whole = systems.evidence(scored)
        for part, topics in parts:
            evidence = whole.on(topics)
            if topics is not None and not np.isin(evidence.systems, [a, b]).any():
                continue
            pair = Pair(key._replace(**part), versus(evidence, a, b), up)
            if unseen is not None and isinstance(evidence, Preferences):
                mine = unseen.filter(pc.field("criterion").isin(["", key.metric.partition(":")[2]]))
                lost = np.asarray(
                    pc.index_in(mine["topic"].unique(), systems.grid.topics), np.int64
                )
                lost = lost if topics is None else np.intersect1d(lost, topics)
                pair = _head_to_head(pair, evidence, a, b, lost)
            elif failed is not None:
                pair = _strictly(pair, evidence, a, b, systems.written[a])
                if topics is None and scored.name.startswith(BY_PEOPLE):
                    lost = np.asarray(pc.index_in(failed["topic"], systems.grid.topics), np.int64)
                    pair = _unless_unrated(pair, evidence, a, b, lost, systems.written[b].sum())
            if not systems.intervals:
                untested = replace(pair.found, gap=Difference(pair.found.gap.value))
                pair = replace(pair, found=untested, at_worst=None, remark="--resamples is 0")
            yield replace(pair, remark=joined(pair.remark, *remarks))


def _strictly(pair: Pair, evidence: Evidence, a: int, b: int, written: np.ndarray) -> Pair:
    """For a gate. Where the baseline has a value, a missing summary or score is the worst.

    A summary that merely awaits its rating cannot fail the candidate, but may keep it from passing.
    """
    lacking = lacked(evidence, a, b)
    failed = lacking if evidence.complete else lacking[~written[lacking]]
    low, high, floor, ceiling = evidence.bounds
    worst, seen_worst = (floor, low) if pair.higher_is_better else (ceiling, high)
    # With no end to the scale, the worst that was seen can stand in for only a few gaps.
    bounded = np.isfinite(worst) or len(lacking) <= MAY_LACK * len(evidence.topics_of(b))
    worst = worst if np.isfinite(worst) else seen_worst
    seen, at_worst = (
        versus(evidence.with_worst(a, b, some, worst), a, b) if len(some) else pair.found
        for some in (failed, lacking)
    )
    topics = plural(unrated := len(lacking) - len(failed), "topic")
    advice = f"rate the candidate on the {topics} rated for the baseline alone"
    if not evidence.direct:
        advice = f"the scorer has no value for the candidate on {topics}; see summary_scores"
    remark = joined(
        f"{plural(len(failed), 'topic')} without a value, counted as {worst:.4g}"
        * bool(len(failed)),
        advice if unrated else None,
    )
    sure = bounded and not at_worst.caveat
    return replace(pair, found=seen, remark=remark, at_worst=at_worst.gap.test if sure else None)


def _unless_unrated(
    pair: Pair, evidence: Evidence, a: int, b: int, failed: np.ndarray, topics: int
) -> Pair:
    """No pass, if the candidate `failed` on many of the baseline's topics that nobody rated."""
    unrated = np.setdiff1d(failed, np.union1d(evidence.topics_of(a), evidence.topics_of(b)))
    if len(unrated) <= MAY_LACK * topics:
        return pair
    remark = (
        f"no pass: the candidate's summary is missing or empty on {len(unrated):,} of the "
        f"baseline's {topics:,} topics, which nobody rated"
    )
    return replace(pair, at_worst=None, remark=joined(pair.remark, remark))


def _head_to_head(pair: Pair, evidence: Preferences, a: int, b: int, unseen: np.ndarray) -> Pair:
    """Where the two have met, other systems stay out: beating weak ones would narrow the gap."""
    if len((own := evidence.among([a, b])).values):
        evidence = own
    at_worst = versus(evidence.with_worst(a, b, unseen, 0), a, b).gap.test
    remark = f"a pass must survive losing {plural(len(unseen), 'topic')} "
    remark += "where the candidate has no summary, or a summary was replaced"
    return replace(
        pair,
        found=versus(evidence, a, b),
        at_worst=at_worst,
        remark=remark if len(unseen) else None,
    )
