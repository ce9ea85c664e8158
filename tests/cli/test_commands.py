import json
import subprocess
import sys
from dataclasses import fields
from inspect import signature

import pandas as pd
import pytest
import typer.main

from evalstore import Store
from evalstore.cli import app
from evalstore.endpoints import Endpoint
from evalstore.formats.reading.options import ReadOptions
from evalstore.web.judge import JudgeOptions

COMMANDS = typer.main.get_command(app).commands
OPTIONS = {"ingest": ReadOptions, "judge": JudgeOptions}


def test_help_imports_no_numerical_library():
    code = "import sys, evalstore.cli; print({'numpy', 'duckdb', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("command", "spared"),
    [
        (["leaderboard"], {"pandas", "scipy", "alembic"}),
        (["score", "--scorer", "js1", "--level", "summary"], {"pandas", "scipy", "alembic"}),
    ],
)
def test_a_short_command_loads_only_what_it_needs(briefs, run, command, spared):
    usual = run(*command, "--db", briefs.path)
    python = [sys.executable, "-X", "importtime", "-m", "evalstore"]
    again = subprocess.run([*python, *command, "--db", briefs.path], capture_output=True)
    loaded = {line.split()[-1] for line in again.stderr.decode().splitlines()}
    assert again.stdout.decode().splitlines() == usual.out.splitlines()
    assert "duckdb" in loaded
    assert not loaded & spared


def test_from_files_to_a_verdict(run, examples, monkeypatch):
    monkeypatch.setenv("EVALSTORE_DB", "mine.duckdb")
    ingested = run("ingest", "articles", examples / "news-ja/articles.csv")
    assert (ingested.out, ingested.status) == ("default: articles: 120 added\n", 0)
    assert "Language: ja" in ingested.err
    run("ingest", "vectors", examples / "news-ja/vectors.csv", "--name", "keywords")
    built = run("embed", "tfidf", "--text", "title,full", "--pos", "noun", "--dim", 8, "--jobs", 1)
    assert "tfidf-title-noun-8" in built.out
    scored = run("score", "--metric", "neighbor_precision", "--jobs", 1, "--format", "json")
    assert [row["rank"] for row in json.loads(scored.out)] == [1, 2, 3]
    assert "is better" in run("compare", "tfidf-title-noun-8", "keywords").out
    assert "out of vocabulary\n  title: " in run("audit", "--jobs", 1).out
    assert run("check").out.startswith("The store is whole")


def test_a_lone_version_is_told_of_by_its_change_alone(run, examples):
    roles = "--system", "prod", "--source", "article", "--score", "judge"
    run("ingest", "summaries", examples / "weekly-en/runs.csv", *roles)
    printed = run("score", "--scorer", "judge", "--jobs", 1).out
    assert "prod@v2 is worse than prod@v1 on judge" in printed
    assert "no rival" not in printed
    assert "no rival" in run("sql", "select note from verdicts").out


def test_a_lone_version_with_no_drop_keeps_its_verdict(run, examples):
    rows = pd.read_csv(examples / "weekly-en/runs.csv")
    rows.sort_values("version", ascending=False).to_csv("mended.csv", index=False)
    roles = "--system", "prod", "--source", "article", "--score", "judge"
    run("ingest", "summaries", "mended.csv", *roles)
    printed = run("score", "--scorer", "judge", "--jobs", 1).out
    assert "prod@v1 has no rival" in printed
    assert "No drop from prod@v2 to prod@v1" in printed


def test_a_headline_shows_the_baseline_and_the_raters(run, briefs):
    lines = run("leaderboard", "--criterion", "Relevance", "--db", briefs.path).out.splitlines()
    assert lines[0] == "default · relevance · summary · spearman"
    assert lines[3].split()[:2] == ["1", "model_judge"]
    assert any("length" in line for line in lines)
    assert lines[-1].startswith("Raters: one rater against the rest 0.")


@pytest.mark.parametrize(
    "command",
    [
        ["leaderboard", "vectors"],
        ["sql", "from vector_results"],
        ["status"],
        ["compare", "given", "tfidf"],
        ["neighbors", "n000"],
    ],
    ids=lambda command: command[0],
)
def test_json_is_one_array_of_objects(run, news, command):
    rows = json.loads(run(*command, "--db", news.path, "--format", "json").out)
    assert {type(row) for row in rows} == {dict}


def test_sql_keeps_one_datasets_rows(run, news):
    for query, count in (("from articles", 120), ("from articles limit 0", 0)):
        found = run("sql", query, "--db", news.path, "--dataset", "default", "--format", "json")
        assert len(json.loads(found.out)) == count


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["ingest", "articles", "missing.csv"], 1, "missing.csv"),
        (["ingest", "poems", "missing.csv"], 2, "articles"),
        (["ingest", "vectors", "v.csv"], 2, "--name"),
        (["score", "--metric", "f1"], 2, 'no metric "f1"'),
        (["score", "--dataset", "x"], 2, "The store holds default"),
        (["score", "--resamples", "-1"], 2, "--resamples"),
        (["score", "--split-at", "03/04/2024"], 2, "2024-01-31"),
        (["sql", "select nope"], 1, "nope"),
        (["sql", "drop table articles"], 2, "one query that reads"),
        (["embed", "word2vec", "--dim", "many"], 2, "--dim"),
        (["compare", "given", "x"], 2, "evalstore status lists them"),
        (["compare", "given", "tfidf", "--metric", "f1"], 2, "Choose from davies_bouldin"),
        (["leaderboard", "--metric", "f1"], 2, "Choose from davies_bouldin"),
        (["neighbors", "n000", "--vector-set", 'given,"a, b"'], 2, 'no vector set "a, b"'),
        (["remove", "similarities"], 2, "--yes"),
        (["export", "leaderboard", "board.pdf"], 2, ".xlsx"),
        (["export", "leaderboard", "no/folder.csv"], 1, "cannot be written"),
        (["report", "--output", "news.duckdb"], 2, "ends in .html"),
        (["judge", "summaries"], 2, "no summaries"),
        (["judge", "--scale", "1-3"], 2, "run from 0 to 4"),
        (["demo"], 2, "leaves it alone"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_mistake_gets_a_message_and_changes_nothing(run, news, arguments, status, message):
    content = news.path.read_bytes()
    result = run(*arguments, "--db", news.path)
    assert (result.status, result.out) == (status, "")
    assert message in result.err
    assert news.path.read_bytes() == content


def test_with_no_store_nothing_is_created(run, tmp_path):
    for command in ("score", "leaderboard", "status", "report", "judge"):
        assert "There is no store at evalstore.duckdb" in run(command).err
    assert '"?"' in run("demo", "--db", "what?.duckdb").err
    assert not list(tmp_path.iterdir())


def test_users_text_is_no_control_code_and_no_markup(run, news, news_inputs):
    title = "\x1b[2J[bold]x[/bold]\x07"
    news.ingest("articles", news_inputs.articles.assign(title=title), replace=True)
    for command in (["neighbors", "n000"], ["sql", "select title from articles"]):
        result = run(*command, "--db", news.path)
        assert "[bold]x" in result.out
        assert not {"\x1b", "\x07"} & set(result.out + result.err)


def test_standard_input(start, store):
    process = start("-m", "evalstore", "ingest", "articles", "-", "--db", store.path)
    process.communicate("id,body\n007,Text\n")
    assert store.rows("select id, body from articles") == [("007", "Text")]


@pytest.mark.parametrize("name", COMMANDS)
def test_the_python_api_takes_every_option(name):
    taken = {*signature(getattr(Store, name)).parameters, *signature(Store).parameters, "db"}
    taken |= {field.name for field in fields(OPTIONS[name])} if name in OPTIONS else set()
    taken |= {field.name for field in fields(Endpoint)} if "connection" in taken else set()
    # These take any name: a column to filter by, or a setting of the embedder.
    for option in COMMANDS[name].params if name not in ("leaderboard", "embed") else ():
        flags = {flag[2:].replace("-", "_") for flag in option.opts if flag.startswith("--")}
        assert flags - {"format"} <= taken


def test_the_python_api_filters_boards_as_the_command_does(briefs):
    assert set(briefs.leaderboard(criterion="Relevance", level="all")["criterion"]) == {"relevance"}
    assert set(briefs.leaderboard("systems", criterion="relevance")["scorer"]) == {
        "human:relevance"
    }
    assert briefs.compare("abstractive", "repetitive", scorer="js1")["metric"].tolist() == ["js1"]
