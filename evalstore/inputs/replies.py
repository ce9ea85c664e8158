"""Paid replies, as `export` writes them. Stores that pool them never pay for one request twice."""

import uuid
from collections.abc import Iterator
from datetime import UTC, datetime

import pyarrow as pa

from evalstore.endpoints.chat import Reply
from evalstore.formats.reading.cells import Record, take, to_key, to_required_key, to_text
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.numbers import NumberReader
from evalstore.formats.reading.problems import BadValueError, Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.inputs.kind import InputKind
from evalstore.inputs.merge import Merge
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.store.spool import to_json
from evalstore.store.statements import Query

_TOKENS = ("prompt_tokens", "completion_tokens")


class Replies(InputKind):
    """`asked` is the model that a request named, and `model` the one that answered it."""

    name = "replies"
    table = tables.replies
    form = Form(
        name,
        required=(("request",), ("asked",), ("server",), ("reply",)),
        optional=("model", "finish", *_TOKENS, "seconds"),
    )
    label = "the reply to request {request}"
    content = ("reply",)
    extra = (("asked", pa.string()), ("server", pa.string()), ("is_answer", pa.bool_()))
    listed = False
    founds = True

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        numbers = NumberReader(reading.options.decimal, table.semicolons)

        def convert(record: Record, line: int) -> Iterator[Row]:
            reply = Reply(
                take(record, "reply", _as_written),
                take(record, "finish", to_key),
                take(record, "model", to_key),
                take(record, "prompt_tokens", _to_count),
                take(record, "completion_tokens", _to_count),
                take(record, "seconds", numbers),
            )
            row: Row = {name: take(record, name, to_required_key) for name in ("request", "asked")}
            row["server"] = take(record, "server", to_required_key).removeprefix("#")
            yield row | reply._asdict() | {"is_answer": reply.is_answer}

        yield from table.rows(reading, convert)
        table.report_ignored(self.form, reading)

    def before(self, merge: Merge) -> None:
        """Two runs may have got different answers. The first to be stored stays, since scores
        were read from it."""
        session = merge.session
        merge.changes.unchanged += merge.discard("not is_answer")
        _drop_stored_faults(merge)
        session.hold(
            "rivals",
            f"""
            with replies as (
                select {merge.key} as key, reply, -1 as position from stored
                union all select {merge.key}, reply, position from incoming
            ),
            firsts as (select key, arg_min(reply, position) as first from replies group by key)
            select file, request, model from incoming join firsts on key = {merge.key}
            where reply != first
            """,
        )
        # A request for the score alone ends in +, and follows up the reply beside it.
        dropped = merge.discard(
            "[file, rtrim(request, '+'), model] in (select [file, request, model] from rivals) "
            "or [file, request, model] in (select [file, request, model] from rivals)"
        )
        merge.tell(dropped, "Replies left out, as an earlier one answers their request otherwise")

        # One new run for each model and server, which `after` stores.
        session.execute(
            "update incoming set run_id = md5(:salt || asked || server)", salt=uuid.uuid4().hex
        )

    def after(self, merge: Merge) -> None:
        """A judge or a writer finds its replies by their runs."""
        judges = merge.session.rows("select distinct run_id, asked, server from incoming")
        runs = [_run(*judge) for judge in judges]
        merge.session.put(tables.runs, pa.Table.from_pylist(runs, tables.runs.arrow))

    def exported(self, session: Session, name: str | None) -> Query:
        # The # keeps a spreadsheet from taking the server's digest for a number.
        return """
            select request, settings ->> 'model' as asked, '#' || (settings ->> 'host') as server,
                model, finish, prompt_tokens, completion_tokens, replies.seconds, reply
            from replies join runs using (dataset, run_id)
            where dataset = :dataset order by asked, server, replies.rowid
        """


def _drop_stored_faults(merge: Merge) -> None:
    """A stored reply that is a server's fault gives way to an answer."""
    met = merge.session.rows(
        f"select {merge.key} as key, reply, finish from stored "
        f"where {merge.key} in (select {merge.key} from incoming)"
    )
    faults = [row.key for row in met if not Reply(row.reply, row.finish).is_answer]
    with merge.session.viewing("faults", pa.table({"key": pa.array(faults, pa.string())})):
        merge.session.delete(tables.replies, f"{merge.key} in (from faults)")
        merge.session.execute(f"delete from stored where {merge.key} in (from faults)")


def _run(run_id: str, asked: str, server: str) -> Row:
    return {
        "run_id": run_id,
        "kind": "ingest",
        "name": asked,
        "method": "grade",
        "settings": to_json({"model": asked, "host": server}),
        "versions": "{}",
        "signature": "",
        "status": "done",
        "details": "{}",
        "inputs": [],
        "started_at": datetime.now(UTC).replace(tzinfo=None),
        "seconds": 0,
    }


def _as_written(cell: object) -> str:
    text = to_text(cell)
    return cell if isinstance(cell, str) else text


def _to_count(cell: object) -> int | None:
    digits = to_text(cell)
    if digits and not (digits.isdecimal() and int(digits) < 2**63):
        raise BadValueError("is no count of tokens. Export the replies again.")
    return int(digits) if digits else None
