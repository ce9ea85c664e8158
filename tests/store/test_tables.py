import duckdb
import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import difference
from evalstore.store import arrow_files, results, tables
from evalstore.store.results import Key

COLUMNS = """
    select table_name, column_name, data_type, is_nullable from duckdb_columns()
    semi join duckdb_tables() using (table_name) where table_name not like 'evalstore%' order by all
"""


def test_the_declared_tables_are_those_that_the_migrations_make(news, tmp_path):
    with duckdb.connect(tmp_path / "declared.duckdb") as declared:
        for table in tables.TABLES.values():
            columns = (
                f'"{c.name}" {c.type} {"" if c.nullable else "not null"}'
                for c in table.columns.values()
            )
            declared.execute(f"create table {table.name} ({', '.join(columns)})")
            made = declared.sql(f"select * exclude (dataset) from {table.name}").to_arrow_table()
            assert made.schema == table.arrow
        assert news.rows(COLUMNS) == declared.sql(COLUMNS).fetchall()


def test_a_scorers_packed_draws_give_the_same_test(briefs):
    rng = np.random.default_rng(0)
    shared = rng.normal(0, 0.1, 1000)
    shared[::50] = np.nan
    exact = {
        Key("scorers", "new", name): Estimate(
            value, n=50, draws=shared + rng.normal(value, 0.02, 1000)
        )
        for name, value in (("a", 0.3), ("b", 0.35))
    }
    with briefs._database.writing("default") as session:
        session.insert(tables.results, results.result_rows(exact), run_id="none")
        stored = results.read(session, metric="new")
    assert abs(difference(*stored.values()).p / difference(*exact.values()).p - 1) < 0.002


@settings(max_examples=15)
@given(st.lists(st.integers(0, 5000), unique=True), st.integers(1, 9))
def test_rows_are_sorted_through_runs_on_disk(tmp_path_factory, positions, size):
    rows = pa.table(
        {
            "position": pa.array(positions, pa.int64()),
            "text": pa.array(map(str, positions), pa.string()),
        }
    )
    usual, arrow_files._BYTES_PER_RUN = arrow_files._BYTES_PER_RUN, 50
    try:
        found = arrow_files.in_order(
            rows.to_reader(size), tmp_path_factory.getbasetemp()
        ).read_all()
    finally:
        arrow_files._BYTES_PER_RUN = usual
    assert found.to_pylist() == rows.sort_by("position").to_pylist()


def test_a_correlations_rounding_noise_ties_with_zero_and_a_systems_tiny_score_does_not(briefs):
    briefs.edit("update results set value = 4e-16 * (entrant in ('js1', 'lead-2'))::int")
    placed = "select distinct value, rank from {}_leaderboard where rank > 0 order by rank"
    assert briefs.rows(placed.format("scorer")) == [(0, 1)]
    assert briefs.rows(placed.format("system")) == [(4e-16, 1), (0, 2)]
