"""Whether more or less is better on a criterion or scorer. A mistake puts the worst first."""

import re
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.header import fold_name

_FAULTS = (
    "halluc|toxic|unfaithful|incorrect|inaccura|inconsisten|incoheren|irrelevan|harmful|unsafe"
    "|offensive|violation|mistake|(?<![a-z])(error|wrong|fail)|誤り|誤字|幻覚|ハルシネーション|有害|エラー"
)
_FAULT = re.compile(_FAULTS)
_ITS_ABSENCE = re.compile(
    rf"(?<![a-z])(no|non|not|without)[_-]?({_FAULTS})|({_FAULTS})[a-z]*[_-](free|pass)"
    "|pass[_/-]?fail|(なし|ない|なさ|無し)$"
)


@dataclass(frozen=True)
class Directions:
    """The names that a command gave to --lower-is-better and --higher-is-better."""

    lower: frozenset[str] = frozenset()
    higher: frozenset[str] = frozenset()

    @classmethod
    def of(cls, lower: Iterable[str], higher: Iterable[str]) -> "Directions":
        directions = cls(frozenset(map(fold_name, lower)), frozenset(map(fold_name, higher)))
        if both := directions.lower & directions.higher:
            raise UsageError(f'--lower-is-better and --higher-is-better both name "{min(both)}".')
        return directions

    def lower_is_better(self, name: str, known: bool | None) -> bool | None:
        """What the command says, else what was `known`. A name like a fault must have either."""
        if name in self.lower | self.higher:
            return name in self.lower
        if known is None and _FAULT.search(name) and not _ITS_ABSENCE.search(name):
            typed = shlex.quote(name)
            raise InputError(
                f'"{name}" sounds like a fault. If a higher value, a yes or being chosen means '
                f"more of it, pass --lower-is-better {typed}. If it means better, pass "
                f"--higher-is-better {typed}."
            )
        return known

    def check_among(self, names: Collection[str]) -> None:
        if unknown := (self.lower | self.higher) - set(names):
            raise UsageError(
                f'--lower-is-better or --higher-is-better names "{min(unknown)}", which is no '
                f"criterion or scorer here. Choose from {', '.join(sorted(names)) or 'none'}."
            )
