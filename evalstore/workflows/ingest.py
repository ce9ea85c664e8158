"""`ingest`: check a user's rows and store them, all or nothing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import pyarrow as pa

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.options import ReadOptions
from evalstore.formats.reading.sources import Source
from evalstore.inputs import KINDS
from evalstore.inputs.kind import StoreOptions
from evalstore.inputs.layouts import LAYOUTS
from evalstore.inputs.merge import Merge
from evalstore.inputs.reading import Batches, read, stage
from evalstore.jobs.progress import Progress
from evalstore.store import catalog, tables
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.text.language import detect_language, language_code
from evalstore.workflows.judging import journal
from evalstore.workflows.vectors import split

_TEXTS = {
    "articles": ("articles", "concat_ws(' ', left(title, 300), left(body, 300))", "text_digest"),
    "summaries": ("summaries", "text", "text_digest"),
    "references": ("reference_summaries", "text", "md5(text)"),
}


def ingest(
    database: Database,
    progress: Progress,
    kind: str,
    sources: Sequence[Source],
    how: ReadOptions,
    options: StoreOptions,
) -> pa.Table:
    """Returns how many rows of each kind were added, replaced and already there."""
    _check(kind, options)
    database.check_usable()
    journal.drain(database, quiet=True)
    dataset = options.dataset or (kind if kind in LAYOUTS else "default")
    about_files: list[str] = []
    notices: list[str] = []

    def write(session: Session) -> pa.Table:
        notices.clear()
        with progress.bar("Storing rows"):
            return _write(session.on(dataset), staged, options, notices)

    try:
        with database.workspace.temporary() as folder:
            batches = read(kind, sources, how, about_files.append, corrections=options.replace)
            if not (staged := stage(_counted(batches, progress), folder)):
                raise InputError(f"There are no {kind} in what was given.")
            counts = database.change(write, keep=not options.dry_run)
    except InputError as error:
        separator = "\n" if "\n" in str(error) else " "
        raise InputError(f"{error}{separator}Nothing was stored.") from None
    finally:
        if not database.exists():
            with suppress(OSError):
                (database.workspace.root / "tmp").rmdir()
                database.workspace.root.rmdir()
    for notice in [*about_files, *notices]:
        progress.notify(notice)
    if options.dry_run:
        progress.notify("This was a dry run. Nothing was stored.")
    return counts


def _check(kind: str, options: StoreOptions) -> None:
    if (kind == "vectors") != bool(options.name):
        raise UsageError("--name names a vector set: `ingest vectors` needs it, and no other kind.")
    if (options.lower_is_better or options.higher_is_better) and kind != "scores":
        raise UsageError("--lower-is-better and --higher-is-better are for `ingest scores`.")
    if options.dataset is not None and not options.dataset.strip():
        raise UsageError("--dataset needs a name.")
    if options.language:
        language_code(options.language)


def _counted(batches: Batches, progress: Progress) -> Iterator[tuple[str, pa.RecordBatch]]:
    with progress.bar("Reading rows") as advance:
        for kind, batch in batches:
            advance(batch.num_rows)
            yield kind, batch


def _write(
    session: Session, staged: dict[str, Path], options: StoreOptions, notices: list[str]
) -> pa.Table:
    if not session.first(tables.datasets):
        session.insert(tables.datasets, "select 'en' as language")
    rows = [
        {"dataset": session.dataset, "kind": name}
        | asdict(Merge(session, kind, staged[name], options, notices.append).run())
        for name, kind in KINDS.items()
        if name in staged
    ]
    if options.language:
        given = {"language": language_code(options.language), "language_given": True}
        session.update(tables.datasets, given)
        notices.append(f"Language: {given['language']}.")
    elif staged.keys() & _TEXTS:
        session.update(
            tables.datasets, {"language": detect_language(_sample(session))}, language_given=False
        )
        notices.append(
            f"Language: {catalog.settings(session)['language']} (--language sets another)."
        )
    # At once, so that whatever was trained on the old split stops being ranked.
    if note := split.follow_articles(session):
        notices.append(f"{note}.")
    return pa.Table.from_pylist(rows)


def _sample(session: Session) -> list[str]:
    """The same texts in whatever order they arrived."""
    for table, text, order in _TEXTS.values():
        first = f"select rowid from {table} where dataset = :dataset order by {order} limit 1000"
        if sample := session.column(
            f"select left({text}, 300) from {table} where rowid in ({first})"
        ):
            return sample
    return []
