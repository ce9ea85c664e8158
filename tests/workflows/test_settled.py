"""A `score` with nothing to do looks no further than its note, which must never hide work."""

import pytest

from evalstore import Metric, register
from evalstore.workflows import renewal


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
    assert not news.ranked("vector_leaderboard", "vector_set", ranked)
    news.score()
    assert news.ranked("vector_leaderboard", "vector_set", ranked)
