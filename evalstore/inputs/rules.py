"""Rules: checks that every summary should pass. All the rows of one name are one rule."""

from collections.abc import Iterator

from evalstore.formats.reading.cells import Record, take, to_required_key, to_text
from evalstore.formats.reading.header import Form, fold_name
from evalstore.formats.reading.problems import BadValueError, Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.inputs.kind import InputKind
from evalstore.inputs.merge import Merge
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.store.statements import Query
from evalstore.summaries.rules import CHECKS
from evalstore.text.normalize import fold

_PREFIX = f"{tables.RULE}:"
_PARTS_OF_OPTIONS = ",=@:"


class Rules(InputKind):
    name = "rules"
    table = tables.rules
    form = Form(name, required=(("rule",), ("check",)), optional=("value",), unused=("scorer",))
    label = "{scorer}"
    key = ("scorer",)
    several = "true"
    removable = True

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        def convert(record: Record, line: int) -> Iterator[Row]:
            scorer = take(record, "rule", _to_scorer)
            check = take(record, "check", _to_check)
            typed = take(record, "value", to_text)
            try:
                value = CHECKS[check].tidy(typed)
            except ValueError as error:
                raise BadValueError(f"the value of {scorer} {error}") from None
            yield {"scorer": scorer, "check_name": check, "value": value}

        yield from table.rows(reading, convert)
        table.report_ignored(self.form, reading)

    def before(self, merge: Merge) -> None:
        merge.refuse(
            "{scorer} is the name of another scorer. Rename the rule.",
            "incoming semi join "
            f"(from scorers where dataset = :dataset and kind != '{tables.RULE}') using (scorer)",
        )

    def dependents(self, session: Session) -> None:
        session.delete(tables.margins, ranking=list(session.counts(tables.rules, "scorer")))

    def exported(self, session: Session, name: str | None) -> Query:
        return f"""
            select substr(scorer, {len(_PREFIX) + 1}) as rule, check_name as "check", value, scorer
            from rules where dataset = :dataset order by all
        """


def _to_scorer(cell: object) -> str:
    name = "_".join(fold(to_required_key(cell)).removeprefix(_PREFIX).split())
    if not name or set(name) & set(_PARTS_OF_OPTIONS):
        raise BadValueError(f"cannot be a name: an option could not hold {_PARTS_OF_OPTIONS}")
    return _PREFIX + name


def _to_check(cell: object) -> str:
    name = fold_name(to_required_key(cell))
    if name not in CHECKS:
        raise BadValueError(f"is no check. Choose from {', '.join(CHECKS)}.")
    return name
