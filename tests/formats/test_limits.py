import gzip
import io
import json
import tarfile
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evalstore.formats.reading import limits


def test_a_cell_at_the_limit_is_read_and_a_longer_one_refused(load, refusal, save, tmp_path):
    text = "x" * limits.MAX_CELL
    assert load("articles", save(f"body\n{text}\n")).values("body") == [text]
    text += "x"
    table = pa.table({"body": [text]})
    for source in (save(f"body\n{text}\n"), save(f'{{"body": "{text}"}}', "t.jsonl"), table):
        assert "more than 10,000,000 characters, which is the limit" in refusal("articles", source)
    assert "10,000,000 bytes" in refusal("articles", save(text, "folder/1.txt").parent)


def test_a_line_or_record_that_never_ends(refusal, save):
    text = '{"body": "' + "x" * limits.MAX_RECORD
    for name in ("t.csv", "t.json"):
        assert "longer than 20,000,000 characters" in refusal("articles", save(text, name))


def test_columns(refusal, save):
    path = save("body\n" + "a\n" * 200 + "," * limits.MAX_COLUMNS)
    assert "more than 100,000 columns" in refusal("articles", path)


def test_dimension(load, refusal, save):
    wide = np.ones((1, limits.MAX_DIMENSION + 1), dtype=np.int8)
    assert len(load("vectors", wide[:, 1:], ids=["a"]).values("vector")[0]) == 65_536
    row = {"id": "a", "vector": wide[0].tolist()}
    text = save(f'id,vector\na,"{row["vector"]}"')
    for source in (wide, pa.Table.from_pylist([row]), save(json.dumps(row), "t.jsonl"), text):
        assert "more than 65,536 dimensions" in refusal("vectors", source, ids=["a"])


def test_json_nesting(load, refusal, save):
    def nested(depth):
        return save('{"body": "a", "x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}", "t.json")

    assert load("articles", nested(limits.MAX_NESTING)).values("body") == ["a"]
    for depth in (limits.MAX_NESTING + 1, 100_000):
        assert "nested more than 64 deep" in refusal("articles", nested(depth))


def test_a_gzip_bomb(refusal, save):
    zeros = gzip.compress(bytes(2**20)) * 1024
    assert "more than 250 times its size" in refusal("articles", save(zeros, "t.csv.gz"))
    member = tarfile.TarInfo("text/a/b.bin")
    member.size = 2**30
    archive = save(gzip.compress(member.tobuf()) + zeros, "t.tar.gz")
    assert "more than 250 times its size" in refusal("livedoor", archive)


@pytest.mark.parametrize("as_sentences", [False, True])
def test_one_long_text_in_every_row_of_a_parquet_file(refusal, tmp_path, as_sentences):
    body = pa.DictionaryArray.from_arrays(np.zeros(1000, np.int32), ["x" * 100_000])
    if as_sentences:
        body = pa.ListArray.from_arrays(np.arange(1001, dtype=np.int32), body)
    pq.write_table(pa.table({"body": body}), tmp_path / "t.parquet", store_schema=False)
    assert "more than 1,000 times its size" in refusal("articles", tmp_path / "t.parquet")


def rows_before_the_end(xml):
    return {b"</sheetData>": xml + b"</sheetData>"}


WORKBOOKS = {
    "times its size": lambda: {b"TEXT": b"x" * (limits.ALWAYS_UNPACKED + 1)},
    "spans over 10,000,000 cells": lambda: rows_before_the_end(
        b'<row r="1048576"><c r="Z1048576"><v>1</v></c></row>'
    ),
    "unpacks to more than 256 MB": lambda: (
        {b"TEXT": b"x" * 2**20} | rows_before_the_end(b'<row><c t="s"><v>1</v></c></row>' * 300)
    ),
    "declares XML entities": lambda: {
        b"<sst": b'<!DOCTYPE sst [<!ENTITY a "lol"><!ENTITY b "&a;&a;">]><sst',
        b"TEXT": b"&b;",
    },
}


@pytest.mark.parametrize("cause", WORKBOOKS)
def test_a_workbook_is_measured_before_it_is_loaded(refusal, save, workbook, cause):
    edits, edited = WORKBOOKS[cause](), io.BytesIO()
    with (
        zipfile.ZipFile(workbook(s=[["body"], ["TEXT"]])) as plain,
        zipfile.ZipFile(edited, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name in plain.namelist():
            xml = plain.read(name)
            for old, new in edits.items():
                xml = xml.replace(old, new)
            archive.writestr(name, xml)
    assert cause in refusal("articles", save(edited.getvalue(), "t.xlsx"))
