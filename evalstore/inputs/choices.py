"""Reading choices between two systems' summaries of a topic, be they a person's or a model's."""

from collections.abc import Iterator
from dataclasses import replace

from evalstore.errors import UsageError
from evalstore.formats.reading.cells import (
    Record,
    take,
    take_name,
    take_topic,
    to_key,
    to_prose,
)
from evalstore.formats.reading.header import Form, fold_name
from evalstore.formats.reading.named import key_of
from evalstore.formats.reading.problems import BadValueError, Reading, Row, quote
from evalstore.formats.reading.table import FileTable
from evalstore.inputs import criteria, series, spelling
from evalstore.inputs.merge import Merge
from evalstore.inputs.ratings import AGAINST, AboutText, given_against
from evalstore.inputs.summaries import NO_TEXT
from evalstore.inputs.topics import TopicColumns
from evalstore.inputs.winners import Winners
from evalstore.store import tables

DEFAULT_CRITERION = "overall"


COLUMNS = ("criterion", "a_text", "b_text", "shown_first", "text_digest", *AGAINST)
TAKES = ("source", "reference", "judgment", "keep", "system", "winner")
WINNER = """
    case value when 1 then 'left' when 0 then 'right' when 0.5 then 'tie' else value::varchar end
"""
"""SQL for an export's winner. A system may well be called `a`, so it is a side or a's share."""


class Choices(AboutText):
    """A row is stored with its systems in order of name, and with a's share of the win."""

    label = 'the {criterion} preference between "{a}" and "{b}" on topic "{topic}"'
    column_of = "[a, b, criterion]"
    measure = "criterion"
    # A pair is often shown twice to one rater, with the sides swapped.
    several = "true"

    def chooser(self, record: Record, reading: Reading) -> Row:
        """The columns that say who chose."""
        raise NotImplementedError

    def form_for(self, reading: Reading) -> Form:
        roles, form = reading.options.roles, self.form
        form = replace(form, required=(("topic",), ("a", "b"), ("winner",)))
        if "source" in roles:
            form = form.without("topic")
        if reading.options.system:
            form = form.without("a")
        if "judgment" in roles:
            form = form.without("winner")
        return form

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        options, topics, written = reading.options, TopicColumns(table, reading), set[int]()
        fixed, winners = _fixed_sides(table, reading), Winners(reading, table)

        def convert(record: Record, line: int) -> Iterator[Row]:
            if "topic" not in table.columns:
                record["topic"] = topics.derived_topic(record)
            topic, record = take_topic(record, reading), record | fixed
            names = [take_name(record, side, reading) for side in "ab"]
            stored = {name: series.stored_name(name, record, reading) for name in names}
            a, b = (stored[name] for name in names)
            if a == b:
                raise BadValueError(f"a and b are both {quote(a)}. Name two systems.")
            row: Row = {
                "topic": topic,
                "a": min(a, b),
                "b": max(a, b),
                "text_digest": take(record, "text_digest", to_key),
            }
            row |= self.chooser(record, reading) | given_against(record)
            # An export says what came first, or else does not know.
            says_order = "shown_first" in table.columns or row["text_digest"]
            first = _shown_first(record, *names) if says_order else names[0]
            row["shown_first"] = first and stored[first]
            for system in (a, b):
                reading.check_spelling("system", system)
            named = [(name, key_of(column)) for name, column in options.roles.get("judgment", ())]
            own = take(record, "criterion", to_key) or DEFAULT_CRITERION
            for criterion, column in named or [(own, "winner")]:
                won = take(record, column, lambda cell: winners.share(cell, *names))
                if won is not None:
                    yield row | {
                        "criterion": fold_name(criterion),
                        "value": won if a < b else 1 - won,
                    }
            for system, column in ((a, "a_text"), (b, "b_text")):
                text = take(record, column, to_prose)
                if text and (same := hash((topic, system, text))) not in written:
                    written.add(same)
                    yield {"kind": "summaries", "topic": topic, "system": system, "text": text}
            yield from topics.of(record, line, topic)

        yield from table.rows(reading, convert)
        yield from topics.cleared()
        winners.finish(table, reading)
        table.report_ignored(self.form, reading)

    def before(self, merge: Merge) -> None:
        """Where the summary with more of a fault was chosen, the other one wins."""
        session, unexported = merge.session, "incoming where text_digest is null"
        for name in session.column(f"select distinct criterion from {unexported} order by 1"):
            known = criteria.trait(session, name, "chosen_is_worse")
            turned = merge.options.directions.lower_is_better(name, known)
            criteria.set_trait(session, name, "chosen_is_worse", turned)
            if turned:
                session.execute(
                    "update incoming set value = 1 - value "
                    "where text_digest is null and criterion = :name",
                    name=name,
                )
                merge.notify(f"On {name}, the summary that was not chosen wins.")
        super().before(merge)

    def present_digests(self, merge: Merge) -> None:
        """Where the dataset has no texts at all, the choices themselves bring the systems."""
        session = merge.session
        spelling.refuse_decimal_ids(merge, "topic", spelling.TOPICS)
        named = session.column(
            "select distinct unnest([a, b]) from incoming where text_digest is null"
        )
        spelling.refuse_look_alikes("system", named, session.counts(tables.summaries, "system"))
        for side in "ab":
            series.refuse_vague(merge, side)
        if not session.first(tables.summaries, where="text is not null"):
            sides = "select distinct topic, unnest([a, b]) as system from incoming"
            session.insert(
                tables.summaries,
                f"select *, {NO_TEXT} as text_digest from ({sides} where text_digest is null) "
                "anti join (from stored_summaries where dataset = :dataset) using (topic, system)",
            )
        merge.rewrite(
            """
            with known as (from stored_summaries where dataset = :dataset)
            select
                incoming.*, one.text_digest || '-' || other.text_digest as present_digest,
                case when one.system is null then a else b end as lacking
            from incoming
            left join known as one on one.topic = incoming.topic and one.system = a
            left join known as other on other.topic = incoming.topic and other.system = b
            """
        )
        merge.refuse_rows(
            'system "{lacking}" has no summary of topic "{topic}". Ingest the summaries first, or '
            "give them in the columns a_text and b_text.",
            "incoming where present_digest is null and text_digest is null",
        )


def _shown_first(record: Record, a: str, b: str) -> str | None:
    name = take(record, "shown_first", to_key)
    if name not in (None, a, b):
        raise BadValueError(f"shown_first is {quote(name)}. Name {quote(a)} or {quote(b)}.")
    return name


def _fixed_sides(table: FileTable, reading: Reading) -> dict[str, str]:
    """--system names the system of each side that has no column."""
    lacking = [side for side in "ab" if side not in table.columns]
    given = reading.options.system or ""
    names = [given] if given else []
    if len(lacking) == 2:
        names = given.split(",")
    if len(names) != len(lacking):
        raise UsageError(
            f"{table.file} needs the columns a and b, which name the systems. Map them with "
            "--column, or name the system of each that it lacks: --system NAME[,NAME]."
        )
    return dict(zip(lacking, names, strict=True))
