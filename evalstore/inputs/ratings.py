"""What judgments, imported scores and similarities share: each value belongs to the text rated."""

from collections.abc import Iterator
from typing import ClassVar

from evalstore.formats.reading.cells import Record, is_blank, take, take_name, to_flag, to_key
from evalstore.formats.reading.problems import Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.inputs import raters, sheets
from evalstore.inputs.kind import InputKind, StatusLine
from evalstore.inputs.measures import Measures
from evalstore.inputs.merge import Merge
from evalstore.inputs.summaries import system_of
from evalstore.inputs.topics import TopicColumns
from evalstore.store.session import Session

TAKES = ("judgment", "score", "cost", "keep", "scale", "system")
TEXTS = ("source", "summary", "text", "original_text", *sheets.COLUMNS)
"""Columns of exports and rating sheets that are only there to be read."""


class AboutText(InputKind):
    """`subject` is SQL for what is rated, apart from its text. `key` is that and `text_digest`."""

    subject: ClassVar[tuple[str, ...]]
    content = ("value",)

    def __init_subclass__(cls) -> None:
        cls.key = (*getattr(cls, "subject", ()), "text_digest")

    def present_digests(self, merge: Merge) -> None:
        """Add to `incoming` the `present_digest` of what each row rates: by default, a summary."""
        merge.rewrite(
            """
            select incoming.*, summaries.text_digest as present_digest from incoming
            left join (from summaries where dataset = :dataset) as summaries using (topic, system)
            """
        )
        # A row with a digest says which text it rates, so it can outlive its summary.
        merge.refuse_rows(
            'system "{system}" has no summary of topic "{topic}". Ingest the summaries first. If '
            "there are no texts, load this file by `ingest summaries` with --judgment or --score.",
            """incoming where present_digest is null and (
                text_digest is null or not exists (from summaries where dataset = :dataset)
            )""",
        )

    def before(self, merge: Merge) -> None:
        """Give each row the digest of the text that it rates: the present one, unless it says."""
        self.present_digests(merge)
        self._leave_old_files(merge)
        merge.session.execute(
            "update incoming set text_digest = coalesce(text_digest, present_digest)"
        )
        detached = "select count(*) from incoming where text_digest is distinct from present_digest"
        merge.tell(
            merge.session.value(detached),
            "Values whose text_digest is not the present text's, which are kept but do not count",
        )

    def _leave_old_files(self, merge: Merge) -> None:
        """Loading an old file again must not carry its ratings over to a new text.

        An old file is one that repeats every value that was given to the earlier texts.
        """
        subject = f"[{', '.join(self.subject)}]::varchar"
        summed = f"select {subject} as subject, sum({merge.content}) as content"
        merge.session.hold(
            "rerated",
            f"""
            select subject, bool_or(new.content = old.content) as same
            from ({summed}, present_digest from incoming where text_digest is null group by all) new
            join ({summed}, text_digest from stored group by all) old using (subject)
            group by subject having bool_and(text_digest != present_digest)
            """,
        )
        repeated = f"text_digest is null and {subject} in (select subject from rerated where same)"
        if merge.options.replace:
            merge.tell(
                merge.session.value(f"select count(*) from incoming where {repeated}"),
                "Values that equal those of a replaced text, and that --replace now counts for the "
                "new one (leave their cells empty if nobody has judged it)",
            )
            return
        merge.refuse(
            f"{self.label} equals the one given to an earlier text, and others do not. If they all "
            "rate the present texts, pass --replace.",
            f"incoming where {repeated} and exists (from rerated where not same)",
        )
        merge.changes.unchanged += (earlier := merge.discard(repeated))
        merge.tell(
            earlier,
            "Values already stored for a text that was since replaced, and left with it "
            "(--replace gives them to the present text)",
        )


def about_summaries(
    kind: InputKind, role: str, table: FileTable, reading: Reading
) -> Iterator[Row]:
    """The rows of a table of judgments or scores. Only a blind rating may name no system."""
    measures, topics = Measures(table, kind.form, reading, role), TopicColumns(table, reading)

    def convert(record: Record, line: int) -> Iterator[Row]:
        sheets.check_row(record)
        row: Row = {
            "topic": take_name(record, "topic", reading),
            "text_digest": take(record, "text_digest", to_key),
        }
        named = not is_blank(record.get("system")) or role != "judgment" or not row["text_digest"]
        row["system"] = system_of(record, reading) if named else None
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

    def status(self, session: Session) -> Iterator[StatusLine]:
        counting = session.counts(self.table, self.listed_by, where=self.counting, superseded=False)
        superseded = session.counts(self.table, self.listed_by, superseded=True)
        for name, stored in session.counts(self.table, self.listed_by).items():
            count, replaced = counting.get(name, 0), superseded.get(name, 0)
            notes = [f"{replaced:,} superseded"] if replaced else []
            if detached := stored - count - replaced:
                notes.append(f"{detached:,} for a text that was replaced, not counted")
            yield name, count, "; ".join(notes) or None
