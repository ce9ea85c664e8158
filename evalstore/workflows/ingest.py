"""Checking a user's rows and storing them, all or nothing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

import pyarrow as pa

from evalstore.errors import InputError, UsageError
from evalstore.formats.header import fold_name
from evalstore.formats.options import ReadOptions
from evalstore.formats.reading import Source, read
from evalstore.formats.schemas import LAYOUTS
from evalstore.store import artifacts, catalog, intake, journal, ratings, split
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.store.staging import ArrowFile, stage
from evalstore.text.language import language_code
from evalstore.workflows.progress import Progress

# In an order in which each kind finds what it refers to.
_WRITERS = {
    "articles": intake.articles,
    "summaries": intake.summaries,
    "references": intake.references,
    "judgments": ratings.judgments,
    "scores": ratings.scores,
    "similarities": ratings.similarities,
    "vectors": intake.vectors,
}
_TEXTS = ("articles", "summaries", "references")


@dataclass(frozen=True)
class Request:
    """What the user asked of an ingest, beyond how to read the files."""

    dataset: str | None = None
    replace: bool = False
    dry_run: bool = False
    language: str | None = None
    name: str | None = None
    lower_is_better: tuple[str, ...] = ()


def ingest(
    database: Database,
    progress: Progress,
    kind: str,
    sources: Sequence[Source],
    options: ReadOptions,
    request: Request,
) -> pa.Table:
    """Returns how many rows of each kind were added, replaced and already there."""
    _check(kind, request)
    database.check_usable()
    journal.drain(database, quiet=True)
    dataset = request.dataset or (kind if kind in LAYOUTS else "default")
    notices: list[str] = []

    def write(session: Session) -> pa.Table:
        notices.clear()
        return _write(session.on(dataset), staged, request, notices)

    try:
        with database.workspace.temporary() as folder:
            staged = stage(_counted(read(kind, sources, options, notices.append), progress), folder)
            if not staged:
                raise InputError(f"There are no {kind} in what was given.")
            about_files = notices.copy()
            counts = database.change(write, keep=not request.dry_run)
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
    if request.dry_run:
        progress.notify("This was a dry run. Nothing was stored.")
    return counts


def _check(kind: str, request: Request) -> None:
    if (kind == "vectors") != bool(request.name):
        raise UsageError("--name names a vector set: `ingest vectors` needs it, and no other kind.")
    if request.lower_is_better and kind != "scores":
        raise UsageError("--lower-is-better is for `ingest scores`.")
    if request.dataset is not None and not request.dataset.strip():
        raise UsageError("--dataset needs a name.")
    if request.language:
        language_code(request.language)


def _counted(
    parts: Iterator[tuple[str, pa.RecordBatch]], progress: Progress
) -> Iterator[tuple[str, pa.RecordBatch]]:
    with progress.bar("Reading rows", None) as advance:
        for kind, batch in parts:
            advance(batch.num_rows)
            yield kind, batch


def _write(
    session: Session, staged: dict[str, ArrowFile], request: Request, notices: list[str]
) -> pa.Table:
    catalog.add_dataset(session)
    lower = tuple(map(fold_name, request.lower_is_better))
    into = intake.Intake(session, notices.append, request.replace, request.name, lower)
    rows = []
    for kind in filter(staged.__contains__, _WRITERS):
        counts = _WRITERS[kind](into, staged[kind])
        if counts.added or counts.replaced:
            artifacts.refresh(session, *artifacts.TOUCHED_BY.get(kind, ()))
        rows.append({"dataset": session.dataset, "kind": kind} | asdict(counts))
    if request.language or staged.keys() & _TEXTS:
        given = request.language and language_code(request.language)
        language = intake.settle_language(session, given)
        notices.append(f"Language: {language}" + ("." if given else " (--language sets another)."))
    if "articles" in staged and (has := catalog.contents(session)).categories:
        notices.append(
            f'"{session.dataset}" holds {has.articles:,} articles in {has.categories:,} categories.'
        )
    artifacts.refresh(session, *artifacts.SETTINGS)
    # At once, so that whatever was trained on the old split stops being ranked.
    if (last := split.latest(session)) and last.outdated:
        notices.append(f"{split.renew(session, None)}.")
    return pa.Table.from_pylist(rows)
