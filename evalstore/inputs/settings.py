"""The settings that `score` keeps, as `export` writes them, so that a team can commit them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from evalstore.errors import InputError
from evalstore.formats.reading.cells import Record, take, to_flag, to_required_key
from evalstore.formats.reading.dates import to_moment
from evalstore.formats.reading.header import Form, fold_name
from evalstore.formats.reading.numbers import NumberReader
from evalstore.formats.reading.problems import BadValueError, Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.inputs.kind import InputKind
from evalstore.inputs.merge import Changes, Merge
from evalstore.store import catalog, tables

MOST = {"seed": 2**31 - 1, "resamples": 100_000}
FEWEST_RESAMPLES = 100
CLICK_WINDOW = "a number of days, from an hour's 0.042 to 3650"


def _to_seed(cell: object) -> int:
    return _whole(cell, MOST["seed"])


def _to_resamples(cell: object) -> int:
    count = _whole(cell, MOST["resamples"])
    if 0 < count < FEWEST_RESAMPLES:
        raise BadValueError(f"is too few. Write 0 for no intervals, or {FEWEST_RESAMPLES} or more.")
    return count


def _whole(cell: object, most: int) -> int:
    digits = to_required_key(cell)
    if not digits.isdecimal() or int(digits[:20]) > most:
        raise BadValueError(f"is not a whole number from 0 to {most:,}.")
    return int(digits)


def is_click_window(days: float) -> bool:
    return 1 / 24 <= days <= 3650


def _to_click_window(cell: object) -> float:
    days = NumberReader(".")(cell)
    if days is None or not is_click_window(days):
        raise BadValueError(f"is not {CLICK_WINDOW}.")
    return days


def _to_assistant(cell: object) -> str:
    criterion, _, scorer = to_required_key(cell).partition("=")
    if not (criterion and scorer):
        raise BadValueError("is not CRITERION=SCORER.")
    return f"{fold_name(criterion)}={scorer.strip()}"


def _to_margin(cell: object) -> tuple[str, float]:
    ranking, _, number = to_required_key(cell).rpartition("=")
    margin = NumberReader(".")(number) if ranking else None
    if margin is None or margin < 0:
        raise BadValueError("is not RANKING=M, with a margin of 0 or more.")
    return ranking.strip(), margin


class _Setting(NamedTuple):
    column: str
    """Its column in the table `datasets`. Margins have a table of their own."""
    read: Callable[[object], Any]
    at_first: Any = None
    """What a new dataset has, which may be replaced without asking."""
    is_list: bool = False


_MARGIN = "margin"
_SETTINGS = {
    "seed": _Setting("seed", _to_seed, 0),
    "resamples": _Setting("resamples", _to_resamples, 1000),
    "exact": _Setting("exact", lambda cell: bool(to_flag(cell)), False),
    "global_intervals": _Setting("global_intervals", lambda cell: bool(to_flag(cell)), False),
    "split_at": _Setting("split_at", to_moment),
    "split_seed": _Setting("split_seed", _to_seed),
    "click_window": _Setting("click_window", _to_click_window),
    "by": _Setting("sliced_by", lambda cell: fold_name(to_required_key(cell)), is_list=True),
    "assist": _Setting("assisted", _to_assistant, is_list=True),
    _MARGIN: _Setting(_MARGIN, _to_margin, is_list=True),
}


class Settings(InputKind):
    """They are read from a view, and written to the tables behind it."""

    name = "settings"
    table = tables.settings
    form = Form(name, required=(("setting",), ("value",)))
    label = "the setting {setting}"
    listed = False

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        def convert(record: Record, line: int) -> Iterator[Row]:
            name = take(record, "setting", _to_name)
            take(record, "value", _SETTINGS[name].read)
            yield {"setting": name, "value": take(record, "value", to_required_key)}

        yield from table.rows(reading, convert)
        table.report_ignored(self.form, reading)

    def store(self, merge: Merge) -> Changes:
        """Each setting that the file names is replaced as a whole. The others stay."""
        session, changes = merge.session, Changes()
        stored = catalog.settings(session)
        stored[_MARGIN] = sorted(map(tuple, session.find(tables.margins, "ranking", "margin")))
        for name, new in _given(merge).items():
            setting = _SETTINGS[name]
            old = (
                sorted(stored[setting.column] or ()) if setting.is_list else stored[setting.column]
            )
            if old == new:
                changes.unchanged += 1
                continue
            if old in (setting.at_first, []):
                changes.added += 1
            elif merge.options.replace:
                changes.replaced += 1
            else:
                raise InputError(
                    f"The dataset keeps another {name}. Pass --replace to take the file's."
                )
            if name == _MARGIN:
                session.delete(tables.margins)
                session.insert(tables.margins, [{"ranking": r, "margin": m} for r, m in new])
            else:
                session.update(tables.datasets, {setting.column: new})
        return changes


def _to_name(cell: object) -> str:
    name = fold_name(to_required_key(cell)).strip("-").replace("-", "_")
    if name not in _SETTINGS:
        raise BadValueError(f"is not known. Write one of {', '.join(_SETTINGS)}.")
    return name


def _given(merge: Merge) -> dict[str, Any]:
    """The value of each setting in the file."""
    values = defaultdict[str, set[Any]](set)
    for name, cell in merge.session.rows("select setting, value from incoming order by position"):
        values[name].add(_SETTINGS[name].read(cell))
    given = {}
    for name, distinct in values.items():
        subjects = {_subject(name, value) for value in distinct}
        if len(subjects) < len(distinct):
            raise InputError(f"The setting {name} is given twice, with other values. Keep one.")
        given[name] = sorted(distinct) if _SETTINGS[name].is_list else distinct.pop()
    return given


def _subject(name: str, value: Any) -> object:
    """What a row sets. Two rows cannot set the same."""
    if name == _MARGIN:
        return value[0]
    return value.partition("=")[0] if _SETTINGS[name].is_list else name
