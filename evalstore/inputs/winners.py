"""The winner of a preference: a side, a tie, the name of a system, or a number between sides."""

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.cells import to_key, to_plain
from evalstore.formats.reading.header import fold_name
from evalstore.formats.reading.numbers import NotANumberError, NumberReader
from evalstore.formats.reading.options import pairs
from evalstore.formats.reading.problems import AmbiguousError, Reading, plain_spelling
from evalstore.formats.reading.table import FileTable
from evalstore.inputs import sheets

_SHARES = {"a": 1.0, "b": 0.0, "tie": 0.5}
_WORDS = {
    word: _SHARES[meaning]
    for meaning, words in {
        "a": "a model_a left 左",
        "b": "b model_b right 右",
        "tie": "tie tie_(bothbad) draw equal equally_good same both neither 引き分け 同じ 同等",
    }.items()
    for word in words.split()
}


class Winners:
    """Reads the winners of one table."""

    def __init__(self, reading: Reading, table: FileTable) -> None:
        self.decided = 0
        self.empty = 0
        self._missing = {_folded(word) for _, word in pairs(reading.options.missing)}
        self._numbers = NumberReader(reading.options.decimal, table.semicolons)
        typed = reading.options.winner
        given = pairs(typed.split(",") if isinstance(typed, str) else typed)
        self._by_name = (None, "systems") in given
        self._own = {_folded(w): _SHARES.get(meaning.lower()) for w, meaning in given if w}
        if None in self._own.values() or len(self._own) + self._by_name < len(given):
            raise UsageError("--winner is WORD=a, WORD=b or WORD=tie, or else the word systems.")
        is_export = "text_digest" in table.columns and not sheets.is_sheet(table.columns)
        if is_export and not self._own:
            self._own = {"1": _SHARES["a"], "0": _SHARES["b"]}  # An export gives a's share.

    def share(self, cell: object, a: str, b: str) -> float | None:
        """The share of the win that goes to a, or None for an empty cell."""
        word = _folded(to_key(cell) or "")
        named = {_folded(a): 1.0, _folded(b): 0.0}.get(word)
        side = _WORDS.get(word)
        is_empty = word in self._missing or (to_plain(cell) is None and word != "none")
        if word in self._own:
            named = side = self._own[word]
        elif named is None and is_empty:
            self.empty += 1
            return None
        elif named is None and side is None:
            side = self._between_the_sides(cell)
        elif None not in (named, side) and named != side and not self._by_name:
            raise AmbiguousError(
                "may be a side or a system's name. Pass --winner a=a,b=b or --winner systems."
            )
        self.decided += 1
        return side if named is None else named

    def finish(self, table: FileTable, reading: Reading) -> None:
        """Refuse a table that has no winner, and tell of any that are empty."""
        if not (self.decided or reading.problem_count):
            raise InputError(f"{table.file} holds no preferences: every winner is empty.")
        if self.empty:
            reading.notify(f"{table.file}: empty winners left out as missing: {self.empty:,}.")

    def _between_the_sides(self, cell: object) -> float:
        """With `--winner 1=a,2=b`, 1.75 gives a quarter of the win to a."""
        number = self._number(cell)
        if number is None:
            raise AmbiguousError(
                "is not a, b, tie or one of the row's systems. If it stands for one, say so, as "
                "in --winner True=a,False=b."
            )
        ends = [
            [self._number(word) for word, share in self._own.items() if share == _SHARES[side]]
            for side in "ab"
        ]
        match ends:
            case [float(for_a)], [float(for_b)] if min(for_a, for_b) <= number <= max(for_a, for_b):
                return (number - for_b) / (for_a - for_b)
        raise AmbiguousError(
            "is a number. Say which stands for a and which for b, as in --winner 1=a,2=b. "
            "Any between those is a share of the win."
        )

    def _number(self, cell: object) -> float | None:
        try:
            return self._numbers(cell)
        except NotANumberError:
            return None


def _folded(word: str) -> str:
    return fold_name(plain_spelling(word))
