"""`summarize --model`, against a server whose summaries say which request they answer."""

import threading
from collections import Counter

import pytest

from evalstore.errors import EvalstoreError, UsageError

pytestmark = pytest.mark.slow
KEY = "sk-not-a-real-key"


def articles(numbers):
    return [{"id": f"a{n}", "body": f"The story of {{source}} number {n}."} for n in numbers]


def reply(content, finish="stop", model="m-1", **message):
    choice = {"message": {"content": content} | message, "finish_reason": finish}
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return 200, {"choices": [choice], "usage": usage, "model": model}


@pytest.fixture
def write(store, endpoint, tmp_path):
    store.ingest("articles", articles(range(10)), language="en")
    endpoint.answered, lock = Counter(), threading.Lock()
    endpoint.faults = {}

    def answer(path, request):
        asked = request["messages"][0]["content"]
        for words, fault in endpoint.faults.items():
            if words in asked:
                return fault
        with lock:
            endpoint.answered[asked] += 1
            return reply(f"<think>Hm.</think>Try {endpoint.answered[asked]} at: {asked}")

    endpoint.answer = answer

    def write(prompt="Sum up: {source}", **options):
        (path := tmp_path / "prompt.txt").write_text(prompt)
        return store.summarize(**{"model": "m", "name": "prod", "prompt": path} | options).iloc[0]

    return write


def test_each_sample_is_paid_for_once_and_only_on_request(store, write, endpoint, capsys):
    bill = write(samples=3, dry_run=True)
    assert (bill["calls"], endpoint.requests, store.rows("from summarizers")) == (30, [], [])
    assert write(samples=3, limit=4)[["summaries", "due"]].tolist() == [4, 26]
    store.score(scorer="js1")
    assert "awaits --remote, which would send 26 texts" in capsys.readouterr().err
    assert store.score(remote=True, dry_run=True)["calls"].tolist() == [26]
    assert store.ranked("system_leaderboard", "system") == set()
    assert store.choices()[0].command.startswith("evalstore score --remote")
    store.score(scorer="js1", remote=True)
    assert not store.progress.failures
    assert write(samples=3, price="2,10")["calls"] == 0
    assert write(samples=4)["calls"] == 10
    assert set(endpoint.answered.values()) == {4}
    assert "temperature" not in endpoint.requests[0]

    texts = store.column("select text from summaries where topic = 'a3' order by 1")
    assert texts == [f"Try {n} at: Sum up: The story of {{source}} number 3." for n in (1, 2, 3, 4)]
    costs = {row["cost"]: (row["mean"], row["n"]) for row in store.costs("systems")}
    assert (costs["tokens"], costs["usd"]) == ((110, 40), pytest.approx((0.0003, 40)))
    assert costs["seconds"][0] > 0
    assert store.check().empty
    assert KEY.encode() not in store.path.read_bytes()


def test_a_new_version_pays_only_for_what_is_new(store, write, endpoint):
    write(version="1", temperature=0.5)
    store.ingest("articles", articles(range(12)))
    assert write(version="2", temperature=0.5)["calls"] == 2
    assert write("Shorten: {source}", version="3", temperature=0.5)["calls"] == 12
    assert endpoint.requests[0]["temperature"] == 0.5
    store.score(scorer="js1", remote=True)
    counts = "select version, count(*) from summaries group by all"
    assert dict(store.rows(counts)) == {"1": 10, "2": 12, "3": 12}
    with pytest.raises(UsageError, match="made with another prompt"):
        write(version="3", temperature=0.5)
    with pytest.raises(UsageError, match="has versions"):
        write()


def test_an_edited_article_is_written_again_and_edited_back_for_free(store, write, endpoint):
    write()
    before = store.rows("from summaries order by topic")
    store.ingest("articles", [{"id": "a0", "body": "Another story."}], replace=True)
    store.score(scorer="js1", remote=True)
    assert store.value("select text from summaries where topic = 'a0'").endswith("Another story.")
    store.ingest("articles", articles([0]), replace=True)
    store.score(scorer="js1")
    assert store.rows("from summaries order by topic") == before
    assert [row["n"] for row in store.costs("systems")] == [10, 10]
    assert len(endpoint.requests) == 11


def test_a_reply_that_is_cut_off_or_refused_is_a_failed_output(store, write, endpoint):
    write(version="1")
    endpoint.faults = {
        "number 1": reply("It was a dark and", "length"),
        "number 2": reply(None, refusal="I cannot."),
        "number 3": (400, {"error": {"message": "No.", "code": "content_filter"}}),
        "number 4": reply("<think>Never ends"),
        "number 5": (400, {"error": {"message": "Too long."}}),
    }
    row = write("Shorten: {source}", version="2")
    assert row[["summaries", "failed", "due"]].tolist() == [5, 4, 1]
    store.score(scorer="support")
    decision = store.gate("prod", "prod@previous", scorer="support", margin=0.05)
    assert "on 5 of 10 topics" in decision.message
    assert not decision

    endpoint.faults = {}
    assert write("Shorten: {source}", version="2")[["calls", "failed", "due"]].tolist() == [1, 4, 0]


def test_a_version_that_wrote_nothing_is_not_passed_for_the_one_before(store, write, endpoint):
    write(version="1")
    write(version="2")
    endpoint.faults = {"": (404, {})}
    with pytest.raises(EvalstoreError, match="has no model"):
        write(version="3", model="typo")
    with pytest.raises(EvalstoreError, match="has no model"):
        write(name="other", model="typo")
    store.score(scorer="js1")
    with pytest.raises(EvalstoreError, match="has no summaries"):
        store.gate("prod", "prod@previous", scorer="js1", margin=0.1)
    assert "other" not in store.status()["name"].tolist()
    assert write(version="3")["summaries"] == 10


def test_two_models_never_write_one_version(store, write, endpoint):
    write(version="1", limit=5)
    endpoint.faults = {"": reply("By the new model.", model="m-2")}
    with pytest.raises(EvalstoreError, match='"m-2" now answers in place of "m-1"'):
        write(version="1")
    assert store.value("select count(*) from summaries") == 5
    assert write(version="2")["calls"] == 9
    assert store.column("select distinct text from summaries where version = '2'") == [
        "By the new model."
    ]


def test_a_temperature_that_the_server_refuses_is_not_left_out(write, endpoint):
    endpoint.faults = {"": (400, {"error": {"message": "temperature is not supported"}})}
    assert write(temperature=0.2, version="1")["summaries"] == 0
    assert all("temperature" in request for request in endpoint.requests)


def test_it_keeps_to_the_topics_of_imported_systems(store, write):
    store.ingest("summaries", [{"topic": "a1", "system": "editor", "text": "A story."}])
    assert write()["summaries"] == 1
    assert write(every_article=True)[["summaries", "calls"]].tolist() == [10, 9]


def test_replies_can_be_pooled(store, write, open_store, tmp_path):
    write(samples=2)
    store.export("replies", path := tmp_path / "replies.csv")
    other = open_store(tmp_path / "other.duckdb")
    other.ingest("articles", articles(range(10)))
    other.ingest("replies", path)
    row = other.summarize(model="m", prompt=tmp_path / "prompt.txt", name="prod", samples=2)
    assert row["calls"].item() == 0
    for query in ("from summaries order by all", "select cost, round(mean, 9) from system_costs"):
        assert other.rows(query) == store.rows(query)


def test_a_kill_loses_no_reply(store, write, endpoint, start, until, tmp_path):
    write(dry_run=True)
    answer, release = endpoint.answer, threading.Event()

    def stall(path, request):
        if len(endpoint.requests) > 6:
            release.wait()
            return 500, {}
        return answer(path, request)

    endpoint.answer = stall
    words = ["--model", "m", "--name", "prod", "--prompt", tmp_path / "prompt.txt"]
    process = start("-m", "evalstore", "summarize", *words, "--db", store.path, "--concurrency", 1)
    until(lambda: len(endpoint.requests) > 6)
    process.kill()
    process.wait()
    endpoint.answer = answer
    release.set()
    assert write()[["summaries", "calls"]].tolist() == [10, 4]


@pytest.mark.parametrize(
    ("prompt", "options", "problem"),
    [
        ("Sum up.", {}, "has no {source}"),
        ("{source} {reference}", {}, "looks like a field"),
        ("{source}", {"budget": 20}, "--budget is for extracts"),
        ("{source}", {"price": "cheap"}, "--price is IN,OUT"),
        ("{source}", {"samples": 0}, "--samples is from 1"),
        ("{source}", {"version": "a@b"}, "cannot name a version"),
        ("{source}", {"model": None, "budget": 20}, "--prompt is for --model"),
    ],
)
def test_wrong_options_are_refused_before_any_call(write, endpoint, prompt, options, problem):
    with pytest.raises(UsageError, match=problem):
        write(prompt, **options)
    assert endpoint.requests == []


def test_prune_leaves_only_what_the_files_have(store, write):
    write(version="1")
    rules = [{"rule": name, "check": "max_words", "value": "50"} for name in "ab"]
    store.ingest("rules", rules)
    store.score(scorer="rule")
    store.ingest("articles", articles(range(7, 12)), prune=True)
    store.ingest("rules", rules[:1], prune=True)
    assert write(version="2")[["summaries", "calls"]].tolist() == [5, 2]
    assert store.column("select scorer from scorers where kind = 'rule'") == ["rule:a"]
    assert store.value("select count(*) from summaries where version = '1'") == 3
    assert store.check().empty

    store.ingest("similarities", [{"a": "a7", "b": "a8", "value": 1}])
    with pytest.raises(UsageError, match="would delete similarity ratings"):
        store.ingest("articles", articles([8]), prune=True)
