"""Stores as a release wrote them. `frozen/README.md` says what they hold."""

import gzip
import tarfile
from dataclasses import replace
from pathlib import Path

import duckdb
import pytest

from evalstore import Scorer, register

FROZEN = Path(__file__).with_name("frozen")
PUBLIC = """
    articles summaries reference_summaries vectors splits judgments judgment_history similarities
    leaderboard vector_leaderboard vector_results scorer_leaderboard system_leaderboard
    metric_agreement rater_agreement vector_categories category_confusion summary_scores
    disagreements learned_weights result_history my_notes
"""


def as_written(path, names):
    """Each view's query and rows, read by DuckDB alone through the views that the file holds."""
    with duckdb.connect(path, read_only=True) as old:
        queries = [f"select {', '.join(old.sql(f'from {n}').columns)} from {n}" for n in names]
        return {query: old.sql(f"{query} order by all").fetchall() for query in queries}


def without(row, places):
    """Nor its note, which is last."""
    return tuple(cell for place, cell in enumerate(row[:-1]) if place not in places)


def not_learned(rows):
    """The learned scorer has been changed since, so its values await `score`."""
    return [row for row in rows if "learned:" not in str(row)]


def figures(row):
    """Its values and intervals."""
    return tuple(cell for cell in row if isinstance(cell, float))


@pytest.fixture
def frozen(store):
    store.path.write_bytes(gzip.decompress((FROZEN / "format1.duckdb.gz").read_bytes()))
    return store


def test_format_1_keeps_every_row_of_every_view(frozen):
    before = as_written(frozen.path, PUBLIC.split())
    assert sum(map(len, before.values())) > 1000
    for query, rows in before.items():
        if "scorer_leaderboard" in query or query.endswith(" leaderboard"):
            # The learned scorer was flattered, so scorers have no ranks until score renews it.
            places = [n for n, name in enumerate(query.split(", ")) if name in ("rank", "tier")]
            assert {without(r, places) for r in rows if "learned:relevance" not in r} <= {
                without(r, places) for r in frozen.rows(query)
            }
        else:
            # Notes have gained caveats.
            kept = -1 if "leaderboard" in query else None
            now = frozen.rows(f"{query} order by all")
            if not query.endswith("result_history"):
                now, rows = not_learned(now), not_learned(rows)
            assert [row[:kept] for row in now] == [row[:kept] for row in rows]
    assert not frozen.ranked("scorer_leaderboard", "scorer")
    assert frozen.check().empty


def test_format_2_keeps_every_row_and_computes_no_item_again(store):
    store.path.write_bytes(gzip.decompress((FROZEN / "format2.duckdb.gz").read_bytes()))
    added = "criteria labels preferences queries relevance related replies query_results"
    before = as_written(store.path, f"{PUBLIC} {added} slice_leaderboard system_costs".split())
    assert sum(map(len, before.values())) > 1000
    # The judge's replies are read again, and ranks within systems were corrected.
    judge = store.value("select scorer from graders")
    awaited = {judge, "within", f"assisted:{store.value('select criterion from graders')}"}
    for query, rows in before.items():
        now = store.rows(f"{query} order by all")
        if "leaderboard" in query or query.endswith(("summary_scores", "disagreements")):
            kept = [
                row
                for row in not_learned(rows)
                if not awaited & set(map(str, row)) and "spearman:" not in str(row)
            ]
            assert set(map(figures, kept)) <= set(map(figures, now)), query
        elif not query.endswith("learned_weights"):
            assert now == rows
    assert store.check().empty
    items = "select count(*) from runs where kind in ('score', 'summarize', 'embed')"
    runs = store.value(items)
    # Not the English one, whose results rightly go out of date with the stemmer's version.
    store.score(metric="title_match", dataset="news-ja")
    assert store.value(items) == runs


def test_format_2_has_its_learned_scorer_back_after_a_score(store):
    store.path.write_bytes(gzip.decompress((FROZEN / "format2.duckdb.gz").read_bytes()))
    count = "select count(value) from summary_scores where scorer = 'learned:relevance'"
    with duckdb.connect(store.path, read_only=True) as old:
        ((before,),) = old.sql(count).fetchall()
    assert store.value(count) == 0
    store.score(dataset="briefs-en", scorer="learned:relevance", level="summary")
    assert store.value(count) == before > 0


def test_format_2_has_its_replies_read_again_at_no_cost(store):
    store.path.write_bytes(gzip.decompress((FROZEN / "format2.duckdb.gz").read_bytes()))
    with duckdb.connect(store.path) as old:
        ((judge,),) = old.sql("select scorer from graders").fetchall()
        grades = f"select topic, system, value from summary_scores where scorer = '{judge}'"
        before = old.sql(grades).fetchall()
    assert (
        store.value(
            "select count(value) from scorer_leaderboard where level = 'within' "
            "and measure = 'spearman'"
        )
        == 0
    )
    store.score(dataset="briefs-en", scorer=judge, level="summary")
    assert store.rows(grades) == before
    assert None not in [value for *_, value in before]
    assert store.progress.failures == 0


def test_format_3_keeps_every_row_and_computes_no_item_again(store):
    store.path.write_bytes(gzip.decompress((FROZEN / "format3.duckdb.gz").read_bytes()))
    added = """
        criteria labels preferences queries relevance related clicks replies margins settings
        query_results search_results slice_leaderboard system_costs system_trend item_values
        verdicts
    """
    before = as_written(store.path, f"{PUBLIC} {added}".split())
    assert all(before.values())
    for query, rows in before.items():
        assert store.rows(f"{query} order by all") == rows, query
    assert store.check().empty
    assert store.gate(
        "prod@v2", "prod@v1", scorer="judge", margin=0.2, dataset="weekly-en"
    ).items.size
    items = "select count(*) from runs where kind in ('score', 'summarize', 'embed')"
    runs = store.value(items)
    store.score(metric="search_ndcg", dataset="news-ja")
    assert store.value(items) == runs


@pytest.mark.parametrize(
    "edit",
    [
        "update stored_judgments set rater = system",
        "update stored_judgments set value = (value > 3)::int",
        "update results set ci_low = ci_high where metric ^@ 'human:'",
    ],
)
def test_systems_that_format_1_may_have_misranked_await_score(frozen, edit):
    frozen.edit(edit)
    ranked = frozen.ranked("system_leaderboard", "scorer")
    assert "js1" in ranked
    assert "human:relevance" not in ranked
    assert frozen.value("select count(value) from result_history where metric = 'human:relevance'")


def test_what_format_1_computed_is_not_computed_again_and_still_goes_out_of_date(frozen):
    items = "select count(*) from runs where kind in ('score', 'summarize', 'embed')"
    runs, options = frozen.value(items), {"scorer": "js1", "level": "summary"}
    frozen.score(dataset="briefs-ja", **options)
    frozen.score(dataset="news-ja", metric="silhouette")
    assert frozen.value(items) == runs
    assert frozen.value("select min(coverage) from system_leaderboard where scorer = 'js1'") == 1
    assert frozen.compare("js1", "length", dataset="briefs-ja")["p"].notna().all()

    edited = frozen.sql(
        "select id, 'まったく別の本文。' as body from articles order by dataset, id limit 1"
    )
    frozen.ingest("articles", edited, dataset="briefs-ja", replace=True)
    assert not frozen.ranked("leaderboard", "entrant", "dataset = 'briefs-ja'")
    assert frozen.value("select count(value) from summary_scores where scorer = 'js1'") == 30


def test_results_and_ratings_that_wait_beside_a_store_of_format_1_arrive(open_store, tmp_path):
    with tarfile.open(FROZEN / "format1-waiting.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    store = open_store(tmp_path / "format1.duckdb")
    store.export("judgments", tmp_path / "judgments.csv", dataset="briefs-ja")
    assert store.rows("select system, value from judgments where rater = 'r9'") == [("one-line", 4)]
    assert store.value("select count(*) from vectors where vector_set ^@ 'tfidf'") == 121
    assert store.value("select count(*) from summaries where contains(text, '書き直した')") == 1
    assert store.value("select count(value) from summary_scores where scorer = 'icsi'") == 35
    measured = "select count(*) from result_history where entrant = ? and metric = ?"
    assert store.value(measured, "keyword-counts", "neighbor_precision") == 2
    assert store.value("select count(*) from category_confusion") == 16
    assert store.check().empty


@pytest.mark.parametrize("version", ["1", "0123456789abcdef"])
def test_a_plugins_results_are_kept_until_its_direction_changes(frozen, version):
    """The built-in js1 stands in for a plugin that ran in format 1, with or without a version."""
    frozen.edit(
        f"""
        update runs set inputs = [
            if(i.name != 'scorer:js1', i,
                struct_update(i, name := 'scorer:mine', digest := '{version}'))
            for i in inputs
        ];
        insert into artifacts values ('', 'scorer:mine', '{version}');
        """
    )
    plugin = Scorer("mine", len, version="1" if version == "1" else None)
    for change, left in (({}, True), ({"higher_is_better": False}, False)):
        register(replace(plugin, **change))
        frozen.score(dataset="briefs-ja", metric="silhouette")
        assert (
            frozen.value("select count(value) > 0 from summary_scores where scorer = 'js1'") == left
        )


@pytest.mark.parametrize(("language", "ranked"), [("ja", True), ("en", False)])
def test_english_rouge_of_japanese_texts_is_no_longer_ranked(frozen, language, ranked):
    """js1 stands in for a scorer that read the references."""
    frozen.edit(
        f"""
        update datasets set language = '{language}';
        update runs set inputs = list_append(inputs, (dataset, 'references', null))
        where name = 'js1';
        delete from reference_summaries;
        delete from artifacts where name = 'references';
        """
    )
    assert ("js1" in frozen.ranked("system_leaderboard", "scorer")) == ranked
