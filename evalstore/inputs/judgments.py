"""Judgments: people's ratings of summaries, on named criteria."""

from collections.abc import Iterator

import pyarrow as pa

from evalstore.errors import InputError
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.problems import Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.inputs import series
from evalstore.inputs.criteria import NEITHER, Scale, settle_directions
from evalstore.inputs.merge import Merge
from evalstore.inputs.ratings import AGAINST, TAKES, TEXTS, Rating, about_summaries
from evalstore.store import tables
from evalstore.store.catalog import HOLDERS
from evalstore.store.session import Session
from evalstore.store.statements import Query

_USUAL = (Scale(0, 1), Scale(1, 5))
_MANY, _ALIKE = 10, 0.95
_HEIRS = """
    with family as (
        select system from stored_series
        semi join (from stored_series where system = :name) using (dataset, family)
        where dataset = :dataset
    )
    select topic, text_digest, criterion, true, min(system) from stored_summaries
    join (
        select distinct dataset, topic, text_digest, criterion from stored_judgments
        where blind and system = :name
    ) using (dataset, topic, text_digest)
    where dataset = :dataset and system != :name group by all
    union all
    select topic, text_digest, criterion, false, min(system) from counted_judgments
    where dataset = :dataset and not blind and rated_system = :name and system != :name
        and system in (from family)
    group by all
"""


class Judgments(Rating):
    name = "judgments"
    table = tables.judgments
    form = Form(
        name,
        required=(("topic",), ("system", "text_digest")),
        optional=(
            "criterion",
            "value",
            "rater",
            "superseded",
            "blind",
            "scale",
            "lower_is_better",
            *series.COLUMNS,
            *AGAINST,
        ),
        unused=TEXTS,
        wide=True,
    )
    label = 'the {criterion} rating of topic "{topic}", system "{system}"'
    subject = ("topic", "system", "criterion", "rater")
    column_of = "[system, criterion]"
    measure = "criterion"
    listed_by = "criterion"
    takes = TAKES
    extra = (("scaled", pa.bool_()), ("lower_is_better", pa.bool_()))
    counting = """not lapsed and (topic, system, criterion, text_digest, blind) in (
        select topic, rated_system, criterion, text_digest, blind from counted_judgments
        where dataset = :dataset
    )"""

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        return about_summaries(self, "judgment", table, reading)

    def present_digests(self, merge: Merge) -> None:
        merge.rewrite(
            "select incoming.* replace (coalesce(system, holder) as system) "
            f"from incoming left join {HOLDERS} using (topic, text_digest)"
        )
        merge.refuse_rows(
            'no summary of topic "{topic}" has the text_digest "{text_digest}". If its system was '
            "removed, delete the row; else check --dataset.",
            "incoming where system is null",
        )
        super().present_digests(merge)

    def before(self, merge: Merge) -> None:
        settle_directions(merge)
        super().before(merge)
        # Where either is blind, a rater's ratings of one text are the same rating. It may be
        # stored under several systems, if it was first given with their names.
        merge.rewrite(
            """
            select new.* replace (
                coalesce(old.system, new.system) as system, coalesce(old.blind, new.blind) as blind
            )
            from incoming as new
            left join (
                select distinct topic, text_digest, criterion, rater, system, blind from stored
                where not lapsed
            ) as old
                on [old.topic, old.text_digest, old.criterion, old.rater]
                    = [new.topic, new.text_digest, new.criterion, new.rater]
                and (old.blind and new.rater is not null or new.blind)
                and not new.superseded and not new.lapsed
            """
        )
        merge.refuse_rows(
            "{criterion} {value:g} is off its scale, {low:g} to {high:g}. Correct it, or give "
            "ratings on another scale another criterion. If it means that there is none, pass "
            "--missing={value:g}.",
            """incoming join (from stored_criteria where dataset = :dataset) using (criterion)
            where scaled is not true and not superseded and value not between low and high""",
        )
        merge.refuse_rows(
            NEITHER,
            """incoming semi join (from criterion_traits where dataset = :dataset and pass_fail)
                using (criterion)
            where scaled is not true and not superseded and value not in (0, 1)""",
        )
        _refuse_other_scales(merge)
        _name_raters(merge)

    def spare(self, session: Session, what: str, name: str) -> None:
        """Another system that wrote the text takes over its blind ratings. A rating that names
        a version goes to another version for which it counts."""
        if what != "system":
            return
        for topic, digest, criterion, is_blind, heir in session.rows(_HEIRS, name=name):
            picked = {"topic": topic, "text_digest": digest, "criterion": criterion}
            session.update(self.table, {"system": heir}, system=name, blind=is_blind, **picked)

    def exported(self, session: Session, name: str | None) -> Query:
        """`text` is for the record: it shows what a rating of a replaced summary was given to."""
        return f"""
            select topic, {series.IN_PARTS}, criterion, rater, value, text_digest, superseded,
                blind, text, sources_digest, lapsed, lower_is_better
            from stored_judgments
            left join {series.NAMES} using (dataset, system)
            left join criterion_traits using (dataset, criterion)
            left join (
                from earlier_summaries
                anti join stored_summaries using (dataset, topic, system, text_digest)
            ) using (dataset, topic, system, text_digest)
            where dataset = :dataset order by all
        """


def _name_raters(merge: Merge) -> None:
    """A file that comes again with its raters' names would count each rating twice."""
    cell = "topic, system, criterion, text_digest, lapsed"
    merge.session.hold(
        "renamed",
        f"""
        with met as (
            select {cell}, min(position) as position, bool_or(new.value = old.value) as same
            from (from incoming anti join stored using ({cell}, rater) where rater is not null) new
            join (from stored where rater is null) as old using ({cell})
            where not new.superseded
                and criterion not in (select criterion from incoming where rater is null)
            group by all
        )
        from met window by_criterion as (partition by criterion)
        qualify count(*) over by_criterion >= {_MANY}
            and avg(same::int) over by_criterion >= {_ALIKE}
        """,
    )
    if not merge.options.replace:
        merge.refuse(
            'the {criterion} rating by "{rater}" repeats a stored one that names no rater. Pass '
            "--replace to name them. For a second opinion, first name the stored ones that way.",
            "incoming semi join renamed using (position)",
        )
    unnamed = f"rater is null and not superseded and ({cell}) in (select {cell} from renamed)"
    if merge.session.value("from renamed"):
        count = merge.session.update(tables.judgments, {"superseded": True}, unnamed)
        merge.tell(count, "Unnamed ratings that these named ones supersede")


def _refuse_other_scales(merge: Merge) -> None:
    """Ratings on two scales would be averaged into nonsense. Where the user has not said that
    the scale is one, the values must show it."""
    for row in merge.session.rows(
        f"""
        with new as (
            select criterion, min(value) as least, max(value) as most, count(*) as ratings,
                bool_or(scaled) as stated
            from incoming where not superseded group by all
        ),
        old as (
            select criterion, list(value) as others
            from stored where {merge.key} not in (select {merge.key} from incoming) group by all
        )
        select *, criterion in (select criterion from stored_criteria where dataset = :dataset)
            as declared
        from new join old using (criterion) order by criterion
        """
    ):
        if row.stated and (row.declared or merge.options.replace):
            continue
        new, old = Scale(row.least, row.most), Scale(min(row.others), max(row.others))
        beyond = not row.declared and _is_beyond(new, old, row.others)
        if beyond or (row.ratings >= _MANY and _is_finer(new, old, row.others)):
            raise InputError(
                f"These {row.criterion} ratings run from {new}, and the stored ones from {old}. If "
                f"the scales differ, rename the criterion: --judgment NAME={row.criterion}. If "
                f"they are one, state it: --scale {row.criterion}=LOW-HIGH"
                + ("." if row.declared else " --replace.")
            )


def _is_beyond(new: Scale, old: Scale, stored: list[float]) -> bool:
    """Off a usual scale that the stored ratings fit, far off their range, or over their top."""
    if usual := [scale for scale in _USUAL if old.fits(scale)]:
        return not any(map(new.fits, usual))
    reach = old.high - old.low
    is_top = len(stored) >= 2 * _MANY and stored.count(old.high) > max(1, len(stored) / 20)
    return bool(reach) and not new.fits(Scale(old.low - reach, old.high + reach * (not is_top)))


def _is_finer(new: Scale, old: Scale, stored: list[float]) -> bool:
    """A few points, all in the lower half of a range that the stored ratings make use of."""
    if any(old.fits(scale) for scale in _USUAL) or not new.low < new.high <= min(10, old.high / 2):
        return False
    return 4 * sum(value > new.high for value in stored) >= len(stored)
