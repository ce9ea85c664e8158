"""The DuckDB file and the folder beside it. No other package imports DuckDB or SQLAlchemy."""
