"""The DuckDB file and what lies beside it. No other package imports duckdb or sqlalchemy."""
