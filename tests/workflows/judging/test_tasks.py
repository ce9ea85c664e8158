import csv
from functools import partial

import numpy as np
import pytest
from python_calamine import CalamineWorkbook
from sklearn.metrics import ndcg_score
from sklearn.preprocessing import normalize

from evalstore.errors import InputError, UsageError
from evalstore.workflows.judging import journal
from evalstore.workflows.judging.dispatcher import Dispatcher
from evalstore.workflows.judging.planning import plan


def dispatcher_of(store, overlap=1, limit=6, **options):
    with store._running() as runner:
        task = plan(runner, "default", None, limit=limit, **options)
    return Dispatcher(task, partial(journal.record, store._database), overlap)


def similarity(a, b):
    return 3 * (int(a[1:]) % 3 == int(b[1:]) % 3) + (int(a[1:]) + int(b[1:])) % 2


def rate_all(dispatcher, name):
    asked, name = [], dispatcher.sign_in(name)
    while item := dispatcher.turn(name).item:
        asked.append(item.cell)
        dispatcher.rate(name, item.id, {"value": similarity(*item.cell)})
    return asked


def test_pooled_pairs_give_scikit_learns_ndcg(news, news_inputs):
    dispatcher = dispatcher_of(news)
    asked = rate_all(dispatcher, "r")
    assert len(set(asked)) == len(asked) <= 6 * 10
    news.score()
    evaluated, unit, scores = news_inputs.ids[84:], normalize(news_inputs.vectors[84:]), []
    for query in news.column("select distinct a from similarities where chosen = 'pooled'"):
        pool = [b if a == query else a for a, b in asked if query in (a, b)]
        cosines = [unit[evaluated.index(query)] @ unit[evaluated.index(other)] for other in pool]
        scores.append(ndcg_score([[similarity(query, other) for other in pool]], [cosines], k=5))
    board = news.leaderboard("vectors", metric="human_ndcg").set_index("vector_set")
    assert board.loc["given", "value"] == pytest.approx(np.mean(scores))
    standing = dispatcher.task.standings()["human_ndcg"]
    assert (standing.leader, standing.items) == (board.index[0], 6)


def test_a_later_set_is_asked_only_for_its_unjudged_neighbours(news, news_inputs):
    first = rate_all(dispatcher_of(news), "r")
    later = np.random.default_rng(0).normal(news_inputs.vectors, 0.5)
    news.ingest("vectors", later, ids=news_inputs.ids, name="later")
    news.score(metric="human_ndcg")
    assert news.ranked("vector_leaderboard", "vector_set", "metric = 'human_ndcg'") == {
        "given",
        "tfidf",
    }
    second = rate_all(dispatcher_of(news), "R")
    assert 0 < len(second) < 6 * 5
    assert not set(first) & set(second)
    news.score(metric="human_ndcg")
    assert "later" in news.ranked("vector_leaderboard", "vector_set", "metric = 'human_ndcg'")
    assert set(news.column("select rater from similarities")) == {None, "r"}


def test_raters_share_the_work_or_overlap_on_request(news):
    dispatcher = dispatcher_of(news)
    one, other = (dispatcher.turn(dispatcher.sign_in(name)).item for name in "ab")
    assert one.group != other.group
    asked = rate_all(dispatcher, "a")
    assert rate_all(dispatcher, "b") == []
    again = dispatcher_of(news, overlap=2)
    assert rate_all(again, "a") == []
    repeated = rate_all(again, "b")
    assert repeated != asked
    assert sorted(repeated) == sorted(asked)


def test_a_text_that_two_systems_wrote_is_rated_once_for_both(briefs):
    briefs.ingest(
        "summaries",
        briefs.sql("select topic, 'twin' as system, text from summaries where system = 'lead-2'"),
    )
    dispatcher = dispatcher_of(briefs, criteria=["relevance", "tone"])
    turn = dispatcher.turn(dispatcher.sign_in("r"))
    assert (turn.left, turn.questions) == (60, ["tone"])
    briefs.score(scorer="length", level="summary")
    means = dict(
        briefs.rows("select system, value from system_leaderboard where scorer = 'human:relevance'")
    )
    assert means["twin"] == means["lead-2"]
    assert "twin" not in briefs.column("select system from judgment_history")


def test_ratings_on_another_scale_are_not_mixed_in(briefs):
    briefs.ingest("judgments", briefs.sql("select topic, system, 0.5 as recall from summaries"))
    for scale in ("1-5", "0-4"):
        with pytest.raises(UsageError, match=r"recall run from 0\.5 to 0\.5"):
            dispatcher_of(briefs, criteria=["recall"], scale=scale)


def filled(path, column, value_of):
    """The sheet's rows as a spreadsheet would save them again, with one column filled in."""
    if path.suffix == ".xlsx":
        header, *rows = (
            CalamineWorkbook.from_path(path)
            .get_sheet_by_index(0, load_merged_cells=False)
            .to_python()
        )
    else:
        header, *rows = csv.reader(path.open(encoding="utf-8-sig", newline=""))
    rows = [dict(zip(header, row, strict=True)) for row in rows]
    with (saved := path.with_name("filled.csv")).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, header)
        writer.writeheader()
        writer.writerows(row | {column: value_of(row)} for row in rows)
    return saved


def test_a_sheet_of_pairs_comes_back(news, tmp_path):
    news.judge(export=tmp_path / "pairs.xlsx", limit=4)
    with pytest.raises(UsageError, match="may hold ratings"):
        news.judge(export=tmp_path / "pairs.xlsx")
    with pytest.raises(InputError, match=r"line 2: value 44 is off the scale, 0 to 4"):
        news.ingest("similarities", filled(tmp_path / "pairs.xlsx", "value", lambda row: 44))
    sheet = filled(tmp_path / "pairs.xlsx", "value", lambda row: similarity(row["a"], row["b"]))
    news.ingest("similarities", sheet, rater="r")
    news.score()
    sizes = "select distinct metric, n from vector_leaderboard where metric ^@ 'human' and rank > 0"
    assert dict(news.rows(sizes)) == {"human_ndcg": 4, "human_spearman": 40}
    news.judge(export=tmp_path / "more.xlsx", limit=4)
    assert not (tmp_path / "more.xlsx").exists()


def test_a_sheet_of_summaries_is_blind_and_comes_back(briefs, tmp_path):
    briefs.judge(export=tmp_path / "sheet.csv", criteria=["relevance", "tone"], rater="r")
    text = (tmp_path / "sheet.csv").read_text(encoding="utf-8")
    assert not any(name in text for name in briefs.column("select system from summaries"))
    briefs.ingest(
        "judgments", filled(tmp_path / "sheet.csv", "tone", lambda r: 1 + len(r["summary"]) % 5)
    )
    matching = """
        select count(*), count(*) filter (value = 1 + length(text) % 5)
        from judgments join summaries using (topic, system) where rater = 'r'
    """
    assert briefs.rows(matching) == [(60, 60)]


def test_skipped_pairs_leave_their_queries_out_and_every_set_ranked(news):
    dispatcher = dispatcher_of(news, limit=14)
    name, count = dispatcher.sign_in("r"), 0
    while item := dispatcher.turn(name).item:
        if (count := count + 1) % 25:
            dispatcher.rate(name, item.id, {"value": 1 + similarity(*item.cell) % 4})
        else:
            dispatcher.skip(name, item.id)
    news.score(metric="human_ndcg")
    counted = dispatcher.task.standings()["human_ndcg"].items
    assert 5 < counted < 14
    assert (
        news.leaderboard("vectors", metric="human_ndcg").dropna(subset="rank")["n"].tolist()
        == [counted] * 2
    )
