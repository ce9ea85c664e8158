"""What values mean: words, numbers that stand for none, and which direction is better."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from evalstore.errors import InputError, UsageError

pytestmark = pytest.mark.slow


def outputs(**columns):
    rows = zip(*columns.values(), strict=True)
    return [
        {"topic": f"t{n // 2}", "system": "ab"[n % 2], "text": f"Text {n}."}
        | dict(zip(columns, values, strict=True))
        for n, values in enumerate(rows)
    ]


def test_words_get_their_numbers_from_the_option_that_the_refusal_shows(store):
    rows = outputs(good=["Faithful", "made up", "faithful", "yes"])
    with pytest.raises(InputError, match="--values 'Faithful=NUMBER,made up=NUMBER'"):
        store.ingest("summaries", rows, judgment="good")
    with pytest.raises(UsageError, match="WORD=NUMBER"):
        store.ingest("summaries", rows, judgment="good", values="faithful=NUMBER")
    store.ingest("summaries", rows, judgment="good", values={"faithful": 1, "made up": 0.5})
    assert store.column("select value from judgments") == [1, 0.5, 1, 1]


@pytest.mark.parametrize("kind", ["judgments", "scores"])
def test_a_file_of_nothing_but_words_shows_that_option_too(store, kind):
    store.ingest("summaries", rows := outputs(label=["faithful", "made up"]))
    with pytest.raises(InputError, match="--values 'faithful=NUMBER,made up=NUMBER'"):
        store.ingest(kind, rows)


@pytest.mark.parametrize("name", ["誤りの有無", "hallucination_no_context", "halluc_prob"])
def test_only_a_fault_that_is_plainly_denied_needs_no_direction(store, name):
    denied = {"no_errors": [1], "error_free": [1], "誤りなし": [1], "nontoxic": [1]}
    store.ingest("summaries", outputs(**denied), judgment=list(denied))
    with pytest.raises(InputError, match="sounds like a fault"):
        store.ingest("summaries", outputs(**{name: [1]}), judgment=name)


@pytest.mark.parametrize("values", [[7, -1, -2, 10], [70, 100, 999, 85]])
def test_other_codes_for_none_are_refused_too(store, values):
    with pytest.raises(InputError, match=r"--missing=(-2,-1|999);"):
        store.ingest("summaries", outputs(x=values), score="x")


def test_jafaithsum_reaches_a_board_in_two_commands(run, public_data):
    path = public_data / "jafaithsum" / "dataset.jsonl.gz"
    frame = pd.read_json(path, lines=True)
    words = frame["hallucination_present"].unique()
    values = ",".join(f"{word}={int(word == 'faithful')}" for word in words)
    options = "--column topic=input_id --column system=model --column text=summary_text --source "
    options += "source_text --judgment faithful=hallucination_present --values"
    assert run("ingest", "summaries", path, *options.split(), values).status == 0
    board = pd.read_json(StringIO(run("score", "--scorer", "js1", "--format", "json").out))
    rates = (frame["hallucination_present"] == "faithful").groupby(frame["model"]).mean()
    ours = board[board["metric"] == "human:faithful"].set_index("entrant")["value"]
    assert ours.to_dict() == pytest.approx(rates.to_dict())


@pytest.mark.parametrize("role", ["score", "judgment", "cost"])
@pytest.mark.parametrize("none", [-1, -1.0, "-1e0", -99, 999])
def test_a_number_that_may_stand_for_none_is_refused(store, role, none):
    rows = outputs(x=[9, 10, none, 8])
    with pytest.raises(InputError, match=f"--missing={float(none):g}"):
        store.ingest("summaries", rows, **{role: "x"})
    store.ingest("summaries", rows, missing=f"{float(none):g}", **{role: "x"})
    view = "judgments" if role == "judgment" else "summary_scores"
    assert store.value(f"select avg(value) from {view}") == 9


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ([-1, 0, 1, 3], {"scale": "-1-3"}),
        ([-1, 0, 1, 3], {"missing": "nothing"}),
        ([-1, 1, 1, -1], {}),
        ([-2, -1, 0, 2], {}),
        ([-0.2, 0, 0.5, 1], {}),
        ([99, 80, 70, 5], {}),
    ],
)
def test_a_negative_score_with_a_plain_reading_is_read(store, values, options):
    store.ingest("summaries", outputs(x=values), score="x", **options)
    assert store.column("select value from summary_scores") == values


def test_a_score_off_its_stated_scale_is_refused(store):
    with pytest.raises(InputError, match=r"off the scale.*--missing=-1"):
        store.ingest("summaries", outputs(x=[9, -1]), score="x", scale="1-10")


def test_raters_who_agree_on_one_system_raise_no_doubt(store):
    rows = [{"topic": f"t{n}", "system": "a", "ok": n % 2} for n in range(30)]
    store.ingest("summaries", [row | {"text": "A text."} for row in rows])
    store.ingest("judgments", [row | {"rater": rater} for row in rows for rater in "xy"])
    assert store.value("select count(*) from judgments where criterion = 'ok'") == 60


@pytest.mark.parametrize(
    "enter",
    [
        lambda s, **said: s.ingest("summaries", outputs(toxic=[0, 1]), score="toxic", **said),
        lambda s, **said: s.ingest("summaries", outputs(toxic=[0, 1]), judgment="toxic", **said),
        lambda s, **said: s.ingest(
            "criteria", [{"criterion": "toxic", "low": 1, "high": 5}], **said
        ),
        lambda s, **said: s.ingest(
            "preferences",
            [{"topic": "t0", "a": "a", "b": "b", "criterion": "toxic", "winner": "a"}],
            **said,
        ),
        lambda s, **said: s.judge(criteria="toxic", export=s.path.with_suffix(".csv"), **said),
    ],
)
def test_a_name_like_a_fault_needs_its_direction_once_however_it_comes_in(store, enter):
    store.ingest("summaries", outputs(toxic=[0, 1]))
    with pytest.raises(InputError, match=r"--lower-is-better toxic.*--higher-is-better toxic"):
        enter(store)
    with pytest.raises(UsageError, match="toxik"):
        enter(store, lower_is_better="toxik")
    enter(store, lower_is_better="toxic")
    store.path.with_suffix(".csv").unlink(missing_ok=True)
    enter(store)


def test_on_a_fault_the_lowest_leads_everywhere(store, open_store, tmp_path):
    rng = np.random.default_rng(0)
    faults = 1 * (rng.random(200) < np.tile([0.1, 0.5], 100))
    support = rng.normal(-2.0 * faults)
    rows = outputs(hallucinated=faults.tolist(), judge=support.tolist())
    roles = {"judgment": "hallucinated", "score": "judge"}
    store.ingest("summaries", rows, lower_is_better="hallucinated", **roles)
    store.score(scorer="judge", assist={"hallucinated": "judge"}, resamples=200)

    board = "select system, value from system_leaderboard where scorer = 'human:hallucinated'"
    assert store.rows(board) == [("a", faults[::2].mean()), ("b", faults[1::2].mean())]
    assert store.ranked("system_leaderboard", "system", "rank = 1 and scorer ^@ 'assisted'") == {
        "a"
    }
    auroc = "select value from scorer_leaderboard where scorer = 'judge' and measure = 'auroc'"
    assert store.value(auroc) == pytest.approx(roc_auc_score(1 - faults, support))
    assert store.compare("a", "b", criterion="hallucinated")["verdict"].str.startswith("a is").all()
    assert store.gate("a", "b", margin=0.05)
    assert store.gate("b", "a", margin=0.05).verdict == "fail"
    assert [choice.entrant for choice in store.choices() if choice.board == "systems"] == ["a"]
    gaps = "select avg(abs(gap)) from disagreements where scorer = 'judge'"
    assert store.value(gaps) < 0.4
    assert "hallucinated ↓" in store.report(tmp_path / "report.html").read_text()

    other = open_store(tmp_path / "other.duckdb")
    for path, kind, _ in store.export("inputs", tmp_path / "out").itertuples(index=False):
        other.ingest(kind, path)
    assert other.rows("from criteria") == store.rows("from criteria")

    store.ingest("summaries", rows, higher_is_better="hallucinated", **roles)
    assert not store.ranked("leaderboard", "entrant")


def test_the_summary_with_more_of_a_fault_loses(store):
    choice = {"topic": "t0", "a": "x", "b": "y", "criterion": "errors", "winner": "a"}
    store.ingest("preferences", [choice], lower_is_better="errors")
    assert store.value("select winner from preferences") == "y"


def test_a_number_between_two_sides_is_a_share_of_the_win(store, open_store, tmp_path):
    rows = [
        {"topic": f"Sum up:\n\nthe news of day {n}", "a": "y", "b": "x", "winner": winner}
        for n, winner in enumerate([1.0, 1.83, 1.5, 2])
    ]
    with pytest.raises(InputError, match="--winner 1=a,2=b"):
        store.ingest("preferences", rows)
    store.ingest("preferences", rows, winner="1=a,2=b")
    assert store.column("select value from preferences") == pytest.approx([0, 0.83, 0.5, 1])
    assert store.column("select winner from preferences") == ["y", "x", None, "x"]
    other = open_store(tmp_path / "other.duckdb")
    for path, kind, _ in store.export("inputs", tmp_path / "out").itertuples(index=False):
        other.ingest(kind, path)
    assert other.rows("from preferences") == store.rows("from preferences")


def test_a_scorer_must_beat_length_both_ways_and_chance(store):
    """Short summaries are the faithful ones, so length is far below chance."""
    rng = np.random.default_rng(0)
    good = rng.integers(2, size=600)
    noise = {"weak": 0, "fair": 0.5, "strong": 4}
    scores = {name: rng.normal(size * good).tolist() for name, size in noise.items()}
    rows = outputs(good=good.tolist(), **scores)
    for row in rows:
        row["text"] = " ".join(f"w{n}" for n in range(rng.poisson(20 - 5 * row["good"])))
    store.ingest("summaries", rows, judgment="good", score=list(noise), language="en")
    store.score(scorer=list(noise), resamples=200)
    query = (
        "select distinct scorer, beats_baseline from scorer_leaderboard where level != 'system' "
    )
    query += "and beats_baseline is not null and measure in ('auroc', 'ndcg', 'spearman')"
    assert sorted(store.rows(query)) == [("fair", False), ("strong", True), ("weak", False)]


def test_a_criterion_that_names_a_fault_is_not_ranked_upside_down(store):
    rows = [{"topic": 1, "system": "a", "hallucinated": "yes", "error_free": "no", "j": 0.5}]
    with pytest.raises(InputError, match="sounds like a fault"):
        store.ingest("summaries", rows, judgment="hallucinated")
    store.ingest("summaries", rows, judgment="error_free")
    store.ingest(
        "summaries", rows, judgment="hallucinated", score="j", higher_is_better="hallucinated"
    )
    assert store.column("select criterion from criteria") == ["error_free", "hallucinated"]
