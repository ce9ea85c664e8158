"""Labels that were made from the old engine's results, and filling their holes."""

import numpy as np
import pandas as pd
import pytest

from evalstore.errors import UsageError

pytestmark = pytest.mark.slow

QUERIES, ARTICLES = 60, 200
LUCK = np.random.default_rng(0)
TRUTH = LUCK.random((QUERIES, ARTICLES)) < 0.1
SCORES = {
    name: skill * TRUTH + LUCK.normal(size=TRUTH.shape)
    for name, skill in {"old": 0.9, "new": 2.2}.items()
}


def run(name, depth=ARTICLES):
    best = np.argsort(-SCORES[name])[:, :depth]
    queries = np.repeat(np.arange(QUERIES), depth)
    scores = SCORES[name][queries, best.ravel()]
    return pd.DataFrame({"query": queries, "article": best.ravel(), "score": scores})


def truth(query, article):
    return int(TRUTH[int(query), int(article)])


def pooled(store, *, only_relevant=False, depth=ARTICLES):
    store.ingest("articles", [{"id": n, "body": f"Article {n}"} for n in range(ARTICLES)])
    store.ingest("queries", [{"id": n, "text": f"Query {n}"} for n in range(QUERIES)])
    labels = run("old", 10).drop(columns="score")
    labels["value"] = list(map(truth, labels["query"], labels["article"]))
    store.ingest("relevance", labels[labels["value"] > 0] if only_relevant else labels)
    # Keyword search has nothing to go by in these texts, so a run takes its name.
    store.ingest("run", run("old"), name="bm25")
    store.ingest("run", run("new", depth), name="new")
    store.score(resamples=100)


def gates(store):
    pairs = ("new", "bm25"), ("bm25", "new")
    return [store.gate(*pair, margin=0.02).verdict for pair in pairs]


@pytest.mark.parametrize("how", [{}, {"only_relevant": True}, {"depth": 10}], ids=str)
def test_the_old_engine_is_not_crowned_by_its_own_labels(store, judge, how):
    pooled(store, **how)
    assert store.leaderboard(metric="search_ndcg")["entrant"].tolist() == ["bm25", "new"]
    (choice,) = store.choices()
    assert choice.verdict == "none"
    assert "of new's top 10 has no label" in choice.reasons[0]
    assert choice.command.startswith("evalstore judge relevance")
    assert gates(store) == ["undecided", "undecided"]
    assert store.gate("new", at_least={"search_ndcg": 0.8}).verdict == "undecided"
    assert "is better" not in store.compare("bm25", "new", metric="search_ndcg")["verdict"].item()

    for limit in (40, 200, None):
        judge(store, "relevance", limit=limit).finish(lambda item: truth(*item.first_blank.cell))
        store.score()
        assert store.choices()[0].entrant != "bm25"
        assert gates(store)[1] != "pass"
    assert store.choices()[0].entrant == "new"
    assert gates(store) == ["pass", "fail"]


def test_the_page_is_blind_asks_the_top_first_and_counts_what_is_left(store, judge):
    pooled(store)
    server = judge(store, "relevance")
    labelled = set(store.rows("select query, article from relevance"))
    holes = {(str(q), str(a)) for q, a, _ in run("new", 10).itertuples(index=False)} - labelled
    state = server.show()
    assert state["left"] == len(holes)
    assert "new" not in str(state).replace("new_", "")
    query, article = server.item(state).first_blank.cell
    assert int(article) == SCORES["new"][int(query)].argmax()

    state = server.rate(server.undo(server.rate(state, 0)), 1)
    assert judge(store, "relevance").show()["left"] == state["left"] == len(holes) - 1
    asked = "select value from relevance where query = ? and article = ?"
    assert store.value(asked, query, article) == 1
    with pytest.raises(UsageError, match="two scales"):
        judge(store, "relevance", scale="0-3")


def test_a_sheet_needs_no_texts(store, tmp_path):
    store.ingest("relevance", [{"query": 0, "article": 0, "value": 2}])
    for name in SCORES:
        store.ingest("run", run(name, 3), name=name)
    store.judge("relevance", export=tmp_path / "sheet.csv", rater="r1")
    sheet = pd.read_csv(tmp_path / "sheet.csv", dtype=str)
    assert set(sheet["query"]) == {"id:0"}
    sheet.loc[0, "value"] = "2"
    store.ingest("relevance", sheet)
    assert store.column("select value from relevance") == [2, 2]


def scored(store, labels, **runs):
    """`labels` and each run map a query to its articles. Those of a run are best first."""
    store.ingest(
        "relevance",
        [{"query": q, "article": a, "value": v} for q in labels for a, v in labels[q].items()],
        rater="team",
    )
    for name, lists in runs.items():
        found = [(q, a, rank) for q in lists for rank, a in enumerate(lists[q], 1)]
        store.ingest("run", pd.DataFrame(found, columns=["query", "article", "rank"]), name=name)
    store.score(resamples=100)
    return store.choices()[0]


OLD = list(range(100))
HITS = {2: 1, 5: 1, 8: 1}
POOL = dict.fromkeys(range(10), 0) | HITS
UNSEEN = list(range(100, 200))


@pytest.mark.parametrize("new", [UNSEEN[:90] + OLD[:10], UNSEEN[:7] + list(HITS) + UNSEEN[7:]])
def test_a_raters_list_of_hits_crowns_nobody(store, new):
    every = range(40)
    runs = {"old": dict.fromkeys(every, OLD), "new": dict.fromkeys(every, new)}
    assert scored(store, dict.fromkeys(every, HITS), **runs).verdict == "none"
    assert store.gate("new", "old", margin=0.02).verdict == "undecided"


def test_queries_on_which_the_old_engine_failed_count_as_holes(store):
    labels = {q: POOL if q < 30 else dict.fromkeys(POOL, 0) for q in range(90)}
    new = {q: [0, 1, 3, 4, 6, 7, 9, *HITS, *OLD[10:]] if q < 30 else UNSEEN for q in labels}
    choice = scored(store, labels, old=dict.fromkeys(labels, OLD), new=new)
    assert choice.verdict == "none"
    assert "67% of new's top 10 has no label" in choice.reasons[0]


def test_holes_do_not_excuse_a_slice(store):
    every = range(300)
    intents = [{"id": q, "text": "q", "intent": "tail" if q < 30 else "head"} for q in every]
    store.ingest("queries", intents, keep="intent")
    best = [*HITS, *(article for article in OLD if article not in HITS)]
    new = {q: UNSEEN[:50] + best if q < 30 else best for q in every}
    scored(store, dict.fromkeys(every, POOL), old=dict.fromkeys(every, OLD), new=new)
    assert store.gate("new", "old", margin=0.02).verdict == "pass"
    store.score(by="intent")
    assert store.gate("new", "old", margin=0.02).verdict == "undecided"
    assert store.choices()[0].verdict == "none"
    assert "judge relevance" in store.choices()[0].command


def test_a_baseline_that_crashed_lets_no_worse_run_pass(store):
    labels = {q: {0: 1} for q in range(60)}
    worse = {q: [1, 0] for q in labels}
    choice = scored(store, labels, crashed={q: [0, 1] for q in range(20)}, worse=worse)
    assert choice.verdict == "none"
    decision = store.gate("worse", "crashed", margin=0.01)
    assert decision.verdict == "undecided"
    assert "no result for 40 of the 60 queries" in decision.message
