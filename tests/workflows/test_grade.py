"""`grade`, against a server whose judge reads each summary's grade off its text."""

import gzip
import json
import re
import signal
import subprocess
import threading
from collections import Counter
from contextlib import suppress
from itertools import count

import pandas as pd
import pytest

from evalstore.cli import signals
from evalstore.errors import EvalstoreError, UsageError
from evalstore.summaries.replies import read
from evalstore.summaries.rubrics import Rubric

pytestmark = pytest.mark.slow

KEY = "sk-not-a-real-key"


def reply(content, finish="stop", **message):
    choice = {"message": {"content": content} | message, "finish_reason": finish}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}


def outputs(topics):
    return [
        {
            "topic": f"t{t}",
            "system": system,
            "article": f"The source of {{topic}} number {t}.",
            "text": f"Topic {t} by {system} is worth {1 + (t + s) % 5}.",
        }
        for t in topics
        for s, system in enumerate("ab")
    ]


@pytest.fixture
def table(store):
    store.ingest("summaries", outputs(range(12)), source="article", language="en")
    return store


@pytest.fixture
def judge(endpoint):
    endpoint.answered, calls = Counter(), count()

    def answer(path, request):
        if next(calls) % 4 == 1:
            return 429, {"error": {"message": "Slow down."}}
        endpoint.answered[json.dumps([request["model"], request["messages"]])] += 1
        worth = re.search(r"worth (\d)", request["messages"][-1]["content"])[1]
        return reply(json.dumps({"explanation": f"<b>It says {worth}.", "score": int(worth)}))

    endpoint.answer = answer
    return endpoint


def assert_right(store, n, scorer="m:faithfulness"):
    query = "select text, value from summary_scores join summaries using (topic, system) "
    rows = store.rows(query + "where scorer = ?", scorer)
    assert [int(text[-2]) for text, _ in rows] == [value for _, value in rows]
    assert len(rows) == n


def test_each_answer_is_paid_for_once_and_only_on_request(table, judge, capsys):
    bill = table.grade("faithfulness", model="m", dry_run=True)
    assert (bill["calls"].item(), judge.requests, table.rows("from criteria")) == (24, [], [])
    assert table.grade("faithfulness", model="m", limit=5)["due"].item() == 19
    done = table.grade("faithfulness", model="m").iloc[0]
    assert (done["graded"], done["calls"], done["prompt_tokens"]) == (24, 19, 1900)
    assert judge.requests[0]["response_format"]["type"] == "json_schema"
    assert table.rows("from judgments") == []

    table.ingest("summaries", outputs([12]), source="article", language="en")
    sent = len(judge.requests)
    table.score(scorer="m:faithfulness")
    assert len(judge.requests) == sent
    assert table.score(dry_run=True)["calls"].tolist() == [2]
    table.score(scorer="m:faithfulness", remote=True)
    assert table.ranked("system_leaderboard", "system", "scorer = 'm:faithfulness'") == {"a", "b"}
    assert (judge.answered.total(), max(judge.answered.values())) == (26, 1)
    assert_right(table, 26)
    assert table.check().empty

    files = [path.read_bytes() for path in table.path.parent.rglob("*") if path.is_file()]
    for data in [*files, "".join(capsys.readouterr()).encode()]:
        assert KEY.encode() not in data
        assert judge.url.encode() not in data


def test_an_empty_output_is_not_sent_and_gets_the_worst(table, judge):
    table.ingest("summaries", [{"topic": "t0", "system": "c", "text": ""}])
    table.grade("relevance", model="m")
    assert len(judge.answered) == 24
    value = "select value from summary_scores where system = 'c' and scorer = 'm:relevance'"
    assert table.value(value) == 1


def test_a_changed_model_prompt_or_rubric_is_a_new_result(table, judge, tmp_path):
    def calls(**options):
        return table.grade("faithfulness", name="judge", **options)["calls"].item()

    (prompt := tmp_path / "prompt.txt").write_text("{question}\n{summary}")
    assert [calls(model="m"), calls(model="n"), calls(model="m")] == [24, 24, 0]
    assert calls(model="m", prompt=prompt) == 24
    rubric = {"criterion": "faithfulness", "low": 1, "high": 5, "question": "Any invention?"}
    table.ingest("criteria", [rubric], replace=True)
    assert table.value("select count(value) from summary_scores where scorer = 'judge'") == 0
    assert calls(model="m", prompt=prompt) == 24
    assert judge.requests[-1]["messages"][0]["content"].startswith("Any invention?")
    assert_right(table, 24, "judge")


def test_bad_replies_are_missing_values_and_failures_are_tried_again(table, judge):
    answer = judge.answer
    odd = {
        "Topic 1 by a": reply(None, refusal="No."),
        "Topic 2 by a": reply('{"explanation": "It', "length"),
        "Topic 3 by a": reply("Score: 9"),
        "Topic 4 by a": (400, {"error": {"message": "Too long."}}),
    }

    def oddly(path, request):
        if "response_format" in request:
            return 400, {"error": {"message": "response_format is not supported"}}
        asked = request["messages"][1]["content"]
        return next((odd[o] for o in odd if o in asked), None) or answer(path, request)

    judge.answer = oddly
    done = table.grade("faithfulness", model="m").iloc[0]
    assert (done["graded"], done["missing"], done["due"]) == (20, 3, 1)
    notes = dict(table.rows("select topic, note from summary_scores where value is null"))
    assert [notes[f"t{t}"] for t in (1, 2, 3)] == [
        "the judge refused",
        "the reply was cut off",
        "9 is off the scale, 1 to 5",
    ]
    odd.clear()
    assert table.grade("faithfulness", model="m")["calls"].item() == 1


@pytest.mark.parametrize("bad", [(502, {}), (200, {"choices": []}), reply("", "error")])
def test_failures_are_not_final_and_hold_up_no_other_summary(table, judge, monkeypatch, bad):
    monkeypatch.setattr("evalstore.makers.asking._FAILURES_IN_A_ROW", 3)
    table.grade("faithfulness", model="m", limit=1)
    answer = judge.answer
    judge.answer = lambda p, r: bad if re.search("Topic (1|10) ", str(r)) else answer(p, r)
    for _ in range(2):
        with pytest.raises(EvalstoreError):
            table.grade("faithfulness", model="m", concurrency=1)
    assert judge.answered.total() == 20
    judge.answer = answer
    assert table.grade("faithfulness", model="m")["calls"].item() == 4


def test_one_refused_schema_does_not_end_structured_output(table, judge):
    answer, refusal = judge.answer, (400, {"error": {"message": "Failed to generate JSON"}})
    judge.answer = lambda p, r: refusal if len(judge.requests) == 1 else answer(p, r)
    table.grade("faithfulness", model="m", concurrency=1)
    assert "response_format" in judge.requests[-1]


@pytest.mark.parametrize(
    ("status", "words", "message"),
    [
        (401, f"Wrong key {KEY}", "Check OPENAI_API_KEY"),
        (404, "", 'has no model "m"'),
        (400, "Invalid model: m", "Invalid model"),
    ],
)
def test_a_wrong_key_or_model_costs_one_request(table, endpoint, status, words, message):
    endpoint.answer = lambda path, request: (status, {"error": {"message": words}})
    with pytest.raises(EvalstoreError, match=message):
        table.grade("faithfulness", model="m")
    assert (len(endpoint.requests), table.rows("from summary_scores")) == (1, [])


def test_a_store_that_names_another_host_sends_nothing(table, judge):
    table.grade("faithfulness", model="m", limit=1)
    table.edit("""update graders set recipe = replace(recipe, '"host": "', '"host": "x')""")
    table.check(repair=True)
    sent = len(judge.requests)
    table.score(scorer="m:faithfulness", remote=True)
    assert (len(judge.requests), table.progress.failures) == (sent, 1)
    with pytest.raises(UsageError, match="--theta"):
        table.summarize(theta="m:faithfulness", optimizer="genetic", budget=10)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL, "timeout"])
def test_no_stored_answer_is_asked_for_again(table, judge, start, stop):
    answer, stopped, ended = judge.answer, [], threading.Event()

    def stalling(path, request):
        if judge.answered.total() < 10 or stopped:
            return answer(path, request)
        stopped.append(stop == "timeout" or process.send_signal(stop))
        ended.wait()
        return 503, {}

    judge.answer = stalling
    options = ["--model", "m", "--concurrency", 1, "--timeout", 5 if stop == "timeout" else 60]
    process = start("-m", "evalstore", "grade", "faithfulness", *options, "--db", table.path)
    status = process.wait()
    ended.set()
    assert stopped
    assert (status == 0) == (stop == "timeout")
    table.grade("faithfulness", model="m")
    assert (judge.answered.total(), max(judge.answered.values())) == (24, 1)
    assert_right(table, 24)


def test_a_reply_that_comes_after_ctrl_c_is_kept(table, judge, start):
    answer = judge.answer

    def late(path, request):
        process.send_signal(signal.SIGINT)
        # A command that does not wait for the reply ends within this time.
        with suppress(subprocess.TimeoutExpired):
            process.wait(2 * signals._SECONDS_TO_STOP)
        return answer(path, request)

    judge.answer = late
    options = ["--model", "m", "--concurrency", 1, "--db", table.path]
    process = start("-m", "evalstore", "grade", "faithfulness", *options)
    assert process.wait() == 130
    judge.answer = answer
    table.grade("faithfulness", model="m")
    assert (judge.answered.total(), max(judge.answered.values())) == (24, 1)


def test_nothing_is_tried_again_after_ctrl_c(table, judge, start):
    sent = []

    def refuse(path, request):
        sent.append(request)
        if len(sent) == 1:
            process.send_signal(signal.SIGINT)
            next(line for line in process.stderr if "Waiting up to" in line)
        return 429, {"error": {"message": "Slow down."}}

    judge.answer = refuse
    options = ["--model", "m", "--db", table.path]
    process = start("-m", "evalstore", "grade", "faithfulness", *options)
    assert (process.wait(), len(sent)) == (130, 1)


def test_the_explanation_stands_beside_a_disagreement(table, judge):
    rows = outputs(range(12))
    table.ingest("summaries", [r | {"faithfulness": 1 + n % 5} for n, r in enumerate(rows)],
        judgment="faithfulness", replace=True)  # fmt: skip
    table.grade("faithfulness", model="m")
    table.score(scorer="m:faithfulness")
    said = "select explanation, score from disagreements where scorer = 'm:faithfulness'"
    assert set(table.rows(said)) == {(f"<b>It says {n}.", n) for n in range(1, 6)}
    table.report(page := table.path.with_suffix(".html"))
    assert "&lt;b&gt;It says" in page.read_text()


def test_real_replies_are_read(public_data):
    with gzip.open(public_data / "summeval_judges" / "replies.jsonl.gz", "rt") as lines:
        replies = pd.DataFrame(map(json.loads, lines))
    replies["ours"] = [
        read(row.reply, "stop", Rubric(1, 5), "", row.criterion).value
        for row in replies.itertuples()
    ]
    assert replies["ours"].count() >= 9500
    found = replies.dropna(subset=["value", "ours"])
    assert found["ours"].tolist() == found["value"].tolist()


def test_a_mistyped_model_does_not_take_the_place_of_a_judge(table, judge):
    table.grade("faithfulness", model="m", name="judge")
    judge.answer = lambda path, request: (404, {})
    with pytest.raises(EvalstoreError, match="has no model"):
        table.grade("faithfulness", model="typo", name="judge")
    assert_right(table, 24, "judge")
