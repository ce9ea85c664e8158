"""Judging recipes rather than single sets, which takes the variance between their seeds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import between_recipes
from evalstore.stats.systems import Versus
from evalstore.store import catalog, results
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.store.spool import to_json


def families(session: Session) -> dict[str, list[str]]:
    """For each set that was trained from a seed, all that differ from it in nothing else."""
    found = defaultdict[str, list[str]](list)
    for name, each in catalog.vector_sets(session).items():
        if "seed" in (settings := each.recipe.get("settings", {})):
            found[
                to_json([each.method, each.recipe | {"settings": settings | {"seed": 0}}])
            ].append(name)
    return {name: names for names in found.values() for name in names}


def current(session: Session, names: Sequence[str]) -> dict[Key, Estimate]:
    states = results.states(session, "vectors")
    stored = results.read(session, board="vectors", sliced_by="", entrant=list(names))
    return {
        key: found
        for key, found in stored.items()
        if states[key].usable and found.value is not None
    }


def caveat(families: Mapping[str, list[str]], names: Sequence[str]) -> str | None:
    if any(len(families[name]) < 2 for name in names if name in families):
        return "with one seed, this speaks for these two sets and not for their recipes"
    return None


def between(
    stored: Mapping[Key, Estimate], key: Key, a: Sequence[str] | None, b: Sequence[str] | None
) -> Versus | None:
    """Two recipes in the key's ranking. None unless each has several seeds there."""
    sides = [
        [stored[k] for name in names or () if (k := key._replace(entrant=name)) in stored]
        for names in (a, b)
    ]
    if a == b or min(map(len, sides)) < 2:
        return None
    one, other = (Estimate(fmean(e.value or 0 for e in side), n=side[0].n) for side in sides)
    return Versus(one, other, between_recipes(*sides))
