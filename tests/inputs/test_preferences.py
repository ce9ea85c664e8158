import pandas as pd
import pytest

from evalstore.errors import InputError, UsageError

STORED = "select topic, a, b, criterion, winner from preferences"


def choices(*winners, a="new", b="old", **more):
    return pd.DataFrame(
        {"topic": f"t{n}", "a": a, "b": b, "winner": w} | more for n, w in enumerate(winners)
    )


@pytest.mark.parametrize(
    ("word", "winner"),
    [
        ("a", "old"),
        (" B", "new"),
        ("model_a", "old"),
        ("Tie", None),
        ("tie (bothbad)", None),
        ("NEW", "new"),
    ],
)
def test_a_winner_is_a_side_a_tie_or_a_name(store, word, winner):
    store.ingest("preferences", choices(word, a="old", b="new"))
    assert store.rows(STORED) == [("t0", "new", "old", "overall", winner)]


def test_words_that_could_mean_either_side_are_refused_until_explained(store):
    with pytest.raises(InputError, match="--winner True=a"):
        store.ingest("preferences", choices(True, False), skip_bad_rows=True)
    with pytest.raises(InputError, match="a side or a system's name"):
        store.ingest("preferences", choices("A", a="B", b="A"))
    with pytest.raises(UsageError, match="--winner is"):
        store.ingest("preferences", choices(True), winner="True=new")
    for dataset, winner in (("names", "systems"), ("sides", ["a=a", "b=b"])):
        store.ingest("preferences", choices("A", a="B", b="A"), winner=winner, dataset=dataset)
    assert store.column("select winner from preferences") == ["A", "B"]


def test_a_wide_table_with_fixed_sides(store):
    rows = [
        {"topic": "t", "tone": True, "facts": "same"},
        {"topic": "u", "tone": False, "facts": None},
    ]
    store.ingest(
        "preferences",
        rows,
        judgment=["tone", "facts"],
        system="x,y",
        winner={"true": "a", "false": "b"},
    )
    assert [row[3:] for row in store.rows(STORED)] == [
        ("facts", None),
        ("tone", "x"),
        ("tone", "y"),
    ]


def test_a_pair_may_be_shown_twice_and_a_file_loaded_twice(store):
    rows = pd.concat([choices("a", rater="r"), choices("a", a="old", b="new", rater="r")])
    store.ingest("preferences", rows)
    assert store.ingest("preferences", rows)["unchanged"].tolist() == [2]
    with pytest.raises(InputError, match="--replace"):
        store.ingest("preferences", rows[:1])


def test_a_preference_belongs_to_both_texts(store, open_store, tmp_path):
    store.ingest("preferences", choices("a", "b", "tie", a="a", b="b"))
    texts = [{"topic": f"t{n}", "system": s, "text": f"{s} {n}"} for n in range(3) for s in "ab"]
    store.ingest("summaries", texts)
    assert len(store.rows(STORED)) == 3
    store.ingest("summaries", [texts[1] | {"text": "other"}], patch=True)
    assert store.column("select topic from preferences") == ["t1", "t2"]
    assert (
        "1 for a text or source that was replaced"
        in store.status().set_index("kind").loc["preferences", "note"]
    )
    with pytest.raises(InputError, match='system "c" has no summary'):
        store.ingest("preferences", choices("a", a="a", b="c"))

    copy = open_store(tmp_path / "copy.duckdb")
    for path, kind, _ in store.export("inputs", tmp_path / "inputs").to_numpy():
        copy.ingest(kind, path)
    assert copy.rows("from stored_preferences order by all") == store.rows(
        "from stored_preferences order by all"
    )
    with pytest.raises(UsageError, match="3 preferences"):
        store.remove("system", "b")


def test_preferences_rank_systems_and_scorers(store):
    rows = choices(
        *["a"] * 16, "b", "b", "tie", "tie", a_text="Two words.", b_text="One.", desk="x"
    )
    store.ingest("preferences", rows, keep="desk")
    store.score(resamples=100, by="desk")
    for found in (store.leaderboard(), store.leaderboard(by="desk")):
        assert found.set_index(["metric", "entrant"])["value"].to_dict() == pytest.approx(
            {
                ("pairwise_accuracy:overall", "length"): 16 / 18,
                ("preferred:overall", "new"): 17.5 / 21,
                ("preferred:overall", "old"): 3.5 / 21,
            }
        )
    assert store.compare("old", "new", criterion="overall")["verdict"].tolist() == ["new is better"]
    assert [
        store.gate(*names, margin=0.1).verdict for names in (("new", "old"), ("old", "new"))
    ] == ["pass", "fail"]
    store.remove("preferences", yes=True)
    assert store.rows("from scorer_leaderboard") == []
    assert store.check().empty


@pytest.mark.parametrize("texts", [{}, {"a_text": "One.", "b_text": "Two."}])
def test_an_arena_blames_nobody_for_other_pairs_topics(store, texts):
    pairs = [("new", "old"), ("old", "third"), ("new", "third")]
    rows = [
        {"topic": n, "a": pairs[n % 3][0], "b": pairs[n % 3][1], "winner": "ab"[n % 2]} | texts
        for n in range(600)
    ]
    store.ingest("preferences", rows)
    store.score(scorer="length", level="summary")
    assert store.gate("new", "old", margin=0.15)


def test_weak_systems_do_not_narrow_the_gates_gap(store):
    store.ingest("preferences", choices(*["a"] * 70, *["b"] * 130))
    store.ingest(
        "preferences", *(choices(*["a"] * 200, a=a, b=b) for a in ("new", "old") for b in "wxyz")
    )
    store.score()
    assert store.gate("new", "old", margin=0.1).verdict == "fail"


@pytest.mark.parametrize(("system", "first"), [("old", 200), ("new", 100)])
def test_missing_or_replaced_summaries_allow_no_pass(store, system, first):
    store.ingest("preferences", choices(*"ab" * 100, a_text="One.", b_text="Two."))
    rows = [{"topic": f"t{first + n}", "system": system, "text": "Three."} for n in range(100)]
    for verdict in ("pass", "undecided"):
        store.score(scorer="length", level="summary")
        assert store.gate("new", "old", margin=0.25).verdict == verdict
        store.ingest("summaries", rows, patch=True)
