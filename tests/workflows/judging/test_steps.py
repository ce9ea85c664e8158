"""Slips, repeats and restarts. The store ends with each rater's last answer."""

import random

import pytest

TONE = {"criteria": ["tone"], "limit": 4}


def stored(store, server):
    server.dispatcher.store()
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
    first, *rest = server.send("history").json["entries"]
    assert (first["item"], first["skipped"], rest[-1]["item"]) == (
        skipped["item"],
        True,
        slip["item"],
    )


def test_a_later_answer_replaces_and_a_repeated_request_changes_nothing(judge, briefs):
    first = (server := judge(briefs, **TONE)).show()
    server.rate(first, 1, step="lost")
    second = server.rate(first, 2)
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


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_any_order_of_steps(judge, briefs, seed):
    rng, options = random.Random(seed), TONE | {"overlap": 2, "limit": 3}
    server, steps, sent = judge(briefs, **options), {"a": [], "b": []}, []
    actions = {
        "rate": 12,
        "change": 2,
        "repeat": 2,
        "undo": 2,
        "skip": 1,
        "store": 1,
        "restart": 0.4,
    }
    for number, action in enumerate(rng.choices(list(actions), list(actions.values()), k=110)):
        state, own = server.show(rater := rng.choice("ab")), steps[rater]
        if action == "change" and own:
            state, action = server.show(rater, item=rng.choice(own)[0]), "rate"
        if action in ("rate", "skip") and state["item"]:
            own.append(
                (state["item"], text(state), rng.randint(1, 5) if action == "rate" else None)
            )
            fields = {"item": state["item"], "points": {"tone": own[-1][2]}}
        elif action == "undo" and own:
            fields = {"of": state["last"]["step"], "item": own.pop()[0]}
        else:
            if action == "repeat" and sent:
                server.client.post(**rng.choice(sent))
            if action == "store":
                server.dispatcher.store()
            server = judge(briefs, **options) if action == "restart" else server
            continue
        reply = server.send(action, rater, step=str(number), **fields)
        assert action != "undo" or reply.json["item"] == fields["item"]
        body = {"rater": rater, "language": "en", "step": str(number), "asking": ""} | fields
        sent.append({"path": f"/api/{action}", "json": body})

    last = {(r, seen): value for r, own in steps.items() for _, seen, value in own if value}
    assert stored(briefs, server) == sorted((*key, value) for key, value in last.items())
    briefs.score(scorer="length", level="summary")
    board = "select system, value from system_leaderboard where scorer = 'human:tone' and rank > 0"
    assert server.dispatcher.standings()["tone"].values == pytest.approx(dict(briefs.rows(board)))
    assert len(briefs.rows(board)) == 6
    assert briefs.check().empty
