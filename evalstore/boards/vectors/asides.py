"""What `compare` tells of two vector sets besides their gaps: how many neighbours they share, how
their recipes fare over seeds, and the categories in which they differ most."""

from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from typing import Any

from evalstore.boards.evidence import Pair
from evalstore.boards.requests import Asked
from evalstore.boards.vectors import searches, seeds
from evalstore.notes import Note, joined
from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import Difference, Versus
from evalstore.stats.student import ALPHA
from evalstore.store import entrants
from evalstore.store.database import Database
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.vectors.metrics import retrieval

OVERLAP = "neighbor_overlap"
_PRECISION = "neighbor_precision"
_CATEGORIES_SHOWN = 3
_FEW_SHARED = 0.5


def added(database: Database, asked: Asked, pairs: list[Pair]) -> list[Pair]:
    with database.reading(asked.dataset) as session:
        families = seeds.families(session)
        siblings = [sibling for name in asked.names for sibling in families.get(name, ())]
        by_seed = seeds.current(session, siblings)
        by_category = session.find("vector_categories", metric=_PRECISION, vector_set=asked.names)
    overlap = cache(partial(_overlap, database, asked))

    rows = []
    for pair in pairs:
        if pair.key.sliced_by or pair.remarks:
            rows.append(pair)
            continue
        row = replace(pair, caveats=joined(seeds.caveat(families, asked.names), pair.caveats))
        is_a_tie = pair.key.metric == _PRECISION and (pair.versus.gap.p or 0) >= ALPHA
        shared = overlap().value if is_a_tie else None
        if shared is not None and shared < _FEW_SHARED:
            row = row.remarked(Note("few_shared_neighbors", share=f"{shared:.0%}"))
        rows.append(row)
        if recipes := seeds.between(by_seed, pair.key, *map(families.get, asked.names)):
            over_seeds = replace(pair, key=pair.key._replace(criterion="recipes"), versus=recipes)
            rows.append(over_seeds.remarked(Note("over_seeds")))

    if not pairs or (not asked.metrics and overlap().value is not None):
        rows.append(_overlap_row(asked.names[0], overlap()))
    if not asked.by and any(pair.key.metric == _PRECISION for pair in pairs):
        rows += _widest_categories(by_category, asked.names)
    return rows


def _overlap_row(name: str, overlap: Estimate) -> Pair:
    row = Pair(Key("vectors", OVERLAP, name), Versus(overlap, overlap, Difference()))
    if overlap.value is None:
        return row
    return replace(row, finding=Note("shared_neighbors", share=f"{overlap.value:.0%}"))


def _overlap(database: Database, asked: Asked) -> Estimate:
    """The share of one set's nearest neighbours that the other has too."""
    with database.workspace.temporary() as folder:
        with database.reading(asked.dataset) as session:
            sets = entrants.vector_sets(session)
            if not all(name in sets and sets[name].state.usable for name in asked.names):
                return Estimate.undefined(Note("needs_two_sets"))
            reader = Reader(session)
            search = searches.among_evaluated(reader)
            first, second = asked.names
            a, a_lacks = searches.read_vectors(reader, first, search.candidates, folder / "a")
            b, b_lacks = searches.read_vectors(reader, second, search.candidates, folder / "b")
        if a_lacks or b_lacks:
            return Estimate.undefined(a_lacks or b_lacks)
        search = searches.with_neighbors(search, a)
        if not len(search.queries):
            return Estimate.undefined(Note("no_neighbors"))
        values = retrieval.overlap(retrieval.by_vectors(search.judged, b[search.query_rows], b))
    return Estimate(float(values.mean()), n=len(values))


def _widest_categories(rows: list[Any], names: tuple[str, ...]) -> list[Pair]:
    """These are chosen for their gaps, so a test of them would mislead."""
    by_category = defaultdict[str, dict[str, Estimate]](dict)
    for row in rows:
        by_category[row.category][row.vector_set] = Estimate(row.value, n=row.n)
    a, b = names
    pairs = [
        Pair.of_draws(Key("vectors", _PRECISION, a, category), estimates[a], estimates[b])
        for category, estimates in sorted(by_category.items())
        if len(estimates) == 2
    ]
    pairs.sort(key=lambda pair: -abs(pair.versus.gap.value or 0))
    return pairs[:_CATEGORIES_SHOWN]
