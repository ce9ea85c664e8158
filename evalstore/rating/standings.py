"""The standings in words, for the owner's terminal. Raters never see them."""

from collections.abc import Mapping

from evalstore.notes import worded
from evalstore.stats.sequential import MOST_ITEMS, Standing


def described(standings: Mapping[str, Standing], called: tuple[str, str]) -> str:
    return "\n".join(f"{name}: {_line(standing, called)}" for name, standing in standings.items())


def _line(standing: Standing, called: tuple[str, str]) -> str:
    count = standing.items + standing.uncounted
    one, several = called
    rated = f"{count:,} {one if count == 1 else several} rated"
    if standing.left is not None:
        return f"{rated}, and {standing.left:,} left. evalstore score says if that is enough."
    if standing.uncounted:
        rated += f" ({standing.uncounted:,} with nothing related)"
    if standing.items and standing.unranked:
        return (
            f"{rated}. Not settled: more ratings are needed to rank {', '.join(standing.unranked)}."
        )
    if not (standing.leader and standing.rival):
        return f"{rated}. No leader yet."
    first, second = (
        f"{name} ({standing.values[name]:.3g})" for name in (standing.leader, standing.rival)
    )
    if standing.blocks:
        return f"{rated}. Not settled: {first} against {second}, but {worded(standing.blocks)}."
    if standing.settled:
        return f"{rated}. Settled: {first} is best, ahead of {second}."
    outlook = (
        f"About {standing.more:,} more would" if standing.more else f"{MOST_ITEMS:,} would not"
    )
    return f"{rated}. Not settled: {first} against {second}. {outlook} settle it at this gap."
