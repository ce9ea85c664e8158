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
from evalstore.inputs import spelling
from evalstore.inputs.kind import InputKind, StoreOptions
from evalstore.inputs.merge import Merge
from evalstore.store import entrants, tables
from evalstore.store.arrow_files import read_arrow
from evalstore.store.digests import checksums
from evalstore.store.session import Session
from evalstore.store.statements import Query
from evalstore.vectors.shrinking import BITS

_OF_THE_PRESENT_TEXT = (
    "(id, made_from) in (select id, text_digest from queries where dataset = :dataset)"
)


class Vectors(InputKind):
    name = "vectors"
    table = tables.vectors
    form = VECTORS
    label = 'the vector of article "{article_id}"'
    listed = False
    digests = ("checksum",)
    takes = ("of", "precision")

    def read(self, sources: Sequence[Source], reading: Reading) -> Iterator[pa.RecordBatch]:
        reader = VectorReader(reading)
        for source in sources:
            yield from (
                b.rename_columns({"id": self.table.identity[-1]}) for b in reader.read(source)
            )

    def digested(self, batch: pa.RecordBatch) -> dict[str, pa.Array]:
        values = batch["vector"].flatten().to_numpy(zero_copy_only=False).astype("<f4", copy=False)
        bounds = [0, *np.cumsum(batch["vector"].value_lengths().to_numpy()).tolist()]
        return {"checksum": checksums(values[a:b].data for a, b in pairwise(bounds))}

    def scope(self, options: StoreOptions) -> dict[str, Any]:
        return {"vector_set": options.name}

    def before(self, merge: Merge) -> None:
        session, name = merge.session, merge.options.name
        _refuse_built(merge)
        spelling.refuse_look_alikes("vector set", [str(name)], entrants.vector_sets(session))
        _refuse_those_of_queries(merge)
        merge.refuse_unknown_articles()
        self._refuse_repeats(merge)
        if not merge.options.keep_ratings:
            _refuse_left_over(merge)
        dim = len(next(read_arrow(merge.staged))["vector"][0])
        stored_dim = session.first(tables.vector_sets, "dim", **merge.scope)
        others = "select count(*) from stored anti join incoming using (article_id)"
        if stored_dim not in (None, dim) and (not merge.options.replace or session.value(others)):
            raise InputError(
                f'These vectors have {dim} dimensions and the vector set "{name}" has '
                f"{stored_dim}. Pick another --name, or give all of its vectors with --replace."
            )
        if stored_dim != dim:
            session.delete(tables.earlier_vectors, vector_set=name)
            merge.tell(session.delete(tables.probes, vector_set=name), "Query vectors that go too")
        bits = BITS.get(merge.options.precision or "") or session.first(
            tables.vector_sets, "bits", **merge.scope
        )
        row = {"vector_set": name, "method": "imported", "dim": dim, "bits": bits}
        row["similarity"] = "cosine"
        session.put(tables.vector_sets, pa.Table.from_pylist([row], tables.vector_sets.arrow))

    def after(self, merge: Merge) -> None:
        """With most vectors replaced, the model is another, and so must its queries' vectors be."""
        _hold_earlier(merge, "lapsed")
        renewed, held = merge.session.rows(
            """
            with had as (select article_id from stored union select article_id from lapsed)
            select count(*) filter (article_id in (select article_id from incoming)), count(*)
            from had
            """
        )[0]
        if 2 * renewed > held:
            merge.session.delete(tables.earlier_vectors, **merge.scope)
            gone = merge.session.delete(tables.probes, **merge.scope)
            merge.tell(gone, "Query vectors that go too")

    def _refuse_repeats(self, merge: Merge) -> None:
        """Even an equal one, since an array and its ids may have slipped apart."""
        merge.refuse(
            self.label + " is also on line {first}. Keep one.",
            f"""(
                select *, arg_min(line, position) over same as first from incoming
                window same as (partition by {self.table.identity[-1]})
                qualify position > min(position) over same
            )""",
        )

    def exported(self, session: Session, name: str | None) -> Query:
        if name not in (sets := entrants.vector_sets(session)):
            raise UsageError(
                f"Name a vector set with --name: {', '.join(sets) or 'there are none'}."
            )
        if not (found := sets[str(name)]).state.usable:
            why = found.note or "it is yet to be built; run evalstore score"
            raise EvalstoreError(f'The vector set "{name}" cannot be exported. {why}.')
        id_column = self.table.identity[-1]
        rows = session.select(self.table, id_column, "vector", vector_set=name).subquery()
        return rows.select().with_only_columns(rows.c[id_column].label("id"), rows.c.vector)

    def parts(self, session: Session) -> list[str | None]:
        return list(session.counts(tables.vector_sets, "vector_set", recipe=None))


class QueryVectors(Vectors):
    """Each belongs to the text that its query has when it arrives."""

    name = "query_vectors"
    table = tables.probes
    label = 'the vector of query "{id}"'

    def scope(self, options: StoreOptions) -> dict[str, Any]:
        return {"vector_set": options.name, "role": "query"}

    def before(self, merge: Merge) -> None:
        session, name = merge.session, merge.options.name
        _refuse_built(merge)
        spelling.refuse_decimal_ids(merge, "id", spelling.QUERIES)
        merge.refuse_rows(
            'no query has the id "{id}". Ingest the queries first.',
            "incoming where id not in (select id from queries where dataset = :dataset)",
        )
        self._refuse_repeats(merge)
        dim = session.first(tables.vector_sets, "dim", vector_set=name)
        if dim != (given := len(next(read_arrow(merge.staged))["vector"][0])):
            raise InputError(
                f'These vectors have {given} dimensions, and the vector set "{name}" has {dim}.'
                if dim
                else f'There is no vector set "{name}". Ingest the vectors of its articles first.'
            )
        session.delete(
            self.table,
            f"not {_OF_THE_PRESENT_TEXT} and id in (select id from incoming)",
            **merge.scope,
        )
        session.execute(f"delete from stored where not {_OF_THE_PRESENT_TEXT}")

    def after(self, merge: Merge) -> None:
        new = "new.dataset = old.dataset and new.id = old.id and old.made_from is null"
        merge.session.update_from(self.table, "queries", {"made_from": "new.text_digest"}, new)

    def exported(self, session: Session, name: str | None) -> Query:
        super().exported(session, name)
        where = _OF_THE_PRESENT_TEXT
        return session.select(
            self.table, "id", "vector", where=where, vector_set=name, role="query"
        )

    def parts(self, session: Session) -> list[str | None]:
        having = session.counts(self.table, "vector_set", where=_OF_THE_PRESENT_TEXT)
        return [name for name in super().parts(session) if name in having]


def _refuse_built(merge: Merge) -> None:
    name = merge.options.name
    if merge.session.first(tables.vector_sets, "recipe", vector_set=name):
        raise InputError(f'The vector set "{name}" is built from a recipe. Pick another --name.')
    if merge.session.first(tables.searchers, searcher=name):
        raise InputError(f'"{name}" is a run or a fusion. Pick another --name.')


def _refuse_those_of_queries(merge: Merge) -> None:
    """Ids of queries often overlap those of articles, whose vectors these would overwrite."""
    session = merge.session
    if merge.options.of or not session.first(tables.queries):
        return
    queries, articles, changed = session.rows(
        f"""
        select
            count(*) filter (article_id in ({spelling.QUERIES})),
            count(*) filter (article_id in ({spelling.ARTICLES})),
            count(*) filter (incoming.checksum != stored.checksum)
        from incoming left join stored using (article_id)
        """
    )[0]
    is_whole_set = articles == session.count(tables.articles) and not changed
    if queries and queries >= articles and not is_whole_set:
        raise InputError(
            "These ids are those of queries. Pass --of queries if the vectors are theirs, or else "
            "--of articles."
        )


def _hold_earlier(merge: Merge, name: str) -> None:
    """Make a temporary table of the set's vectors whose texts were replaced."""
    query = merge.session.select(tables.earlier_vectors, "id", "checksum", **merge.scope)
    merge.session.hold(name, query)
    merge.session.execute(f"alter table {name} rename id to article_id")


def _refuse_left_over(merge: Merge) -> None:
    _hold_earlier(merge, "earlier")
    merge.refuse(
        Vectors.label + " is that of its earlier text. Encode the new text, or pass "
        "--keep-ratings if the vector holds for it.",
        "incoming anti join stored using (article_id) "
        "semi join earlier using (article_id, checksum)",
    )
