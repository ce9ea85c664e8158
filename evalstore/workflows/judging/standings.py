"""The standings in words, for the owner's terminal. Raters never see them."""

from collections.abc import Mapping

from evalstore.stats.sequential import MOST_ITEMS, Standing


def described(standings: Mapping[str, Standing], called: str) -> str:
    return "\n".join(f"{name}: {_line(found, called)}" for name, found in standings.items())


def _line(found: Standing, called: str) -> str:
    rated = f"{found.items + found.uncounted:,} {called} rated"
    rated += f" ({found.uncounted:,} with nothing related)" if found.uncounted else ""
    if found.items and found.unranked:
        return f"{rated}. Not settled: more ratings are needed to rank {', '.join(found.unranked)}."
    if not (found.leader and found.rival):
        return f"{rated}. No leader yet."
    first, second = (f"{name} ({found.values[name]:.3g})" for name in (found.leader, found.rival))
    if found.settled:
        return f"{rated}. Settled: {first} is best, ahead of {second}."
    outlook = f"About {found.more:,} more would" if found.more else f"{MOST_ITEMS:,} would not"
    return f"{rated}. Not settled: {first} against {second}. {outlook} settle it at this gap."
