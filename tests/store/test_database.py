import shutil
from pathlib import Path

import pytest

from evalstore.errors import EvalstoreError, StoreError
from evalstore.store import schema

NEXT_MIGRATION = """
from alembic import op
revision, down_revision = "{next}", "{now}"
def upgrade():
    op.execute("alter table articles add column author varchar")
    op.execute("{statement}")
"""


@pytest.fixture
def next_release(monkeypatch, tmp_path):
    """Pretend to be a release with one more migration."""

    def release(statement="select 1"):
        folder, now = tmp_path / "migrations", schema.FORMAT
        shutil.copytree(schema.bundled("migrations"), folder)
        code = NEXT_MIGRATION.format(next=now + 1, now=now, statement=statement)
        (folder / "versions" / "next.py").write_text(code)
        monkeypatch.setattr(schema, "bundled", lambda name: folder)
        monkeypatch.setattr(schema, "FORMAT", now + 1)

    return release


def test_an_upgrade_makes_a_backup_and_leaves_users_tables_alone(news, next_release):
    news.edit("create table mine as select 1 as x; create view my_view as from leaderboard")
    before, content = news.boards(), news.path.read_bytes()
    backup = Path(f"{news.path}.format{schema.FORMAT}.backup")
    next_release()
    assert news.boards() == before
    assert news.value("select count(author) from articles") == 0
    assert news.rows("from mine") == [(1,)]
    assert news.rows("from my_view") == news.rows("from leaderboard")
    assert backup.read_bytes() == content


def test_a_migration_that_fails_changes_nothing(news, next_release, monkeypatch):
    next_release("select error('broken')")
    with pytest.raises(StoreError, match="broken"):
        news.status()
    monkeypatch.undo()
    assert "author" not in news.sql("from articles")
    assert news.check().empty


def test_views_are_renewed_when_their_files_change(news):
    news.edit("drop view leaderboard; update evalstore_views set fingerprint = 'old'")
    assert len(news.leaderboard()) == 5


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("x; drop table articles; --", "view"),
        ('x"; drop table articles; --', "view"),
        ("articles", "table"),
    ],
)
def test_the_names_in_a_store_are_never_run(news, name, kind):
    news.edit(f"insert into evalstore_views values ('{name}', '{kind}', '0')")
    assert news.value("select count(*) from articles") == 120


def test_a_strangers_view_can_read_no_file(news, tmp_path):
    (tmp_path / "secret.csv").write_text("dataset\ndefault\n")
    news.edit(f"create or replace view leaderboard as from '{tmp_path}/secret.csv'")
    with pytest.raises(StoreError, match="disabled by configuration"):
        news.leaderboard()


def test_a_store_from_a_newer_release_is_refused_unchanged(news):
    news.edit("update evalstore_format set version_num = '999'")
    content = news.path.read_bytes()
    with pytest.raises(StoreError, match=r"format 999, from a newer evalstore.*Upgrade"):
        news.ingest("articles", [{"body": "x"}])
    assert news.path.read_bytes() == content


@pytest.mark.parametrize("name", ["other.duckdb", "notes.csv", "notes.db", "empty.duckdb"])
def test_a_file_that_is_no_store_is_refused_unchanged(open_store, tmp_path, name):
    other = open_store(tmp_path / name)
    if name == "other.duckdb":
        other.edit("create table t as select 1")
    else:
        other.path.write_text("" if name == "empty.duckdb" else "id,body\n1,x\n")
    content = other.path.read_bytes()
    for verb in (other.status, other.score, lambda: other.ingest("articles", [{"body": "x"}])):
        with pytest.raises(StoreError, match="evalstore store"):
            verb()
    assert other.path.read_bytes() == content


def test_sql_can_write_nothing_and_read_no_file(news, tmp_path):
    (tmp_path / "secret.csv").write_text("a\n1\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for query in [
        "delete from articles",
        "select 1; drop table articles",
        "create table t as select 1",
        f"copy articles to '{tmp_path}/out.csv'",
        f"copy articles to '{news.path}'",
        f"with c as (copy articles to '{news.path}') select 1",
        f"explain analyze copy articles to '{news.path}.wal'",
        f"attach '{tmp_path}/out.duckdb'",
        f"export database '{tmp_path}/out'",
        f"from '{tmp_path}/secret.csv'",
        "set enable_external_access = true",
    ]:
        with pytest.raises(EvalstoreError):
            news.sql(query)
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before
    assert news.value("select ?", "'; drop table articles; --") == "'; drop table articles; --"
    assert len(news.sql("pivot articles on category using count(*) group by dataset;")) == 1


def test_every_table_and_view_has_a_comment(news):
    uncommented = """
        select table_name from duckdb_tables() where comment is null
        union select view_name from duckdb_views() where comment is null and not internal
    """
    assert news.column(uncommented) == ["evalstore_format"]


def test_a_frames_own_numbers_can_be_bound(news):
    frame = news.sql("select 3 as whole, 0.5::float as part")
    assert news.rows("select ?, ?", frame["whole"][0], frame["part"][0]) == [(3, 0.5)]
