"""Cells to moments in UTC. A date that can be read in two ways is refused, never guessed."""

import re
from datetime import UTC, date, datetime, timedelta, timezone

from evalstore.formats.reading.cells import to_plain
from evalstore.formats.reading.problems import AmbiguousError, BadValueError

_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-][\d:]{2,5})?)?")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_TIME = (
    r"(?: ?\(\w{1,3}\))?"
    r"(?:(?:T|,? ?)(?P<hour>\d\d?)[:時](?P<minute>\d\d?)分?"
    r"(?::?(?P<second>\d\d?)(?:[.,](?P<fraction>\d+))?秒?)? ?(?P<half>[ap]m)?)?"
    r" ?(?P<zone>Z|UTC|[A-Z]{2,3}T)?"
    # Straight after a date, a hyphen may start an hour: 2024-01-31-05.
    r" ?(?:(?P<sign>\+|(?(hour)-|(?<!\d)-))(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
)
_ZONES = {"": 0, "Z": 0, "UTC": 0, "GMT": 0, "JST": 9}
_FORMS = [
    re.compile(form + r"(?!\d)" + _TIME, re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)(?: ?日)?",
        r"(?P<year>19\d\d|20\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        _WEEKDAY + _DAY + r"[ -](?P<month>[a-z]{3,9})\.?,?[ -](?P<year>\d{4})",
        _WEEKDAY + r"(?P<month>[a-z]{3,9})\.? " + _DAY + r",? (?P<year>\d{4})",
        r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark)(?P<year>\d{4})",
    )
]
_COUNTS = {
    "unix": (datetime(1970, 1, 1), timedelta(seconds=1)),
    "unix-ms": (datetime(1970, 1, 1), timedelta(milliseconds=1)),
    "excel": (datetime(1899, 12, 30), timedelta(days=1)),
}


def to_moment(cell: object, date_format: str | None = None) -> datetime | None:
    """The cell as a naive UTC time. A time without a zone is taken to be UTC already."""
    if cell is None:
        return None
    try:
        if isinstance(cell, datetime):
            moment = cell
        elif isinstance(cell, date):
            moment = datetime(cell.year, cell.month, cell.day)
        elif (text := to_plain(cell)) is None:
            return None
        else:
            moment = _parse_as(text, date_format) if date_format else _parse(text)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError, re.error):
        if date_format:
            raise BadValueError(
                f'does not fit --date-format "{date_format}". Mend either.'
            ) from None
        raise BadValueError(
            "is not a date that can be read. Write it as 2024-01-31, or pass --date-format."
        ) from None


class DateColumn:
    """Reads one column's dates, which must all put the day and the month in one order."""

    def __init__(self, date_format: str | None) -> None:
        self._format, self._firsts = date_format, dict[bool, str]()

    def __call__(self, cell: object) -> datetime | None:
        moment = to_moment(cell, self._format)
        if moment is None or not isinstance(cell, str) or cell[:4].isdecimal():
            return moment
        lead = re.match(r"(\d\d?)([-/.])(\d\d?)\2\d{4}", to_plain(cell) or "")
        if lead and not self._format and int(lead[1]) != int(lead[3]):
            day_first = int(lead[1]) > 12
            self._firsts.setdefault(day_first, lead[0])
            if other := self._firsts.get(not day_first):
                raise AmbiguousError(f'has day and month in another order than "{other}". Use one.')
        return moment


def _parse_as(text: str, date_format: str) -> datetime:
    if date_format in _COUNTS:
        origin, unit = _COUNTS[date_format]
        return origin + float(text) * unit
    return datetime.strptime(text, date_format)


def _parse(text: str) -> datetime:
    if _ISO.fullmatch(text):
        return datetime.fromisoformat(text)
    for form in _FORMS:
        if match := form.fullmatch(" ".join(text.split())):
            return _assemble(match.groupdict(""))
    if text.replace(".", "", 1).isdecimal():
        raise AmbiguousError(
            "is a number. Write it as 2024-01-31, or say what it counts with "
            "--date-format unix, unix-ms or excel."
        )
    raise ValueError(text)


def _assemble(parts: dict[str, str]) -> datetime:
    month, day = _month_and_day(parts)
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    if parts["sign"]:
        offset = timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"] or 0))
    elif parts["zone"].upper() in _ZONES:
        offset = timedelta(hours=_ZONES[parts["zone"].upper()])
    else:
        raise AmbiguousError("names a zone that is not known. Write its offset, such as -05:00.")
    zone = timezone(-offset if parts["sign"] == "-" else offset)
    microsecond = int(parts["fraction"][:6].ljust(6, "0"))
    return datetime(int(parts["year"]), month, day, hour, minute, second, microsecond, zone)


def _month_and_day(parts: dict[str, str]) -> tuple[int, int]:
    if "first" in parts:
        first, other, mark = int(parts["first"]), int(parts["other"]), parts["mark"]
        if first != other and 1 <= first <= 12 and 1 <= other <= 12:
            raise AmbiguousError(
                f"may be {_MONTHS[first - 1]} {other} or {_MONTHS[other - 1]} {first}. "
                f"Pass --date-format %m{mark}%d{mark}%Y or --date-format %d{mark}%m{mark}%Y"
                + (", followed by the time's pattern, such as %H:%M." if parts["hour"] else ".")
            )
        return min(first, other), max(first, other)
    if parts["month"].isdecimal():
        return int(parts["month"]), int(parts["day"])
    starts = [name.startswith(parts["month"].title()) for name in _MONTHS]
    return starts.index(True) + 1, int(parts["day"])
