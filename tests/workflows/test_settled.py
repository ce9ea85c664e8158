"""A `score` with nothing to do looks no further than its note, which must never hide work."""

import pytest

from evalstore import Metric, Scorer, register
from evalstore.workflows import renewal

pytestmark = pytest.mark.slow


@pytest.fixture
def renewed(monkeypatch):
    """The datasets that `score` has looked into."""
    seen, renew = [], renewal.renew
    monkeypatch.setattr(renewal, "renew", lambda *args: seen.append(args[1]) or renew(*args))
    return seen


def test_a_second_score_gives_the_same_reminders_and_looks_into_nothing(run, briefs, renewed):
    score = ("score", "--scorer", "js1,embedding", "--level", "summary", "--db", briefs.path)
    first, second = run(*score), run(*score)
    assert len(renewed) == 1
    assert "skipped embedding" in second.err
    assert second.out == first.out


@pytest.mark.parametrize(
    "change",
    [
        lambda store: store.remove("metric", "silhouette"),
        lambda store: store.ingest("related", [{"a": "n000", "b": "n001"}]),
        lambda store: register(Metric("spread", lambda v, _: float(v.std()), version="1")),
    ],
)
def test_any_change_ends_it(news, change):
    news.score()
    runs = news.value("select count(*) from runs where status = 'done'")
    change(news)
    news.score()
    assert news.value("select count(*) from runs where status = 'done'") > runs


@pytest.mark.parametrize(
    ("kind", "ranked"),
    [("related", "metric = 'related_ndcg'"), ("vectors", "vector_set = 'late'")],
)
def test_an_input_that_arrives_during_a_score_is_not_passed_over(news, news_inputs, kind, ranked):
    arriving = {
        "related": lambda: news.ingest("related", [{"a": "n000", "b": "n001"}]),
        "vectors": lambda: news.ingest(
            "vectors", news_inputs.vectors, ids=news_inputs.ids, name="late"
        ),
    }

    def meddling(vectors, labels):
        arriving.pop(kind, dict)()
        return 1.0

    register(Metric("meddling", meddling, version="1"))
    news.score()
    assert news.ranked("vector_leaderboard", "vector_set", ranked)
    assert not news.progress.failures


def test_a_system_that_arrives_beside_a_generated_one_is_not_passed_over(briefs):
    briefs.summarize(optimizer="lead", budget=20)
    late = [briefs.sql("select distinct topic, 'late' as system, 'New.' as text from summaries")]

    def meddling(summary, topic):
        while late:
            briefs.ingest("summaries", late.pop())
        return len(summary.words)

    briefs.score(scorer=Scorer("meddling", meddling, version="1"), level="summary")
    assert "late" in briefs.ranked("system_leaderboard", "system", "scorer = 'meddling'")


def test_what_score_itself_writes_is_no_reason_to_score_again(briefs, store, news_inputs, renewed):
    briefs.summarize(optimizer="lead", budget=20)
    briefs.ingest("articles", [{"id": "late", "body": "A late story came. It was short."}])
    briefs.rescore()
    store.ingest("articles", news_inputs.articles)
    store.ingest("vectors", news_inputs.vectors, ids=news_inputs.ids, name="given")
    store.score(metric="silhouette")
    assert len(renewed) == 2
