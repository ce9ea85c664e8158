"""Slips, repeats and restarts. The store ends with each rater's last answer."""

TONE = {"criteria": ["tone"], "limit": 4}


def stored(store, server):
    server.follower.store()
    query = "select rater, text, value from judgment_history where criterion = 'tone' "
    return sorted(store.rows(query + "and status != 'superseded'"))


def text(state):
    return state["items"][0]["subjects"][0]["body"]


def test_undo_progress_and_skips_outlive_a_restart(judge, briefs):
    skipped = (server := judge(briefs, **TONE)).show()
    slip = server.skip(skipped)
    server.rate(slip, 1)
    state = (server := judge(briefs, **TONE)).show()
    assert (state["done"], state["last"]["answers"]) == (1, ["1 Poor"])
    state = server.undo(state)
    assert state["item"] == slip["item"]
    server.rate(state, 5)
    assert stored(briefs, server) == [("r", text(slip), 5)]
    assert skipped["item"] not in [item.id for item in server.finish(3)]
    first, *rest = server.entries()
    assert (first["item"], first["skipped"], rest[-1]["item"]) == (
        skipped["item"],
        True,
        slip["item"],
    )


def test_a_later_answer_replaces_and_a_repeated_request_changes_nothing(judge, briefs):
    first = (server := judge(briefs, **TONE)).show()
    server.rate(first, 1, step="lost")
    assert server.answer(first, 2).json == {"point": 1}
    second = server.rate(first, 2, shown=1)
    server.rate(first, 1, step="lost")
    third = server.rate(second, 4)
    assert [server.undo(third)["item"] for _ in range(2)] == [second["item"]] * 2
    assert stored(briefs, server) == [("r", text(first), 2)]


def test_undo_shows_an_item_that_a_colleague_also_rated(judge, briefs):
    item = (server := judge(briefs, **TONE)).show()
    after = server.rate(item, 1)
    server.rate(item | {"rater": "colleague"}, 3)
    again = server.undo(after)
    assert (again["item"], again["questions"]) == (item["item"], item["questions"])


def test_it_follows_replaced_summaries_and_ingested_ratings(judge, briefs):
    old = (server := judge(briefs, **TONE)).show()
    briefs.ingest(
        "summaries",
        briefs.sql("select topic, system, 'New. ' || text as text from summaries"),
        replace=True,
    )
    assert server.rate(old, 2) is None
    new = server.show()
    assert (text(new)[:4], new["left"], stored(briefs, server)) == ("New.", 24, [])
    briefs.ingest(
        "judgments", briefs.sql("select topic, system, 3 as tone from summaries"), rater="s"
    )
    assert server.show()["left"] == 0
    briefs.remove("dataset", "default", yes=True)
    assert server.send("show").status_code == 507


def test_an_answer_on_another_scale_or_a_stale_undo_is_refused(judge, briefs):
    passing = judge(briefs, scale="pass/fail", **TONE).show()
    server = judge(briefs, scale="1-5", **TONE)
    assert server.rate(passing, 1) is None
    first = server.rate(server.show(), 4)
    server.rate(first, 5)
    assert server.undo(first) is None
    assert sorted(value for *_, value in stored(briefs, server)) == [4, 5]
