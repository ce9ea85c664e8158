"""What judgments, imported scores and similarities share: each value belongs to the text rated."""

from collections.abc import Iterator
from typing import ClassVar

from evalstore.formats.reading.cells import Record, is_blank, take, take_topic, to_flag, to_key
from evalstore.formats.reading.problems import Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.inputs import raters, series, sheets, spelling
from evalstore.inputs.kind import InputKind, StatusLine
from evalstore.inputs.measures import Measures
from evalstore.inputs.merge import Merge
from evalstore.inputs.topics import TopicColumns
from evalstore.store import sources
from evalstore.store.session import Session

TAKES = ("judgment", "score", "explanation", "cost", "keep", "scale", "system", "version", "values")
AGAINST = ("sources_digest", "lapsed")
"""The columns that `given_against` reads."""
TEXTS = ("source", "summary", "text", "original_text", *sheets.COLUMNS)
"""Columns of exports and rating sheets that are only there to be read."""
_BY_CHANCE = 0.05


class AboutText(InputKind):
    """Its `key` is the `subject` and the texts that were rated."""

    subject: ClassVar[tuple[str, ...]]
    """SQL for what is rated, apart from its text."""
    column_of: ClassVar[str]
    """SQL for what makes rows one column of a user's table, which may be left over as a whole."""
    measure: ClassVar[str]
    """SQL for the criterion or scorer of a row."""
    content = ("value",)

    def __init_subclass__(cls) -> None:
        cls.key = (*getattr(cls, "subject", ()), "text_digest")
        if hasattr(cls, "table") and cls.table in sources.GIVEN_AGAINST:
            cls.key += ("case when lapsed then sources_digest end",)

    def present_digests(self, merge: Merge) -> None:
        """Add to `incoming` the `present_digest` of what each row rates: by default, a summary."""
        spelling.refuse_decimal_ids(merge, "topic", spelling.TOPICS)
        series.refuse_vague(merge)
        merge.rewrite(
            """
            select incoming.*, summaries.text_digest as present_digest from incoming
            left join (from stored_summaries where dataset = :dataset) as summaries
                using (topic, system)
            """
        )
        # A row with a digest says which text it rates, so it can outlive its summary.
        merge.refuse_rows(
            'system "{system}" has no summary of topic "{topic}". Ingest the summaries first. If '
            "there are no texts, load this file by `ingest summaries` with --judgment or --score.",
            """incoming where present_digest is null and (
                text_digest is null or not exists (from stored_summaries where dataset = :dataset)
            )""",
        )

    def before(self, merge: Merge) -> None:
        """Give each row the digests of what it rates: the present texts, unless it says."""
        self.present_digests(merge)
        outdated = "text_digest is distinct from present_digest"
        if self.table in sources.GIVEN_AGAINST:
            outdated += " or lapsed"
            merge.rewrite(
                f"""
                select given.* replace (
                    coalesce(given.sources_digest, present.sources_digest) as sources_digest,
                    coalesce(given.sources_digest != present.sources_digest, lapsed, false)
                        as lapsed
                )
                from incoming as given left join {sources.PRESENT} as present using (topic)
                """
            )
        if not merge.options.keep_ratings:
            self._leave_old_files(merge, outdated)
        merge.session.execute(
            "update incoming set text_digest = coalesce(text_digest, present_digest)"
        )
        merge.tell(
            merge.session.value(f"select count(*) from incoming where {outdated}"),
            "Values that were given to another text or source, which are kept but do not count",
        )

    def after(self, merge: Merge) -> None:
        if self.table.naming("system"):
            series.wake_named(merge)

    def _leave_old_files(self, merge: Merge, outdated: str) -> None:
        """Values that were given to earlier texts must not slip over to the new ones.

        An old file repeats every one of those values. So does a column that was left over, which
        is refused if judging again would hardly have given the same by chance.
        """
        subject = f"[{', '.join(self.subject)}]::varchar"
        lapsed = "lapsed" if self.table in sources.GIVEN_AGAINST else "false"
        merge.session.hold(
            "rerated",
            f"""
            with new as (
                select {subject} as subject, {self.column_of} as part, present_digest,
                    sum({merge.content}) as content, min(position) as position
                from incoming where text_digest is null group by all
            ),
            shares as (
                select *, count(*) over (partition by {self.measure}, value)
                    / count(*) over (partition by {self.measure}) as share
                from stored
            ),
            old as (
                select {subject} as subject, {merge.key} as key, text_digest, {lapsed} as lapsed,
                    sum({merge.content}) as content, min(share) as share
                from shares group by all
            )
            select subject, part, position, bool_or(new.content = old.content) as same,
                min(share) filter (new.content = old.content) as chance
            from new join old using (subject)
            group by all having bool_and({outdated})
            """,
        )
        repeated = f"text_digest is null and {subject} in (select subject from rerated where same)"
        if merge.options.replace:
            merge.refuse(
                f"{self.label} is the one that an earlier text or source got, and so is every "
                "other in its column that has a new text, so they seem left over. Leave them out "
                "or, if the texts are only corrected, pass --keep-ratings. If they were judged "
                "again, ingest the texts without them, and then the values with --keep-ratings.",
                f"""incoming semi join (
                    from rerated where part is not null window parts as (partition by part)
                    qualify bool_and(same) over parts and product(chance) over parts < {_BY_CHANCE}
                ) using (position)""",
            )
            merge.tell(
                merge.session.value(f"select count(*) from incoming where {repeated}"),
                "Values that equal those of a replaced text, and that now count for the new one "
                "(leave their cells empty if nobody has judged it)",
            )
            return
        merge.refuse(
            f"{self.label} equals the one given to an earlier text, and others do not. If they all "
            "rate the present texts, pass --replace.",
            f"incoming where {repeated} and exists (from rerated where not same)",
        )
        earlier = merge.discard(repeated)
        merge.changes.unchanged += earlier
        merge.tell(
            earlier,
            "Values already stored for a text or source that was since replaced, and left with it "
            "(--keep-ratings gives them to the present one)",
        )


def given_against(record: Record) -> Row:
    """What an export or a rating sheet says of the sources that a row was given against."""
    return {
        "sources_digest": take(record, "sources_digest", to_key),
        "lapsed": take(record, "lapsed", to_flag),
    }


def about_summaries(
    kind: InputKind, role: str, table: FileTable, reading: Reading
) -> Iterator[Row]:
    """The rows of a table of judgments or scores. Only a blind rating may name no system."""
    measures, topics = Measures(table, kind.form, reading, role), TopicColumns(table, reading)

    def convert(record: Record, line: int) -> Iterator[Row]:
        record = sheets.as_written(record)
        row: Row = {
            "topic": take_topic(record, reading),
            "text_digest": take(record, "text_digest", to_key),
        } | given_against(record)
        named = not is_blank(record.get("system")) or role != "judgment" or not row["text_digest"]
        row["system"] = series.rated_in(record, reading) if named else None
        row["blind"] = not named or bool(take(record, "blind", to_flag))
        yield from measures.of(record, line, row)
        yield from topics.of(record, line, row["topic"])

    yield from table.rows(reading, convert)
    yield from topics.cleared()
    yield from measures.finish()


class Rating(AboutText):
    """A person's. One that is replaced is kept, as superseded."""

    several = "rater is null or superseded"
    remedy = "If another person gave it, name them with --rater; to overwrite it, pass --replace."
    listed_by: ClassVar[str]
    """The column by whose values `status` counts them."""
    counting: ClassVar[str]
    """SQL for whether a stored rating's text is still there."""

    def before(self, merge: Merge) -> None:
        raters.take_stored_spellings(merge)
        super().before(merge)

    def after(self, merge: Merge) -> None:
        super().after(merge)
        sources.number_arrivals(merge.session, self.table)

    def status(self, session: Session) -> Iterator[StatusLine]:
        counting = session.counts(self.table, self.listed_by, where=self.counting, superseded=False)
        superseded = session.counts(self.table, self.listed_by, superseded=True)
        for name, stored in session.counts(self.table, self.listed_by).items():
            count, replaced = counting.get(name, 0), superseded.get(name, 0)
            notes = [f"{replaced:,} superseded"] if replaced else []
            if detached := stored - count - replaced:
                notes.append(f"{detached:,} for a text or source that was replaced, not counted")
            yield name, count, "; ".join(notes) or None
