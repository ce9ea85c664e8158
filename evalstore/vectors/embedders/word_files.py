"""Files of word vectors: word2vec's text and binary formats, GloVe's, and gensim's own.

gensim's reader of the first three holds the whole table in memory, names no line in its errors,
and reads a text file as binary without complaint.
"""

import bz2
import gzip
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from evalstore.errors import InputError
from evalstore.text.normalize import fold
from evalstore.vectors.embedders import Vectors
from evalstore.vectors.embedders.checks import MAX_DIM

_OPENERS: dict[str, Callable[..., BufferedIOBase]] = {".gz": gzip.open, ".bz2": bz2.open}
_CHUNK = 2**20
_ENDS_IN_A_NUMBER = re.compile(rb"\s-?\d+\.\d+(e[-+]?\d+)?$")
_FORMATS = (
    "Give a word2vec, GloVe or fastText .vec file, or a word2vec binary file. For a file that "
    "gensim saved and that you trust, pass --format gensim."
)

_Entries = Iterator[tuple[str, Vectors]]


def load(
    path: Path, format: str | None, limit: int | None, scratch: Path
) -> tuple[dict[str, int], Vectors]:
    """The row of each folded word, and the table, which is mapped from a file in `scratch`.

    Of words that fold alike, such as `Paris` and `paris`, the first is kept: these files list
    words from the most frequent down.
    """
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give --path a file of word vectors.")
    rows: dict[str, int] = {}
    with TemporaryFile(dir=scratch) as table:
        entries = _gensim_entries(path) if format == "gensim" else _entries(path, format)
        for word, vector in islice(entries, limit):
            if not np.isfinite(vector).all():
                raise InputError(f"{path}: the vector of {word!r} is not finite. Remove the word.")
            if (folded := fold(word)) not in rows:
                rows[folded] = len(rows)
                table.write(vector.tobytes())
        if not rows:
            raise InputError(f"{path} holds no word vectors. {_FORMATS}")
        table.flush()
        return rows, np.memmap(table, np.float32, "r").reshape(len(rows), -1)


def _entries(path: Path, format: str | None) -> _Entries:
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield from _parse(path, file, format)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}. Check the file.") from None


def _parse(path: Path, file: BufferedIOBase, format: str | None) -> _Entries:
    first = file.readline(_CHUNK).removeprefix(BOM_UTF8)
    fields = first.split()
    has_header = len(fields) == 2 and all(field.isdigit() and len(field) < 12 for field in fields)
    dim = int(fields[1]) if has_header else len(fields) - 1
    if not 2 <= dim <= MAX_DIM or not (has_header or _is_text(first)):
        raise InputError(f"{path} does not begin as a file of word vectors does. {_FORMATS}")
    start = file.readline(_CHUNK) if has_header else first
    found = "text" if _is_text(start) else "binary"
    if start and format not in (None, found):
        raise InputError(f"{path} is in the {found} format, not {format}. Leave --format out.")
    if found == "text":
        entries = _text_entries(path, chain([start], file), dim, 1 + has_header)
    else:
        entries = _binary_entries(path, start, file, dim)
    count = 0
    for entry in entries:
        count += 1
        yield entry
    if has_header and count != int(fields[0]):
        raise InputError(
            f"{path} announces {int(fields[0]):,} words and holds {count:,}. "
            "Fetch the whole file again, or correct its first line."
        )


def _is_text(line: bytes) -> bool:
    """Whether the line is a word and then printable fields, which packed floats never are."""
    _, *numbers = line.split() or [b""]
    return len(numbers) >= 2 and all(
        field.isascii() and field.decode().isprintable() for field in numbers
    )


def _text_entries(path: Path, lines: Iterator[bytes], dim: int, first_line: int) -> _Entries:
    for number, line in enumerate(lines, first_line):
        # From the right, since some of GloVe's words hold spaces.
        if not (fields := line.rsplit(None, dim)):
            continue
        try:
            with np.errstate(over="ignore"):
                vector = np.array(list(map(float, fields[1:])), np.float32)
            word = fields[0].decode()
        except UnicodeDecodeError:
            raise InputError(f"{path}, line {number}: not UTF-8. Save the file as UTF-8.") from None
        except ValueError:
            vector = np.empty(0, np.float32)
        if len(vector) != dim or _ENDS_IN_A_NUMBER.search(fields[0]):
            raise InputError(
                f"{path}, line {number}: expected a word and {dim} numbers. Correct the line."
            )
        yield word, vector


def _binary_entries(path: Path, buffer: bytes, file: BufferedIOBase, dim: int) -> _Entries:
    start = 0
    while True:
        space = buffer.find(b" ", start)
        if 0 <= space < len(buffer) - 4 * dim:
            # The original tool cuts long words at a byte limit, even within a character.
            word = buffer[start:space].lstrip(b"\n").decode(errors="replace")
            yield word, np.frombuffer(buffer, np.float32, dim, space + 1)
            start = space + 1 + 4 * dim
        elif len(buffer) - start <= _CHUNK and (more := file.read(_CHUNK)):
            buffer, start = buffer[start:] + more, 0
        elif buffer[start:].strip():
            raise InputError(f"{path} ends within a vector. Fetch the whole file again.")
        else:
            return


def _gensim_entries(path: Path) -> _Entries:
    from gensim.models import KeyedVectors

    try:
        saved = KeyedVectors.load(str(path.resolve()))
        words = getattr(saved, "wv", saved)
        keys, vectors = words.index_to_key, words.vectors
    # Unpickling can raise anything.
    except Exception as error:
        raise InputError(
            f"{path} cannot be read as word vectors that gensim saved: {error}. Keep its .npy "
            "files beside it, or leave --format out if it is a word2vec text or binary file."
        ) from None
    for key, vector in zip(keys, vectors, strict=True):
        yield str(key), vector.astype(np.float32)
