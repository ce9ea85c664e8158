import numpy as np
import pytest
from scipy.stats import spearmanr

from evalstore.errors import UsageError

pytestmark = pytest.mark.slow

HEADLINE = "criterion = 'relevance' and level = 'summary' and measure = 'spearman'"


def headline(store):
    return store.sql(f"from scorer_leaderboard where {HEADLINE}").set_index("scorer")


def judge_scores(store):
    return store.sql("select topic, system, value from summary_scores where scorer = 'model_judge'")


def test_the_boards_follow_from_the_views_of_their_inputs(briefs):
    cells = briefs.sql(
        """
        select topic, system, s.value as score, avg(j.value) as human
        from summary_scores s join judgments j using (topic, system)
        where scorer = 'js1' and criterion = 'relevance' group by all
        """
    )
    by_topic = [spearmanr(rows["score"], rows["human"])[0] for _, rows in cells.groupby("topic")]
    assert headline(briefs).loc["js1", "value"] == pytest.approx(np.mean(by_topic))
    for scorer, column in (("js1", "score"), ("human:relevance", "human")):
        means = briefs.rows("select system, value from system_leaderboard where scorer = ?", scorer)
        assert dict(means) == pytest.approx(cells.groupby("system")[column].mean().to_dict())
    widest = briefs.sql("from disagreements where scorer = 'js1' and criterion = 'relevance'")
    assert widest["gap"].abs().is_monotonic_decreasing
    assert len(widest) == 60


def test_outside_scorers_that_are_lower_is_better_or_have_gaps(briefs):
    scores = judge_scores(briefs).sample(frac=1, random_state=0)
    scores = scores.assign(loss=-scores["value"], gappy=["n/a", *scores["value"][1:]])
    briefs.ingest("scores", scores.drop(columns="value"), lower_is_better="loss")
    briefs.score(scorer=["loss", "gappy"], level="summary", measure="ndcg_jk")
    board = headline(briefs)
    same = ["rank", "value", "ci_low", "ci_high", "tier"]
    assert board.loc["loss", same].tolist() == board.loc["model_judge", same].tolist()
    assert "59 of the 60" in board.loc["gappy", "note"]
    assert "gappy" in briefs.ranked("scorer_leaderboard", "scorer")
    assert "ndcg_jk" in briefs.ranked("scorer_leaderboard", "measure")
    assert set(briefs.compare("loss", "model_judge")["p"]) == {1}
    shared = briefs.compare("gappy", "model_judge")
    assert set(shared["difference"]) == {0}
    assert shared["verdict"].str.contains("on the summaries both score").all()


def test_compare_gives_the_boards_own_values(briefs):
    verdict = briefs.compare("model_judge", "length").set_index("within").loc["relevance"]
    assert [verdict["a"], verdict["b"]] == headline(briefs).loc[
        ["model_judge", "length"], "value"
    ].tolist()
    systems = briefs.compare("repetitive", "abstractive")
    assert set(systems["verdict"]) == {"abstractive is better"}
    assert (systems["ci_high"] < 0).all()


def test_a_generated_system_is_an_ordinary_one_that_nobody_has_rated(briefs):
    before = headline(briefs).loc["js1", "value"]
    briefs.summarize(theta="js1", optimizer="greedy", budget=30)
    briefs.summarize(theta="rouge1_r", optimizer="ilp", budget=30)
    briefs.rescore()
    notes = briefs.leaderboard("systems").set_index(["scorer", "system"])["note"]
    assert "its own θ" in notes["js1", "js1-greedy"]
    assert "a bound" in notes["rouge1_f", "rouge1_r-ilp"]
    assert notes["human:relevance", "js1-greedy"] == "not rated yet"
    assert headline(briefs).loc["js1", "value"] == before
    lengths = "select max(value) from summary_scores where scorer = 'length' and system = ?"
    assert 0 < briefs.value(lengths, "js1-greedy") <= 30


def test_a_generated_system_follows_its_sources(briefs):
    briefs.summarize(optimizer="lead", budget=200, unit="chars")
    topic = briefs.value("select min(id) from articles")
    briefs.ingest("articles", [{"id": topic, "title": "New", "body": "All is new."}], replace=True)
    briefs.score(scorer="length", level="summary")
    assert (
        briefs.value("select text from summaries where system = 'lead' and topic = ?", topic)
        == "All is new."
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"theta": "js1", "optimizer": "ilp"}, "Use --optimizer greedy or genetic"),
        ({"optimizer": "greedy"}, "needs --theta"),
        ({"optimizer": "lead", "name": "lead-2"}, "exists, made in another way"),
        ({"theta": "embedding"}, "needs a vector set"),
    ],
)
def test_a_summariser_that_cannot_be(briefs, options, message):
    with pytest.raises(UsageError, match=message):
        briefs.summarize(budget=30, **options)


def test_a_learned_scorer_serves_as_theta_and_on_another_dataset(briefs, examples):
    assert briefs.value("select count(*) from learned_weights") == 35
    for kind in ("articles", "summaries"):
        briefs.ingest(kind, examples / "briefs-en" / f"{kind}.csv", dataset="other")
    briefs.summarize(theta="learned:relevance", budget=30, dataset="other", name="mine")
    briefs.score(scorer="learned:relevance", dataset="other")
    board = briefs.leaderboard("systems", dataset="other", scorer="learned:relevance@default")
    assert board["rank"].count() == 7
    assert "its own θ" in board.set_index("system").loc["mine", "note"]


def test_the_embedding_scorer_is_the_cosine_under_a_stored_recipe(briefs):
    briefs.embed("tfidf", dim=4, text="body")
    whole = briefs.sql("select id as topic, 'whole' as system, body as text from articles")
    briefs.ingest("summaries", whole)
    briefs.score(scorer="embedding", level="summary")
    board = briefs.leaderboard("systems", scorer="embedding")
    assert (board["system"][0], board["value"][0]) == ("whole", pytest.approx(1))


def test_a_score_names_only_the_skipped_scorers_that_were_asked_for(store, examples, capsys):
    store.ingest("summaries", examples / "briefs-ja" / "summaries.csv")
    store.ingest("judgments", examples / "briefs-ja" / "judgments.csv")
    assert store.score(resamples=0).query("board == 'scorers'")["entrant"].tolist() == ["length"]
    notices = capsys.readouterr().err
    assert "it needs their sources (ingest articles) or references" in notices
    assert "skipped" not in notices
    store.score(scorer="rougeLsum_f")
    assert "skipped rougeLsum_f: no summary has references" in capsys.readouterr().err
    assert not store.progress.failures


def test_ratings_dealt_out_in_rotation_are_ranked_by_the_model(briefs):
    dealt = """
        select topic, system, rater, value as tone from judgments where criterion = 'relevance'
        qualify (dense_rank() over (order by topic) + dense_rank() over (order by system)) % 3 > 0
    """
    briefs.ingest("judgments", briefs.sql(dealt))
    briefs.score(scorer="length", level="summary")
    board = briefs.leaderboard("systems", scorer="human:tone").set_index("system")["value"]
    whole = briefs.leaderboard("systems", scorer="human:relevance").set_index("system")["value"]
    assert board.to_dict() == pytest.approx(whole.to_dict(), abs=0.5)
    gap = briefs.compare("abstractive", "embellished", metric="human:tone")["difference"][0]
    assert gap == pytest.approx(board["abstractive"] - board["embellished"])
