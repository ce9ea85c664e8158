"""Judging recipes rather than single sets, which takes the variance between their seeds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from evalstore.notes import Note
from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import Versus, between_recipes
from evalstore.store import entrants, results, spool
from evalstore.store.results import Key
from evalstore.store.session import Session


def families(session: Session) -> dict[str, list[str]]:
    """For each set that was trained from a seed, all that differ from it in nothing else."""
    by_recipe = defaultdict[str, list[str]](list)
    for name, vector_set in entrants.vector_sets(session).items():
        settings = vector_set.recipe.get("settings", {})
        if "seed" in settings:
            unseeded = vector_set.recipe | {"settings": settings | {"seed": 0}}
            by_recipe[spool.to_json([vector_set.method, unseeded])].append(name)
    return {name: names for names in by_recipe.values() for name in names}


def current(session: Session, names: Sequence[str]) -> dict[Key, Estimate]:
    """The results of the named vector sets that are up to date and have a value."""
    states = results.states(session, "vectors")
    stored = results.read(session, board="vectors", sliced_by="", entrant=list(names))
    return {
        key: estimate
        for key, estimate in stored.items()
        if states[key].usable and estimate.value is not None
    }


def caveat(families: Mapping[str, list[str]], names: Sequence[str]) -> Note | None:
    if any(len(families[name]) < 2 for name in names if name in families):
        return Note("one_seed")
    return None


def between(
    stored: Mapping[Key, Estimate], key: Key, a: Sequence[str] | None, b: Sequence[str] | None
) -> Versus | None:
    """Two families of sets in the key's ranking. None unless each has several seeds there."""
    one = [stored[key.of(name)] for name in a or () if key.of(name) in stored]
    other = [stored[key.of(name)] for name in b or () if key.of(name) in stored]
    if a == b or min(len(one), len(other)) < 2:
        return None
    return Versus(_mean(one), _mean(other), between_recipes(one, other))


def _mean(estimates: list[Estimate]) -> Estimate:
    return Estimate(fmean(estimate.value or 0 for estimate in estimates), n=estimates[0].n)
