"""What every board must hold to: it, its slices, `compare`, `gate` and its items agree.

A new board is tested here too, once one of the two datasets gives it results.
"""

import numpy as np
import pandas as pd
import pytest

from evalstore.boards.catalogue import BOARDS

# Where a value is no plain mean of its items.
ADJUSTED = {"adjusted_for_gaps", "uneven", "anchors", "anchors_against_all"}
WITH_ITEMS = {
    "vectors": {"neighbor_precision", "silhouette", "silhouette_cosine", "search_ndcg"},
    "scorers": {"spearman:good", "kendall:good", "pairwise_accuracy:overall"},
    "systems": {"human:good", "assisted:good", "preferred:overall", "close", "patchy", "length"},
}


def ingest_news(store, inputs):
    articles = inputs.articles.assign(desk=["city", "world"] * 60)
    store.ingest("articles", articles, keep="desk", dataset="news")
    store.ingest("vectors", inputs.vectors, ids=inputs.ids, name="given", dataset="news")
    twice = [row | {"rater": rater} for row in inputs.similarities for rater in ("x", "y")]
    store.ingest("similarities", twice, dataset="news")
    queries = articles[:30].assign(id=lambda rows: "q" + rows["id"], text=articles["title"])
    store.ingest("queries", queries[["id", "text", "desk"]], keep="desk", dataset="news")
    labels = [{"query": f"q{id_}", "article": id_, "value": 1} for id_ in inputs.ids[:30]]
    store.ingest("relevance", labels, dataset="news")
    store.embed("tfidf", dim=[2, 4, 8, 16], dataset="news")


def ingest_briefs(store):
    """Four systems on 60 topics. The scorer `patchy` lacks two summaries of the third."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        [(f"t{topic:02}", f"s{system}") for topic in range(60) for system in range(4)],
        columns=["topic", "system"],
    )
    quality = rng.normal(rows.index % 4 / 3)
    rows["text"] = [f"summary {n} " + "word " * rng.integers(3, 30) for n in rows.index]
    rows["desk"] = np.where(rows.index // 4 % 2, "city", "world")
    rows["close"] = rng.normal(quality, 0.5)
    rows["patchy"] = np.where(rows.index.isin([2, 6]), np.nan, rng.normal(quality))
    store.ingest("summaries", rows, score=["close", "patchy"], keep="desk", dataset="briefs")
    for rater in ("x", "y"):
        good = rng.normal(quality + 2.5, 0.5).round().clip(1, 5)
        ratings = rows[["topic", "system"]].assign(good=good, rater=rater)
        store.ingest("judgments", ratings, dataset="briefs")
    choices = [
        {"topic": f"t{topic:02}", "a": f"s{a}", "b": f"s{b}", "winner": rng.choice(["a", "b"])}
        for topic in range(60)
        for a, b in ((0, 1), (1, 2), (2, 3), (0, 3))
    ]
    store.ingest("preferences", choices, dataset="briefs")


@pytest.fixture(scope="module")
def scored(open_store, tmp_path_factory, news_inputs):
    store = open_store(tmp_path_factory.mktemp("contract") / "store.duckdb")
    ingest_news(store, news_inputs)
    ingest_briefs(store)
    store.score(dataset="news", by="desk", resamples=100)
    store.score(dataset="briefs", by="desk", resamples=100, assist={"good": "close"})
    assert not store.progress.failures
    return store


@pytest.fixture(params=BOARDS)
def standings(request, scored):
    """One board's results that have a value."""
    rows = scored.sql("from standings where board = ? and value is not null", request.param)
    assert len(rows), "Neither dataset gives this board a result"
    rows["name"] = (rows["metric"] + ":" + rows["criterion"]).str.removesuffix(":")
    return rows


def test_a_value_is_the_mean_of_its_items_as_a_whole_and_in_each_slice(scored, standings):
    board = standings["board"].iloc[0]
    items = scored.sql("from item_values where board = ?", board)
    assert WITH_ITEMS.get(board, set()) <= set(items["metric"])
    desks = scored.sql(
        """
        select dataset, member, slice from topic_slices where sliced_by = 'desk'
        union select dataset, member, slice from article_slices where sliced_by = 'desk'
        union select dataset, member, slice from query_slices where sliced_by = 'desk'
        """
    )
    items = items.merge(desks, "left", left_on=["dataset", "item"], right_on=["dataset", "member"])
    both = pd.concat([items, items.assign(slice="")])
    means = both.groupby(["dataset", "metric", "entrant", "slice"])["value"].agg(["mean", "size"])
    for row in standings[standings["level"].isin(["", "summary"])].itertuples():
        place = row.dataset, row.name, row.entrant, row.slice
        # A chance to win is no mean, and a slice's ratings are corrected by its own scores.
        is_modelled = row.metric.startswith("preferred:") or (
            row.slice and row.metric.startswith("assisted:")
        )
        is_adjusted = ADJUSTED & {note["code"] for note in row.notes}
        if place in means.index and not (is_modelled or is_adjusted):
            assert means.loc[place].tolist() == pytest.approx([row.value, row.n], abs=1e-7), place


def test_entrants_that_are_paired_by_position_have_the_same_items(scored, standings):
    item_lists = """
        select count(distinct listed) from (
            select dataset, metric, criterion, list(item order by items.rowid) as listed
            from items join results using (dataset, board, metric, criterion, entrant, run_id)
            where board = ? and results.items is not null and state = 'done'
            group by dataset, metric, criterion, entrant
        )
        group by dataset, metric, criterion
    """
    assert set(scored.column(item_lists, standings["board"].iloc[0])) <= {1}


def test_compare_and_gate_give_the_boards_own_figures(scored, standings):
    board = standings["board"].iloc[0]
    ranked = standings[standings["rank"].notna()]
    values = ranked.set_index(["dataset", "metric", "criterion", "level", "slice", "entrant"])
    # One ranking of each metric, and its slices.
    wholes = ranked[ranked["slice"] == ""].groupby(["dataset", "metric", "criterion", "level"])
    rankings = {ranking[:2]: (ranking, rows) for ranking, rows in wholes if len(rows) > 1}
    assert rankings or standings["entrant"].nunique() == 1
    for (dataset, metric, criterion, level), rows in rankings.values():
        # A scorer with gaps is compared on the summaries that both score, and says so.
        complete = rows[rows["entrant"] != "patchy"]
        a, b = complete.sort_values(["rank", "entrant"])["entrant"].iloc[[0, -1]]
        has_slices = (dataset, metric, criterion, level, "city", a) in values.index
        asked = {"dataset": dataset, "board": board, "metric": metric, "level": level or None}
        asked |= {"criterion": criterion or None, "by": "desk" if has_slices else "none"}
        compared = scored.compare(a, b, **asked).fillna({"within": "", "slice": ""})
        compared = compared[(compared["metric"] == metric) & (compared["within"] == criterion)]
        assert set(compared["slice"]) == ({"", "city", "world"} if has_slices else {""})
        for row in compared.itertuples():
            ranking = dataset, metric, criterion, level, row.slice
            first, last = (values.loc[(*ranking, name)] for name in (a, b))
            assert [row.a, row.b] == pytest.approx([first["value"], last["value"]], abs=1e-9)

        # A gate counts the gaps of its candidate, and a preference between the two alone.
        if metric != "patchy" and not metric.startswith("preferred:"):
            checks = scored.gate(a, b, margin=0.01, **asked).checks
            np.testing.assert_allclose(
                checks[["candidate", "baseline", "difference"]], compared[["a", "b", "difference"]]
            )


def test_a_board_is_filled_once_and_keeps_one_set_of_items(scored, standings):
    assert not standings["awaited"].any()
    loose = "select count(*) from items anti join results using (run_id)"
    repeated = "select count(*) - count(distinct (dataset, board, metric, entrant, item))"
    assert scored.value(loose) == scored.value(f"{repeated} from item_values") == 0
