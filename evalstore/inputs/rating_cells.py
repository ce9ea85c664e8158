"""A cell of ratings as rows of judgments: who gave each, and on what scale."""

from collections.abc import Collection, Iterator

from evalstore.errors import UsageError
from evalstore.formats.reading.cells import Record, take, to_flag, to_key
from evalstore.formats.reading.header import fold_name
from evalstore.formats.reading.nested import unpacked
from evalstore.formats.reading.options import pairs
from evalstore.formats.reading.problems import AmbiguousError, Row, quote
from evalstore.formats.reading.values import ValueReader
from evalstore.inputs import sheets
from evalstore.inputs.criteria import Scale


class RatingCells:
    def __init__(self, values: ValueReader) -> None:
        self._values, self._reading = values, values.reading
        self._typed = {n and fold_name(n): scale for n, scale in pairs(self._reading.options.scale)}
        self.given = {name: Scale.parse(scale) for name, scale in self._typed.items()}
        """What --scale says of each name, and under None of all."""
        self._declared: dict[str, tuple[Scale, int]] = {}
        self._asked_pass_fail: set[str] = set()
        """The criteria that a sheet has asked as pass or fail."""

    def rows(
        self, record: Record, line: int, name: str, values: list[float | None], column: str | None
    ) -> Iterator[Row]:
        """`column` is given where it stands for a rater."""
        scale = self._scale(record, name)
        superseded = bool(take(record, "superseded", to_flag))
        row = {"kind": "judgments", "criterion": name, "superseded": superseded}
        row["lower_is_better"] = take(record, "lower_is_better", to_flag)
        raters = self._raters(record, name, len(values), column)
        for value, rater in zip(values, raters, strict=True):
            if value is None:
                continue
            if scale and not superseded:
                scale.check(name, value, is_pass_fail=self._is_said_pass_fail(name))
                sheets.check_value(record, name, value)
                self._declared.setdefault(name, (scale, line))
            yield row | {"value": value, "rater": rater, "scaled": bool(scale)}

    def scales(self, names: Collection[str]) -> Iterator[Row]:
        """The scales that were declared for criteria, as rows. `names` are the table's own."""
        if unknown := sorted(name for name in self.given if name and name not in names):
            raise UsageError(
                f"--scale names {quote(unknown[0])}, which is no criterion or scorer here."
            )
        for name, (scale, line) in self._declared.items():
            row = {"kind": "criteria", "criterion": name} | scale._asdict()
            typed = self._typed.get(name, self._typed.get(None))
            if typed and scale == Scale.parse(typed) == (0, 1):
                row["pass_fail"] = Scale.is_pass_fail(typed)
            elif name in self._asked_pass_fail:
                row["pass_fail"] = True
            yield row | {"file": self._values.table.file, "line": line}

    def _is_said_pass_fail(self, name: str) -> bool:
        return Scale.is_pass_fail(self._typed.get(name) or self._typed.get(None) or "")

    def _scale(self, record: Record, name: str) -> Scale | None:
        """As --scale, a rating sheet or the words pass and fail declare it."""
        usual = Scale(0, 1) if "verdicts" in self._values.kinds[name] else self.given.get(None)
        earlier, _ = self._declared.get(name, (None, 0))
        stated = {self.given.get(name, usual), earlier}
        if asked := sheets.asked(record).get(name):
            stated.add(asked.scale)
            if asked.is_pass_fail:
                self._asked_pass_fail.add(name)
        if len(scales := sorted(filter(None, stated))) > 1:
            raise AmbiguousError(f"{name} is on two scales, {scales[0]} and {scales[1]}. Use one.")
        return next(iter(scales), None)

    def _raters(
        self, record: Record, name: str, count: int, column: str | None
    ) -> list[str | None]:
        raters = take(record, "rater", _to_raters)
        if not any(raters):
            raters = [to_key(column or self._reading.options.rater)]
        elif column:
            raise AmbiguousError(f"{name} has a column for each rater, and a rater column too.")
        if not any(raters):
            return [None] * count
        if len(raters) != count:
            raise AmbiguousError(
                f"{name} has {count} ratings, and the row names {len(raters)} raters. "
                "Give one rater for each, or none."
            )
        for rater in raters:
            self._reading.check_spelling("rater", rater)
        return raters


def _to_raters(cell: object) -> list[str | None]:
    return list(map(to_key, names if isinstance(names := unpacked(cell), list) else [cell]))
