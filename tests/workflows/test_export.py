import json
import tempfile
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from evalstore.errors import EvalstoreError, UsageError
from evalstore.inputs import KINDS, input_digests

pytestmark = pytest.mark.slow

awkward = st.sampled_from(["007", "NA", "=1+1", "'=x", "null", "1e5", 'a,"b"', "①が", "\\n"])
prose = (awkward | st.text(st.characters(codec="utf-8"), max_size=20)).map(lambda t: f"{t}.")
numbers = st.floats(-1e9, 1e9)
moments = st.none() | st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1))


def digests(store):
    with store._database.reading() as session:
        return input_digests(session.on("default"))


def copied(store, open_store, folder, format):
    copy = open_store(folder / f"{format}.duckdb")
    for path, kind, name in store.export("inputs", folder / "out", format=format).to_numpy():
        copy.ingest(kind, path, name=name if isinstance(name, str) else None)
    return copy


@settings(max_examples=2, phases=[Phase.generate])
@given(data=st.data())
def test_export_then_ingest_is_the_identity(open_store, data):
    draw = data.draw
    ids = draw(st.lists(awkward, min_size=3, max_size=5, unique=True))
    cells = [{"topic": id_, "system": draw(awkward)} for id_ in ids]
    with tempfile.TemporaryDirectory() as folder:
        store = open_store(Path(folder, "store.duckdb"))
        articles = [
            {"id": i, "body": draw(prose), "category": draw(st.none() | awkward)}
            | {"published_at": draw(moments)}
            for i in ids
        ]
        articles[0] |= {"category": ["=a", "b|c"], "body": "<p>Text.</p>", "desk": draw(awkward)}
        store.ingest("articles", articles, keep="desk", markup="strip", separator="none")
        scale = {"criterion": "tone", "low": -2e9, "high": 2e9, "question": draw(prose)}
        store.ingest("criteria", [scale | {"labels": ["=low", "high"]}])
        store.ingest("summaries", [cell | {"text": draw(prose)} for cell in cells])
        store.ingest("references", [{"topic": id_, "text": draw(prose)} for id_ in ids * 2])
        store.ingest(
            "judgments", [cell | {"tone": draw(numbers)} for cell in cells * 2], judgment="tone"
        )
        store.ingest("scores", [c | {"loss": draw(numbers)} for c in cells], lower_is_better="loss")
        store.ingest("summaries", [{"topic": ids[0], "usd": 1}], system="textless", cost="usd")
        choice = {"topic": ids[0], "a": "textless", "b": cells[0]["system"], "winner": "right"}
        store.ingest("preferences", [choice])
        store.ingest("preferences", [choice], judge="chooser")
        store.ingest("similarities", [{"a": ids[1], "b": ids[0], "value": draw(numbers)}])
        store.ingest("pools", [{"article_id": ids[0], "pool": json.dumps(ids[1:])}])
        vectors = np.array([[draw(numbers), draw(numbers)] for _ in ids])
        store.ingest("vectors", vectors, ids=ids, name="given")
        store.ingest("queries", [{"id": ids[0], "text": draw(prose), "intent": "a"}], keep="intent")
        store.ingest("relevance", [{"query": ids[0], "article": ids[1], "value": draw(numbers)}])
        store.ingest("relevance", [{"query": ids[0], "article": ids[1]}], rater=draw(awkward))
        found = [{"query": ids[0], "article": id_, "score": draw(numbers)} for id_ in ids]
        store.ingest("run", [*found[1:], found[0] | {"score": 2e9}], name="engine")
        click = {"user": draw(awkward), "article": ids[0], "time": datetime(2024, 1, 1, 9, 0, 0, 7)}
        store.ingest("clicks", [click])
        store.ingest("related", [{"a": ids[1], "b": ids[0]}])
        store.ingest("vectors", vectors[:1], ids=ids[:1], name="given", of="queries")
        store.ingest("judgments", [cells[0] | {"tone": 2e9}], replace=True, judgment="tone")
        store.ingest("summaries", [cells[1] | {"text": "Rewritten"}], patch=True)
        store.ingest("rules", [{"rule": "mine", "check": "lacks", "value": draw(prose)}])
        asked = {"request": "007", "asked": draw(awkward), "server": "#1e5"}
        store.ingest("replies", [asked | {"reply": draw(prose), "prompt_tokens": 3}])
        # Settings have no digest, and articles have two.
        assert len(digests(store)) == len(KINDS)
        for format in ("parquet", "jsonl"):
            copy = copied(store, open_store, Path(folder), format)
            assert digests(copy) == digests(store)
            for query in ("select original_body from articles", "from summary_scores"):
                assert copy.rows(f"{query} order by all") == store.rows(f"{query} order by all")


@pytest.mark.parametrize(("fixture", "seed"), [("news", 0), ("briefs", 1)])
def test_row_order_changes_no_result(request, fixture, seed, store, tmp_path):
    original, random = request.getfixturevalue(fixture), np.random.default_rng(seed)
    for path, kind, _ in original.export("inputs", tmp_path / "out").to_numpy():
        rows = pq.read_table(path)
        shuffled = rows.take(random.permutation(len(rows)))
        store.ingest(kind, shuffled, name="given" if kind == "vectors" else None)
    if fixture == "news":
        store.embed("tfidf", dim=8, name="tfidf")
    store.rescore()
    assert store.boards() == original.boards()


def test_an_export_carries_the_cut_and_tells_of_leftovers(news, tmp_path, capsys):
    (tmp_path / "judgments.parquet").touch()
    news.export("inputs", tmp_path)
    rows = pq.read_table(tmp_path / "settings.parquet").to_pylist()
    kept = {row["setting"]: row["value"] for row in rows}
    assert (kept["resamples"], kept["split_at"][:10]) == ("100", "2024-03-25")
    assert "judgments.parquet was there before" in capsys.readouterr().err


def test_an_outdated_set_is_not_exported_and_gaps_are_told_of(news, tmp_path, capsys):
    news.ingest("articles", [{"id": "new", "body": "w1x"}])
    with pytest.raises(EvalstoreError, match=r"cannot be exported. outdated.*evalstore score"):
        news.export("vectors", tmp_path / "v.parquet", name="tfidf")
    assert not (tmp_path / "v.parquet").exists()
    news.export("vectors", tmp_path / "v.parquet", name="given")
    assert "given has vectors for 120 of the 121 articles" in capsys.readouterr().err


def test_an_export_overwrites_neither_inputs_nor_the_store(briefs, tmp_path):
    briefs.export("judgments", tmp_path / "judgments.parquet")
    for what in ("judgments", "leaderboard"):
        with pytest.raises(UsageError, match="--force"):
            briefs.export(what, tmp_path / "judgments.parquet")
    with pytest.raises(UsageError, match="the store itself"):
        briefs.export("leaderboard", briefs.path)


@pytest.mark.parametrize("suffix", ["csv", "md", "tex"])
def test_a_board_as_a_table(news, tmp_path, suffix):
    news.export("leaderboard", tmp_path / f"board.{suffix}")
    assert (tmp_path / f"board.{suffix}").read_text(encoding="utf-8").count("tfidf") == 3
