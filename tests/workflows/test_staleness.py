"""After each kind of change, nothing affected is ranked, and `score` gives a new store's result."""

import pytest

from evalstore.makers.vectors import tokenising

pytestmark = pytest.mark.slow

ALL_SCORERS = {"length", "js1", "rouge1_f", "model_judge", "learned:relevance"}
PEOPLE = {"human:coherence", "human:relevance"}


def rebuilt(store, open_store, folder):
    fresh = open_store(folder / "fresh.duckdb")
    for path, kind, _ in store.export("inputs", folder / "inputs").to_numpy():
        fresh.ingest(kind, path, name="given" if kind == "vectors" else None)
    if "tfidf" in store.column("select vector_set from vector_sets"):
        fresh.embed("tfidf", dim=8, name="tfidf")
    fresh.rescore()
    return fresh


def changed_row(store, table, columns, **changes):
    return store.sql(f"select {columns} from {table} order by all desc limit 1").assign(**changes)


ARTICLE = "id, title, body, category, published_at"


@pytest.mark.parametrize(
    ("change", "standing"),
    [
        ({"body": "w1x w2x"}, {("given", True)}),
        ({"category": "c0"}, {("given", True), ("tfidf", True)}),
        ("vectors", {("tfidf", True), ("tfidf", False)}),
        ("similarities", {("given", False), ("tfidf", False)}),
    ],
    ids=["text", "category", "vector", "similarity"],
)
def test_vector_inputs(news, news_inputs, open_store, tmp_path, change, standing):
    if change == "vectors":
        news.ingest("vectors", news_inputs.vectors[:1], ids=["n119"], name="given", replace=True)
    elif change == "similarities":
        news.ingest("similarities", [news_inputs.similarities[0] | {"value": 4}], replace=True)
    else:
        row = changed_row(news, "articles", ARTICLE, **change)
        news.ingest("articles", row, replace=True, keep_ratings=True)
    ranked = (
        "select vector_set, metric = 'human_spearman' from vector_leaderboard "
        "where value not null and metric != 'title_match'"
    )
    assert set(news.rows(ranked)) == standing
    assert "outdated" in news.value("select min(note) from leaderboard where rank is null")
    news.score()
    assert news.value("select count(*) from vector_leaderboard where rank is null") == 0
    if change == {"body": "w1x w2x"}:  # The change with the most steps after it.
        assert news.boards() == rebuilt(news, open_store, tmp_path).boards()


@pytest.mark.parametrize(
    ("kind", "table", "columns", "change", "scorers", "means"),
    [
        (
            "articles",
            "articles",
            "id, title",
            {"body": "New."},
            {"js1", "learned:relevance"},
            set(),
        ),
        ("references", "reference_summaries", "topic", {"text": "New."}, {"rouge1_f"}, set()),
        ("summaries", "summaries", "topic, system", {"text": "New."}, ALL_SCORERS, PEOPLE),
        ("scores", "summaries", "topic, system", {"model_judge": 1}, {"model_judge"}, set()),
        ("judgments", "judgments", "topic, system, criterion, rater", {"value": 1.5}, None, PEOPLE),
    ],
    ids=lambda value: value if isinstance(value, str) and "," not in value else "",
)
def test_summary_inputs(briefs, open_store, tmp_path, kind, table, columns, change, scorers, means):
    row = changed_row(briefs, table, columns, **change)
    briefs.ingest(kind, row, patch=True, keep_ratings=kind == "articles")
    standing = briefs.column("select scorer from scorer_leaderboard where value is not null")
    assert set(standing) == ALL_SCORERS - (scorers or ALL_SCORERS)
    assert not briefs.value("select count(coalesce(rank, tier)) from scorer_leaderboard")
    gone = means | (scorers or {"learned:relevance"})
    assert briefs.ranked("system_leaderboard", "scorer") == (ALL_SCORERS | PEOPLE) - gone
    briefs.rescore()
    assert briefs.ranked("scorer_leaderboard", "scorer") == ALL_SCORERS
    if kind == "summaries":
        assert briefs.boards() == rebuilt(briefs, open_store, tmp_path).boards()


def test_a_ranking_goes_on_without_what_score_leaves_out_and_says_so(briefs, run):
    row = changed_row(briefs, "articles", "id", body="New.")
    briefs.ingest("articles", row, replace=True, keep_ratings=True)
    briefs.score(metric="silhouette")
    assert not briefs.ranked("scorer_leaderboard", "scorer")
    briefs.score(scorer="rouge1_f", level="summary")
    assert briefs.ranked("scorer_leaderboard", "scorer") == {"length", "rouge1_f", "model_judge"}
    leaders = briefs.leaderboard().query("board == 'scorers' and rank == 1")
    assert set(leaders["note"]) == {"ranked without js1, learned:relevance"}
    assert "ranked without js1" in run("leaderboard", "--db", briefs.path).out


def with_values(store):
    assert not store.ranked("vector_leaderboard", "vector_set")
    return set(store.column("select vector_set from vector_leaderboard where value is not null"))


def test_a_new_language_outdates_what_was_tokenised(news, news_inputs):
    news.ingest("articles", news_inputs.articles[:1], language="de")
    assert with_values(news) == {"given"}


def test_a_new_seed_or_cut_renews_every_entrant(news):
    news.score(seed=5, split_at="2024-03-01")
    measured = "select distinct seed, n from results join runs using (run_id) where metric = ?"
    assert news.rows(measured, "silhouette") == [(5, 60)]
    assert news.value("select count(*) from result_history where metric = 'silhouette'") == 4


@pytest.mark.parametrize("fixture", ["news", "briefs"])
def test_a_second_score_computes_nothing(request, fixture):
    store = request.getfixturevalue(fixture)
    content = store.path.read_bytes()
    store.rescore()
    assert store.path.read_bytes() == content


def test_each_article_is_tokenised_once_across_a_grid_and_across_runs(news, monkeypatch):
    sizes, tokenise = [], tokenising._tokenise
    monkeypatch.setattr(
        tokenising, "_tokenise", lambda texts, how: sizes.append(len(texts)) or tokenise(texts, how)
    )
    news.embed("tfidf", text=["title", "full"], pos=["raw", "content"], dim=4)
    news.ingest("articles", [{"id": "new", "title": "w1x", "body": "w2x", "category": "c0"}])
    news.embed("tfidf", dim=4)
    assert sizes == [120, 1]


def test_an_article_that_is_removed_and_ingested_again_is_evaluated_again(news, news_inputs):
    before = news.boards()
    news.remove("article", "n119")
    news.ingest("articles", news_inputs.articles)
    news.ingest("vectors", news_inputs.vectors, ids=news_inputs.ids, name="given")
    news.score()
    assert news.boards() == before


def test_a_moved_article_outdates_what_was_trained_at_once(news, news_inputs):
    moved = news_inputs.articles[:1].assign(published_at="2030-01-01")
    news.ingest("articles", moved, replace=True)
    assert with_values(news) == {"given"}


def test_a_system_that_is_removed_and_written_again_is_scored_again(briefs):
    for last in (False, True):
        briefs.summarize(optimizer="lead", budget=30)
        briefs.score(scorer="learned:relevance", level="summary")
        assert "lead" in briefs.ranked("system_leaderboard", "system", "scorer ^@ 'learned'")
        if not last:
            briefs.remove("system", "lead")


def test_a_borrowed_model_goes_out_of_date_with_its_own_judgments(briefs, examples):
    for kind in ("articles", "summaries"):
        briefs.ingest(kind, examples / "briefs-en" / f"{kind}.csv", dataset="other")
    briefs.score(scorer="learned:relevance", dataset="other")
    assert len(briefs.ranked("system_leaderboard", "scorer", "dataset = 'other'")) == 2
    row = changed_row(briefs, "judgments", "topic, system, criterion, rater", value=1.5)
    briefs.ingest("judgments", row, replace=True)
    assert briefs.ranked("system_leaderboard", "scorer", "dataset = 'other'") == {"length"}


def test_what_was_made_under_a_recipe_goes_with_it_and_comes_back(briefs):
    briefs.embed("tfidf", dim=4, name="a")
    briefs.summarize(theta="embedding:a", budget=30, name="made")
    briefs.score(scorer="embedding", level="summary")
    briefs.remove("vector-set", "a")
    assert "embedding" not in briefs.column("select scorer from summary_scores")
    briefs.score(scorer="length", level="summary")
    assert "made" not in briefs.ranked("system_leaderboard", "system")
    briefs.embed("tfidf", dim=5, name="a")
    briefs.score(scorer="length", level="summary")
    assert "made" in briefs.ranked("system_leaderboard", "system")
