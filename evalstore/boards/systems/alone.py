"""What is missing from the evidence on one system, for a gate that holds it to a fixed bar."""

import numpy as np

from evalstore.boards.evidence import Solo
from evalstore.boards.systems.outputs import Outputs
from evalstore.boards.systems.sources import Source
from evalstore.boards.systems.traces import Traces
from evalstore.notes import Note, joined
from evalstore.stats.observations import MAY_LACK, Observations
from evalstore.stats.unknown import missed_by_sample


def widened(
    solo: Solo,
    outputs: Outputs,
    source: Source,
    given: Observations,
    traces: Traces | None,
    rivals: list[int],
    owed: np.ndarray,
    unscored: float,
) -> Solo:
    """Widen a system's interval by the outputs that have no value, though they should.

    `owed` flags the topics of its `rivals` that it should have too.
    `unscored` is how many topics its samples add up to that are missing or have no score.
    """
    system = outputs.places[solo.key.entrant]
    bounds = given.bounds
    sound = outputs.sound[system]
    known = ~np.isnan(given.judged(system, len(sound)))
    if source.is_cost or not bounds.has_a_worst(source.higher_is_better):
        # No value is bad enough to stand for an empty output.
        known &= sound
        unscored += outputs.empty_share[system, known].sum()
    empty = [note for note in solo.estimate.notes if note.code == "empty_as_worst"]
    solo = solo._replace(notes=joined(solo.notes, empty))
    if solo.at_worst is None:
        return solo

    owed = owed | outputs.written[system]
    if traces is None:
        unknown = float((owed & ~known).sum())
    elif blocks := traces.blocks(outputs, [system], sound, known):
        return solo._replace(at_worst=None, notes=blocks)
    else:
        wanting = traces.rated[rivals].any(axis=0) | traces.lapsed[system] | traces.skipped[system]
        unrated = wanting & sound & ~known
        unknown = unrated.sum() + missed_by_sample(~sound[owed], (known | unrated)[owed])
    share = (unknown + unscored) / (unknown + known.sum()) if known.any() else 1.0
    if not share:
        return solo

    # The ends that were seen can stand in for only a few values.
    floor, ceiling = bounds.worst(True), bounds.worst(False)
    if share > MAY_LACK:
        floor, ceiling = bounds.floor, bounds.ceiling
    low, high = solo.at_worst
    at_worst = (1 - share) * low + share * floor, (1 - share) * high + share * ceiling
    note = Note("unknown_share", share=f"{share:.1%}")
    return solo._replace(at_worst=at_worst, notes=joined(solo.notes, note))
