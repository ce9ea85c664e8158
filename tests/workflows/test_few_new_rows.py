"""A few new rows cost little, and leave just what a fresh store would have."""

import pandas as pd
import pytest

from evalstore.boards.scorers.agreements import Agreements
from evalstore.makers.scorers import features

pytestmark = pytest.mark.slow

OPTIONS = {"scorer": ["lexrank", "length", "learned:relevance"], "resamples": 100}
KINDS = ("articles", "summaries", "judgments")


@pytest.fixture
def inputs(examples):
    """The example, and some summaries more: of a new topic, by a new system, and an empty one."""
    rows = {kind: pd.read_csv(examples / "briefs-en" / f"{kind}.csv") for kind in KINDS}
    article = rows["articles"][:1].assign(id="new", body="The ferry stops in winter. It is old.")
    summaries = rows["summaries"]
    of_the_topic = summaries[:6].assign(topic="new", text=["", *["The ferry is old."] * 5])
    by_the_system = summaries.drop_duplicates("topic").assign(system="new", text="Buses run.")
    return rows, {"articles": article, "summaries": pd.concat([of_the_topic, by_the_system])}


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(1) or original(*given))
    return calls


def test_unrated_rows_move_no_agreement_and_a_rating_does(
    inputs, open_store, tmp_path, monkeypatch
):
    grown, fresh = (open_store(tmp_path / f"{name}.duckdb") for name in ("grown", "fresh"))
    first, later = inputs
    for store in (grown, fresh):
        for kind in KINDS:
            store.ingest(kind, first[kind])
    grown.score(**OPTIONS)
    agreements = grown.rows("from scorer_leaderboard")
    analysed = counted(monkeypatch, features, "features")
    measured = counted(monkeypatch, Agreements, "estimates")

    for store in (grown, fresh):
        for kind, rows in later.items():
            store.ingest(kind, rows)
    grown.score(**OPTIONS)
    assert (len(analysed), len(measured)) == (2 + 10, 0)
    assert grown.rows("from scorer_leaderboard") == agreements
    fresh.score(**OPTIONS)
    assert grown.boards() == fresh.boards()
    assert grown.check().empty

    analysed.clear()
    grown.ingest("judgments", [{"topic": "new", "system": "lead-2", "relevance": 2}])
    grown.score(**OPTIONS)
    assert not analysed
    assert grown.rows("from scorer_leaderboard") != agreements


def test_a_system_that_is_removed_and_loaded_again_has_its_learned_scores(inputs, store):
    first, _ = inputs
    for kind in KINDS:
        store.ingest(kind, first[kind])
    store.score(**OPTIONS)
    learned = "select topic, system, value from summary_scores where scorer = 'learned:relevance'"
    before = sorted(store.rows(learned))

    store.remove("system", "lead-2", yes=True)
    for kind in KINDS:
        store.ingest(kind, first[kind])
    store.score(**OPTIONS)
    assert sorted(store.rows(learned)) == before
    assert None not in [value for *_, value in before]


def test_score_tells_of_articles_that_are_never_evaluated(store, examples, capsys):
    articles = pd.read_csv(examples / "news-ja" / "articles.csv")
    articles.loc[:29, "published_at"] = None
    store.ingest("articles", articles)
    store.ingest("vectors", examples / "news-ja" / "vectors.csv", name="given")
    store.score(metric="silhouette")
    assert "30 with no date are trained on, never evaluated" in capsys.readouterr().err
