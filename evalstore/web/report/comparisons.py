"""Why a verdict is what it is: two entrants item by item, and slice by slice."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa

from evalstore.boards import losses, slices
from evalstore.boards.board import Board
from evalstore.boards.catalogue import BOARDS
from evalstore.boards.pairs import Rivalry
from evalstore.boards.requests import Asked
from evalstore.jobs.runner import Runner
from evalstore.notes import Notes
from evalstore.stats.gate import GateVerdict
from evalstore.store import versions
from evalstore.store.results import Key
from evalstore.verdicts import margins
from evalstore.verdicts.checks import Check, checked, ranking_of
from evalstore.verdicts.choices import with_dataset
from evalstore.verdicts.commands import Remedy, listed
from evalstore.verdicts.duels import Duel
from evalstore.web.report import cases
from evalstore.web.report.cases import Case
from evalstore.web.report.rankings import Titled

OPEN_CASES = 3
"""So many losses, and as many wins, are in view. The others are a click away."""
_CASES = 20
_SLICES = 30
_OF_THE_GAP = ("failed_outputs", "missing_samples", "few_unscored", "unpaired", "no_shared_rater")


class Gap(NamedTuple):
    """How far the first entrant is ahead, as a whole or in a slice, and what the gate says."""

    slice: str
    own: float | None
    """The first entrant's value."""
    value: float | None
    ci_low: float | None
    ci_high: float | None
    n: int
    verdict: GateVerdict
    is_worse: bool
    """Whether it is shown to be worse by more than the margin, before any correction."""

    @classmethod
    def of(cls, check: Check) -> "Gap":
        pair = check.pair
        gap = pair.versus.gap
        value, low, high = gap.value, gap.low, gap.high
        if not pair.higher_is_better:
            value, low, high = (None if end is None else -end for end in (value, high, low))
        own = pair.versus.a.value
        n = min(pair.versus.a.n, pair.versus.b.n)
        return cls(pair.key.slice, own, value, low, high, n, check.verdict, check.fails_alone)


class Sliced(NamedTuple):
    """The gaps of one ranking, in the slices of one column. The worst come first."""

    ranking: Titled
    column: str
    margin: float
    gaps: list[Gap]
    total: int

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [gap._asdict() for gap in self.gaps]


@dataclass(frozen=True, eq=False)
class Comparison:
    ranking: Titled
    name: str
    rival: str
    gap: Gap
    notes: Notes
    """What the gap counts that the board does not, or what is wrong with it."""
    has_samples: bool
    sliced: list[Sliced]
    within: str | None
    """The slice that the losses are from, if it is shown to be worse and the whole is not."""
    lost_within: int
    lost: int
    won: int
    tied: int
    losses: list[Case]
    wins: list[Case]
    command: str
    """It lists every item."""

    @property
    def weakest_slice(self) -> tuple[str, float] | None:
        """Where the first entrant's own value is worst, whatever its rival's, and that value."""
        values = {
            f"{part.column}={gap.slice}": gap.own
            for part in self.sliced
            for gap in part.gaps
            if part.ranking is self.ranking and part.total == len(part.gaps) and gap.own is not None
        }
        worst = max if self.ranking.is_better_low else min
        return worst(values.items(), key=lambda item: item[1]) if len(values) > 1 else None

    @property
    def has_tested_slices(self) -> bool:
        return any(gap.ci_low is not None for part in self.sliced for gap in part.gaps)

    def worse_slices(self, verdict: str) -> list[str]:
        """The slices that are shown to be worse, and on which that is the gate's verdict."""
        names = [
            f"{part.column}={gap.slice}"
            for part in self.sliced
            for gap in part.gaps
            if gap.is_worse and gap.verdict == verdict
        ]
        return list(dict.fromkeys(names))


def read(
    runner: Runner, dataset: str, pair: Sequence[str], rankings: Sequence[Titled], share: float
) -> Comparison:
    """The cases are of the first ranking. Slices are checked in all of them, as the gate does."""
    name, rival = pair
    ranking = rankings[0]
    with runner.reading(dataset) as session:
        board = BOARDS[ranking.key.board](session)
        options = with_dataset(session, ())
        has_samples = board.name == "systems" and len(versions.series_of(session, pair)) > 2
    whole, in_slices = _checks(runner, board, pair, rankings)

    key = ranking.key.of(name)
    worse = [c.pair for c in in_slices if c.fails_alone and ranking_of(c.pair.key) == ranking.key]
    worst = None
    if worse and not whole.fails_alone:
        worst = min(worse, key=lambda pair: Duel(rival, pair).lead)
    count = max(OPEN_CASES, int(_CASES * share))
    with runner.reading(dataset) as session:
        found = losses.extremes(session, board, key, rival, count)
        in_slice = losses.extremes(session, board, worst.key, rival, count) if worst else found
    if not found.shared and whole.pair.versus.caveat:
        # The two were run on different topics, so neither has lost on the other's.
        nothing = found.losses[:0]
        found = in_slice = losses.Extremes(nothing, nothing, lost=0, won=0, tied=0, shared=0)
        in_slices = []
    shown = cases.read(runner, dataset, key, rival, pa.concat_tables([in_slice.losses, found.wins]))
    remedy = Remedy.of(
        "see_items", "compare", "--metric", listed(key.metric), "--items", names=pair
    )
    return Comparison(
        ranking=ranking,
        name=name,
        rival=rival,
        gap=Gap.of(whole),
        notes=tuple(note for note in whole.notes if note.code in _OF_THE_GAP),
        has_samples=has_samples,
        sliced=_sliced(in_slices, {ranking.key: ranking for ranking in rankings}),
        within=f"{worst.key.sliced_by}={worst.key.slice}" if worst else None,
        lost_within=in_slice.lost,
        lost=found.lost,
        won=found.won,
        tied=found.tied,
        losses=shown[: len(in_slice.losses)],
        wins=shown[len(in_slice.losses) :],
        command=" ".join([remedy.command, *map(shlex.quote, options)]) + remedy.operands,
    )


def _checks(
    runner: Runner, board: Board, pair: Sequence[str], rankings: Sequence[Titled]
) -> tuple[Check, list[Check]]:
    """The gate's check of the first ranking, and its checks of slices. No margin is one of 0."""
    name, rival = pair
    keys = [ranking.key for ranking in rankings]
    with runner.reading(board.dataset) as session:
        kept = margins.by_ranking(session, board, margins.kept(session), keys)
        asked = Asked((name, rival), board.dataset, by=slices.kept_columns(session), strict=True)
    rivalry = Rivalry(runner, board, asked, keys)
    pairs = rivalry.pairs([keys[0].of(name)], rival)
    for key in filter(board.keeps_slices, keys):
        pairs += rivalry.pairs(rivalry.slices(key.of(name)), rival)
    whole, *in_slices = checked(pairs, dict.fromkeys(keys, 0.0) | kept)
    return whole, in_slices


def _sliced(checks: Sequence[Check], rankings: dict[Key, Titled]) -> list[Sliced]:
    parts = []
    for key, group in groupby(checks, lambda check: check.pair.key._replace(slice="")):
        of_column = list(group)
        gaps = sorted(map(Gap.of, of_column), key=lambda gap: (not gap.is_worse, gap.value or 0))
        ranking = rankings[ranking_of(key)]
        margin = of_column[0].margin
        parts.append(Sliced(ranking, key.sliced_by, margin, gaps[:_SLICES], len(gaps)))
    return parts
