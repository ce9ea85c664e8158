import csv
import io
import json
import re
import unicodedata
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from evalstore.errors import UsageError
from evalstore.formats.writing.rendering import RENDERERS, printable, render

BOARD = pa.table({"entrant": ["日本語", "js1"], "value": [0.123456, None], "n": [10, 7]})


def one_cell(text):
    return pa.table({"text": [text]})


def test_a_table_aligns_wide_characters():
    assert render(BOARD, "table").splitlines() == [
        "entrant   value   n",
        "-------  ------  --",
        "日本語   0.1235  10",
        "js1               7",
    ]


def test_latex():
    assert render(BOARD, "latex").splitlines() == [
        r"\begin{tabular}{lrr}",
        r"\hline",
        r" entrant &  value &  n \\",
        r"\hline",
        r" 日本語  & 0.1235 & 10 \\",
        r" js1     &        &  7 \\",
        r"\hline",
        r"\end{tabular}",
    ]


def test_json_is_one_array_of_objects_with_every_digit_and_column():
    columns = [[0.1 + 0.2], [float("nan")], [datetime(2024, 1, 31)], [Decimal("1.5")], [[1, 2]]]
    table = pa.table(columns, names=["x", "x", "at", "sum", "list"])
    assert json.loads(render(table, "json")) == [
        {"x": 0.1 + 0.2, "x_1": None, "at": "2024-01-31T00:00:00", "sum": 1.5, "list": [1, 2]}
    ]


@pytest.mark.parametrize("format", RENDERERS)
def test_no_rows_and_values_that_python_lacks(format):
    assert ("entrant" in render(BOARD[:0], format)) == (format != "json")
    assert "far" in render(pa.table({"far": pa.array([2**63 - 1], pa.timestamp("us"))}), format)


def test_an_unknown_format():
    with pytest.raises(UsageError, match="table, csv, json, markdown, latex"):
        render(BOARD, "html")


@given(st.text(st.sampled_from("\x1b\x07\x08\r\n\t\x9b\x00\u202e\u2028[a")))
def test_text_cannot_steer_a_terminal(text):
    table = pa.table({text: [text]})
    shown = [printable(text), *(render(table, each) for each in set(RENDERERS) - {"csv"})]
    categories = set(map(unicodedata.category, "".join(shown).replace("\n", "")))
    assert not categories & {"Cc", "Cf", "Zl"}
    assert json.loads(render(table, "json")) == [{text: text}]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "＝1", "'=1"])
def test_csv_text_is_never_a_formula_and_numbers_stay_numbers(text):
    rendered = render(pa.table({text: [text], "n": [-1.5]}), "csv")
    assert list(csv.reader(io.StringIO(rendered))) == [[f"'{text}", "n"], [f"'{text}", "-1.5"]]


MARKUP = [*"|\\`*_~&#!$a ", "**b**", "[a](b)", "<b>", "&lt;", "<http://a>", "a_b_c", "~~x~~"]


@given(st.lists(st.sampled_from(MARKUP), max_size=8).map("".join).map(str.strip).filter(bool))
def test_markdown_shows_text_as_it_is(text):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = parser.parse(render(one_cell(text), "markdown"))
    _, cell = (token.children for token in tokens if token.type == "inline")
    assert [(child.type, child.content) for child in cell] == [("text", text)]


@given(st.text("\\{}$&#%_^~[]*<>|\na", min_size=1))
def test_latex_holds_no_command_of_the_users(text):
    row = render(one_cell(text), "latex").splitlines()[4].removesuffix(r"\\")
    words = "backslash|asciitilde|asciicircum|less|greater|bar"
    assert re.fullmatch(rf"(\\[&%$#_{{}}]|\\text({words}){{}}|{{[][*]}}|[a ])*", row)
