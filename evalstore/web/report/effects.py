"""What text, part of speech and dimension are worth: pairs of recipes that differ in only one."""

from itertools import permutations
from typing import Any

from evalstore.boards.vectors import seeds
from evalstore.stats.significance import difference
from evalstore.store import entrants, results
from evalstore.store.session import Session
from evalstore.wording import Words

_FACTORS = {"text": "Text", "pos": "Part of speech", "dim": "Dimension"}
# Each change is shown in the direction of more text, fewer words and more dimensions.
_ORDER = {"title": 0, "body": 1, "full": 2, "raw": 0, "content": 1, "noun": 2}


def read(session: Session, metric: str, say: Words) -> list[dict[str, Any]]:
    """The paired difference that each change makes to the metric."""
    ranked = session.counts(
        "standings", "entrant", where="rank > 0", board="vectors", metric=metric
    )
    stored = results.read(
        session, board="vectors", metric=metric, sliced_by="", entrant=list(ranked)
    )
    estimates = {key.entrant: found for key, found in stored.items()}
    recipes = {
        made.name: made.recipe | made.recipe["settings"] | {"settings": None, "method": made.method}
        for made in entrants.vector_sets(session).values()
        if made.recipe and made.name in estimates
    }
    found, families = [], seeds.families(session)
    # A recipe stands once, for all its seeds.
    firsts = {next(n for n in families.get(name, [name]) if n in recipes) for name in recipes}
    recipes = {name: recipes[name] | {"seed": None} for name in sorted(firsts)}
    by_seed = seeds.current(session, list(families))
    for (before, old), (after, new) in permutations(recipes.items(), 2):
        changed = [key for key in old | new if old.get(key) != new.get(key)]
        if len(changed) != 1 or (factor := changed[0]) not in _FACTORS:
            continue
        was, now = old[factor], new[factor]
        if None not in (was, now) and _ORDER.get(was, was) < _ORDER.get(now, now):
            ranking = results.Key("vectors", metric, "")
            seeded = seeds.between(by_seed, ranking, families.get(after), families.get(before))
            gap = seeded.gap if seeded else difference(estimates[after], estimates[before])
            told = ("parent", "reduce", "precision") if old.get("parent") else ("method", *_FACTORS)
            others = [str(old[key]) for key in told if key != factor and old.get(key)]
            change = {"factor": say(_FACTORS[factor]), "change": f"{was} → {now}"}
            change |= {"with": ", ".join(others), "from": before, "to": after}
            found.append(change | {"value": gap.value, "ci_low": gap.low, "ci_high": gap.high})
    found.sort(key=lambda row: list(map(say, _FACTORS.values())).index(str(row["factor"])))
    return found
