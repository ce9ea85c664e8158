import gzip
import io
import random
import unicodedata
import zipfile
from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstore.errors import InputError
from evalstore.formats.writing.files import write
from evalstore.inputs import KINDS
from evalstore.inputs.layouts import LAYOUTS

PIECES = [
    *(b",", b";", b"\t", b"\n", b"\r", b'"', b"'", b"\0", b"\xff", b"\xef\xbb\xbf", b"1", b"-.e"),
    *(b"[", b"]", b"{", b"}", b":", b"null", b"NaN", b"\\", b"[[1]]", b"Total", "１語".encode()),
]
FULL_ROW = {
    **dict.fromkeys(["id", "body", "topic", "system", "text", "a", "b", "decoded"], "x"),
    **dict.fromkeys(["criterion", "scorer", "model_id"], "y"),
    **{"low": 1, "high": 5, "label": "y"},
    **{"value": 1.5, "published_at": datetime(2024, 1, 31), "vector": [1.0, 2.0]},
}


def damaged(content, generator):
    data = bytearray(content)
    for _ in range(generator.randint(1, 4)):
        start = generator.randrange(len(data))
        piece = generator.choice([*PIECES, generator.randbytes(generator.randint(1, 4))])
        data[start : start + generator.choice([0, len(piece), len(piece), 9])] = piece
    return bytes(data)


def damaged_inside(content, generator):
    """A sound zip file with one damaged part, which gets past the checksums."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as whole, zipfile.ZipFile(result, "w") as archive:
        chosen = generator.choice([name for name in whole.namelist() if name.startswith("xl/")])
        for name in whole.namelist():
            part = whole.read(name)
            archive.writestr(name, damaged(part, generator) if name == chosen else part)
    return result.getvalue()


def check_rows_or_error(load, kind, path):
    try:
        loaded, message = load(kind, path, ids=["x", "y"]), ""
    except InputError as error:
        loaded, message = None, str(error)
    assert loaded.tables if loaded else path.name in message


@pytest.mark.parametrize("suffix", [".csv", ".json", ".jsonl", ".parquet", ".xlsx"])
def test_a_damaged_file_gives_rows_or_a_clear_error(load, tmp_path, suffix):
    path, generator = tmp_path / f"t{suffix}", random.Random(0)
    write(pa.Table.from_pylist([FULL_ROW, FULL_ROW]), path)
    whole = path.read_bytes()
    for kind in [*KINDS, "summeval"] * 25:
        damage = generator.choice([damaged, damaged_inside]) if suffix == ".xlsx" else damaged
        path.write_bytes(damage(whole, generator))
        check_rows_or_error(load, kind, path)


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
def test_a_damaged_array_gives_rows_or_a_clear_error(load, tmp_path):
    path, generator = tmp_path / "t.npy", random.Random(0)
    np.save(path, np.ones((2, 2)))
    whole = path.read_bytes()
    for _ in range(200):
        path.write_bytes(damaged(whole, generator))
        check_rows_or_error(load, "vectors", path)


@settings(max_examples=150)
@given(
    st.sampled_from([*KINDS, *LAYOUTS]),
    st.sampled_from(["csv", "tsv", "json", "parquet", "xlsx", "npy", "csv.gz", "tar.gz"]),
    st.binary() | st.lists(st.sampled_from(PIECES)).map(b"".join),
    st.booleans(),
)
def test_any_bytes_give_rows_or_a_clear_error(load, tmp_path_factory, kind, suffix, data, packed):
    path = tmp_path_factory.getbasetemp() / f"arbitrary.{suffix}"
    path.write_bytes(gzip.compress(data) if packed else data)
    check_rows_or_error(load, kind, path)


def stored(strategy):
    """Text as reading leaves it."""
    return strategy.map(lambda text: unicodedata.normalize("NFC", text).strip()).filter(bool)


AWKWARD = st.sampled_from(["007", "NA", "=1+1", "'=a", "-1", "@x", "1e5", "_x000D_", 'a,"b";c'])
KEY = stored(AWKWARD | st.text(st.characters(categories=["L", "N", "P", "S"]), max_size=8))
TEXT = stored(AWKWARD | st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r")))
NAME = st.sampled_from(["rouge-1", "learned:fluency", "流暢さ"])
# Sixteenths, since a spreadsheet keeps only 15 digits.
VALUE = st.integers(-(10**9), 10**9).map(lambda number: number / 16)
MOMENT = st.datetimes(datetime(1950, 1, 1), datetime(2100, 1, 1)).map(
    lambda moment: moment.replace(microsecond=0)
)
COLUMNS = {
    **dict.fromkeys(["id", "article_id", "topic", "system", "a", "b"], KEY),
    **dict.fromkeys(["category", "rater", "text_digest"], st.none() | KEY),
    **dict.fromkeys(["body", "text"], TEXT),
    **dict.fromkeys(["criterion", "scorer"], NAME),
    **dict.fromkeys(["superseded", "blind", "lower_is_better"], st.booleans()),
    "title": st.none() | TEXT,
    "published_at": st.none() | MOMENT,
    "split": st.sampled_from([None, "train", "eval"]),
    "value": VALUE,
    "chosen": st.sampled_from(["imported", "uniform", "pooled"]),
    "pool": st.sampled_from([None, "[]", '["007", "記事 1"]']),
    "vector": st.lists(st.floats(-1e6, 1e6, width=32), min_size=3, max_size=3),
}


@pytest.mark.parametrize(
    "kind",
    sorted(
        KINDS.keys()
        - {"criteria", "labels", "preferences", "relevance", "related", "query_vectors"}
        - {"rules", "replies", "model-preferences", "settings", "run", "clicks", "pools"}
    ),
)
@settings(max_examples=15)
@given(data=st.data())
def test_writing_then_reading_is_the_identity(load, tmp_path_factory, kind, data):
    declared = KINDS[kind]
    types = {field.name: field.type for field in declared.table.arrow} | dict(declared.extra)
    read = [name for name in types if name in declared.form.names and name in COLUMNS]
    row = data.draw(st.fixed_dictionaries({name: COLUMNS[name] for name in read}))
    # An export's text_digest says that its cells are as they were stored.
    marked = kind == "references" or (declared.digests and kind != "vectors")
    written = row | ({"text_digest": None} if marked else {})
    schema = pa.schema({name: types.get(name, pa.string()) for name in written})
    for suffix in ("parquet", "jsonl", "json", "csv", "xlsx"):
        path = tmp_path_factory.getbasetemp() / f"identity.{suffix}"
        write(pa.Table.from_pylist([written] * 2, schema), path)
        assert load(kind, path).values(*row) == [tuple(row.values())] * 2, suffix


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "csv"])
def test_every_digit_of_a_score_survives(load, tmp_path, suffix):
    generator = np.random.default_rng(0)
    values = generator.normal(size=200) * 10.0 ** generator.integers(-300, 300, 200)
    names = dict.fromkeys(["topic", "system", "scorer"], ["x"] * 200)
    write(pa.table(names | {"value": values}), tmp_path / f"t.{suffix}")
    assert load("scores", tmp_path / f"t.{suffix}").values("value") == list(values)
