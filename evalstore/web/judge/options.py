"""What `judge` can be asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evalstore.errors import UsageError
from evalstore.formats.reading.problems import plain_spelling
from evalstore.inputs.directions import Directions
from evalstore.inputs.raters import rater_name
from evalstore.rating import sheet

_MOST_ITEMS = 10_000


@dataclass(frozen=True)
class JudgeOptions:
    """The options of `evalstore judge`."""

    task: str | None = None
    criteria: Sequence[str] = ()
    scale: str | None = None
    limit: int | None = None
    overlap: int | None = None
    rater: str | None = None
    export: str | Path | None = None
    host: str = "127.0.0.1"
    port: int = 8741
    vector_sets: Sequence[str] = ()
    systems: Sequence[str] = ()
    deal: Sequence[str] = ()
    directions: Directions = field(default_factory=Directions)

    def __post_init__(self) -> None:
        limit = self.limit or 0
        overlap = 1 if self.overlap is None else self.overlap
        if not 0 <= limit <= _MOST_ITEMS or overlap < 1 or not 0 <= self.port < 2**16:
            raise UsageError(
                f"--limit is 0 to {_MOST_ITEMS:,}, --overlap 1 or more, and --port below 65536."
            )
        if self.rater is not None:
            rater_name(self.rater)
        if len({plain_spelling(rater_name(name)) for name in self.deal}) < len(self.deal):
            raise UsageError("--deal names each rater once.")
        if self.deal and (self.export is None or self.rater):
            raise UsageError("--deal goes with --export, in place of --rater.")
        if self.export is not None:
            sheet.paths(Path(self.export), self.deal)
