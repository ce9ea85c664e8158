import gzip
import io
import sys

import pandas as pd
import pytest
import xlsxwriter

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.options import ReadOptions
from evalstore.inputs.reading import read


def test_ids_and_categories_stay_as_typed(load, save):
    path = save("id,category,body\n007,NA,a\n#2,null,b\n1e3,None,c\n")
    assert load("articles", path, missing="nothing").values("id", "category") == [
        ("007", "NA"),
        ("#2", "null"),
        ("1e3", "None"),
    ]


def test_a_name_with_brackets_is_not_a_pattern(load, save):
    save("body\nother\n", "a1.csv")
    assert load("articles", save("body\nnamed\n", "a[1].csv")).values("body") == ["named"]


def test_japanese_excel_is_refused_until_its_encoding_is_named(load, refusal, save):
    path = save("body\r\n①髙橋\r\n".encode("cp932"))
    message = refusal("articles", path)
    assert f"{path} is not UTF-8" in message
    assert "--encoding cp932" in message
    assert load("articles", path, encoding="cp932").values("body") == ["①髙橋"]


def test_a_spreadsheets_whole_number_is_an_id_without_a_point(load, refusal, workbook):
    assert load("articles", workbook(s=[["id", "body"], [7, "a"]])).values("id") == ["7"]
    assert "kept its digits" in refusal("articles", workbook(s=[["id", "body"], [1.2e18, "a"]]))


def test_a_refusal_gives_each_cause_once_and_counts_its_rows(refusal, save):
    text, topic = refusal("references", save("topic,text\n" + "t,\n" * 20 + ",x\n")).splitlines()
    assert "line 2: text is empty" in text
    assert "holds for 19 more rows: line 3, line 4," in text
    assert "line 22: topic is empty" in topic


def test_lines_count_the_line_breaks_inside_cells(load, save):
    rows = load("articles", save('id,body\n1,"a\nb\nc"\n\n2,d\n')).tables["articles"]
    assert [(row["line"], row["body"]) for row in rows] == [(2, "a\nb\nc"), (6, "d")]


def test_no_batch_follows_a_bad_row(save):
    rows = read("references", [save("topic,text\nt,\nt,a\n")], ReadOptions(), print)
    with pytest.raises(InputError):
        next(rows)


def test_batches_come_before_the_source_ends():
    records = iter({"id": number, "body": "x" * 100_000} for number in range(1000))
    next(read("articles", [records], ReadOptions(), print))
    assert next(records)["id"] < 200


def test_several_files_are_read_in_order(load, save):
    paths = save("id,body\n1,a\n"), save('{"id": 2, "body": "b"}', "t.jsonl")
    rows = load("articles", *paths).tables["articles"]
    assert [(row["id"], row["file"]) for row in rows] == [
        ("1", str(paths[0])),
        ("2", str(paths[1])),
    ]


def test_stray_quotes_never_join_rows_silently(load, refusal, save):
    path = save('id\tbody\n1\t"Open\n2\tplain\n3\ta nail of 2"\n', "t.tsv")
    assert "line 2: a quoted cell runs to line 4" in refusal("articles", path)
    assert load("articles", path, quotechar="none").values("id") == ["1", "2", "3"]
    assert load("articles", path, quotechar='"').values("id") == ["1"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", 'id,body\n1,"open\n2,b\n', "line 2: a quoted cell is not closed"),
        ("t.csv", "id,body\n1,a\n2\n", "line 3: the row has 1 field, not 2"),
        ("t.csv", "id,text\n1,a\n", "--column body=NAME"),
        ("t.csv", "sport,a match\n", "--columns"),
        ("t.csv", "body,Body\na,b\n", '2 columns named "body"'),
        ("t.jsonl", '{"body": "a"}\n{"body": }\n', "line 2: this is not valid JSON"),
        ("t.json", '[{"body": "a"},', "ends before its array is closed"),
        ("t.json", '{"body": {"0": "a"}}', 'orient="records"'),
        ("t.json", '[{"body": "a"}, 7]', '"7" is not a record'),
        ("t.json", '[{"body": "\\ud83d"}]', "half of a Unicode character"),
        ("t.csv.gz", gzip.compress(b"body\na\n", mtime=0)[:-6], "cut short"),
        ("t.xlsx", "body\na\n", "cannot be read as a workbook"),
        ("t.parquet", "body\na\n", "cannot be read as a table"),
        ("t.txt", "body\na\n", "--format"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(refusal, save, name, content, cause):
    message = refusal("articles", save(content, name))
    assert name in message
    assert cause in message


def test_a_wrong_path_is_named(refusal, tmp_path):
    assert "gone.csv does not exist" in refusal("articles", tmp_path / "gone.csv")
    assert "is a folder" in refusal("summaries", tmp_path)


def test_json_on_standard_input_asks_for_its_format(refusal, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b'{"id":1,"body":"a"}\n')))
    assert "--format" in refusal("articles", "-")


def test_a_json_record_may_span_the_readers_buffer(load, save):
    body = "語" * 3_000_000
    path = save(f'[{{"body": "a"}},\n{{"body": "{body}"}},\n{{"body": "z"}}]', "t.json")
    rows = load("articles", path).tables["articles"]
    assert [(row["line"], row["body"]) for row in rows] == [(1, "a"), (2, body), (3, "z")]


@pytest.mark.parametrize(
    ("options", "flag"),
    [
        ({"encoding": "klingon"}, "--encoding"),
        ({"encoding": "base64"}, "--encoding"),
        ({"delimiter": ",,"}, "--delimiter"),
        ({"delimiter": '"'}, "--delimiter"),
        ({"quotechar": ""}, "--quotechar"),
        ({"quotechar": ","}, "--quotechar"),
        ({"decimal": ";"}, "--decimal"),
        ({"format": "xml"}, "--format"),
        ({"column": {"text": "body"}}, "--column"),
    ],
)
def test_a_wrong_option_is_a_usage_error(load, save, options, flag):
    with pytest.raises(UsageError, match=flag):
        load("articles", save("body\na\n"), **options)


def test_a_mapped_column_wins_over_one_of_our_name(load, refusal, save):
    path = save("body,本文\nenglish,日本語\n")
    assert load("articles", path, column={"body": "本文"}).values("body") == ["日本語"]
    assert 'no column "記事"' in refusal("articles", path, column={"body": "記事"})


def test_two_sheets_that_fit_need_a_name(load, refusal, workbook):
    path = workbook(May=[["body"], ["a"]], June=[["body"], ["b"]])
    assert '"May", "June". Name one with --sheet' in refusal("articles", path)
    assert load("articles", path, sheet="June").values("body") == ["b"]
    assert load("articles", path, sheet="1").values("body") == ["a"]
    assert 'no sheet "July"' in refusal("articles", path, sheet="July")


def test_merged_cells_fill_down_and_error_cells_are_not_empty(load, refusal, tmp_path):
    def saved(formula, result):
        with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row("A1", ["topic", "system", "fluency"])
            sheet.merge_range("A2:A3", "t")
            sheet.write_column("B2", ["x", "y"])
            sheet.write("C2", 1)
            sheet.write_formula("C3", formula, None, result)
        return tmp_path / "t.xlsx"

    assert load("judgments", saved("=1+1", 2)).values("topic", "value") == [("t", 1), ("t", 2)]
    assert 'row 3: fluency "#DIV/0!"' in refusal("judgments", saved("=1/0", "#DIV/0!"))


def test_a_frames_column_of_mixed_types(load, refusal):
    frame = pd.DataFrame({"id": [7.0, "b"], "body": ["a", "b"], "notes": [["x"], "y"]})
    assert load("articles", frame).values("id") == ["7", "b"]
    assert "mixes lists and single values" in refusal("articles", frame.assign(body=frame.notes))
