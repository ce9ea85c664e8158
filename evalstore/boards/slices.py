"""Slices: the parts of a dataset, such as desks or weeks, within which it is ranked as well."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.errors import UsageError
from evalstore.store import catalog, tables
from evalstore.store.database import Database
from evalstore.store.reader import Input, Reader
from evalstore.store.session import Session

MOST = 200
BUILT_IN = ("category", "language", "month", "week")
Of = Literal["topic", "article", "query"]
_ALL: tuple[Of, ...] = ("topic", "article", "query")
WHOLE = ""
"""In place of a column and of a slice, the whole dataset."""


@dataclass(frozen=True)
class Slices:
    """The slices of one column, with their members."""

    members: pa.Table | None
    """None for the whole dataset."""
    inputs: set[Input]

    @classmethod
    def read(cls, database: Database, dataset: str, of: Of | None, by: str) -> "Slices":
        if of is None or by == WHOLE:
            return cls(None, set())
        with database.reading(dataset) as session:
            reader = Reader(session)
            return cls(reader.slices(of, by), reader.inputs)

    def rows(self, ids: pa.Array) -> Mapping[str, np.ndarray | None]:
        """The places among `ids` of each slice's members, in order. None stands for all."""
        if self.members is None:
            return {WHOLE: None}
        lists = self.members["members"].combine_chunks()
        places = np.asarray(pc.index_in(lists.flatten(), ids).fill_null(-1), np.int64)
        ends = np.cumsum(np.asarray(lists.value_lengths()))
        rows = defaultdict[str, np.ndarray | None](lambda: np.zeros(0, np.int64))
        names = self.members["slice"].to_pylist()
        for name, part in zip(names, np.split(places, ends[:-1]), strict=False):
            rows[name] = np.sort(part[part >= 0])
        return rows


def check(session: Session, columns: Sequence[str], kinds: Collection[Of] = _ALL) -> None:
    """Refuse a column that slices none of those kinds of thing, or that has too many values."""
    for by in columns:
        count = max((len(names(session, of, by)) for of in kinds), default=0)
        if not count:
            labels = session.counts(tables.labels, "label", where="label != 'language'")
            known = [name for name in dict.fromkeys([*labels, *BUILT_IN]) if _exists(session, name)]
            raise UsageError(
                f'The dataset "{session.dataset}" has no "{by}" to slice by. Choose from '
                f"{', '.join(known)}, or keep the column with ingest --keep."
            )
        if count > MOST:
            raise UsageError(f'"{by}" has {count:,} values, and --by takes at most {MOST}.')


def kept(session: Session, of: Of) -> dict[str, list[str]]:
    """The slices of each column that the dataset keeps, unless it has since outgrown the limit."""
    by_column = {by: names(session, of, by) for by in _kept_columns(session)}
    return {by: slices for by, slices in by_column.items() if 0 < len(slices) <= MOST}


def kept_columns(session: Session) -> list[str]:
    """The columns that the dataset keeps, but for any that have outgrown the limit."""
    too_large = outgrown(session)
    return [by for by in _kept_columns(session) if by not in too_large]


def outgrown(session: Session) -> list[str]:
    """The kept columns that now have too many values."""
    columns = _kept_columns(session)
    return [by for by in columns if any(len(names(session, of, by)) > MOST for of in _ALL)]


def names(session: Session, of: Of, by: str) -> list[str]:
    return list(session.counts(f"{of}_slices", "slice", sliced_by=by))


def _kept_columns(session: Session) -> list[str]:
    return catalog.settings(session)["sliced_by"] or []


def _exists(session: Session, by: str) -> bool:
    return any(session.first(f"{of}_slices", sliced_by=by) for of in _ALL)
