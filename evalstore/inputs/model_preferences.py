"""A model's choices between summaries. They are a scorer, and never count as people's."""

from evalstore import registry
from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.cells import (
    Record,
    take,
    to_key,
    to_text,
)
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.named import key_of
from evalstore.formats.reading.problems import Reading, Row
from evalstore.inputs.choices import COLUMNS, TAKES, WINNER, Choices
from evalstore.inputs.merge import Merge
from evalstore.store import tables
from evalstore.store.entrants import imported_scorer
from evalstore.store.session import Session
from evalstore.store.statements import Query


class ModelPreferences(Choices):
    """`ingest preferences --judge` gives these."""

    name = "model-preferences"
    table = tables.model_preferences
    form = Form(
        "preferences",
        required=(("topic",), ("a",), ("b",), ("winner",)),
        optional=(*COLUMNS, "scorer", "explanation"),
    )
    subject = ("topic", "a", "b", "scorer")
    takes = (*TAKES, "judge", "explanation")
    listed = False

    def chooser(self, record: Record, reading: Reading) -> Row:
        scorer = to_key(reading.options.judge) or take(record, "scorer", to_key)
        if scorer is None:
            raise UsageError("Name the model that made these choices, with --judge NAME.")
        named = reading.options.roles.get("explanation")
        column = key_of(named[0][1]) if named else "explanation"
        return {"scorer": scorer, "explanation": take(record, column, to_text) or None}

    def before(self, merge: Merge) -> None:
        """A scorer judges one criterion, so a file with several gives `NAME:criterion` for each."""
        merge.rewrite(
            """
            select * replace (
                case when count(distinct criterion) over (partition by scorer) > 1
                    then scorer || ':' || criterion else scorer
                end as scorer
            )
            from incoming
            """
        )
        merge.refuse(
            'the scorer "{scorer}" chooses by {stored}, and not by {criterion}. Give these choices '
            "another --judge.",
            """incoming
            join (select distinct scorer, criterion as stored from stored) using (scorer)
            where criterion != stored""",
        )
        session = merge.session
        for name in session.column("select distinct scorer from incoming order by 1"):
            _record_scorer(session, name)
        super().before(merge)

    def exported(self, session: Session, name: str | None) -> Query:
        return f"""
            select
                scorer, topic, a, b, criterion, text_digest, sources_digest, lapsed, shown_first,
                {WINNER} as winner, explanation
            from model_preferences where dataset = :dataset order by all
        """


def _record_scorer(session: Session, name: str) -> None:
    if session.first(tables.model_preferences, scorer=name):
        return
    is_taken = session.first(tables.scorers, scorer=name) or session.first(
        tables.rules, scorer=name
    )
    if is_taken or registry.is_reserved_scorer(name):
        raise InputError(f'"{name}" is the name of another scorer. Give another with --judge.')
    session.insert(tables.scorers, [imported_scorer(name)])
