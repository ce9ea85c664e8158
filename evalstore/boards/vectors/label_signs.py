"""What one entrant's results say of the labels. The signs are notes on its `search_judged`."""

from dataclasses import replace

import numpy as np

from evalstore.notes import Note
from evalstore.stats.estimate import Estimate
from evalstore.vectors.matrix import Flags, Integers
from evalstore.vectors.metrics.retrieval import DEPTH, TOP, Found, ndcg

_FEW_HOLES = 0.05
_POOLED_ZEROS = 0.25
_NEARLY_ALL = 0.99
_MOST = 0.75
_ENOUGH_LABELS = 30
_NEARLY_PERFECT = 0.9


def of_slice(judged: Estimate, found: Found, queries: Integers) -> Estimate:
    return judged.noted(_unlabelled(found, queries))


def of_whole(judged: Estimate, found: Found, are_hits: Flags) -> Estimate:
    """`found` also has the queries with no relevant article, which come after the `judged.n`
    others. `are_hits` marks the labels of the raters who never gave a 0."""
    is_relevant = found.gains > 0
    listed, unlabelled = _places(found)
    notes = [_unlabelled(found, np.arange(len(listed)))]
    in_top = found.expected(np.ones(TOP))
    zeros = in_top[~is_relevant].sum()
    if zeros and zeros >= _POOLED_ZEROS * (listed.sum() - in_top[is_relevant].sum()):
        notes.append(Note("pooled"))
    if _are_its_hits(found, are_hits, judged.n):
        notes.append(Note("pooled_hits"))
    # A list that was cut short may miss an article that it would have put next.
    enough = _MOST if found.listed.max() == DEPTH else _NEARLY_ALL
    if (found.above[is_relevant] < DEPTH).mean() < enough:
        notes.append(Note("short_lists"))
    # A query that nobody has answered yet may be one that this entrant answers.
    open_queries = unlabelled[judged.n :].sum() / TOP
    return replace(judged, coverage=judged.n / (judged.n + open_queries)).noted(*notes)


def _places(found: Found) -> tuple[np.ndarray, np.ndarray]:
    """For each query: how many of its first ten places are filled, and how many have no label."""
    listed = found.listed.clip(max=TOP)
    return listed, (listed - found.total(found.expected(np.ones(TOP)))).clip(min=0)


def _unlabelled(found: Found, queries: Integers) -> Note | None:
    listed, unlabelled = (counts[queries].sum() for counts in _places(found))
    if unlabelled <= _FEW_HOLES * listed:
        return None
    return Note("unlabelled", share=f"{unlabelled / listed:.0%}")


def _are_its_hits(found: Found, are_hits: Flags, answered: int) -> bool:
    """Whether some labels seem to be just the relevant ones among its first ten results.

    A search that truly misses nothing has its answers at the very top, not all down the page.
    """
    if are_hits.sum() < _ENOUGH_LABELS:
        return False
    has_all = (found.above[are_hits] < TOP).mean() >= _NEARLY_ALL
    return bool(has_all and ndcg(found.of_first(answered)).mean() < _NEARLY_PERFECT)
