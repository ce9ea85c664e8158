from datetime import timedelta

import pytest

from evalstore.errors import UsageError
from evalstore.makers.vectors import split


def evaluated(store, split_at=None):
    with store._database.writing() as session:
        split.renew(session.on("default"), split_at)
    return set(store.column("select article_id from splits where side = 'eval'"))


def test_the_latest_articles_are_evaluated_and_the_cut_stays_put(store, news_inputs):
    articles, ids = news_inputs.articles, news_inputs.ids
    store.ingest("articles", articles[:100])
    assert evaluated(store) == set(ids[70:100])
    store.ingest("articles", articles)
    assert evaluated(store) == set(ids[70:])
    assert evaluated(store, articles["published_at"][110]) == set(ids[110:])


def test_a_seeded_split_takes_a_share_of_each_category_and_is_stable(store, news_inputs):
    articles = news_inputs.articles.drop(columns="published_at")
    store.ingest("articles", articles[:60])
    first = evaluated(store)
    store.ingest("articles", articles)
    second = evaluated(store)
    assert second & set(articles["id"][:60]) == first
    assert articles[articles["id"].isin(second)]["category"].value_counts().tolist() == [12] * 3


def test_a_split_column_wins_and_its_gaps_are_told_of(store, news_inputs):
    store.ingest("articles", news_inputs.articles[:4].assign(split=["test", "train", None, "eval"]))
    assert evaluated(store) == {"n000", "n003"}
    assert "1 with no value there" in store.value("select note from runs")
    with pytest.raises(UsageError, match="has a split column"):
        store.score(split_at="2024-01-02")


def test_a_cut_that_leaves_a_side_empty_changes_nothing(news):
    before = news.boards()
    with pytest.raises(UsageError, match="run from 2024-01-01 to 2024-04-29"):
        news.score(split_at="2030-01-01")
    assert news.boards() == before


def test_a_stored_cut_does_not_outlive_the_dates(news, news_inputs):
    news.ingest("articles", news_inputs.articles.assign(published_at=None), replace=True)
    assert len(evaluated(news)) == 36


def test_a_stored_cut_gives_way_when_it_leaves_a_side_empty(news, news_inputs):
    articles = news_inputs.articles
    earlier = articles.assign(published_at=articles["published_at"] - timedelta(days=365))
    news.ingest("articles", earlier, replace=True)
    assert evaluated(news) == set(news_inputs.ids[84:])
