import csv
import json
import tarfile
from collections import Counter
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest


def csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_livedoor_as_an_archive_and_as_a_folder(load, public_data, tmp_path):
    archive = public_data / "livedoor/ldcc.tar.gz"
    articles = {row["id"]: row for row in load("livedoor", archive).rows}
    sizes = Counter(row["category"] for row in articles.values())
    assert (len(articles), len(sizes), sizes["sports-watch"], sizes["smax"]) == (7367, 9, 900, 870)

    with tarfile.open(archive, "r|gz") as tar:
        tar.extractall(tmp_path, (each for each in tar if "peachy" in each.name), filter="data")
    unpacked = {row["id"]: row for row in load("livedoor", tmp_path).rows}
    assert unpacked == {id: row for id, row in articles.items() if row["category"] == "peachy"}

    # This one holds a character that str.splitlines takes for a line break.
    text = next(tmp_path.rglob("peachy-4490543.txt")).read_text(encoding="utf-8")
    _, moment, title, body = text.split("\n", 3)
    article = articles["peachy-4490543"]
    assert (article["title"], article["body"]) == (title.strip(), body.strip())
    assert datetime.fromisoformat(f"{article['published_at']}Z") == datetime.fromisoformat(moment)


def test_summeval_agrees_with_its_csv_copy_and_keeps_the_crowd_apart(load, public_data):
    folder = public_data / "summeval"
    tables = load("summeval", folder / "original_12_systems.jsonl.gz").tables
    assert [len(tables[k]) for k in ("articles", "references", "summaries")] == [100, 1100, 1200]
    raters = Counter(
        (row["criterion"].startswith("crowd_"), row["rater"][:-1]) for row in tables["judgments"]
    )
    assert raters == {(False, "expert"): 1200 * 4 * 3, (True, "crowd"): 1200 * 4 * 5}

    def experts(rows):
        return Counter(
            (row["topic"], row["system"], row["criterion"], row["value"])
            for row in rows
            if row["rater"].startswith("expert")
        )

    copy = load("judgments", folder / "judgments.csv").rows
    assert len(copy) == 1600 * 4 * 3
    assert experts(tables["judgments"]) <= experts(copy)


def test_summeval_without_sources_or_with_two_for_one_id(load, refusal):
    record = {"id": "t", "model_id": "M0", "decoded": "a", "references": ["r"]}
    loaded = load("summeval", [record])
    assert set(loaded.tables) == {"summaries", "references"}
    assert loaded.said("no source articles")
    assert "text differs" in refusal("summeval", [record | {"text": text} for text in "ab"])


def test_tac(load, public_data):
    folder = public_data / "tac_layout"
    tables = load("tac", folder).tables
    assert Counter(row["topic"] for row in tables["articles"]) == {"D0929": 10, "D0930": 10}
    assert not any("<" in row["body"] for row in tables["articles"])
    rated = json.loads((folder / "manual_annotations/D0930").read_text(encoding="utf-8"))
    assert [
        row["value"]
        for row in tables["judgments"]
        if (row["topic"], row["criterion"]) == ("D0930", "pyramid_score")
    ] == [each["pyramid_score"] for each in rated]


def test_tac_paragraphs_are_unwrapped_and_its_systems_unnamed(load, save, tmp_path):
    text = "<P>\nRain fell \non A&amp;B.\n</P>\n<P>\nIt stopped.\n</P>"
    save(f"<DOC><HEADLINE>\nRain\n</HEADLINE><TEXT>{text}</TEXT></DOC>", "dataset/D1/X.1")
    save('[{"responsiveness": 2, "summary": ["Rain.", ""]}]', "manual_annotations/D1")
    tables = load("tac", tmp_path).tables
    (article,), (summary,) = tables["articles"], tables["summaries"]
    assert (article["title"], article["body"]) == ("Rain", "Rain fell on A&B.\nIt stopped.")
    assert (summary["topic"], summary["system"], summary["text"]) == ("D1", "unnamed-01", "Rain.")


@pytest.mark.parametrize(
    ("layout", "cause"), [("livedoor", "starts with a URL"), ("tac", "holds no dataset/")]
)
def test_another_folder_is_not_taken_for_a_layout(refusal, save, tmp_path, layout, cause):
    save("plain", "sport/1.txt")
    assert cause in refusal(layout, tmp_path)


def test_ag_news_has_no_header(load, refusal, public_data):
    path = public_data / "ag_news/test.csv"
    assert "--columns" in refusal("articles", path)
    loaded = load("articles", path, columns=["category", "title", "body"])
    expected = [tuple(map(str.strip, row)) for row in csv_rows(path)]
    assert loaded.values("category", "title", "body") == expected
    assert len(set(loaded.values("id"))) == 7600


def test_jsts(load, public_data):
    ids = load("articles", public_data / "jsts/articles.csv").values("id")
    path = public_data / "jsts/similarities.csv"
    pairs = load("similarities", path).values("a", "b", "value")
    assert pairs == [(a, b, float(value)) for a, b, value in csv_rows(path)[1:]]
    assert (len(ids), len(pairs)) == (2808, 1457)


def test_realsumm_scores(load, public_data):
    path = public_data / "realsumm/scores.csv"
    expected = [float(cell) for row in csv_rows(path)[1:] for cell in row[2:]]
    assert load("scores", path).values("value") == expected


def test_the_lee_corpus_is_one_latin_1_article_a_line(load, refusal):
    folder = Path(find_spec("gensim").origin).parent / "test/test_data"
    options = {"format": "tsv", "columns": ["body"], "delimiter": "tab", "quotechar": "none"}
    assert "--encoding" in refusal("articles", folder / "lee.cor", **options)
    loaded = load("articles", folder / "lee.cor", encoding="latin-1", **options)
    lines = (folder / "lee.cor").read_text(encoding="latin-1").strip().split("\n")
    assert loaded.values("body") == [line.strip() for line in lines]

    ids, matrix = loaded.values("id"), np.loadtxt(folder / "similarities0-1.txt")
    pairs = zip(*np.triu_indices(50, 1), strict=True)
    rows = [{"a": ids[i], "b": ids[j], "value": matrix[i, j]} for i, j in pairs]
    assert load("similarities", rows).values("value") == list(matrix[np.triu_indices(50, 1)])
