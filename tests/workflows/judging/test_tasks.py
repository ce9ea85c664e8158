"""What is asked, and that the standings are the boards'."""

import numpy as np
import pytest
from krippendorff import alpha
from sklearn.metrics import ndcg_score
from sklearn.preprocessing import normalize

from evalstore.errors import UsageError
from evalstore.rating.standings import described

pytestmark = pytest.mark.slow

HUMAN = "metric = 'human_ndcg'"


def pair(item):
    return item.blanks["similarity"].cell[:2]


def similarity(item):
    a, b = (int(id_[1:]) for id_ in pair(item))
    return 3 * (a % 3 == b % 3) + (a + b) % 2


def board(store, view, name, condition):
    return dict(store.rows(f"select {name}, value from {view} where rank > 0 and {condition}"))


def test_pooled_pairs_give_scikit_learns_ndcg(judge, news, news_inputs):
    server = judge(news, limit=6)
    asked = {pair(item): similarity(item) for item in server.finish(similarity)}
    assert server.show()["done"] == len(asked) <= 6 * 10
    news.score(metric="human_ndcg")
    evaluated, unit, scores = news_inputs.ids[84:], normalize(news_inputs.vectors[84:]), []
    for query in news.column("select distinct a from similarities where chosen = 'pooled'"):
        pool = {b if a == query else a: value for (a, b), value in asked.items() if query in (a, b)}
        cosines = [unit[evaluated.index(query)] @ unit[evaluated.index(other)] for other in pool]
        scores.append(ndcg_score([list(pool.values())], [cosines], k=5))
    values = board(news, "vector_leaderboard", "vector_set", HUMAN)
    assert values["given"] == pytest.approx(np.mean(scores))
    assert server.follower.standings()["similarity"].values == pytest.approx(values)


def test_a_set_that_joins_while_it_runs_is_asked_only_for_its_new_neighbours(
    judge, news, news_inputs
):
    first = (server := judge(news, limit=6)).finish(similarity)
    later = np.random.default_rng(0).normal(news_inputs.vectors, 0.5)
    news.ingest("vectors", later, ids=news_inputs.ids, name="later")
    words = described(server.follower.standings(), ("query", "queries"))
    assert "Not settled: more ratings are needed to rank later" in words
    second = server.finish(similarity, "Ｒ")
    assert 0 < len(second) < 6 * 5
    assert not {*map(pair, first)} & {*map(pair, second)}
    news.score(metric="human_ndcg")
    assert "later" in news.ranked("vector_leaderboard", "vector_set", HUMAN)
    assert set(news.column("select rater from similarities")) == {None, "r"}


def test_a_skipped_query_is_dropped_whole_and_replaced(judge, news):
    server = judge(news, limit=3, vector_sets=["given"])
    first = server.rate(server.show(), 2)
    assert len(first["items"]) == 5
    after = server.skip(first)
    assert (after["part"] != first["part"], after["place"]) == (True, [1, 3])
    unrelated = after["part"]
    while after["part"] == unrelated:
        after = server.rate(after, 0)
    assert len({item.part for item in server.finish(3)}) == 2
    words = described(server.follower.standings(), ("query", "queries"))
    assert "3 queries rated (1 with nothing related)" in words


def test_two_servers_share_the_work_and_the_last_query_has_one_rater(judge, news):
    one, other = judge(news, limit=2), judge(news, limit=2)
    assert one.show("a")["part"] != other.show("b")["part"]
    assert len({item.part for item in one.finish(1, "a")}) == 1
    waiting = one.show("a")
    assert (waiting["item"], waiting["left"]) == (None, other.show("b")["left"])
    other.finish(1, "b")
    assert one.show("a")["left"] == 0


def test_overlap_measures_agreement_on_similarity(judge, news):
    server = judge(news, limit=2, overlap=2)
    a, b = server.finish(similarity, "a"), server.finish(lambda i: similarity(i) // 2, "b")
    assert a != b
    assert server.finish(0, "c") == []
    news.score(metric="human_ndcg")
    given = np.array(list(map(similarity, a)))
    found = news.value("select value from rater_agreement where measure = 'krippendorff_alpha'")
    assert found == pytest.approx(alpha([given, given // 2], level_of_measurement="interval"))
    news.remove("rater", "b", yes=True)
    assert (news.rows("from rater_agreement"), server.show("b")["last"]) == ([], None)
    assert server.finish(0, "b") == b


def test_a_restart_keeps_the_order_of_questions_and_the_scale(judge, store, examples, news):
    store.ingest("summaries", examples / "briefs-en" / "summaries.csv")
    news.remove("similarities", yes=True)
    for each, options in ((store, {}), (news, {"scale": "1-5"})):
        before = (server := judge(each, **options)).show()
        server.rate(before, 3)
        assert judge(each).show()["questions"] == before["questions"]
        with pytest.raises(UsageError, match="is 1-5"):
            judge(each, scale="0-4")


def test_a_text_that_two_systems_wrote_is_rated_once_for_both(judge, briefs):
    twins = "select topic, 'twin' as system, text from summaries where system = 'lead-2'"
    briefs.ingest("summaries", briefs.sql(twins))
    state = judge(briefs, criteria=["relevance", "tone"]).show()
    assert (state["left"], [question["name"] for question in state["questions"]]) == (60, ["tone"])


def test_a_new_criterion_takes_only_the_limit_and_the_contenders(judge, briefs):
    assert judge(briefs, criteria=["tone"], limit=3).show()["left"] == 3 * 6
    systems = briefs.column("select distinct system from summaries order by 1 limit 2")
    assert judge(briefs, limit=3, systems=systems).show()["left"] == 3 * 2
    with pytest.raises(UsageError, match="Choose from"):
        judge(briefs, systems=["nobody"])


def test_ratings_on_another_scale_are_not_mixed_in(judge, briefs):
    briefs.ingest("judgments", briefs.sql("select topic, system, 0.5 as recall from summaries"))
    for scale in ("1-5", "0-4", None):
        with pytest.raises(UsageError, match=r"recall run from 0\.5 to 0\.5"):
            judge(briefs, criteria=["recall"], scale=scale)


def test_each_criterion_has_its_own_scale_and_words(judge, briefs):
    rubric = {
        "criterion": "safe",
        "low": 0,
        "high": 1,
        "question": "Is it safe?",
        "labels": "No|Yes",
    }
    briefs.ingest("criteria", [rubric])
    safe, fluent = judge(briefs, criteria=["safe", "fluency"]).show(language="ja")["questions"]
    assert (safe["text"], safe["points"], safe["labels"]["1"]) == ("Is it safe?", [0, 1], "Yes")
    assert not any(words.isascii() for words in (fluent["text"], *fluent["labels"].values()))
    assert fluent["points"] == [1, 2, 3, 4, 5]


def test_preferences_are_blind_shuffled_and_reach_their_board(judge, briefs):
    systems = briefs.column("select distinct system from summaries order by 1 limit 2")
    wanted = briefs.column("select text from summaries where system = ?", systems[1])
    server, sides = judge(briefs, "preferences", systems=systems), []
    state = server.rate(server.show(), 2)
    while state["item"]:
        assert not any(name in str(state) for name in systems)
        sides.append(1 if state["items"][0]["subjects"][0]["body"] in wanted else 3)
        state = server.rate(state, sides[-1])
    briefs.score(scorer="length")
    assert set(sides) == {1, 3}
    assert briefs.column("select winner from preferences order by 1") == [systems[1]] * 9 + [None]
    values = board(briefs, "system_leaderboard", "system", "scorer = 'preferred:overall'")
    assert server.follower.standings()["overall"].values == pytest.approx(values)
    assert judge(briefs, "preferences").show()["left"] >= 50
    assert briefs.check().empty


def two_systems(store, topics=40):
    rows = [
        {"topic": f"t{t:02}", "system": system, "text": f"{system} on {t}."}
        for t in range(topics)
        for system in ("good", "poor")
    ]
    store.ingest("summaries", rows, language="en")


def test_the_page_keeps_which_summary_was_shown_first(judge, store):
    two_systems(store)
    judge(store, "preferences").finish(1)
    store.score(scorer="length", resamples=100)
    firsts = store.rows("select shown_first, winner from preferences")
    assert {first for first, _ in firsts} == {"good", "poor"}
    assert all(first == winner for first, winner in firsts)
    assert store.choices()[0].entrant is None


def test_skipped_topics_unsettle_the_page_as_they_do_the_verdict(judge, store):
    two_systems(store, 60)
    server = judge(store, "summaries", criteria=["relevance"], limit=60)
    state = server.show()
    while state["item"]:
        item = server.item(state)
        is_good = item.subjects[0].body.startswith("good")
        state = server.skip(state) if item.part < "t10" else server.rate(state, 5 if is_good else 2)
    (standing,) = server.follower.standings().values()
    store.score(scorer="length", resamples=100)
    assert (standing.more, standing.settled) == (0, False)
    assert standing.blocks[0].worded() in store.choices()[0].reasons[0]
    assert "raters skipped 10 of the 60" in standing.blocks[0].worded()

    judge(store, "summaries", limit=60).finish(
        lambda i: 2 + 3 * ("good" in i.subjects[0].body), "s"
    )
    store.score(scorer="length")
    assert store.choices()[0].entrant == "good"


def test_what_one_rater_skips_the_next_is_asked_past_the_limit(judge, store):
    two_systems(store)
    server = judge(store, "preferences", limit=5)
    skipped = server.show("ann")
    server.skip(skipped)
    assert len(server.finish(1, "ann")) == 5
    assert [item.id for item in judge(store, "preferences").finish(1, "bob")] == [skipped["item"]]


def test_a_skipped_topic_brings_no_tie(judge, store):
    texts = {"a": "Same.", "b": "Same.", "c": "Other."}
    rows = [{"topic": t, "system": s, "text": texts[s]} for t in range(9) for s in texts]
    store.ingest("summaries", rows, language="en")
    server = judge(store, "preferences", limit=2)
    state = server.show()
    for _ in range(8):
        state = server.skip(state)
    assert store.sql("from preferences").empty
