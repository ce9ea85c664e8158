"""Each kind of table gives the same rows, however it was saved."""

import csv
import gzip
import io
import json
import sys
import unicodedata
from datetime import datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import evalstore

EXAMPLES = Path(evalstore.__file__).parent / "examples"
SAMPLES = [
    "news-ja/articles",
    "briefs-en/articles",
    "briefs-ja/summaries",
    "briefs-ja/references",
    "briefs-en/judgments",
    "briefs-ja/judgments",
    "briefs-en/scores",
    "news-ja/similarities",
    "news-ja/vectors",
]
FULL_WIDTH = str.maketrans("0123456789.", "０１２３４５６７８９．")


def as_csv(rows, end="\n", **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator=end, **dialect).writerows(rows)
    return text.getvalue()


def each(kind, change, rows):
    return [[change(cell) if isinstance(cell, kind) else cell for cell in row] for row in rows]


def with_header(change, rows):
    return [list(map(change, rows[0])), *rows[1:]]


def as_dicts(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def typed(name, cell):
    if name == "published_at":
        return datetime.fromisoformat(cell)
    # Quarters, so that every number has a decimal mark to vary.
    return float(cell) + 0.25 if cell.isdigit() else cell


@pytest.fixture(scope="module", params=SAMPLES)
def sample(request, load, tmp_path_factory):
    """A kind, its header and first rows, and what they give as a clean CSV file."""
    with (EXAMPLES / f"{request.param}.csv").open(encoding="utf-8", newline="") as file:
        header, *body = list(csv.reader(file))[:7]
    rows = [header, *(list(map(typed, header, row)) for row in body)]
    kind, path = request.param.split("/")[1], tmp_path_factory.mktemp("clean") / "clean.csv"
    path.write_text(as_csv(rows), encoding="utf-8")
    return kind, rows, in_order(load(kind, path))


def in_order(loaded):
    return sorted(loaded.rows, key=repr)


CSV_VARIANTS = {
    "byte-order mark": lambda rows: "\ufeff" + as_csv(rows, quoting=csv.QUOTE_ALL),
    "crlf": lambda rows: as_csv(rows, "\r\n"),
    "cr": lambda rows: as_csv(rows, "\r"),
    "mixed line ends": lambda rows: as_csv(rows[:3], "\r\n") + as_csv(rows[3:]),
    "no last line end": lambda rows: as_csv(rows).rstrip(),
    "semicolons": lambda rows: as_csv(rows, delimiter=";"),
    "tabs": lambda rows: as_csv(rows, delimiter="\t"),
    "bars": lambda rows: as_csv(rows, delimiter="|"),
    "sep line": lambda rows: "sep=;\n" + as_csv(rows, delimiter=";"),
    "upper-case header": lambda rows: as_csv(with_header(str.upper, rows)),
    "spaced header": lambda rows: as_csv(with_header(lambda n: f" {n.replace('_', ' ')} ", rows)),
    "columns reversed": lambda rows: as_csv(row[::-1] for row in rows),
    "extra column": lambda rows: as_csv([*row, "remark"] for row in rows),
    "pandas index": lambda rows: as_csv([n - 1 if n else "", *row] for n, row in enumerate(rows)),
    "empty rows": lambda rows: as_csv([[], *rows[:3], [], [""] * 3, ["  "], *rows[3:], [], []]),
    "trailing separators": lambda rows: as_csv([*row, ""] for row in rows),
    "trailing separators below": lambda rows: as_csv([rows[0], *([*r, ""] for r in rows[1:])]),
    "title above": lambda rows: as_csv([["Round 2; final"], ["Saved", "May"], [], *rows]),
    "spaces around values": lambda rows: as_csv(each(object, lambda c: f" {c}\u3000 ", rows)),
    "decomposed": lambda rows: unicodedata.normalize("NFD", as_csv(rows)),
    "full-width digits": lambda rows: as_csv(
        each(float | datetime, lambda cell: str(cell).translate(FULL_WIDTH), rows)
    ),
    "decimal commas": lambda rows: as_csv(
        each(float, lambda cell: str(cell).replace(".", ","), rows), delimiter=";"
    ),
    "two files joined": lambda rows: as_csv(rows[:3]) + "\ufeff" + as_csv([rows[0], *rows[3:]]),
}


def test_every_way_of_saving_a_csv_file(sample, load, save):
    kind, rows, clean = sample
    assert len(clean) >= 6
    for name, variant in CSV_VARIANTS.items():
        assert in_order(load(kind, save(variant(rows), f"{name}.csv"))) == clean, name


def test_every_text_format_plain_and_gzipped(sample, load, save):
    kind, rows, clean = sample
    records = as_dicts(each(datetime, str, rows))
    files = {
        "t.CSV": as_csv(rows),
        "t.tsv": as_csv(rows, delimiter="\t"),
        "t.json": "\ufeff" + json.dumps(records, indent=2, ensure_ascii=False),
        "t.jsonl": "\r\n\r\n".join(map(json.dumps, records)),
    }
    for name, text in files.items():
        assert in_order(load(kind, save(text, name))) == clean, name
        assert in_order(load(kind, save(gzip.compress(text.encode()), f"{name}.gz"))) == clean, name


def test_workbooks_with_their_own_dates_and_numbers(sample, load, workbook):
    kind, rows, clean = sample
    assert in_order(load(kind, workbook(only=rows))) == clean
    offset = [["Round 2"], [], *([None, *row] for row in rows)]
    assert in_order(load(kind, workbook(notes=[["Rate from 1 to 5"]], data=offset))) == clean


def test_parquet_and_python_objects(sample, load, tmp_path):
    kind, rows, clean = sample
    records = as_dicts(rows)
    frame = pd.DataFrame(records)
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=4)
    table = pa.Table.from_pylist(records)
    indexed = frame.set_index(rows[0][0])
    sources = [frame, indexed, frame.convert_dtypes(), table, table.to_reader(2), iter(records)]
    for source in [tmp_path / "t.parquet", *sources]:
        assert in_order(load(kind, source)) == clean, type(source)


def test_standard_input(sample, load, monkeypatch):
    kind, rows, clean = sample
    contents = {None: as_csv(rows).encode(), "parquet": pd.DataFrame(as_dicts(rows)).to_parquet()}
    for format, content in contents.items():
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert in_order(load(kind, "-", format=format)) == clean
        assert not sys.stdin.closed


def test_options_for_what_cannot_be_seen_in_the_file(sample, load, save):
    kind, rows, clean = sample
    renamed = as_csv([["列", *rows[0][1:]], *rows[1:]])
    for content, options in [
        (as_csv(rows[1:]), {"columns": rows[0]}),
        (renamed, {"column": {rows[0][0]: "列"}}),
        (as_csv(rows).encode("utf-16"), {"encoding": "utf-16"}),
        (as_csv(rows, delimiter="^", quotechar="~"), {"delimiter": "^", "quotechar": "~"}),
    ]:
        assert in_order(load(kind, save(content), **options)) == clean, options


def test_a_row_with_one_field_too_many_is_refused_by_file_and_line(sample, refusal, save):
    kind, rows, _ = sample
    path = save(as_csv([*rows[:3], [*rows[3], "x"], *rows[4:]]))
    width = len(rows[0])
    assert f"{path}, line 4: the row has {width + 1} fields, not {width}" in refusal(kind, path)


def test_a_totals_row_is_named(sample, refusal, save, workbook):
    kind, rows, _ = sample
    total = ["Total", *(99 if isinstance(cell, float) else "" for cell in rows[1][1:])]
    assert 'line 8: "Total" looks like a totals row' in refusal(kind, save(as_csv([*rows, total])))
    assert 'row 8: "Total" looks like a totals row' in refusal(kind, workbook(s=[*rows, total]))


def test_a_file_without_rows_is_refused(sample, refusal, save):
    kind, rows, _ = sample
    for path in (save(""), save(as_csv(rows[:1]), "header.csv"), save("[]", "t.json")):
        assert "holds no rows" in refusal(kind, path)
