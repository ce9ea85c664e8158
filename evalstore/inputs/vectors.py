"""Imported vectors: a named set of one vector for each article."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from evalstore.errors import EvalstoreError, InputError, UsageError
from evalstore.formats.reading.problems import Reading
from evalstore.formats.reading.sources import Source
from evalstore.formats.reading.vectors import VECTORS, VectorReader
from evalstore.inputs.kind import InputKind, StoreOptions
from evalstore.inputs.merge import Merge
from evalstore.store import catalog, tables
from evalstore.store.arrow_files import read_arrow
from evalstore.store.digests import checksums
from evalstore.store.session import Query, Session


class Vectors(InputKind):
    name = "vectors"
    table = tables.vectors
    form = VECTORS
    label = 'the vector of article "{article_id}"'
    listed = False
    digests = ("checksum",)

    def read(self, sources: Sequence[Source], reading: Reading) -> Iterator[pa.RecordBatch]:
        reader = VectorReader(reading)
        for source in sources:
            yield from (b.rename_columns({"id": "article_id"}) for b in reader.read(source))

    def digested(self, batch: pa.RecordBatch) -> dict[str, pa.Array]:
        values = batch["vector"].flatten().to_numpy(zero_copy_only=False).astype("<f4", copy=False)
        bounds = [0, *np.cumsum(batch["vector"].value_lengths().to_numpy()).tolist()]
        return {"checksum": checksums(values[a:b].data for a, b in pairwise(bounds))}

    def scope(self, options: StoreOptions) -> dict[str, Any]:
        return {"vector_set": options.name}

    def before(self, merge: Merge) -> None:
        session, name = merge.session, merge.options.name
        if session.first(tables.vector_sets, "recipe", **merge.scope):
            raise InputError(
                f'The vector set "{name}" is built from a recipe. Pick another --name.'
            )
        merge.refuse_unknown_articles()
        # Even an equal one, since an array and its ids may have slipped apart.
        merge.refuse(
            self.label + " is also on line {first}. Keep one.",
            """(
                select *, arg_min(line, position) over (partition by article_id) as first
                from incoming qualify position > min(position) over (partition by article_id)
            )""",
        )
        dim = len(next(read_arrow(merge.staged))["vector"][0])
        stored_dim = session.first(tables.vector_sets, "dim", **merge.scope)
        others = "select count(*) from stored anti join incoming using (article_id)"
        if stored_dim not in (None, dim) and (not merge.options.replace or session.value(others)):
            raise InputError(
                f'These vectors have {dim} dimensions and the vector set "{name}" has '
                f"{stored_dim}. Pick another --name, or give all of its vectors with --replace."
            )
        row = {"vector_set": name, "method": "imported", "dim": dim}
        session.put(tables.vector_sets, pa.Table.from_pylist([row], tables.vector_sets.arrow))

    def exported(self, session: Session, name: str | None) -> Query:
        if name not in (sets := catalog.vector_sets(session)):
            raise UsageError(
                f"Name a vector set with --name: {', '.join(sets) or 'there are none'}."
            )
        if not (found := sets[str(name)]).state.usable:
            why = found.note or "it is yet to be built; run evalstore score"
            raise EvalstoreError(f'The vector set "{name}" cannot be exported. {why}.')
        columns = self.table.c.article_id.label("id"), self.table.c.vector
        return session.select(self.table, vector_set=name).with_only_columns(*columns)

    def parts(self, session: Session) -> list[str | None]:
        return list(session.counts(tables.vector_sets, "vector_set", recipe=None))
