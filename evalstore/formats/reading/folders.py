"""The text files of a folder or a tar archive. An archive is streamed, never unpacked to disk."""

import io
import os
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.limits import MAX_CELL
from evalstore.formats.reading.problems import Reading
from evalstore.formats.reading.sources import Source, path_of
from evalstore.formats.reading.streams import display_name, explained, open_bytes


def text_files(
    source: Source, wanted: Callable[[PurePath], bool], reading: Reading
) -> Iterator[tuple[PurePath, str, str]]:
    """The path, the name for messages and the text of each wanted file."""
    root = path_of(source)
    if root is None:
        raise UsageError("This layout is read from files. Give the path of a folder or a .tar.gz.")
    encoding = reading.options.encoding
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


def base_of(root: Path) -> PurePath:
    """Paths start with the folder's own name, as they would in an archive of it."""
    return PurePath(root.resolve().name)


def _is_hidden(path: PurePath) -> bool:
    return any(
        part.startswith((".", "__MACOSX", "_SUCCESS")) and part != ".." for part in path.parts
    )


def _in_folder(
    root: Path, wanted: Callable[[PurePath], bool]
) -> Iterator[tuple[PurePath, str, IO[bytes]]]:
    def fail(error: OSError) -> None:
        with explained(display_name(Path(error.filename))):
            raise error

    base = base_of(root)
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
