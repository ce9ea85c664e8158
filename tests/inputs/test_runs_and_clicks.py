from datetime import datetime

import pandas as pd
import pytest

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading import trec
from evalstore.inputs import runs

RESULTS = "select query, rank, article, score from search_results order by all"
CLEAN = [("1", 1, "b", 2.5), ("1", 2, "記事", -1.0), ("2", 1, "a", 0.001)]


def saved(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.trec", "1 Q0 b 1 2.5 x\n1 Q0 記事 2 -1 x\n2 Q0 a 1 1e-3 x"),
        (
            "r.tsv",
            "\ufeff# ours\r\n1\tQ0\t記事\t1\t-1\tx\r\n\r\n2  Q0 a 0 .001 x \r\n1 Q0 b 0 +2.5 x\r\n",
        ),
        ("r.json", '{"2": {"a": 0.001}, "1": {"記事": -1, "b": 2.5}, "3": {}}'),
        ("r.csv", "qid,docid,docno,score\n2,7,a,0.001\n1,8,b,2.5\n1,9,記事,-1\n"),
        ("r.csv", "qid;doc_id;score;engine\n2;a;0,001;x\n1; b ;2,5;x\n1;記事;-1;x\n"),
    ],
)
def test_a_run_reads_alike_however_it_was_saved(store, tmp_path, monkeypatch, name, text):
    monkeypatch.setattr(trec, "_BLOCK_CHARACTERS", 20)
    monkeypatch.setattr(runs, "_RESULTS_PER_BATCH", 1)
    store.ingest("run", saved(tmp_path, name, text), name="ours")
    assert store.rows(RESULTS) == CLEAN
    frame = pd.DataFrame(CLEAN, columns=["query", "rank", "article", "score"])
    assert store.ingest("run", frame, name="ours")["unchanged"].item() == 2


@pytest.mark.parametrize("text", ["query,article,rank\n1,a,2\n1,b,1", "1 Q0 a 2 0 x\n1 Q0 b 1 0 x"])
def test_ranks_decide_where_there_are_no_scores(store, tmp_path, text):
    store.ingest("run", saved(tmp_path, "r.csv", text), name="ours")
    assert store.column("select article from search_results order by rank") == ["b", "a"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 Q0 a 1 2 x\n\n1 Q0 a 2 1 x", 'line 3: article "a" is on line 1 too, for query "1"'),
        ("q1 Q0 a 1 2 x", 'knows none of the dataset\'s queries: it has "q1", and the dataset "1"'),
        ("1 Q0 doc-a 1 2 x", "knows none of the dataset's articles"),
        ("1 Q0 a 1 0.1 x\n1 Q0 b 2 0.7 x", "distances"),
        ("1 Q0 a 1 2 x\n1 Q0 b 2 nan x", "line 2: score"),
        ("1 Q0 a 1 2 x\n1 Q0 b 2", "line 2: a TREC run has six fields"),
        ("# nothing", "no rows"),
    ],
)
def test_a_bad_run_is_refused_with_its_cause(store, tmp_path, text, cause):
    store.ingest("articles", [{"id": id_, "body": id_} for id_ in "ab"])
    store.ingest("relevance", [{"query": 1, "article": "a"}])
    with pytest.raises(InputError, match=cause):
        store.ingest("run", saved(tmp_path, "r.trec", text), name="ours")
    assert not store.rows("from searchers")


def test_distances_with_no_ranks_are_refused(store):
    with pytest.raises(InputError, match="distances"):
        store.ingest("run", [{"query": 1, "article": n, "score": n} for n in range(30)], name="d")


def test_a_corpus_is_not_stored_without_its_texts(store):
    with pytest.raises(InputError, match="--column body=text"):
        store.ingest("articles", [{"_id": "1", "title": "A title", "text": "Its body"}])


def test_a_replaced_run_keeps_nothing_of_the_old(store):
    def run(*queries, article):
        return [{"query": query, "article": article, "score": 1} for query in queries]

    store.ingest("run", run(1, 2, article="a"), name="ours")
    with pytest.raises(InputError, match="--replace"):
        store.ingest("run", run(1, article="b"), name="ours")
    store.ingest("run", run(1, article="b"), name="ours", patch=True)
    assert store.column("select article from search_results order by query") == ["b", "a"]
    store.ingest("run", run(1, article="c"), name="ours", replace=True)
    assert store.column("select article from search_results") == ["c"]


def test_labels_of_one_pair_are_averaged_and_a_raters_go_only_with_consent(store):
    pair = {"query": "q", "article": "a"}
    store.ingest("relevance", [pair | {"value": value} for value in (0, 1)])
    store.ingest("relevance", [pair | {"value": 1}], rater="r1")
    store.ingest("relevance", [pair | {"value": 2}], rater="R1", replace=True)
    assert store.value("select value from relevance") == 1
    with pytest.raises(UsageError, match="2 labels by raters"):
        store.remove("relevance")
    store.remove("rater", "r1", yes=True)
    assert store.value("select value from relevance") == 0.5


def test_logs_that_overlap_are_joined(store, tmp_path):
    store.ingest("articles", [{"id": id_, "body": "x"} for id_ in (1, 2)])
    log = "user_id,article,timestamp\nu,1,2024-01-31T09:00:00+09:00\nu,2,2024/1/31 0:05\n"
    store.ingest("clicks", saved(tmp_path, "log.csv", log))
    times = pd.to_datetime(["2024-01-31 00:05Z", "2024-01-31 00:06Z"])
    again = pd.DataFrame({"user": "u", "article": [2, 9], "time": times})
    assert store.ingest("clicks", again)[["added", "unchanged"]].to_numpy().tolist() == [[1, 1]]
    assert store.value("select min(time) from clicks") == datetime(2024, 1, 31)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("u,1,2024-01-31 10:00\nu,1,", "line 3: time is empty"),
        ("u,1,1706659200", "--date-format unix"),
        ("u,1,2024-01-31\nv,1,2024-01-30", "no times"),
        ("u,7,2024-01-31 10:00", "not stored"),
    ],
)
def test_a_bad_log_is_refused_with_its_cause(store, tmp_path, rows, cause):
    store.ingest("articles", [{"id": 1, "body": "x"}])
    with pytest.raises(InputError, match=cause):
        store.ingest("clicks", saved(tmp_path, "log.csv", f"user,article,time\n{rows}"))
