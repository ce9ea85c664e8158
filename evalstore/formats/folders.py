"""The text files of a folder or a tar archive. An archive is streamed, never unpacked to disk."""

import io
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
    base = _base(root)
    for path in sorted(root.glob("*")) + sorted(root.glob("*/**/*")):
        inner = path.relative_to(root)
        if not _is_hidden(inner) and path.is_file() and wanted(base / inner):
            with explained(display_name(path)), path.open("rb") as stream:
                yield base / inner, display_name(path), stream


def _in_archive(
    root: Path, wanted: Callable[[PurePath], bool]
) -> Iterator[tuple[PurePath, str, IO[bytes]]]:
    with open_bytes(root) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            path = PurePosixPath(member.name)
            is_plain = member.isfile() and not member.issparse()
            chosen = is_plain and not _is_hidden(path) and wanted(path)
            if chosen and (content := archive.extractfile(member)):
                yield path, display_name(root / member.name.lstrip("/")), content
        # tar stops quietly at a damaged header; gzip's checksum comes only at the very end.
        while stream.read(2**20):
            pass


def file_as_article(file: str, record: Record, intake: Intake) -> Iterator[Row]:
    return article_rows(Table(file, ["id"], iter([(1, record)]), "line"), intake)


def folder_articles(root: Path, intake: Intake) -> Iterator[Row]:
    """`<category>/<file>.txt`, or a flat folder of `<file>.txt`. The id is that path, less .txt."""
    base = _base(root)
    nested = any(
        _is_txt(path) and not _is_hidden(path.relative_to(root)) for path in root.glob("*/**/*")
    )
    found = skipped = 0

    def wanted(path: PurePath) -> bool:
        nonlocal skipped
        is_article = _is_txt(path) and (path.parent != base) == nested and not is_notice(path)
        skipped += not is_article
        return is_article

    for path, file, text in text_files(root, wanted, intake):
        inner = path.relative_to(base)
        category = inner.parts[0] if nested else None
        record = {"id": inner.with_suffix("").as_posix(), "body": text, "category": category}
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


def _is_txt(path: PurePath) -> bool:
    return path.suffix.lower() == ".txt"


def is_notice(path: PurePath) -> bool:
    return path.name in ("LICENSE.txt", "README.txt", "CHANGES.txt")
