"""`embed openai`, against a server that counts texts, answers out of order and is often busy."""

import threading
import time
from collections import Counter
from itertools import count
from zlib import crc32

import numpy as np
import pytest

from evalstore import Embedder
from evalstore.errors import UsageError

pytestmark = pytest.mark.slow

KEY = "sk-not-a-real-key"


def vector(text, dim=6):
    return np.random.default_rng(crc32(text.encode())).normal(size=dim).astype(np.float32).tolist()


@pytest.fixture
def api(endpoint):
    endpoint.answered, calls = Counter(), count()
    endpoint.checks = 0

    def answer(path, request):
        if next(calls) % 3 == 1:
            return 429, {"error": {"message": "Slow down."}}
        if max(map(len, texts := request["input"])) > 1000:
            return 400, {"error": {"message": "The maximum context length is 8 tokens."}}
        # One stored text is sent again before a set grows, to see that the model is the same.
        if len(texts) == 1 and texts[0] in endpoint.answered:
            endpoint.checks += 1
        else:
            endpoint.answered.update(texts)
        data = [
            {"index": n, "embedding": vector(t, request.get("dimensions", 6))}
            for n, t in enumerate(texts)
        ]
        return 200, {"data": data[::-1], "usage": {"prompt_tokens": 10 * len(texts)}}

    endpoint.answer = answer
    return endpoint


def assert_right(store, name="api", prefix=""):
    rows = store.rows(
        "select concat_ws(chr(10), title, body), vector "
        "from vectors join articles on id = article_id where vector_set = ?",
        name,
    )
    assert [found for _, found in rows] == [vector(prefix + text) for text, _ in rows] != []


def test_each_text_is_sent_once_and_only_on_request(news, news_inputs, api, capsys):
    bill = news.embed("openai", model="m", batch_size=16, dry_run=True)
    assert (api.requests, news.value("select count(*) from vector_sets")) == ([], 2)
    news.embed("openai", model="m", batch_size=16, name="api")
    assert api.answered.total() == bill["texts"].item() < 120 + 2 * 36
    tokens = news.value("select tokens from vector_results where vector_set = 'api'")
    assert tokens == pytest.approx(10_000, rel=0.2)

    twins = [
        {"id": n, "title": "New", "body": "Twins.", "category": "c0", "published_at": "2025-01-01"}
        for n in "xy"
    ]
    news.ingest("articles", twins)
    sent = len(api.requests)
    board = news.score(metric="neighbor_precision", scorer="embedding").set_index(
        ["metric", "entrant"]
    )
    assert "would send 1 text in" in board.loc[("neighbor_precision", "api"), "note"]
    assert "ranked without api" in board["note"].iloc[0]
    assert news.score(dry_run=True)["texts"].tolist() == [3]
    news.neighbors("n000")
    news.report(news.path.with_suffix(".html"))
    with pytest.raises(UsageError, match="remote=True"):
        news.encode("api", "A secret.")
    assert len(api.requests) == sent

    news.score(remote=True, metric=["neighbor_precision", "title_match"], split_at="2024-03-01")
    news.embed("openai", model="m", name="again")
    news.embed("shrink", from_="api", dim=3, name="small")
    news.score(metric=["neighbor_precision", "title_match"])
    news.neighbors("n000", remote=True)
    assert news.ranked("leaderboard", "entrant", "metric = 'title_match'") == {
        "again",
        "api",
        "small",
        "tfidf",
    }
    assert news.column(
        "select distinct count(*) from vectors where vector_set != 'given' group by vector_set"
    ) == [122]
    assert max(api.answered.values()) == 1
    assert api.checks == 3
    assert_right(news)
    assert_right(news, "again")
    assert news.check().empty

    assert {request["key"] for request in api.requests} == {f"Bearer {KEY}"}
    files = [path.read_bytes() for path in news.path.parent.rglob("*") if path.is_file()]
    for secret in (KEY, api.url):
        assert not any(
            secret.encode() in data for data in [*files, "".join(capsys.readouterr()).encode()]
        )


def test_a_kill_loses_no_answer(news, api, start):
    answer, stalled = api.answer, threading.Event()

    def stalling(path, request):
        if api.answered.total() >= 40 and not stalled.is_set():
            stalled.set()
            process.kill()
            return 503, {}
        return answer(path, request)

    api.answer = stalling
    options = "embed openai --model m --name api --batch-size 8 --concurrency 1 --db"
    (process := start("-m", "evalstore", *options.split(), news.path)).wait()
    assert stalled.is_set()
    news.score(remote=True)
    assert max(api.answered.values()) == 1
    assert_right(news)


def test_prefixes_dimensions_long_and_empty_texts(news, news_inputs, api):
    news.ingest(
        "articles",
        [{"id": "n119", "body": "Long. " * 500}, {"id": "n118", "body": None}],
        replace=True,
    )
    built = news.embed(
        "openai", model="m", text="body", dim=4, prefix="d: ", query_prefix="q: ", name="api"
    )
    assert built["dim"].item() == 4
    assert "1 of " in built["note"].item()
    assert (
        news.value("select vector from vectors where vector_set = 'api' and article_id = 'n118'")
        == [0] * 4
    )
    assert f"q: {news_inputs.articles['title'][100]}" in api.answered
    assert news.encode("api", "x", queries=True, remote=True).tolist() == [vector("q: x", 4)]


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (401, {"error": {"message": f"Wrong key {KEY}"}}, "Check OPENAI_API_KEY"),
        (404, {}, 'has no model "m"'),
        (400, {"error": {"message": f"No, {KEY}"}}, "status 400: No, [key]"),
        (200, {"data": []}, "cannot be read"),
        (200, {"data": [{"index": 0, "embedding": [1.0]}]}, "one vector each"),
    ],
)
def test_a_refusal_stops_at_once(news, endpoint, status, body, message):
    endpoint.answer = lambda path, request: (status, body)
    built = news.embed("openai", model="m", batch_size=4, concurrency=2)
    assert message in built["note"].item()
    assert len(endpoint.requests) <= 2


def test_requests_stay_within_their_bound(news, api):
    answer, open_, most = api.answer, [], []

    def slowly(path, request):
        open_.append(1)
        most.append(len(open_))
        time.sleep(0.02)
        open_.pop()
        return answer(path, request)

    api.answer = slowly
    news.embed("openai", model="m", batch_size=4, concurrency=3)
    assert max(most) <= 3


def test_a_set_is_never_sent_to_another_host(news, news_inputs, api):
    news.embed("openai", model="m", name="api")
    news.edit("""update vector_sets set recipe = replace(recipe, '"host": "', '"host": "x')""")
    news.check(repair=True)
    sent = len(api.requests)
    news.score(remote=True, metric="pseudo_f")
    assert "nothing is sent there" in news.status().set_index("name").loc["api", "note"]
    assert len(api.requests) == sent


def test_a_ready_made_plugin_resumes_after_a_failure(news, monkeypatch):
    monkeypatch.setattr("evalstore.makers.vectors.backlog._LOCAL_BATCH", 16)
    seen = Counter()

    def encode(texts):
        if seen.total() >= 32 and not news.progress.failures:
            raise TimeoutError
        seen.update(texts)
        return list(map(vector, texts))

    news.embed(
        Embedder("api", lambda *_: encode, version="1", reads="text", trained=False), name="api"
    )
    news.score(metric="pseudo_f")
    assert (news.progress.failures, max(seen.values())) == (1, 1)
    news.export("vectors", news.path.with_suffix(".parquet"), name="api")
    assert news.value("select count(*) from vectors where vector_set = 'api'") == 120
    assert "api" in news.ranked("vector_leaderboard", "vector_set", "metric = 'pseudo_f'")
    assert_right(news)


def test_another_server_on_one_host_is_another_model(news, api):
    news.embed("openai", model="m", name="api")
    news.embed("openai", model="m", name="prefixed", query_prefix="q: ")
    assert max(api.answered.values()) == 1
    news.embed("openai", model="m", name="other", base_url=api.url.replace("v1", "other/v1"))
    assert max(api.answered.values()) == 2


def test_the_halves_of_a_batch_are_saved_and_a_server_fault_cuts_nothing(news, api):
    news.ingest("articles", [{"id": "n119", "body": "Long. " * 200}], replace=True)
    answer = api.answer

    def faulty(path, request):
        if len(request["input"]) == 1 and 100 < len(request["input"][0]) < 1000:
            return 500, {"error": {"message": "context deadline exceeded"}}
        return answer(path, request)

    api.answer = faulty
    assert "deadline" in news.embed("openai", model="m", name="api")["note"].item()
    api.answer = answer
    assert news.embed("openai", model="m", name="api")["note"].item().startswith("1 of ")
    assert max(api.answered.values()) == 1


def test_a_shrunken_set_waits_for_all_that_it_is_fitted_on(news, api):
    news.embed("openai", model="m", name="api")
    small = news.embed("shrink", from_="api", precision="int8", name="small")
    assert "run score --remote" in small["note"].item()
    news.score(metric="neighbor_precision", remote=True)
    assert "small" in news.ranked("vector_leaderboard", "vector_set")
