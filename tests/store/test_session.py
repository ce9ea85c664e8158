import os
import shutil
import signal
import sys
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstore.jobs.job import attempt
from evalstore.store import connection, tables
from evalstore.store.database import Database

NAMES = ["a", "", "it's", '"', ":dataset", "$1", "50%", "a\\:b", "?", "記事"]
ROWS = [{"topic": topic, "label": "x", "value": value} for topic in NAMES for value in (None, "a")]


@pytest.fixture(scope="module")
def database(news_file, tmp_path_factory):
    path = tmp_path_factory.mktemp("session") / "news.duckdb"
    return Database(shutil.copy(news_file, path), wait=0, notify=print)


@given(st.sampled_from(NAMES) | st.lists(st.sampled_from(NAMES)), st.sampled_from([None, "a"]))
def test_reads_and_writes_pick_the_same_rows_of_one_dataset(database, topic, value):
    topics = [topic] if isinstance(topic, str) else topic
    wanted = sorted(
        row["topic"] for row in ROWS if row["topic"] in topics and row["value"] == value
    )

    def write(session):
        mine, other = session.on(":picked0"), session.on("other")
        for each in (mine, other):
            each.insert(tables.labels, ROWS)
        found = mine.find(tables.labels, "topic", topic=topic, value=value)
        assert sorted(row.topic for row in found) == wanted
        assert mine.update(tables.labels, {"label": ":y"}, topic=topic, value=value) == len(wanted)
        assert mine.delete(tables.labels, "label != 'x'", label=":y") == len(wanted)
        assert mine.count(tables.labels) == len(ROWS) - len(wanted)
        assert other.counts(tables.labels, "label") == {"x": len(ROWS)}

    with database.lingering():
        database.change(write, keep=False)


def test_a_store_gives_the_same_boards_on_one_thread_as_on_several(
    briefs, examples, store, monkeypatch
):
    monkeypatch.setenv("EVALSTORE_THREADS", "4")
    monkeypatch.setattr(connection, "_SMALL_BYTES", 0)
    for kind in ("articles", "summaries", "references", "judgments", "scores"):
        store.ingest(kind, examples / "briefs-en" / f"{kind}.csv")
    store.rescore()
    with store._database.reading() as session:
        assert session.value("select current_setting('threads')") == 4
    assert store.boards() == briefs.boards()


@pytest.mark.parametrize(
    ("board", "filters"),
    [(None, {}), ("raters", {}), ("scorers", {"level": "usual", "measure": "usual"})],
)
def test_records_are_the_leaderboards_rows(briefs, board, filters):
    frame = briefs.leaderboard(board, **filters).astype(object)
    rows = frame.where(frame.notna(), None).to_dict("records")
    assert rows
    assert briefs.records(board, **filters) == rows


@pytest.mark.skipif(sys.platform == "win32", reason="a signal to oneself ends the process")
@pytest.mark.parametrize("small_bytes", [0, 1 << 30])
def test_ctrl_c_in_a_query_is_never_taken_for_a_failure(
    database, monkeypatch, request, small_bytes
):
    monkeypatch.setattr(connection, "_SMALL_BYTES", small_bytes)
    # A shell's background jobs start with it ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def query():
        with database.reading() as session:
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
            session.value("select sum(hash(range)) from range(10_000_000_000)")

    for _ in range(5):
        with pytest.raises(KeyboardInterrupt):
            attempt(query)


def test_others_may_read_what_waits_beside_the_store(database):
    with database.workspace.draft() as draft:
        assert draft.stat().st_mode == draft.parent.stat().st_mode
    assert not draft.exists()
