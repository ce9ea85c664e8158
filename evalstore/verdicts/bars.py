"""Fixed bars: `--at-least` and `--at-most`. An entrant clears one with its whole interval."""

from dataclasses import dataclass

from evalstore.boards.evidence import Solo
from evalstore.stats.gate import GateVerdict


@dataclass(frozen=True)
class Bar:
    solo: Solo
    value: float
    is_floor: bool
    """True for `--at-least`."""

    @property
    def verdict(self) -> GateVerdict:
        """A pass must hold at worst, and a failure as seen."""
        estimate = self.solo.estimate
        if estimate.low is None or estimate.high is None:
            return GateVerdict.UNDECIDED
        low, high = self.solo.at_best or (estimate.low, estimate.high)
        if not self._is_cleared_by(high if self.is_floor else low):
            return GateVerdict.FAIL
        if self.solo.at_worst and all(map(self._is_cleared_by, self.solo.at_worst)):
            return GateVerdict.PASS
        return GateVerdict.UNDECIDED

    def _is_cleared_by(self, value: float) -> bool:
        return value >= self.value if self.is_floor else value <= self.value
