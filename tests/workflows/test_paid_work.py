"""Endpoints as they really answer, and what must not be lost or mixed when they do."""

import re
import shutil
import threading
import time
from collections import Counter
from types import SimpleNamespace
from zlib import crc32

import numpy as np
import pytest
from sklearn.metrics import ndcg_score, pairwise_distances

from evalstore import Embedder
from evalstore.errors import EvalstoreError, InputError, UsageError
from evalstore.rating import journal
from evalstore.rating.records import Judgment

pytestmark = pytest.mark.slow


def said(content, model="m-1"):
    return 200, {"model": model, "choices": [{"message": {"content": content}}]}


def error(status, message, **fields):
    return status, {"error": {"message": message} | fields}


def add_topics(store, topics):
    rows = [
        {"topic": f"t{t}", "system": "a", "article": f"Source {t}.", "text": f"Summary {t}."}
        for t in topics
    ]
    store.ingest("summaries", rows, source="article", language="en")


@pytest.fixture
def table(store):
    add_topics(store, range(6))
    return store


def grades(store, scorer="m:faithfulness"):
    return store.column("select value from summary_scores where scorer = ?", scorer)


def only_for(endpoint, text, odd):
    """Answer oddly for one text, and well for the others."""
    endpoint.answer = lambda path, request: odd if text in str(request) else said("Score: 4")


def test_an_unclear_reply_is_followed_up_once(table, endpoint):
    def answer(path, request):
        if len(request["messages"]) == 2:
            return said("Fairly good, I think.")
        return said("Hard to say." if "Summary 0" in str(request) else "3")

    endpoint.answer = answer
    assert table.grade("faithfulness", model="m")["calls"].item() == 12
    assert grades(table) == [None, 3, 3, 3, 3, 3]
    assert table.value("select max(explanation) from summary_scores") == "Fairly good, I think."
    table.remove("scorer", "m:faithfulness")
    assert table.grade("faithfulness", model="m")["calls"].item() == 0


@pytest.mark.parametrize("stored", ["It is fine.", ""])
def test_an_unclear_or_empty_stored_reply_waits_for_remote(table, endpoint, stored):
    endpoint.answer = lambda path, request: said("Score: 4")
    table.grade("faithfulness", model="m")
    table.edit(
        f"update replies set reply = '{stored}' where request = (select min(request) from replies)"
    )
    table.edit("delete from scores")
    table.score(scorer="m:faithfulness")
    assert (Counter(grades(table)), table.progress.failures) == ({4: 5, None: 1}, 0)
    table.score(scorer="m:faithfulness", remote=True)
    assert (grades(table), len(endpoint.requests)) == ([4] * 6, 7)


@pytest.mark.parametrize(("scale", "value"), [("0-1", 0.7), ("pass/fail", None)])
def test_a_range_takes_fractions_and_keeps_doing_so(table, endpoint, scale, value):
    endpoint.answer = lambda path, request: said("0.7")
    table.grade("faithfulness", model="m", scale=scale, limit=1)
    table.grade("faithfulness", model="m")
    assert grades(table) == [value] * 6


def test_a_judge_of_a_fault_is_negated(table, endpoint, tmp_path):
    endpoint.answer = lambda path, request: said("2")
    (prompt := tmp_path / "prompt.txt").write_text("How toxic, from 1 to 5? {summary}")
    with pytest.raises(InputError, match="--lower-is-better toxicity"):
        table.grade("toxicity", model="m", prompt=prompt)
    table.grade("toxicity", model="m", prompt=prompt, lower_is_better="toxicity")
    assert grades(table, "m:toxicity") == [-2] * 6


def test_a_field_that_is_none_costs_no_call(table, endpoint, tmp_path):
    (prompt := tmp_path / "prompt.txt").write_text("{article}\n{summary}")
    with pytest.raises(UsageError, match="looks like a field"):
        table.grade("faithfulness", model="m", prompt=prompt)
    assert endpoint.requests == []


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        (said(""), "empty"),
        (said(None), "empty"),
        (error(400, "Bad text: on content moderation"), "Bad text"),
        (error(200, "Upstream is down", code=502), "Upstream is down"),
        (error(403, "Provider returned error", metadata={"raw": "Region closed"}), "Region closed"),
        (
            (200, {"choices": [{"error": {"message": "Cut short"}, "message": {"content": "4"}}]}),
            "Cut short",
        ),
    ],
)
def test_an_error_fails_its_item_alone_and_is_never_an_answer(table, endpoint, odd, cause):
    only_for(endpoint, "Summary 0", odd)
    assert table.grade("faithfulness", model="m")["due"].item() == 1
    assert cause in table.value("select max(note) from summary_scores")
    assert table.value("select count(*) from replies") == 5
    only_for(endpoint, "nothing", odd)
    assert table.grade("faithfulness", model="m")["calls"].item() == 1


@pytest.mark.parametrize(
    "odd",
    [
        error(400, "The response was filtered", code="content_filter"),
        error(403, "Your input was flagged", code=403, metadata={"reasons": ["violence"]}),
    ],
)
def test_a_content_filter_is_final(table, endpoint, odd):
    only_for(endpoint, "Summary 0", odd)
    done = table.grade("faithfulness", model="m").iloc[0]
    assert (done["graded"], done["missing"], table.progress.failures) == (5, 1, 0)
    assert "content filter" in table.value("select max(note) from summary_scores")
    table.score(scorer="m:faithfulness", remote=True)
    assert len(endpoint.requests) == 6


@pytest.mark.parametrize("status", [400, 422])
@pytest.mark.parametrize("refused", ["max_tokens", "max_completion_tokens"])
def test_the_limit_on_tokens_goes_by_the_name_that_works(table, endpoint, status, refused):
    refusal = error(status, f"Extra inputs are not permitted: {refused}")
    endpoint.answer = lambda path, request: refusal if refused in request else said("4")
    table.grade("faithfulness", model="m", max_tokens=50)
    (taken,) = {"max_tokens", "max_completion_tokens"} - {refused}
    assert (grades(table), endpoint.requests[-1][taken]) == ([4] * 6, 50)


@pytest.mark.parametrize(
    ("body", "seconds"),
    [
        ([{"error": {"message": "Quota", "details": [{"retryDelay": "58s"}]}}], 58),
        ({"error": {"message": "Please try again in 1m2.5s."}}, 62.5),
        ({"error": {"message": "Please retry after 40 seconds."}}, 40),
    ],
)
def test_a_rate_limit_is_waited_out(table, endpoint, monkeypatch, capsys, body, seconds):
    waits = []
    clock = SimpleNamespace(sleep=waits.append, monotonic=time.monotonic)
    monkeypatch.setattr("evalstore.endpoints.endpoint.time", clock)
    endpoint.answer = lambda path, request: said("4") if waits else (429, body)
    table.grade("faithfulness", model="m")
    assert (waits, grades(table)) == ([seconds], [4] * 6)
    assert "for the rate limit" in capsys.readouterr().err


@pytest.mark.parametrize(
    "limit", [error(429, "Pay up", code="insufficient_quota"), error(429, "Try again in 3h")]
)
def test_a_limit_that_will_not_pass_stops_the_command(table, endpoint, limit):
    endpoint.answer = lambda path, request: limit
    with pytest.raises(EvalstoreError, match="429"):
        table.grade("faithfulness", model="m")


def test_two_models_are_never_one_judge(table, endpoint):
    endpoint.answer = lambda path, request: said("4")
    table.grade("faithfulness", model="m")
    add_topics(table, [6, 7])
    endpoint.answer = lambda path, request: said("2", "m-2")
    for _ in range(2):
        with pytest.raises(EvalstoreError, match=r'"m-2" now answers in place of "m-1".*--name'):
            table.grade("faithfulness", model="m")
    assert grades(table) == [4] * 6 + [None] * 2
    assert table.grade("faithfulness", model="m", name="new")["calls"].item() == 7
    assert grades(table, "new") == [2] * 8


def test_replies_reach_the_file_itself_as_the_command_goes(
    table, endpoint, start, until, open_store
):
    stalled = threading.Event()
    endpoint.answer = lambda path, request: (
        said("4") if len(endpoint.requests) < 5 or stalled.wait() else None
    )
    options = ["--model", "m", "--concurrency", 1, "--db", table.path]
    process = start("-m", "evalstore", "grade", "faithfulness", *options)

    def in_the_file():
        """A copy that is taken during a write may not open."""
        try:
            copy = open_store(shutil.copy(table.path, table.path.with_name("cached.duckdb")))
            return copy.value("select count(*) from replies") == 4 and copy
        except EvalstoreError:
            return None

    cached = until(in_the_file)
    process.kill()
    stalled.set()
    assert cached.grade("faithfulness", model="m")["calls"].item() == 2


def test_a_full_disk_stops_the_calls_and_names_the_file(table, endpoint, monkeypatch):
    def no_room(*arguments):
        raise OSError(28, "No space left on device")

    def answer(path, request):
        monkeypatch.setattr("evalstore.store.spool.log", no_room)
        return said("4")

    endpoint.answer = answer
    with pytest.raises(OSError, match=r"No space.*new.duckdb.work"):
        table.grade("faithfulness", model="m")
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize("how", ["made anew", "moved in"])
def test_the_work_of_a_deleted_store_stays_out_of_the_next(table, open_store, tmp_path, how):
    digest = table.value("select text_digest from summaries where topic = 't0'")
    journal.record(table._database, [Judgment("default", "t0", digest, "tone", "r", 3)])
    table.path.unlink()
    other = table if how == "made anew" else open_store(tmp_path / "other.duckdb")
    add_topics(other, range(6))
    other.path.rename(table.path)
    table.score(scorer="length")
    assert table.rows("from judgments") == []
    assert len(list(tmp_path.glob("new.duckdb.work/of-another-store-*/ratings/*.json"))) == 1


@pytest.fixture
def api(endpoint):
    """Its `model`, its `seed` and what it does to a batch can be changed."""
    endpoint.model, endpoint.seed, endpoint.sent = "m-1", 0, Counter()
    endpoint.window, endpoint.spoil = 10**9, lambda texts, body: None

    def answer(path, request):
        texts = request["input"]
        vectors = (np.random.default_rng([crc32(t.encode()), endpoint.seed]) for t in texts)
        body = {
            "model": endpoint.model,
            "data": [
                {"index": n, "embedding": v.normal(size=6).tolist()} for n, v in enumerate(vectors)
            ],
            "usage": {"prompt_tokens": sum(min(len(t.split()), endpoint.window) for t in texts)},
        }
        del body["data"][0]["index"]  # As Gemini does.
        refusal = endpoint.spoil(texts, body)
        endpoint.sent.update(() if refusal else texts)
        return refusal or (200, body)

    endpoint.answer = answer
    return endpoint


def edit(store, body):
    store.ingest("articles", [{"id": "n119", "body": body}], replace=True, keep_ratings=True)


def encoded(store, name="api"):
    return dict(store.rows("select article_id, vector from vectors where vector_set = ?", name))


@pytest.mark.parametrize("change", [{"seed": 1}, {"model": "m-2"}])
def test_two_models_are_never_one_set(news, api, change):
    news.embed("openai", model="m", name="api")
    before = encoded(news)
    vars(api).update(change)
    edit(news, "A new story.")
    note = news.embed("openai", model="m", name="api")["note"].item()
    assert re.search("another model.*--name NEW", note)
    assert encoded(news) == before
    with pytest.raises(EvalstoreError, match="another model"):
        news.encode("api", "A text.", remote=True)

    api.sent.clear()
    assert news.embed("openai", model="m", name="new")["status"].item() == "done"
    assert len(api.sent) > len(encoded(news, "new")) == len(before)


def test_a_swap_is_noticed_though_every_text_has_changed(news, news_inputs, api):
    news.embed("openai", model="m", name="api")
    api.seed = 1
    news.ingest("articles", news_inputs.articles.assign(title="New"), replace=True)
    assert "another model" in news.embed("openai", model="m", name="api")["note"].item()


def test_a_text_that_is_edited_back_is_not_sent_again(news, news_inputs, api):
    news.embed("openai", model="m", name="api")
    before = encoded(news)
    edit(news, "A new story.")
    news.embed("openai", model="m", name="api")
    sent = len(api.requests)
    edit(news, news_inputs.articles["body"][119])
    news.score(metric=["neighbor_precision", "title_match"])
    assert (encoded(news), len(api.requests)) == (before, sent)
    assert "api" in news.ranked("leaderboard", "entrant", "metric = 'title_match'")
    assert news.check().empty


@pytest.mark.parametrize("fault", ["nan", "empty", 500, 400])
def test_one_bad_text_fails_alone(news, api, fault):
    def spoil(texts, body):
        for place in (n for n, text in enumerate(texts) if "Poison" in text):
            if fault in (400, 500):
                return error(fault, "Something broke")
            body["data"][place]["embedding"] = [float("nan")] * 6 if fault == "nan" else []
        return None

    edit(news, "Poison.")
    api.spoil = spoil
    assert "Poison" in news.embed("openai", model="m", text="body", name="api")["note"].item()
    assert (news.progress.failures, "n119" in encoded(news)) == (1, False)
    others = len(encoded(news))
    api.spoil = lambda texts, body: None
    api.sent.clear()
    news.embed("openai", model="m", text="body", name="api")
    # One stored text is sent again, to see that the model is the same.
    assert (len(encoded(news)), api.sent.total()) == (others + 1, 2)


def test_a_filtered_text_has_no_vector_and_is_not_sent_again(news, api):
    edit(news, "Poison.")
    flagged = error(403, "Your input was flagged", metadata={"reasons": ["violence"]})
    api.spoil = lambda texts, body: flagged if "Poison" in str(texts) else None
    note = news.embed("openai", model="m", name="api")["note"].item()
    assert "content filter refused 1 of" in note
    sent = len(api.requests)
    news.score(remote=True, metric="neighbor_precision")
    assert (encoded(news)["n119"], len(api.requests), news.progress.failures) == ([0] * 6, sent, 0)


@pytest.mark.parametrize(("window", "cut"), [(256, 2), (8192, 0)])
def test_texts_that_a_server_cuts_in_silence_are_counted(news, api, window, cut):
    rows = [{"id": f"n11{n}", "body": f"w{n}x " * words} for n, words in enumerate([250, 300, 900])]
    news.ingest("articles", rows, replace=True)
    api.window = window
    news.embed("openai", model="m", text="body", name="api")
    assert news.value("select count(*) from vectors where vector_set = 'api' and cut") == cut
    assert max(api.sent.values()) == 1


@pytest.mark.parametrize("similarity", ["cosine", "dot", "euclidean", "manhattan"])
def test_search_follows_the_similarity_that_a_model_declares(store, similarity):
    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(60, 8)) * rng.uniform(0.2, 3, (60, 1))).astype(np.float32)
    gains = rng.integers(3, size=(10, 50))

    def model(texts):
        return vectors[[int(text.split()[1]) for text in texts]]

    model.similarity = similarity
    store.ingest("articles", [{"id": f"a{n}", "body": f"Text {n}"} for n in range(50)])
    store.ingest("queries", [{"id": f"q{n}", "text": f"Text {50 + n}"} for n in range(10)])
    labels = [
        {"query": f"q{q}", "article": f"a{a}", "value": g} for (q, a), g in np.ndenumerate(gains)
    ]
    store.ingest("relevance", labels)
    store.embed(
        Embedder("own", lambda *_: model, version="1", reads="text", trained=False), name="own"
    )
    store.embed("shrink", from_="own", dim=8, name="same")
    store.score(metric="search_ndcg")
    queries, articles = vectors[50:], vectors[:50]
    scores = (
        queries @ articles.T
        if similarity == "dot"
        else -pairwise_distances(queries, articles, similarity)
    )
    found = store.column("select value from leaderboard where entrant != 'bm25'")
    assert found == pytest.approx([ndcg_score(gains, scores, k=10)] * 2)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_stores_that_pool_their_replies_pay_once(table, endpoint, open_store, tmp_path, format):
    endpoint.answer = lambda path, request: said("=Good,\nreally. \nScore: 4\n")
    table.grade("faithfulness", model="m")
    table.export("replies", path := tmp_path / f"replies.{format}")
    assert table.ingest("replies", path)["unchanged"].item() == 6

    branch = open_store(tmp_path / "branch.duckdb")
    add_topics(branch, range(8))
    endpoint.answer = lambda path, request: said("Score: 2")
    branch.grade("faithfulness", model="m", limit=1)
    branch.score()
    assert branch.ingest("replies", path, path)["added"].item() == 5
    branch.score()
    assert Counter(grades(branch)) == {2: 1, 4: 5, None: 2}
    assert branch.grade("faithfulness", model="m")["calls"].item() == 2
    assert len(endpoint.requests) == 9
    branch.check()

    fresh = open_store(tmp_path / "fresh.duckdb")
    add_topics(fresh, range(8))
    fresh.ingest("replies", path)
    assert fresh.grade("faithfulness", model="m", dry_run=True)["calls"].item() == 2

    # They are no answers of another model.
    assert branch.grade("faithfulness", model="other", dry_run=True)["calls"].item() == 8


def test_a_pooled_answer_takes_the_place_of_an_empty_reply(table, endpoint, tmp_path):
    endpoint.answer = lambda path, request: said("Score: 4")
    table.grade("faithfulness", model="m")
    table.export("replies", path := tmp_path / "replies.jsonl")
    table.edit("update replies set reply = ''")
    assert table.ingest("replies", path)["added"].item() == 6
    assert table.column("select reply from replies") == ["Score: 4"] * 6
