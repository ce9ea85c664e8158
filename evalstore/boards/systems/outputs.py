"""What all rankings of systems have in common: which outputs there are, and which have failed."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.notes import Notes, from_stored
from evalstore.stats.observations import Observations, Ratings
from evalstore.stats.unknown import in_their_share
from evalstore.store import catalog, tables, versions
from evalstore.store.reader import Input, Reader
from evalstore.summaries.grid import Grid

# An earlier version stays as it was written.
_UNWRITTEN = """
    select entrant, arg_min(notes, worded(notes))
    from writing_states left join stored_summaries using (dataset, system, topic)
    where dataset = :dataset
        and entrant not in (select entrant from series where dataset = :dataset and age > 0)
        and (state in ('pending', 'outdated') or state != 'done' and text not null)
    group by entrant
"""
_WRITERS_RUNS = """
    select run_id from written_topics where dataset = :dataset
    union select run_id from summarizers where dataset = :dataset
"""


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """Each matrix is systems × topics. A system is one version, with all of its samples."""

    summaries: pa.Table
    """As `Reader.summaries` gives them."""
    grid: Grid
    units: np.ndarray
    """One number for the topics that share a source."""
    has_intervals: bool
    thetas: dict[str, str | None]
    """The θ that each generated system was optimised for."""
    have_read_references: Sequence[str]
    unwritten: dict[str, Notes]
    """The generated systems whose summaries are out of date, and why."""
    series_counts: Mapping[str, int]
    """How many samples of each topic a system should have, if that is several."""
    earlier: Collection[str]
    """The systems whose place on the board a later version has taken."""
    inputs: set[Input]

    @classmethod
    def read(cls, reader: Reader, names: Collection[str] = ()) -> "Outputs":
        """The outputs of the systems on the board, and of any earlier versions in `names`."""
        session = reader.session
        reader.depend("written topics", "statistics")
        reader.follow(reader.read_by(_WRITERS_RUNS))
        entrant_of = versions.entrant_of(session)
        thetas = session.find(tables.summarizers, "system", "theta")
        unwritten = {}
        if thetas:
            reader.depend("sources")
            reader.languages()
            unwritten = {system: from_stored(why) for system, why in session.rows(_UNWRITTEN)}
        readers = session.counts(tables.written_topics, "system", "references_digest not null")
        if readers:
            reader.depend("references")
        on_board = catalog.systems(session)
        summaries = reader.summaries({*on_board, *names})
        grid = Grid.of(_as_entrants(summaries))
        return cls(
            summaries=summaries,
            grid=grid,
            units=grid.units(reader.shared_sources()),
            has_intervals=bool(reader.setting("resamples")),
            thetas={entrant_of.get(system, system): theta for system, theta in thetas},
            have_read_references=[entrant_of.get(system, system) for system in readers],
            unwritten=unwritten,
            series_counts=Counter(entrant_of.values()),
            earlier=set(names) - set(on_board),
            inputs=reader.inputs,
        )

    @cached_property
    def samples(self) -> np.ndarray:
        """How many summaries there are, with or without their texts."""
        return self.grid.counts(_as_entrants(self.summaries))

    @cached_property
    def empty_samples(self) -> np.ndarray:
        return self.grid.counts(_as_entrants(self.summaries.filter(pc.field("is_empty"))))

    @cached_property
    def written(self) -> np.ndarray:
        return np.asarray(self.samples > 0)

    @cached_property
    def empty_share(self) -> np.ndarray:
        return np.asarray(self.empty_samples / np.maximum(self.samples, 1))

    @cached_property
    def missing_share(self) -> np.ndarray:
        """The share of a system's samples that a topic lacks, where it has any."""
        owed = np.array([self.series_counts.get(name, 1) for name in self.names])
        return np.where(self.written, 1 - self.samples / owed[:, None], 0)

    @cached_property
    def empty(self) -> np.ndarray:
        """True where all samples are."""
        return np.asarray(self.empty_share == 1)

    @cached_property
    def has_text(self) -> np.ndarray:
        """True where the text of a sample is stored, and is not empty."""
        return self.grid.flags(_as_entrants(self.summaries.filter(~pc.field("is_empty"))))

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

    @cached_property
    def entrant_of(self) -> Mapping[str, str]:
        """The system that each series belongs to."""
        pairs = self.summaries.group_by(["system", "entrant"]).aggregate([])
        return dict(zip(pairs["system"].to_pylist(), pairs["entrant"].to_pylist(), strict=True))

    def owed(self, system: int, rivals: Sequence[int]) -> np.ndarray:
        """The topics of its rivals on which a system should have an output too."""
        topics = self.written[list(rivals)].any(axis=0)
        if system not in self.guests:
            topics &= np.delete(self.written, self.guests, axis=0).any(axis=0)
        return np.asarray(topics)

    def share_a_topic(self, system: int, rival: int) -> bool:
        return bool(self.written[[system, rival]].all(axis=0).any())

    def missed(self, system: int, rival: int) -> np.ndarray:
        """The rival's topics on which a system has failed to give an output.

        Topics of its own offset as many, since the two may have been run on different ones. With
        no topic in common, they were.
        """
        missed = self.owed(system, [rival]) & ~self.written[system]
        own = (self.written[system] & ~self.written[rival]).sum()
        missed[np.flatnonzero(missed)[:own]] = False
        return np.asarray(missed & self.share_a_topic(system, rival))

    def with_failures(
        self, given: Observations, failed: np.ndarray, higher_is_better: bool
    ) -> Observations:
        """The values, with the worst for failed outputs. Among ratings, those keep their share."""
        if isinstance(given, Ratings):
            failed = in_their_share(failed, self.sound, self.having(given))
        return given.with_failures(failed, higher_is_better)

    def having(self, observations: Observations) -> np.ndarray:
        """True where there is a value."""
        flags = np.zeros_like(self.written)
        flags[observations.systems, observations.topics] = True
        return flags

    def by_system(self, rows: pa.Table, *columns: str, is_cost: bool = False) -> pa.Table:
        """The rows about these systems, with each series in the `columns` named as its system.

        An empty sample beside sound ones loses its rows, since it counts as the worst whatever
        they say. It did cost what it cost.
        """
        series = pa.array(self.entrant_of, pa.string())
        systems = pa.array(self.entrant_of.values(), pa.string())
        rows = rows.filter(pc.is_in(rows["topic"], self.grid.topics))
        for column in columns or ("system",):
            rows = rows.filter(pc.is_in(rows[column], series))
            if len(self._outvoted) and not is_cost:
                keys = pc.binary_join_element_wise(rows["topic"], rows[column], "\n")
                rows = rows.filter(pc.invert(pc.is_in(keys, self._outvoted)))
            renamed = systems.take(pc.index_in(rows[column], series))
            rows = rows.set_column(rows.column_names.index(column), column, renamed)
        return rows

    @cached_property
    def _outvoted(self) -> pa.Array:
        """The topic and the series, on two lines, of each empty sample beside sound ones."""
        empty = self.summaries.filter(pc.field("is_empty"))
        empty = empty.filter(~self.empty[self.grid.places(_as_entrants(empty))])
        return pc.binary_join_element_wise(empty["topic"], empty["system"], "\n").combine_chunks()


def _as_entrants(summaries: pa.Table) -> pa.Table:
    return summaries.select(["topic", "entrant"]).rename_columns(["topic", "system"])
