"""Digests of everything that a run can read.

A run records the digests that it read, and the `artifacts` table holds the present ones: the
run is outdated when the two differ. Every write refreshes the digests that it touches, in its
own transaction. A name is a kind, or `kind:member` for one vector set, scorer or system.
"""

import hashlib
from collections.abc import Iterable, Mapping
from itertools import pairwise

import numpy as np
import pyarrow as pa

from evalstore.store.session import Session
from evalstore.text.normalize import copy_key

SHARED = ""
"""The dataset under which methods and files are recorded."""

SETTINGS = ("language", "seed", "resamples", "exact", "global_intervals")

_JUDGED = """
    topic, system, criterion, rater, value, text_digest, superseded, summaries.topic is null
    from stored_judgments left join summaries using (dataset, topic, system, text_digest)
    where dataset = :dataset"""
_PAIRS = """
    a, b, rater, value, chosen, pool, p.text_digest, superseded,
    p.text_digest = pair_digest(x.text_digest, y.text_digest)
    from stored_similarities p
    left join articles x on x.dataset = p.dataset and x.id = a
    left join articles y on y.dataset = p.dataset and y.id = b
    where p.dataset = :dataset"""

# kind -> "columns from table where ...": the rows whose content the digest covers.
_CONTENT = {
    "articles": """id, text_digest, category, epoch_us(published_at), split, topic
        from articles where dataset = :dataset""",
    "texts": "id, text_digest from articles where dataset = :dataset",
    "sources": "id, text_digest, topic from articles where dataset = :dataset",
    "split": "article_id, side from splits where dataset = :dataset",
    "summaries": "topic, system, text_digest from summaries where dataset = :dataset",
    "references": "topic, text from reference_summaries where dataset = :dataset",
    "judgments": _JUDGED,
    "similarities": _PAIRS,
    "vectors": """article_id, checksum
        from vectors where dataset = :dataset and vector_set = :member""",
    "recipe": """method, recipe from vector_sets
        where dataset = :dataset and vector_set = :member and recipe is not null""",
    "summarizer": "recipe from summarizers where dataset = :dataset and system = :member",
    "model": "model from models where dataset = :dataset and scorer = :member",
    "scores": """topic, system, text_digest, value, held_out
        from scores where dataset = :dataset and scorer = :member""",
    "imported": """topic, system, text_digest, value, lower_is_better
        from imported_scores join scorers using (dataset, scorer)
        where dataset = :dataset and scorer = :member""",
    "results": """metric, criterion, level, entrant, higher_is_better, value, ci_low, ci_high,
        chance, n, run_id from results where dataset = :dataset and board = :member""",
    "tiers": "* from tiers where dataset = :dataset",
}

# kind -> its members in a dataset
_MEMBERS = {
    "vectors": "select vector_set from vectors where dataset = :dataset",
    "recipe": "select vector_set from vector_sets where dataset = :dataset",
    "summarizer": "select system from summarizers where dataset = :dataset",
    "model": "select scorer from models where dataset = :dataset",
    "scores": "select scorer from scores where dataset = :dataset",
    "imported": "select scorer from imported_scores where dataset = :dataset",
    "results": "select board from results where dataset = :dataset",
}

TOUCHED_BY = {
    "articles": ("articles", "texts", "sources", "similarities"),
    "summaries": ("summaries", "judgments"),
    "references": ("references",),
    "judgments": ("judgments",),
    "similarities": ("similarities",),
}
"""Ratings count only while the rated text stands, so a change of text touches them too."""


def compute(session: Session, name: str) -> str | None:
    """The digest of an artifact's rows in any order; None when it has none."""
    kind, _, member = name.partition(":")
    if kind in SETTINGS:
        setting = session.value(f"select {kind}::varchar from datasets where dataset = :dataset")
        return None if setting is None else str(setting)
    digest = session.value(
        f"""
        with content as (select {_CONTENT[kind]}),
        -- Lengths keep ('ab', 'c') apart from ('a', 'bc'); a sum, unlike xor, counts repeats.
        cells as (
            select coalesce(length(columns(*)::varchar) || ' ' || columns(*)::varchar, '-')
            from content
        ),
        hashes as (select ('0x' || left(md5(concat(*columns(*))), 16))::ubigint as h from cells)
        select left(md5(sum(h)::varchar), 16) from hashes
        """,
        member=member,
    )
    return None if digest is None else str(digest)


def refresh(session: Session, *names: str) -> None:
    record(session, {name: compute(session, name) for name in names})


def record(session: Session, digests: Mapping[str, str | None]) -> None:
    session.execute(
        "delete from artifacts where dataset = :dataset and list_contains(:names, name)",
        names=list(digests),
    )
    present = {name: digest for name, digest in digests.items() if digest is not None}
    if present:
        session.execute(
            "insert into artifacts select :dataset, unnest(:names), unnest(:digests)",
            names=list(present),
            digests=list(present.values()),
        )


def recorded(session: Session) -> dict[str, str]:
    return dict(session.rows("select name, digest from artifacts where dataset = :dataset"))


def every_name(session: Session) -> list[str]:
    """The artifacts that a dataset has or should have."""
    names = {*SETTINGS, *recorded(session), *(kind for kind in _CONTENT if kind not in _MEMBERS)}
    for kind, members in _MEMBERS.items():
        names.update(f"{kind}:{m}" for m in session.column(f"select distinct * from ({members})"))
    return sorted(names)


def record_methods(session: Session) -> None:
    from evalstore import registry

    record(session.on(SHARED), registry.versions(plugins=False))


def with_digests(kind: str, batch: pa.RecordBatch) -> pa.RecordBatch:
    """Add the columns that identify a row's text or vector, so that SQL need not read those."""
    if kind == "articles":
        texts = list(zip(batch["title"].to_pylist(), batch["body"].to_pylist(), strict=True))
        texts = [(title or "", body or "") for title, body in texts]
        digests = [text_digest(f"{len(title)} {title}{body}") for title, body in texts]
        copies = _checksums(copy_key(title + body).encode() for title, body in texts)
        batch = batch.append_column("text_digest", pa.array(digests, pa.string()))
        return batch.append_column("copy_key", copies)
    if kind == "summaries":
        digests = [text_digest(text) for text in batch["text"].to_pylist()]
        return batch.append_column("text_digest", pa.array(digests, pa.string()))
    if kind == "vectors":
        values = batch["vector"].flatten().to_numpy(zero_copy_only=False).astype("<f4", copy=False)
        bounds = [0, *np.cumsum(batch["vector"].value_lengths().to_numpy()).tolist()]
        batch = batch.rename_columns(["article_id" if n == "id" else n for n in batch.column_names])
        return batch.append_column(
            "checksum", _checksums(values[a:b].data for a, b in pairwise(bounds))
        )
    return batch


def text_digest(text: str) -> str:
    """It starts with a letter so that a spreadsheet never takes it for a number."""
    return "t" + hashlib.sha256(text.encode()).hexdigest()[:20]


def _checksums(buffers: Iterable[bytes | memoryview]) -> pa.Array:
    digests = (hashlib.sha256(buffer).digest()[:8] for buffer in buffers)
    return pa.array([int.from_bytes(d, "little", signed=True) for d in digests], pa.int64())
