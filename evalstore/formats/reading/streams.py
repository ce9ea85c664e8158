"""Files as streams of bytes or text, with their failures put in the user's terms."""

import gzip
import io
import shutil
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from evalstore.errors import InputError
from evalstore.formats.reading.limits import ALWAYS_UNPACKED, MAX_RECORD, check_expansion

STDIN = Path("-")


def display_name(path: Path) -> str:
    """The path for messages and the `file` column, also where its bytes are not UTF-8."""
    return "standard input" if path == STDIN else str(path).encode(errors="replace").decode()


@contextmanager
def explained(file: str, encoding: str | None = None) -> Iterator[None]:
    """Turn what can go wrong in opening, unpacking or decoding a file into an InputError."""
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{file} is not {encoding or 'UTF-8'} text. Name its encoding: --encoding cp932 for "
            "Japanese Excel's CSV, --encoding cp1252 for Western Excel's, or --encoding utf-16."
        ) from None
    except MemoryError:
        raise InputError(f"{file} does not fit in memory. Save it as CSV or JSONL.") from None
    except FileNotFoundError:
        raise InputError(f"{file} does not exist. Check the path.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, tarfile.TarError) as error:
        raise InputError(
            f"{file} is damaged, cut short or not an archive ({error}). Copy or download it again."
        ) from None
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror or error}.") from None


class _Counted:
    """Counts the bytes read from a stream, which may be a pipe."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.count = 0

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self.count += len(data)
        return data

    def seek(self, offset: int) -> int:
        return self._stream.seek(offset)


class _Gunzipped(io.RawIOBase):
    """Unpacks well ahead of the parser, so that a bomb is refused before any of it is parsed."""

    def __init__(self, stream: IO[bytes], file: str) -> None:
        self._packed = _Counted(stream)
        self._gzip = gzip.GzipFile(fileobj=self._packed, mode="rb")
        self._ahead = io.BytesIO()
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._ahead.readinto(buffer):
            return count
        self._ahead = io.BytesIO(self._gzip.read(ALWAYS_UNPACKED + 1))
        check_expansion(self._file, self._packed.count, self._gzip.tell())
        return self._ahead.readinto(buffer)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a file or of standard input, unpacked if its name ends in .gz or .tgz."""
    with ExitStack() as stack:
        stream = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
        if path.suffix.lower() in (".gz", ".tgz"):
            stream = io.BufferedReader(_Gunzipped(stream, display_name(path)), 2**16)
        yield stream


@contextmanager
def plain_file(path: Path) -> Iterator[Path]:
    """The file itself, or a temporary copy of what a pipe or a gzip file holds."""
    if path.is_file() and path.suffix.lower() != ".gz":
        yield path
        return
    with open_bytes(path) as stream, tempfile.TemporaryDirectory() as folder:
        with Path(folder, "copy").open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        yield Path(copy.name)


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    """The text of a file, with `\\n` for every kind of line end."""
    with open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, encoding or "utf-8")
        try:
            yield text
        finally:
            text.detach()  # Closing would close standard input.


def lines_of(text: IO[str], file: str) -> Iterator[str]:
    number = 0
    while line := text.readline(MAX_RECORD + 1):
        number += 1
        if len(line) > MAX_RECORD:
            raise InputError(
                f"{file}, line {number}: the line is longer than {MAX_RECORD:,} characters, "
                "which is the limit. Shorten it."
            )
        yield line.removeprefix("\ufeff")
