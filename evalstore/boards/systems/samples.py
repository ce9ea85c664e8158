"""The samples that a scorer has left out, on topics where it has scored others."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.boards.systems.outputs import Outputs
from evalstore.boards.systems.sources import Source


def unscored(outputs: Outputs, source: Source, pair: tuple[int, int] | None = None) -> np.ndarray:
    """Systems × topics: the share of the sound samples that have no score.

    Of a model's choices, only those between the systems of a `pair` count. People are not
    expected to rate every sample.
    """
    scored = source.scored
    if source.by_people or scored is None or outputs.samples.max(initial=0) < 2:
        return np.zeros(outputs.grid.shape)
    rows = scored.rows
    if scored.choices is not None and pair:
        rows = _in_meetings(outputs, scored.choices, pair)
    given = outputs.grid.counts(outputs.by_system(rows, is_cost=scored.is_cost))
    owed = outputs.samples if scored.is_cost else outputs.samples - outputs.empty_samples
    return np.where((given > 0) & (given < owed), 1 - given / np.maximum(owed, 1), 0)


def _in_meetings(outputs: Outputs, choices: pa.Table, pair: tuple[int, int]) -> pa.Table:
    """The topic and series of each sample that has met one of the other system's."""
    first, second = (
        [series for series, name in outputs.entrant_of.items() if name == outputs.names[place]]
        for place in pair
    )
    a, b = pc.field("a"), pc.field("b")
    met = choices.filter((a.isin(first) & b.isin(second)) | (a.isin(second) & b.isin(first)))
    sides = [met.select(["topic", side]).rename_columns(["topic", "system"]) for side in "ab"]
    return pa.concat_tables(sides).group_by(["topic", "system"]).aggregate([])
