import pytest


@pytest.mark.parametrize(
    ("fixture", "sql", "where"),
    [
        ("news", "update articles set body = 'x' where id = 'n007'", "articles"),
        ("news", "update articles set category = 'c1' where id = 'n000'", "articles"),
        ("news", "delete from articles where id = 'n100'", "vectors"),
        ("news", "update vectors set vector = list_reverse(vector) where rowid = 3", "vectors"),
        ("news", "insert into vectors from vectors limit 1", "vectors"),
        ("news", "update results set value = 1 where entrant = 'given'", "results:vectors"),
        ("news", "update stored_similarities set value = value + 1", "similarities"),
        ("briefs", "update stored_summaries set text = 'x' where rowid = 0", "stored_summaries"),
        ("briefs", "update stored_judgments set value = 0 where rowid = 0", "judgments"),
        ("briefs", "delete from reference_summaries where rowid = 0", "references"),
        ("briefs", "update imported_scores set value = -1 where rowid = 0", "imported:model_judge"),
        ("briefs", "update scores set value = 0 where scorer = 'js1'", "scores:js1"),
    ],
)
def test_an_edit_in_sql_is_found(request, fixture, sql, where):
    store = request.getfixturevalue(fixture)
    store.edit(sql)
    assert where in set(store.check()["where"])


def test_repair_takes_the_edit_on_and_forgets_what_was_computed(news):
    news.edit("update articles set body = 'w1x w2x' where id = 'n007'")
    assert news.check(repair=True).empty
    assert not news.ranked("vector_leaderboard", "vector_set")
    news.score()
    assert news.ranked("vector_leaderboard", "vector_set") == {"given", "tfidf"}
    assert news.value("select body from articles where id = 'n007'") == "w1x w2x"
