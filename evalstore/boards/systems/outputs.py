"""What all rankings of systems have in common: which outputs there are, and which have failed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from evalstore.notes import Notes, from_stored
from evalstore.store import tables
from evalstore.store.reader import Input, Reader
from evalstore.summaries.grid import Grid

_UNWRITTEN = """
    select system, arg_min(notes, worded(notes))
    from writing_states left join summaries using (dataset, system, topic)
    where dataset = :dataset
        and (state in ('pending', 'outdated') or state != 'done' and text not null)
    group by system
"""
_WRITERS_RUNS = """
    select run_id from written_topics where dataset = :dataset
    union select run_id from summarizers where dataset = :dataset
"""


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """Each matrix is systems × topics."""

    grid: Grid
    written: np.ndarray
    """The summaries that there are, with or without their texts."""
    empty: np.ndarray
    has_text: np.ndarray
    """True for each summary whose text is stored, and is not empty."""
    units: np.ndarray
    """One number for the topics that share a source."""
    has_intervals: bool
    thetas: dict[str, str]
    """The θ that each generated system was optimised for."""
    have_read_references: Sequence[str]
    unwritten: dict[str, Notes]
    """The generated systems whose summaries are out of date, and why."""
    inputs: set[Input]

    @classmethod
    def read(cls, reader: Reader) -> "Outputs":
        session = reader.session
        reader.depend("written topics", "statistics")
        reader.follow(reader.read_by(_WRITERS_RUNS))
        thetas = dict(session.find(tables.summarizers, "system", "theta"))
        unwritten = {}
        if thetas:
            reader.depend("sources")
            reader.languages()
            unwritten = {system: from_stored(why) for system, why in session.rows(_UNWRITTEN)}
        readers = session.counts(tables.written_topics, "system", "references_digest not null")
        if readers:
            reader.depend("references")
        summaries = reader.summaries()
        grid = Grid.of(summaries)
        return cls(
            grid=grid,
            written=grid.flags(summaries),
            empty=grid.flags(summaries.filter(pc.field("is_empty"))),
            has_text=grid.flags(summaries.filter(~pc.field("is_empty"))),
            units=grid.units(reader.shared_sources()),
            has_intervals=bool(reader.setting("resamples")),
            thetas=thetas,
            have_read_references=list(readers),
            unwritten=unwritten,
            inputs=reader.inputs,
        )

    @cached_property
    def sound(self) -> np.ndarray:
        """The summaries that are there, and not known to be empty."""
        return np.asarray(self.written & ~self.empty)

    @cached_property
    def names(self) -> list[str]:
        return list(self.grid.systems.to_pylist())

    @cached_property
    def places(self) -> dict[str, int]:
        """The number of each system."""
        return {name: place for place, name in enumerate(self.names)}

    @cached_property
    def guests(self) -> list[int]:
        """The generated systems, which may have topics that the others lack."""
        return [self.places[name] for name in self.thetas if name in self.places]

    def owed(self, system: int, rivals: Sequence[int]) -> np.ndarray:
        """The topics of its rivals on which a system should have an output too."""
        topics = self.written[list(rivals)].any(axis=0)
        if system not in self.guests:
            topics &= np.delete(self.written, self.guests, axis=0).any(axis=0)
        return np.asarray(topics)
