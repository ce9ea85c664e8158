import pytest

from evalstore.errors import UsageError

pytestmark = pytest.mark.slow


def test_ratings_go_only_with_consent(briefs):
    said = dict(briefs.remove("system", "lead-2", dry_run=True).to_numpy())
    assert (said["summaries"], said["judgments"], said["imported scores"]) == (10, 40, 10)
    with pytest.raises(UsageError, match=r"delete 40 judgments.*--yes"):
        briefs.remove("system", "lead-2")
    assert briefs.value("select count(*) from judgments") == 240
    briefs.remove("system", "lead-2", yes=True)
    assert briefs.value("select count(*) from judgments") == 200
    assert not briefs.ranked("scorer_leaderboard", "scorer")
    briefs.rescore()
    assert len(briefs.ranked("system_leaderboard", "system")) == 5
    assert briefs.check().empty


@pytest.mark.parametrize(
    ("fixture", "target"),
    [
        ("news", ("vector-set", "tfidf")),
        ("news", ("article", "n100")),
        ("news", ("similarities",)),
        ("briefs", ("criterion", "coherence")),
        ("briefs", ("rater", "model-a")),
    ],
)
def test_score_settles_all_that_a_removal_leaves(request, fixture, target):
    store = request.getfixturevalue(fixture)
    store.remove(*target, yes=True)
    store.rescore()
    assert store.check().empty
    assert "outdated" not in set(store.status()["state"])
    assert target[-1] not in repr(store.rows("from leaderboard"))


def test_rouge_leaves_the_boards_with_the_references(briefs):
    briefs.remove("references")
    assert "rouge1_f" not in repr(briefs.boards())
    assert "outdated" not in set(briefs.status()["state"])


def test_a_system_whose_theta_lost_its_references_goes_with_them(briefs):
    briefs.summarize(theta="rouge1_r", optimizer="ilp", budget=30)
    briefs.score(scorer="length", level="summary")
    assert dict(briefs.remove("references").to_numpy())["summaries"] == 10
    assert "rouge1_r-ilp" not in repr(briefs.boards())


def test_the_agreement_of_raters_goes_with_the_second(briefs):
    assert not briefs.leaderboard("raters").empty
    briefs.remove("rater", "model-a", yes=True)
    assert briefs.leaderboard("raters").empty


def test_the_tiers_are_right_at_once(briefs):
    briefs.remove("scorer", "model_judge")
    board = briefs.sql("from scorer_leaderboard")
    assert board["tier"].notna().any()
    briefs.edit("delete from tiers")
    briefs.score(scorer=["js1", "rouge1_f", "learned:relevance"], level="summary")
    assert board.equals(briefs.sql("from scorer_leaderboard"))


def test_a_dataset_goes_from_every_table(news):
    news.ingest("articles", [{"body": "x"}], dataset="other")
    news.remove("dataset", "default", yes=True)
    tables = news.column(
        "select table_name from duckdb_columns() semi join duckdb_tables() using (table_name) "
        "where column_name = 'dataset'"
    )
    left = news.column(" union ".join(f"select dataset from {table}" for table in tables))
    assert set(left) == {"other"}


def test_what_is_not_there(news):
    with pytest.raises(UsageError, match='no vector set "x"'):
        news.remove("vector-set", "x")


def test_an_empty_id_is_no_article(news):
    with pytest.raises(UsageError, match='no article ""'):
        news.remove("article", ["n100", ""], yes=True)


@pytest.mark.parametrize("names", [["tfidf"], ["tfidf", "small"], ["small", "tfidf"]])
def test_a_shrunk_set_goes_with_its_parent_whether_named_or_not(news, names):
    news.embed("shrink", parent="tfidf", dim=4, name="small")
    news.remove("vector-set", names)
    assert news.column("select vector_set from vector_sets") == ["given"]
    assert news.check().empty
