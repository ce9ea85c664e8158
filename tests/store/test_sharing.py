import itertools
import time

import duckdb
import numpy as np
import pytest

from evalstore import Embedder, Metric, register
from evalstore.errors import StoreBusyError
from evalstore.store import idle

SCORE = ("-m", "evalstore", "score", "--jobs", "1", "--db")


def test_a_blocked_score_names_the_holder_and_keeps_its_results(news, hold, open_store):
    holders = []

    def spread(vectors, labels):
        if not holders:
            holders.append(hold(news.path))
        return float(vectors.std())

    register(Metric("spread", spread, version="1"))
    with pytest.raises(StoreBusyError, match="results that were computed are kept") as blocked:
        open_store(news.path, wait=0.2).score()
    assert f"PID {holders[0].pid}" in str(blocked.value)
    holders[0].kill()

    register(Metric("spread", lambda vectors, labels: 1 / 0, version="1"))
    news.score()
    assert news.ranked("vector_leaderboard", "vector_set", "metric = 'spread'") == {
        "given",
        "tfidf",
    }


def test_a_write_waits_for_the_holder_and_says_so(news, hold, monkeypatch):
    holder, notices = hold(news.path), []
    monkeypatch.setattr(
        news._database, "notify", lambda text: (notices.append(text), holder.kill())
    )
    news.ingest("articles", [{"id": "late", "body": "x"}])
    assert f"PID {holder.pid}" in notices[0]
    assert news.value("select count(*) from articles") == 121


@pytest.mark.parametrize("kind", ["metric", "scorer", "trained embedder", "ready-made embedder"])
def test_another_process_can_open_the_store_while_a_plugin_runs(
    news, briefs, hold, monkeypatch, kind
):
    # As with compiled code that keeps the GIL, no thread gets to close an idle connection.
    monkeypatch.setattr(idle.Idle, "_watch", lambda self: None)
    opened = []

    def peek(*given):
        if not opened:
            with hold((briefs if kind == "scorer" else news).path) as notebook:
                notebook.kill()
            opened.append(True)
        return np.ones((len(given[0]), 2)) if "embedder" in kind else 1.0

    if kind == "metric":
        news.score(metric=peek, resamples=0)
    elif kind == "scorer":
        briefs.score(scorer=peek, level="summary", resamples=0)
    else:
        news.embed(Embedder("peek", lambda *given: peek, trained=kind == "trained embedder"))
    assert opened
    if kind == "ready-made embedder":
        opened.clear()
        news.encode(news.value("select vector_set from vector_sets where method = 'peek'"), "x")
        assert opened


def test_an_idle_connection_closes_by_itself(news, hold):
    with news.lingering():
        news.ingest("articles", [{"id": "late", "body": "x"}])
        assert hold(news.path).poll() is None


def test_a_connection_in_this_process_is_named(news):
    with duckdb.connect(news.path), pytest.raises(StoreBusyError, match="of this process"):
        news.status()


@pytest.mark.slow
def test_two_scores_at_once_double_nothing(news, start):
    expected = news.boards()
    news.remove("metric", "silhouette")
    runs = news.value("select count(*) from runs")
    both = [start(*SCORE, news.path) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    assert news.value("select count(*) from runs where method = 'silhouette'") == 2
    assert (
        news.value("select count(*) from runs") == runs + 4
    )  # and metric_agreement, and the verdict
    assert news.boards() == expected
    assert news.check().empty


def test_an_outcome_whose_inputs_changed_while_it_ran_is_not_ranked(news, news_inputs, capsys):
    edits = itertools.count()

    def meddling(vectors, labels):
        edited = news_inputs.articles[-1:].assign(title=f"edit {next(edits)}")
        news.ingest("articles", edited, replace=True)
        return 1.0

    news.score(metric=meddling, resamples=0)
    assert "Run evalstore score again" in capsys.readouterr().err
    assert news.progress.failures == 1
    assert not news.ranked("vector_leaderboard", "vector_set", "metric = 'meddling'")
    assert "overtaken" in news.column("select status from runs where method = 'meddling'")


def test_a_busy_command_lets_go_of_the_file_for_one_that_waits(news, start):
    with news.lingering():
        reader = start("-m", "evalstore", "status", "--wait", "60", "--db", news.path)
        while reader.poll() is None:
            with news._database.writing():
                pass
            time.sleep(0.03)
    assert reader.returncode == 0


def test_a_session_can_be_opened_within_one_that_lingers_from_a_write(briefs):
    database = briefs._database
    with database.lingering():
        with database.writing():
            pass
        with database.reading() as outer, database.reading() as inner:
            assert inner.value("select count(*) from summaries") > 0
            assert outer.value("select count(*) from summaries") > 0


def test_blocks_that_overlap_as_threads_do_leave_the_file_free(briefs, monkeypatch):
    monkeypatch.setattr(idle, "_SECONDS_IDLE", 600)
    first, second = briefs.lingering(), briefs.lingering()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert len(briefs.compare("abstractive", "lead-2"))
    briefs.edit("create table mine (n int)")


def test_rows_to_ingest_may_be_read_from_the_store_itself(briefs):
    def rows():
        with duckdb.connect(briefs.path, read_only=True) as own:
            found = own.sql("select id, title from articles").fetchall()
        yield from ({"topic": id_, "system": "title", "text": title} for id_, title in found)

    assert briefs.ingest("summaries", rows())["added"].item() == 10
