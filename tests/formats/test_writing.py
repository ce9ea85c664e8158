import zipfile
from datetime import datetime

import pyarrow as pa
import pytest
from python_calamine import CalamineWorkbook

from evalstore.errors import EvalstoreError, UsageError
from evalstore.formats.writing.files import write
from evalstore.formats.writing.rendering import render

ROWS = pa.table({"text": ["語"], "value": [-0.5]})


def cells(path):
    return (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )


def test_text_in_a_workbook_is_never_a_formula_a_link_or_markup(tmp_path):
    texts = ["=1+1", "{=A1}", "@x", "007", "http://example.com", "<r><t>x</t></r>", "a\x1bb"]
    write(pa.table({"=head": texts}), tmp_path / "t.xlsx")
    assert cells(tmp_path / "t.xlsx") == [[text] for text in ["=head", *texts]]
    with zipfile.ZipFile(tmp_path / "t.xlsx") as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet


def test_a_workbook_keeps_types_and_marks_what_it_cannot_hold(tmp_path):
    moment = datetime(2024, 1, 31, 9, 30)
    row = {"a": 0.5, "b": True, "c": moment, "d": 2**60, "e": float("nan"), "f": "x" * 40_000}
    write(pa.Table.from_pylist([row]), tmp_path / "t.xlsx")
    assert cells(tmp_path / "t.xlsx")[1] == [0.5, True, moment, str(2**60), "", "x" * 32_766 + "…"]


def test_too_many_rows_for_a_sheet(tmp_path):
    with pytest.raises(UsageError, match="do not fit in a sheet"):
        write(pa.table({"n": pa.nulls(2**20)}), tmp_path / "t.xlsx")


def test_csv_is_saved_as_excel_expects(tmp_path):
    write(ROWS, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == "\ufefftext,value\r\n語,-0.5\r\n".encode()


@pytest.mark.parametrize(("suffix", "format"), [("md", "markdown"), ("TEX", "latex")])
def test_documents(tmp_path, suffix, format):
    write(ROWS, tmp_path / f"t.{suffix}")
    assert (tmp_path / f"t.{suffix}").read_text(encoding="utf-8") == render(ROWS, format) + "\n"


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(save, tmp_path):
    def batches():
        yield from ROWS.to_batches()
        raise KeyboardInterrupt

    path = save("old", "t.jsonl")
    with pytest.raises(KeyboardInterrupt):
        write(pa.RecordBatchReader.from_batches(ROWS.schema, batches()), path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_path_that_cannot_be_written(tmp_path):
    with pytest.raises(UsageError, match=r"End it in \.parquet"):
        write(ROWS, tmp_path / "t.doc")
    with pytest.raises(EvalstoreError, match="cannot be written"):
        write(ROWS, tmp_path / "gone/t.csv")
