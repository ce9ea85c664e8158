"""Japanese morphemes and their parts of speech, from MeCab."""

import csv
import hashlib
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evalstore.errors import InputError
from evalstore.text.normalize import fold

_SYSTEM_FILES = ("sys.dic", "unk.dic", "matrix.bin", "char.bin", "dicrc")

# %M keeps the space before a morpheme, which tells "3.5" from "3. 5".
_NODE_FORMAT = r"%M\t%F-[0,1]\n"
_SPLIT_NUMBER = re.compile(r"\t(?<=\d\t)[^\n]*\n(?:(\.)\t.*\n(?=\d)|(,)\t.*\n(?=\d{3}\t))")

# MeCab gives up on a long input, and is quadratic in a run of one kind of character.
_CHUNK = re.compile(r".{1,2000}(?:$|[。 ])|.{1,2000}")

# IPAdic's tags, then those that UniDic adds for the same words.
_FUNCTION_TAGS = ("助詞", "助動詞")
_NOUN_TAGS = ("名詞", "代名詞", "接尾辞-名詞的")

_IDS_AND_COST = re.compile("[0-9]+,[0-9]+,-?[0-9]+")
_ENTRY_ADVICE = (
    "Give each word a left id, a right id, a cost and its part of speech, with commas between. "
    "With IPAdic, a proper noun is WORD,1288,1288,1000,名詞,固有名詞."
)


class Tagger:
    """One MeCab instance. It must stay in the thread that uses it."""

    def __init__(self, dictionary: str | None, user_dictionary: str | None) -> None:
        import ipadic

        folder = dictionary or ipadic.DICDIR
        dictionary_files(dictionary, user_dictionary)
        if user_dictionary and Path(user_dictionary).suffix.lower() == ".csv":
            # MeCab maps the compiled file into memory, where it outlives its name.
            with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                self._mecab = _open(folder, _compile(user_dictionary, folder, Path(scratch)))
        else:
            self._mecab = _open(folder, user_dictionary)

    def nodes(self, text: str) -> list[str]:
        """One string for each morpheme of a single line, for `read_node`."""
        parsed = "\n".join(map(self._mecab.parse, _CHUNK.findall(text)))
        return _SPLIT_NUMBER.sub(r"\1\2", parsed).split("\n")


def read_node(node: str) -> tuple[str, bool, bool]:
    """A morpheme's surface, whether it is a particle or auxiliary, and whether it is a noun."""
    surface, _, tag = node.partition("\t")
    return "".join(surface.split()), tag.startswith(_FUNCTION_TAGS), tag.startswith(_NOUN_TAGS)


def dictionary_files(dictionary: str | None, user_dictionary: str | None) -> list[Path]:
    """The files that make up the named dictionaries, all of which exist."""
    files = [Path(dictionary, name) for name in _SYSTEM_FILES] if dictionary else []
    for file in files:
        if not file.is_file():
            raise InputError(
                f"{dictionary} is not a MeCab system dictionary: it has no {file.name}. "
                "Name the folder that holds the compiled sys.dic."
            )
    if user_dictionary:
        if not Path(user_dictionary).is_file():
            raise InputError(f"{user_dictionary}: no such file. Name a MeCab .dic or .csv file.")
        files.append(Path(user_dictionary))
    return files


def digest(files: list[Path]) -> str:
    """A short digest of the files' content, wherever they are kept."""
    total = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()[:12]


def _open(folder: str, user_dictionary: str | None) -> Any:
    import fugashi

    # An empty resource file and output type keep a machine's own MeCab settings out.
    arguments = ["-r", os.devnull, "-d", folder, "-O", "", "-E", ""]
    arguments += ["-F", _NODE_FORMAT, "-U", _NODE_FORMAT]
    if user_dictionary:
        arguments += ["-u", user_dictionary]
    try:
        mecab = fugashi.GenericTagger(shlex.join(arguments), quiet=True)
    except RuntimeError as error:
        raise InputError(
            f"MeCab cannot load {user_dictionary or folder}. A dictionary must be compiled, and a "
            "user dictionary compiled for the system dictionary that it is used with."
        ) from error
    charset = mecab.dictionary_info[0]["charset"]
    if charset.lower().replace("-", "") != "utf8":
        raise InputError(f"{folder} is a dictionary in {charset}. Name one compiled as UTF-8.")
    return mecab


def _compile(source: str, folder: str, scratch: Path) -> str:
    folded, compiled = scratch / "user.csv", scratch / "user.dic"
    with folded.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows(_folded_entries(source))
    # MeCab's compiler prints to stdout and ends its process on a bad row, so it gets its own.
    script = "import sys, fugashi; fugashi.build_dictionary(sys.argv[1])"
    arguments = ["mecab-dict-index", "-f", "utf8", "-t", "utf8", "-d", folder]
    arguments += ["-u", str(compiled), str(folded)]
    result = subprocess.run(
        [sys.executable, "-P", "-c", script, shlex.join(arguments)],
        capture_output=True,
        errors="replace",
        check=False,
    )
    if result.returncode:
        reason = result.stderr.strip().rpartition("\n")[2]
        raise InputError(f"MeCab cannot compile {source} ({reason}). {_ENTRY_ADVICE}")
    return str(compiled)


def _folded_entries(source: str) -> Iterator[list[str]]:
    """A CSV dictionary's rows, with each word folded as the text that it must match is."""
    with Path(source).open(encoding="utf-8-sig", newline="") as stream:
        rows = csv.reader(stream)
        try:
            for row in filter(any, ([cell.strip() for cell in cells] for cells in rows)):
                if len(row) < 5 or not row[0] or not _IDS_AND_COST.fullmatch(",".join(row[1:4])):
                    raise InputError(f"{source}, line {rows.line_num}: bad entry. {_ENTRY_ADVICE}")
                yield [fold(row[0]), *row[1:]]
        except (UnicodeDecodeError, csv.Error) as error:
            raise InputError(f"{source} is not CSV in UTF-8. Save it as that.") from error
