"""Published figures, from the files as users get them to the views that they read."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from gensim.test.utils import datapath
from scipy.stats import spearmanr
from sklearn.preprocessing import normalize

pytestmark = pytest.mark.slow

# By nlpstats and scikit-learn: Pearson, Spearman and Kendall at each level, then nDCG.
REALSUMM = {
    "perl_rouge1_recall": ".5230 .4970 .4064 .9085 .9113 .7536 .5551 .5341 .3841 .8420",
    "perl_rouge2_recall": ".4485 .4211 .3502 .9615 .9522 .8478 .5129 .5153 .3695 .8194",
    "bertscore_f1": ".3472 .3241 .2522 .3292 .3157 .2101 .4618 .4414 .3142 .7890",
}
# Liu et al. 2023: coherence, consistency, fluency, relevance.
SUMMEVAL = {"rouge1_f": [0.167, 0.160, 0.115, 0.326], "rouge2_f": [0.184, 0.187, 0.159, 0.290]}


def test_realsumm(store, public_data):
    for kind in ("summaries", "judgments", "scores"):
        store.ingest(kind, public_data / "realsumm" / f"{kind}.csv")
    store.score(scorer=list(REALSUMM), resamples=0)
    values = store.leaderboard("scorers").set_index(["scorer", "level", "measure"])["value"]
    levels, measures = ("summary", "system", "global"), ("pearson", "spearman", "kendall")
    cells = [*((level, measure) for level in levels for measure in measures), ("summary", "ndcg")]
    for scorer, expected in REALSUMM.items():
        assert " ".join(f"{values[scorer, *cell]:.4f}"[1:] for cell in cells) == expected


def test_summeval(store, public_data):
    for kind in ("articles", "summaries", "references", "judgments"):
        store.ingest(kind, public_data / "summeval" / f"{kind}.csv")
    store.score(scorer=[*SUMMEVAL, "js1"], level="summary", resamples=0)
    board = store.leaderboard("scorers", measure="spearman").set_index(["scorer", "criterion"])
    for scorer, published in SUMMEVAL.items():
        assert board.loc[scorer, "value"].tolist() == pytest.approx(published, abs=0.003)
    assert board.loc[("js1", "relevance"), "value"] >= 0.25
    means = "select round(value, 3) from system_leaderboard where scorer ^@ 'human:' and system = ?"
    assert store.column(means, "M0") == [4.157, 4.983, 4.937, 4.137]


def test_the_tac_layout_ranks_at_summary_level_only(store, public_data):
    store.ingest("tac", public_data / "tac_layout")
    store.score(scorer="icsi")
    assert store.ranked("scorer_leaderboard", "level") == {"summary"}
    assert not store.ranked("system_leaderboard", "system")


def assert_human_spearman_is_scipys(store):
    store.embed("tfidf", dim=20)
    store.score(resamples=0)
    pairs = store.sql(
        """
        select x.vector as x, y.vector as y, value
        from (
            select least(a, b) as a, greatest(a, b) as b, avg(value) as value
            from similarities group by all
        )
        join vectors x on x.article_id = a join vectors y on y.article_id = b
        """
    )
    x, y = (normalize(np.stack(pairs[side]).astype(float)) for side in "xy")
    expected = spearmanr(np.vecdot(x, y).round(10), pairs["value"]).statistic
    assert store.value(
        "select value from leaderboard where metric = 'human_spearman'"
    ) == pytest.approx(expected, abs=1e-6)


def test_jsts(store, public_data):
    for kind in ("articles", "similarities"):
        store.ingest(kind, public_data / "jsts" / f"{kind}.csv")
    assert_human_spearman_is_scipys(store)


def test_the_lee_corpus(store):
    texts = Path(datapath("lee.cor")).read_text(encoding="latin-1").strip().split("\n")
    ratings = np.loadtxt(datapath("similarities0-1.txt"))
    store.ingest("articles", [{"id": n, "body": text} for n, text in enumerate(texts)])
    pairs = zip(*np.triu_indices(50, 1), strict=True)
    store.ingest("similarities", [{"a": a, "b": b, "value": ratings[a, b]} for a, b in pairs])
    assert_human_spearman_is_scipys(store)


def test_ag_news_from_its_headerless_file(store, public_data):
    store.ingest(
        "articles", public_data / "ag_news/test.csv", columns=["category", "title", "body"]
    )
    store.embed("tfidf", dim=20, pos="content")
    (row,) = store.score(metric="neighbor_precision", resamples=0).itertuples()
    assert store.rows("select count(*), count(distinct category) from articles") == [(7600, 4)]
    assert row.value > 0.6


FRANK = {
    "factcc": ".5998 .2039",
    "bertscore_p_art": ".6163 .2711",
    "qags": ".5784 .0650",
    "feqa": ".5588 .0045",
}


def test_frank(store, public_data):
    roles = {"judgment": "Factuality", "score": ["FactCC", "BertScore P Art", "QAGS", "FEQA"]}
    columns = {"topic": "hash", "system": "model_name"}
    store.ingest(
        "summaries", public_data / "frank/table.csv", column=columns, keep="dataset", **roles
    )
    store.score(resamples=100, by="dataset")
    board = store.leaderboard("scorers", measure="pearson").set_index(["scorer", "level"])
    for scorer, expected in FRANK.items():
        found = board.loc[scorer].loc[["global", "within"], "value"]
        assert " ".join(f"{value:.4f}"[1:] for value in found) == expected
    assert "2,242 of the 2,246" in board.loc[("feqa", "global"), "note"]
    # The two halves share no topic, so only their slices have ranks.
    assert not store.ranked("system_leaderboard", "system")
    assert len(store.ranked("slice_leaderboard", "entrant", "metric = 'human:factuality'")) == 9


@pytest.mark.parametrize("seed", range(5))
def test_a_tenth_of_franks_ratings_rank_all_its_systems(store, public_data, seed):
    rows = pd.read_csv(public_data / "frank/table.csv").query("dataset == 'cnndm'")
    rows = rows.rename(columns={"hash": "topic", "model_name": "system"})
    worst = rows.groupby("system")["Factuality"].mean().idxmin()
    rows["rated"] = rows["Factuality"].sample(frac=0.1, random_state=seed)
    store.ingest("summaries", rows, judgment="rated")
    board = store.score().set_index("entrant")
    assert board["rank"].notna().all()
    assert board.loc[worst, "rank"] > 1


def test_cliff_from_its_table_to_a_gate(run, public_data):
    columns = "--column topic=id --column system=model_name --judgment faithful --keep origin"
    run("ingest", "summaries", public_data / "cliff/table.csv.gz", *columns.split())
    run("score", "--by", "origin")
    for names, status in ((["BART", "Pegasus"], 3), (["Pegasus", "BART"], 0)):
        assert run("gate", *names, "--margin", "0.05", "--by", "origin").status == status
    shares = "select round(value, 3) from slice_leaderboard order by slice, entrant"
    assert run("sql", shares, "--format", "csv").out.split()[-4:] == [
        "0.78",
        "0.873",
        "0.347",
        "0.493",
    ]


def test_writers_against_a_model(store, public_data):
    store.ingest(
        "preferences",
        public_data / "writers_vs_llm/pairwise_evaluation_results.json.gz",
        column={"topic": "article_id", "rater": "evaluator_id", "winner": "overall_writer_better"},
        system="writer,model",
        winner={"True": "a", "False": "b"},
    )
    wins = store.rows("select winner, count(*) from preferences group by all")
    assert dict(wins) == {"writer": 243, "model": 239, None: 117}
    board = store.score()
    assert board["value"][0] == pytest.approx((243 + 118 / 2) / 600)
    assert board["tier"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("name", "published"), [("cranfield", [0.388, 0.738]), ("jsquad", [0.937])]
)
def test_search_equals_trec_eval(store, public_data, name, published):
    store.ingest("beir", public_data / name)
    store.embed("tfidf", dim=100, name="tfidf")
    metrics = {
        "search_ndcg": "ndcg_cut_10",
        "search_recall": "recall_100",
        "search_mrr": "recip_rank",
    }
    store.score(metric=list(metrics))
    board = store.leaderboard("vectors").set_index(["vector_set", "metric"])["value"]
    assert board["bm25"][list(metrics)[: len(published)]].tolist() == pytest.approx(
        published, abs=0.015
    )
    articles = store.sql("select article_id, vector from vectors")
    queries = store.sql("select id, vector from probes where role = 'query'")
    scores = np.inner(
        *(normalize(np.stack(t["vector"]).astype(float)) for t in (queries, articles))
    )
    labels = {id_: {} for id_ in queries["id"]}
    for query, article, value in store.rows("select query, article, value::int from relevance"):
        labels[query][article] = value
    ids = articles["article_id"].to_numpy()
    for ours, theirs in metrics.items():
        depth = 100 if ours == "search_recall" else 10
        run = {
            query: dict(zip(ids[np.argsort(-row)[:depth]], range(depth, 0, -1), strict=True))
            for query, row in zip(queries["id"], scores, strict=True)
            if row.any()
        }
        values = pytrec_eval.RelevanceEvaluator(labels, {theirs}).evaluate(run).values()
        assert board["tfidf", ours] == pytest.approx(
            sum(v[theirs] for v in values) / len(labels), abs=1e-9
        )
