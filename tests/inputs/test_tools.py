"""Files that Inspect and promptfoo wrote. Their own totals are the oracle."""

import gzip
import json
from pathlib import Path

import pytest
from backports.zstd import zipfile

from evalstore.errors import InputError, UsageError

FILES = Path(__file__).parent / "tools"
MEANS = """
    select system, scorer, avg(value) from (
        select system, scorer, topic, avg(value) as value from summary_scores group by all
    )
    group by all
"""


def loaded(name):
    return json.loads(gzip.decompress((FILES / name).read_bytes()))


def means(store):
    return {(system, scorer): value for system, scorer, value in store.rows(MEANS)}


@pytest.fixture
def saved(tmp_path):
    def saved(log):
        (path := tmp_path / "log.json").write_text(json.dumps(log))
        return path

    return saved


@pytest.mark.slow
@pytest.mark.parametrize("name", ["inspect.eval", "inspect.json.gz"])
def test_the_board_has_inspects_own_means(store, name):
    header = loaded("inspect.json.gz")
    if name.endswith(".eval"):
        header = json.loads(zipfile.ZipFile(FILES / name).read("header.json"))
    store.ingest(
        "inspect", FILES / name, keep={"desk": "metadata.desk"}, system="prod", version="7"
    )
    store.score(scorer=["includes", "f1", "short", "grade", "tokens", "rouge1_f"], by="desk")
    board = dict(store.rows("select scorer, value from system_leaderboard where version = '7'"))
    for score in header["results"]["scores"]:
        own = score["metrics"].get("mean") or score["metrics"]["accuracy"]
        assert board[score["name"]] == pytest.approx(own["value"])
    assert board["tokens"] * 12 == pytest.approx(
        header["stats"]["model_usage"]["mockllm/model"]["total_tokens"]
    )
    assert store.column("select distinct sample from summaries order by 1") == [1, 2, 3]
    assert store.column("select distinct slice from slice_leaderboard order by 1") == [
        "land",
        "town",
    ]
    reasons = store.column("select explanation from summary_scores where scorer = 'grade'")
    assert all(reason.startswith("It has") for reason in reasons)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["promptfoo.json.gz", "promptfoo.jsonl.gz"])
def test_the_board_has_promptfoos_own_means(store, name, capsys):
    store.ingest("promptfoo", FILES / name)
    assert "each test counts once in coverage" in capsys.readouterr().err
    store.score(scorer=["score", "pass", "brevity"])
    board = {
        row[:2]: row[2]
        for row in store.rows("select system, scorer, value from system_leaderboard")
    }
    for prompt in loaded("promptfoo.json.gz")["results"]["prompts"]:
        system, own = prompt["label"], prompt["metrics"]
        tests = own["testPassCount"] + own["testFailCount"]
        assert board[system, "score"] == pytest.approx(own["score"] / tests)
        assert board[system, "pass"] == pytest.approx(own["testPassCount"] / tests)
        brevity = own["namedScores"]["brevity"] / own["namedScoreWeights"]["brevity"]
        assert board[system, "brevity"] == pytest.approx(brevity)
    assert store.rows("select count(distinct topic), max(sample) from summaries") == [(3, 2)]
    why = "select explanation from summary_scores where system = 'lead' and topic = 'harbour' "
    assert store.column(why + "and scorer = 'pass'") == ['Expected output to contain "storms"'] * 2


def test_a_test_keeps_its_topic_when_others_are_added(store, saved):
    result = loaded("promptfoo.json.gz")
    rows = result["results"]["results"]
    result["results"]["results"] = [row | {"testIdx": -row["testIdx"]} for row in rows[4:]]
    store.ingest("promptfoo", saved(result), version="1")
    store.ingest("promptfoo", FILES / "promptfoo.json.gz", version="2")
    assert store.value("select count(distinct topic) from summaries") == 3


def test_an_error_is_a_failed_output(store, saved):
    log = loaded("inspect.json.gz")
    log["samples"][0] |= {"error": {"message": "timeout"}, "scores": None}
    store.ingest("inspect", saved(log), dataset="inspect")
    result = loaded("promptfoo.json.gz")
    result["results"]["results"][0] |= {"failureReason": 2, "response": None, "gradingResult": None}
    store.ingest("promptfoo", saved(result), dataset="promptfoo")
    assert store.column("select dataset from summaries where text = '' order by 1") == [
        "inspect",
        "promptfoo",
    ]


def test_a_score_in_other_words_or_under_a_taken_name_asks(store, saved):
    log = loaded("inspect.json.gz")
    for n, sample in enumerate(log["samples"]):
        sample["scores"] = {"length": {"value": "good" if n % 4 else "bad", "explanation": "So."}}
    with pytest.raises(InputError, match="--values"):
        store.ingest("inspect", saved(log))
    with pytest.raises(InputError, match="--score my_length=length"):
        store.ingest("inspect", saved(log), values=["good=1", "bad=0"])
    store.ingest("inspect", saved(log), values=["good=1", "bad=0"], score="my_length=length")
    assert means(store)["mockllm/model", "my_length"] == pytest.approx(0.75)
    assert store.column(
        "select distinct explanation from imported_scores where scorer ^@ 'my'"
    ) == ["So."]


def test_what_is_not_a_whole_result_is_refused(store, saved, tmp_path):
    with pytest.raises(InputError, match='status "cancelled"'):
        store.ingest("inspect", saved(loaded("inspect.json.gz") | {"status": "cancelled"}))
    with pytest.raises(InputError, match="holds no outputs"):
        store.ingest("inspect", saved(loaded("inspect.json.gz") | {"samples": None}))
    (cut := tmp_path / "cut.eval").write_bytes((FILES / "inspect.eval").read_bytes()[:9000])
    with pytest.raises(InputError, match="damaged or cut short"):
        store.ingest("inspect", cut)
    for kind, name in (("inspect", "promptfoo.json.gz"), ("promptfoo", "inspect.json.gz")):
        with pytest.raises(InputError, match="not as that tool writes"):
            store.ingest(kind, FILES / name)
    with pytest.raises(UsageError, match='has "whole", "lead"'):
        store.ingest("promptfoo", FILES / "promptfoo.json.gz", system="prod")
    assert not store.path.exists()


def test_tests_with_several_variables_are_one_topic_only_while_those_are_the_same(store, saved):
    for version in "12":
        result = loaded("promptfoo.json.gz")
        for row in result["results"]["results"]:
            row["testCase"]["vars"] |= {"article": version + row["vars"]["article"], "tone": "dry"}
            row["namedScores"] = {"text": 1}
        store.ingest("promptfoo", saved(result), version=version)
    assert store.value("select count(distinct topic) from summaries") == 6
    assert means(store)["lead", "text_score"] == 1
