"""`ingest`: check a user's rows and store them, all or nothing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalstore import workflows
from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.options import ReadOptions, pairs
from evalstore.formats.reading.problems import Context
from evalstore.formats.reading.sources import Source, path_of
from evalstore.inputs import KINDS
from evalstore.inputs.criteria import Scale
from evalstore.inputs.judgments import Judgments
from evalstore.inputs.kind import StoreOptions
from evalstore.inputs.labels import Labels
from evalstore.inputs.layouts import LAYOUTS
from evalstore.inputs.merge import Merge
from evalstore.inputs.model_preferences import ModelPreferences
from evalstore.inputs.preferences import Preferences
from evalstore.inputs.reading import Batches, read, stage
from evalstore.inputs.runs import Runs
from evalstore.inputs.vectors import QueryVectors, Vectors
from evalstore.jobs.progress import Progress
from evalstore.makers.vectors import split
from evalstore.rating import journal
from evalstore.store import catalog, languages, tables, versions
from evalstore.store.arrow_files import read_arrow
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.text.language import language_code

_PRUNED = {"articles": "id", "rules": "scorer"}
"""The kinds that --prune is for, and the column that names each one's rows."""


def ingest(
    database: Database,
    progress: Progress,
    kind: str,
    sources: Sequence[Source],
    how: ReadOptions,
    **given: Any,
) -> pa.Table:
    """Returns how many rows of each kind were added, replaced and already there.

    `given` are those fields of `StoreOptions` that `how` does not have.
    """
    options = StoreOptions(
        skip_bad_rows=how.skip_bad_rows, precision=how.precision, of=how.of, **given
    )
    kind = QueryVectors.name if (kind, how.of) == (Vectors.name, "queries") else kind
    kind = ModelPreferences.name if kind == Preferences.name and how.judge is not None else kind
    _check(kind, how, options)
    database.check_usable()
    journal.drain(database, quiet=True)
    dataset, context = _destination(database, kind, sources, options, how.split)
    context = replace(context, command=_command(database, kind, sources, how, options))
    about_files: list[str] = []
    notices: list[str] = []

    def write(session: Session) -> pa.Table:
        notices.clear()
        with progress.bar("Storing rows"):
            return _write(session.on(dataset), staged, how, options, notices)

    try:
        with database.workspace.temporary() as folder:
            batches = read(kind, sources, how, about_files.append, context)
            if not (staged := stage(_counted(batches, progress), folder)):
                raise InputError(
                    "\n".join([*about_files, f"There are no {kind} in what was given."])
                )
            size = sum(path.stat().st_size for path in staged.values())
            counts = database.change(write, keep=not options.dry_run, size=size)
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


def ingest_together(database: Database, files: Mapping[str, Path], options: StoreOptions) -> None:
    """A tidy file of each of several kinds, in one transaction and with no notice."""
    how = ReadOptions()
    batches = (b for kind, path in files.items() for b in read(kind, [path], how, lambda _: None))
    with database.workspace.temporary() as folder:
        staged = stage(batches, folder)
        database.change(lambda s: _write(s.on(str(options.dataset)), staged, how, options, []))


def _check(kind: str, how: ReadOptions, options: StoreOptions) -> None:
    needs_name = kind in (Vectors.name, QueryVectors.name, Runs.name)
    if needs_name and not options.name:
        raise UsageError("Vectors and runs need a name. Give one, such as --name production.")
    if options.name and not needs_name:
        raise UsageError("--name is for `ingest vectors` and `ingest run`.")
    if how.split and kind != "beir":
        raise UsageError("--split is for `ingest beir`. To pick rows, use --where split=NAME.")
    if options.prune and (kind not in _PRUNED or how.skip_bad_rows):
        raise UsageError("--prune is for `ingest articles` and `rules`, without --skip-bad-rows.")
    if options.dataset is not None and not options.dataset.strip():
        raise UsageError("--dataset needs a name.")
    if how.language:
        language_code(how.language)


def _destination(
    database: Database,
    kind: str,
    sources: Sequence[Source],
    options: StoreOptions,
    split: str | None,
) -> tuple[str, Context]:
    """The dataset that the rows go to, and what reading them needs to know of it."""
    folder = path_of(sources[0]) if kind == "beir" and sources else None
    usual = folder.resolve().name if folder else kind if kind in LAYOUTS else "default"
    # The labels of two splits must not meet in one dataset.
    dataset = options.dataset or (usual if split in (None, "test") else f"{usual}-{split}")
    if not database.exists():
        return dataset, Context(options.replace)
    with database.reading() as session:
        names = catalog.datasets(session)
        follows = kind in KINDS and not KINDS[kind].founds and not options.dataset
        if follows and names and dataset not in names:
            dataset = catalog.one_dataset(session, None)
        session = session.on(dataset)
        known = {
            "criterion": list(session.counts("criteria", "criterion")),
            "scorer": list(session.counts(tables.scorers, "scorer", kind="imported")),
        }
        if kind == Preferences.name:
            known["system"] = list(session.counts(tables.summaries, "system"))
        markup = session.first(tables.datasets, "markup")
        scaled = list(session.counts(tables.criteria, "criterion"))
        latest = session.find("series", "family", "entrant", where="version is not null", age=0)
        return dataset, Context(options.replace, known, markup, scaled, dict(latest))


def _command(
    database: Database,
    kind: str,
    sources: Sequence[Source],
    how: ReadOptions,
    options: StoreOptions,
) -> list[str]:
    """The ingest as it would be typed."""
    kind = Preferences.name if how.judge else kind
    files = [str(path_of(source) or "FILE") for source in sources]
    given = {field.name: getattr(how, field.name) for field in fields(how)}
    given |= asdict(options)
    given["db"] = None if database.name == "evalstore.duckdb" else database.name
    given["columns"] = ",".join(how.columns or ())
    given["ids"] = str(path_of(how.ids) or "")
    flags = [word for name in given for word in _as_typed(name, given[name])]
    return ["evalstore", "ingest", kind, *files, *flags]


def _as_typed(option: str, value: object) -> list[str]:
    """The words that give an option its value. There are none if it is not set."""
    flag = f"--{option.replace('_', '-')}"
    if value is True:
        return [flag]
    if isinstance(value, str) and value:
        return [flag, value]
    words = []
    if isinstance(value, Mapping | list | tuple):
        for name, text in pairs(value):
            words += [flag, text if name is None else f"{name}={text}"]
    return words


def _counted(batches: Batches, progress: Progress) -> Iterator[tuple[str, pa.RecordBatch]]:
    with progress.bar("Reading rows") as advance:
        for kind, batch in batches:
            advance(batch.num_rows)
            yield kind, batch


def _write(
    session: Session,
    staged: dict[str, Path],
    how: ReadOptions,
    options: StoreOptions,
    notices: list[str],
) -> pa.Table:
    if options.lower_is_better or options.higher_is_better:
        options.directions.check_among(_criteria_and_scorers(staged))
    if not session.first(tables.datasets):
        session.insert(tables.datasets, "select 'en' as language")
    earlier_cut = catalog.settings(session)["split_at"]
    rows = []
    for name, kind in KINDS.items():
        if name in staged:
            changes = kind.store(Merge(session, kind, staged[name], options, notices.append))
            rows.append({"dataset": session.dataset, "kind": name} | asdict(changes))
    if options.prune:
        notices += _prune(session, staged)
    versions.follow(session)
    if how.markup:
        session.update(tables.datasets, {"markup": how.markup})
    if how.language or any(KINDS[name].prose or name == Labels.name for name in staged):
        notices += _settle_languages(session, how.language)
    if Judgments.name in staged:
        notices += _scales(session, staged[Judgments.name])
    # At once, so that whatever was trained on the old split stops being ranked.
    has_moved = catalog.settings(session)["split_at"] != earlier_cut
    if note := split.follow_articles(session, has_moved=has_moved):
        notices.append(f"{note}.")
    return pa.Table.from_pylist(rows)


def _prune(session: Session, staged: dict[str, Path]) -> list[str]:
    notices = []
    for kind in _PRUNED.keys() & staged.keys():
        keys = [batch.select([_PRUNED[kind]]) for batch in read_arrow(staged[kind])]
        gone = workflows.remove.prune(session, kind, pa.Table.from_batches(keys))
        if count := gone[KINDS[kind].table.called or ""]:
            notices.append(
                f"Removed, as the input lacks them: {count:,} {KINDS[kind].table.called}."
            )
    return notices


def _criteria_and_scorers(staged: dict[str, Path]) -> set[str]:
    names = set[str]()
    for path in staged.values():
        rows = read_arrow(path)
        for column in {"criterion", "scorer"} & set(rows.schema.names):
            names.update(name for batch in rows for name in batch[column].unique().to_pylist())
    return names


def _settle_languages(session: Session, given: str | None) -> list[str]:
    if given:
        session.update(tables.datasets, {"language": language_code(given), "language_given": True})
    languages.settle(session)
    has, hint = catalog.contents(session), "" if given else " (--language sets another)"
    any_text = given or has.articles or has.texts or has.references
    return [f"Language: {', '.join(catalog.languages(session))}{hint}."] if any_text else []


def _scales(session: Session, ratings: Path) -> Iterator[str]:
    names = {name.as_py() for batch in read_arrow(ratings) for name in batch["criterion"].unique()}
    for row in session.find("criteria", criterion=names):
        hint = "" if row.declared else ", judging by the ratings (--scale declares one)"
        yield f"The scale of {row.criterion} is {Scale(row.low, row.high)}{hint}."
