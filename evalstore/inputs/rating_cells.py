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
        given = pairs(self._reading.options.scale)
        self._given = {name and fold_name(name): Scale.parse(scale) for name, scale in given}
        self._declared: dict[str, tuple[Scale, int]] = {}

    def rows(
        self, record: Record, line: int, name: str, values: list[float | None], column: str | None
    ) -> Iterator[Row]:
        """`column` is given where it stands for a rater."""
        scale, superseded = self._scale(record, name), bool(take(record, "superseded", to_flag))
        row = {"kind": "judgments", "criterion": name, "superseded": superseded}
        raters = self._raters(record, name, len(values), column)
        for value, rater in zip(values, raters, strict=True):
            if value is None:
                continue
            if scale and not superseded:
                scale.check(name, value)
                self._declared.setdefault(name, (scale, line))
            yield row | {"value": value, "rater": rater, "scaled": bool(scale)}

    def scales(self, criteria: Collection[str]) -> Iterator[Row]:
        """Those that were declared, as rows of criteria."""
        if unknown := sorted(name for name in self._given if name and name not in criteria):
            raise UsageError(f"--scale names {quote(unknown[0])}, which is no criterion here.")
        for name, (scale, line) in self._declared.items():
            place = {"file": self._values.table.file, "line": line}
            yield {"kind": "criteria", "criterion": name} | scale._asdict() | place

    def _scale(self, record: Record, name: str) -> Scale | None:
        """As --scale, a rating sheet or the words pass and fail declare it."""
        usual = Scale(0, 1) if "verdicts" in self._values.kinds[name] else self._given.get(None)
        earlier, _ = self._declared.get(name, (None, 0))
        stated = {self._given.get(name, usual), sheets.scale(record, name), earlier}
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
