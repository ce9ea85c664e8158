"""The text files of a folder or a tar archive. An archive is streamed, never unpacked to disk."""

import io
import os
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

from evalstore.errors import InputError, UsageError
from evalstore.formats.cells import Record
from evalstore.formats.intake import Intake, Row, plural
from evalstore.formats.limits import MAX_CELL
from evalstore.formats.sources import Source, path_of
from evalstore.formats.streams import display_name, explained, open_bytes
from evalstore.formats.table import Table
from evalstore.formats.texts import article_rows


def text_files(
    source: Source, wanted: Callable[[PurePath], bool], intake: Intake
) -> Iterator[tuple[PurePath, str, str]]:
    """The path, the name for messages and the text of each wanted file."""
    root = path_of(source)
    if root is None:
        raise UsageError("This layout is read from files. Give the path of a folder or a .tar.gz.")
    encoding = intake.options.encoding
    with explained(display_name(root)):
        for path, file, stream in (_in_folder if root.is_dir() else _in_archive)(root, wanted):
            with explained(file, encoding):
                data = stream.read(MAX_CELL + 1)
                if len(data) > MAX_CELL:
                    raise InputError(
                        f"{file} is larger than {MAX_CELL:,} bytes, which is the limit. Shorten it."
                    )
                text = io.TextIOWrapper(io.BytesIO(data), encoding or "utf-8").read()
            yield path, file, text.removeprefix("\ufeff")


def _base(root: Path) -> PurePath:
    """Paths start with the folder's own name, as they would in an archive of it."""
    return PurePath(root.resolve().name)


def _is_hidden(path: PurePath) -> bool:
    return any(part.startswith((".", "__MACOSX")) and part != ".." for part in path.parts)


def _in_folder(
    root: Path, wanted: Callable[[PurePath], bool]
) -> Iterator[tuple[PurePath, str, IO[bytes]]]:
    def fail(error: OSError) -> None:
        with explained(display_name(Path(error.filename))):
            raise error

    base = _base(root)
    # Path.glob passes over a folder that it may not read, which would lose a whole category.
    for folder, folders, names in os.walk(root, onerror=fail, followlinks=True):
        folders[:] = sorted(name for name in folders if not _is_hidden(PurePath(name)))
        for name in sorted(names):
            path = Path(folder, name)
            inner = path.relative_to(root)
            if not _is_hidden(inner) and wanted(base / inner):
                with explained(display_name(path)), path.open("rb") as stream:
                    yield base / inner, display_name(path), stream


def _in_archive(
    root: Path, wanted: Callable[[PurePath], bool]
) -> Iterator[tuple[PurePath, str, IO[bytes]]]:
    with open_bytes(root) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # Or it keeps every header.
            path = PurePosixPath(member.name)
            if member.isdir() or _is_hidden(path) or not wanted(path):
                continue
            file = display_name(root / member.name.lstrip("/"))
            content = archive.extractfile(member) if member.isfile() else None
            if content is None:
                raise InputError(f"{file} is a link, not a file. Ingest the unpacked folder.")
            yield path, file, content
        # tar stops quietly at a damaged header; gzip's checksum comes only at the very end.
        while stream.read(2**20):
            pass


def file_as_article(file: str, record: Record, intake: Intake) -> Iterator[Row]:
    return article_rows(Table(file, ["id"], iter([(1, record)]), "line"), intake)


def folder_articles(root: Path, intake: Intake) -> Iterator[Row]:
    """`<category>/<file>.txt`, or a flat folder of `<file>.txt`. The id is that path, less .txt."""
    base = _base(root)
    found = skipped = 0

    def wanted(path: PurePath) -> bool:
        nonlocal skipped
        is_article = is_article_file(path)
        skipped += not is_article
        return is_article

    for path, file, text in text_files(root, wanted, intake):
        inner = path.relative_to(base)
        if len(inner.parts) > 2:
            raise InputError(
                f"{file} lies in a folder within a folder, and either may be its category. "
                "Name the folder that holds <category>/<file>.txt."
            )
        id = inner.with_suffix("").as_posix()
        record = {"id": id, "body": text, "category": inner.parent.name}
        yield from file_as_article(file, record, intake)
        found += 1
    if not found:
        raise InputError(
            f"{display_name(root)} holds no articles. Lay them out as <category>/<file>.txt, "
            "or name the table files in it."
        )
    if skipped:
        intake.notify(
            f"{display_name(root)}: skipped {plural(skipped, 'file')} other than articles."
        )


def is_article_file(path: PurePath) -> bool:
    return path.suffix.lower() == ".txt" and path.stem not in ("LICENSE", "README", "CHANGES")
