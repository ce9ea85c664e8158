"""Judgments: people's ratings of summaries, on named criteria."""

from collections.abc import Iterator

from evalstore.formats.reading.cells import (
    Record,
    take,
    take_name,
    to_flag,
    to_key,
    to_required_key,
)
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.problems import Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.formats.reading.values import Values
from evalstore.inputs.merge import Merge
from evalstore.inputs.ratings import TEXTS, Rating
from evalstore.store import tables
from evalstore.store.session import Query, Session

HOLDERS = """(
    select topic, text_digest, arg_min(system, (earlier, system)) as holder
    from (
        select dataset, topic, system, text_digest, false as earlier from summaries
        union all select dataset, topic, system, text_digest, true from earlier_summaries
    )
    where dataset = :dataset group by all
)"""
"""A blind rating is stored once, under a system that wrote the text. It counts for all that did."""


class Judgments(Rating):
    name = "judgments"
    table = tables.judgments
    form = Form(
        name,
        required=(("topic",), ("system", "text_digest")),
        optional=("criterion", "value", "rater", "superseded", "blind", "scale"),
        unused=TEXTS,
        wide=True,
    )
    label = 'the {criterion} rating of topic "{topic}", system "{system}"'
    subject = ("topic", "system", "criterion", "rater")
    listed_by = "criterion"
    counting = """(topic, system, criterion, text_digest, blind) in (
        select topic, rated_system, criterion, text_digest, blind from counted_judgments
        where dataset = :dataset
    )"""

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        values = Values(table, self.form, "criterion", reading)

        def convert(record: Record, line: int) -> Iterator[Row]:
            row = {"topic": take_name(record, "topic", reading)} | self.rated_by(record, reading)
            row["system"] = take(
                record, "system", to_key if row["text_digest"] else to_required_key
            )
            reading.check_spelling("system", row["system"])
            row["blind"] = row["system"] is None or bool(take(record, "blind", to_flag))
            for criterion, value in values.of(record, line):
                yield row | {"criterion": criterion, "value": value}

        return values.rows(convert)

    def present_digests(self, merge: Merge) -> None:
        merge.rewrite(
            "select incoming.* replace (coalesce(system, holder) as system) "
            f"from incoming left join {HOLDERS} using (topic, text_digest)"
        )
        merge.refuse(
            'no summary of topic "{topic}" has the text_digest "{text_digest}". If its system was '
            "removed, delete the row; else check --dataset.",
            "incoming where system is null",
        )
        super().present_digests(merge)

    def before(self, merge: Merge) -> None:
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
            ) as old
                on [old.topic, old.text_digest, old.criterion, old.rater]
                    = [new.topic, new.text_digest, new.criterion, new.rater]
                and (old.blind and new.rater is not null or new.blind) and not new.superseded
            """
        )
        _tell_of_other_scales(merge)

    def spare(self, session: Session, what: str, name: str) -> None:
        """Another system that wrote the text takes over its blind ratings."""
        heirs = """
            select topic, text_digest, min(system) from summaries
            semi join (from stored_judgments where blind and system = :name)
                using (dataset, topic, text_digest)
            where dataset = :dataset and system != :name group by all
        """
        for topic, digest, heir in session.rows(heirs, name=name) if what == "system" else ():
            picked = {"topic": topic, "text_digest": digest, "system": name, "blind": True}
            session.update(self.table, {"system": heir}, **picked)

    def exported(self, session: Session, name: str | None) -> Query:
        """`text` is for the record: it shows what a rating of a replaced summary was given to."""
        return """
            select topic, system, criterion, rater, value, text_digest, superseded, blind, text
            from stored_judgments
            left join (
                from earlier_summaries
                anti join summaries using (dataset, topic, system, text_digest)
            ) using (dataset, topic, system, text_digest)
            where dataset = :dataset order by all
        """


def _tell_of_other_scales(merge: Merge) -> None:
    ranges = "select criterion, min(value) as low, max(value) as high"
    for criterion, *ends in merge.session.rows(
        f"""
        select criterion, new.low, new.high, old.low, old.high
        from ({ranges} from incoming group by all) as new
        join ({ranges} from judgments where dataset = :dataset group by all) as old
            using (criterion)
        where old.high > old.low
            and greatest(new.high - old.high, old.low - new.low) > old.high - old.low
        """
    ):
        merge.notify(
            "These {} ratings run from {:g} to {:g}, and the stored ones from {:g} to {:g}. All "
            "are averaged: if the scales differ, rename the criterion.".format(criterion, *ends)
        )
