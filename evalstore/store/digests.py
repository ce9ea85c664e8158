"""Digests of everything that a job can read, by which outdated results are known.

A run records the digests that it read, and the table `digests` holds the present ones: the run is
outdated when the two differ. Every transaction refreshes those of the tables that it wrote to.
Methods, tokenizers and files have digests in the same table, which jobs record themselves.
"""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pyarrow as pa

from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.store.table import Table


@dataclass(frozen=True)
class Digest:
    """With a `member` column there is one for each of its values, named `name:value`."""

    name: str
    columns: Iterable[str]
    source: str
    """What follows FROM."""
    tables: tuple[Table, ...]
    member: str | None = None

    @classmethod
    def of(cls, table: Table) -> "Digest":
        """A computed row's digest covers how it was made, so renewing it counts as a change."""
        left_out, source = ("dataset", *table.bulky, *table.derived), table.name
        columns = [name for name in table.columns if name not in left_out]
        if "rests" in table.derived:
            source = f"(from {table.name} where rests is not true)"
        if "run_id" in columns:
            columns[columns.index("run_id")] = "signature"
            source += " left join (select run_id, signature from runs) using (run_id)"
        return cls(table.digest or table.name, columns, source, (table,), table.member)

    def covers(self, name: str) -> bool:
        return name.startswith(f"{self.name}:") if self.member else name == self.name

    def compute(self, session: Session, members: list[str] | None = None) -> dict[str, str]:
        """By name, for rows in any order. There is none where there are no rows."""
        # Lengths keep ('ab', 'c') apart from ('a', 'bc'); a sum, unlike xor, counts repeats.
        cells = (
            f"coalesce(length({c}::varchar) || ' ' || {c}::varchar, '-')" for c in self.columns
        )
        found = session.rows(
            f"""
            select
                concat_ws(':', :name, {self.member or "null"}),
                left(md5(sum(short_hash(concat({", ".join(cells)})))::varchar), 16)
            from {self.source}
            where dataset = :dataset {f"and list_contains(:some, {self.member})" if members else ""}
            group by 1
            """,
            name=self.name,
            some=members,
        )
        return dict(found)


def _view(name: str, columns: str, source: str, *read: Table, per: str | None = None) -> Digest:
    return Digest(name, columns.split(), source, read, per)


_SOURCE = "id text_digest topic"
DIGESTS = [
    *(Digest.of(table) for table in tables.TABLES.values() if table.digest),
    # Jobs that read only a part of the rows should not go out of date with the rest.
    *(
        _view(setting, setting, "datasets", tables.datasets)
        for setting in ("seed", "resamples", "exact", "global_intervals", "assisted", "sliced_by")
    ),
    _view("click_window", "click_window", "datasets", tables.datasets),
    _view("searcher", "method parents", "searchers", tables.searchers, per="searcher"),
    _view(
        "language",
        "id topic language",
        """(
            select dataset, language from datasets
            union all by name select dataset, id, language from articles
                anti join datasets using (dataset, language) where language is not null
            union all by name from topic_languages anti join datasets using (dataset, language)
        )""",
        *(tables.datasets, tables.articles, tables.topic_languages),
    ),
    _view("texts", "id text_digest", "articles", tables.articles),
    _view("sources", _SOURCE, "articles", tables.articles),
    _view(
        "summarised sources",
        _SOURCE,
        "articles semi join stored_summaries using (dataset, topic)",
        *(tables.articles, tables.summaries),
    ),
    _view(
        "shared sources",
        "topic sources_digest",
        "shared_sources",
        *(tables.articles, tables.summaries),
    ),
    _view(
        "outdated summaries",
        "topic system",
        "(from stored_summaries where written_for is not null)",
        tables.summaries,
    ),
    _view("margins", "ranking margin", "margins", tables.margins),
    _view("skips", "task part", "skips", tables.rating_steps),
    _view(
        "training texts",
        "text_digest",
        "articles semi join (select dataset, article_id as id from splits where side = 'train') "
        "using (dataset, id)",
        *(tables.articles, tables.splits),
    ),
    _view(
        "judgments",
        "topic system criterion rater value text_digest lower_is_better",
        "counted_judgments left join (from criterion_traits where lower_is_better) "
        "using (dataset, criterion)",
        *(tables.judgments, tables.summaries, tables.criterion_traits),
    ),
    _view(
        "preferences",
        "topic a b criterion rater value shown_first",
        "preferences",
        *(tables.preferences, tables.summaries),
    ),
    _view(
        "similarities",
        "a b rater value chosen pool",
        "similarities",
        *(tables.similarities, tables.articles),
    ),
    _view(
        "recipe",
        "method recipe",
        "(from vector_sets where recipe is not null)",
        tables.vector_sets,
        per="vector_set",
    ),
    _view("checks", "check_name value", "rules", tables.rules, per="scorer"),
    _view("grader", "criterion recipe", "graders", tables.graders, per="scorer"),
    _view(
        "rubric",
        "low high question labels pass_fail lower_is_better",
        "(from criteria where declared)",
        *(tables.criteria, tables.criterion_traits, tables.judgments),
        per="criterion",
    ),
    _view("summarizer", "recipe", "summarizers", tables.summarizers, per="system"),
    _view(
        "imported",
        "topic system text_digest value lower_is_better is_cost",
        # The values of a version change only while it does not rest.
        """(from imported_scores where not lapsed) join scorers using (dataset, scorer)
        anti join (from stored_series where rests) using (dataset, system)""",
        *(tables.imported_scores, tables.scorers, tables.series),
        per="scorer",
    ),
    _view(
        "chosen",
        "topic a b text_digest value shown_first",
        "(from model_preferences where not lapsed)",
        tables.model_preferences,
        per="scorer",
    ),
]


def recorded(session: Session) -> dict[str, str]:
    return dict(session.find(tables.digests, "name", "digest"))


def record(session: Session, digests: Mapping[str, str | None]) -> None:
    """None is the digest of what is not there."""
    known = recorded(session)
    if changed := {name: now for name, now in digests.items() if known.get(name) != now}:
        session.delete(tables.digests, name=list(changed))
        session.insert(tables.digests, [{"name": n, "digest": d} for n, d in changed.items() if d])


def refresh(session: Session) -> None:
    """Compute again the digests of whatever the transaction has written."""
    changed = dict(session.changed)
    for dataset in {dataset for dataset, table in changed if table is not tables.digests}:
        scoped, found = session.on(dataset), dict[str, str | None]()
        known = recorded(scoped)
        for digest in DIGESTS:
            members = {m for table in digest.tables for m in changed.get((dataset, table), ())}
            if digest.member and None not in members:
                some = sorted(map(str, members))
                found |= dict.fromkeys(f"{digest.name}:{member}" for member in some)
                found |= digest.compute(scoped, some) if some else {}
            elif members:
                found |= dict.fromkeys(filter(digest.covers, known)) | digest.compute(scoped)
        record(scoped, found)
    session.changed.clear()


def mismatches(session: Session) -> dict[str, str | None]:
    """The right digest of each whose rows do not match the recorded one."""
    known, right = recorded(session), dict[str, str | None]()
    for digest in DIGESTS:
        right |= dict.fromkeys(filter(digest.covers, known)) | digest.compute(session)
    return {name: digest for name, digest in sorted(right.items()) if known.get(name) != digest}


def carry_over(session: Session) -> None:
    """After a migration the same rows may have other digests. Runs that were current stay so."""
    known, right = recorded(session), mismatches(session)
    runs = session.records(session.on("").select(tables.runs, "run_id", "inputs"))
    for read in (read for run in runs for read in run["inputs"]):
        name = read["name"]
        if (
            read["dataset"] == session.dataset
            and name in right
            and read["digest"] == known.get(name)
        ):
            read["digest"] = right[name]
    schema = pa.schema([tables.runs.arrow.field(name) for name in ("run_id", "inputs")])
    with session.viewing("carried", pa.Table.from_pylist(runs, schema)):
        session.execute(
            "update runs set inputs = carried.inputs from carried "
            "where runs.run_id = carried.run_id"
        )
    record(session, right)


def text_digest(text: str) -> str:
    """It starts with a letter so that a spreadsheet never takes it for a number."""
    return "t" + hashlib.sha256(text.encode()).hexdigest()[:20]


def checksums(buffers: Iterable[bytes | memoryview]) -> "pa.Array":
    digests = (hashlib.sha256(buffer).digest()[:8] for buffer in buffers)
    return pa.array([int.from_bytes(d, "little", signed=True) for d in digests], pa.int64())
