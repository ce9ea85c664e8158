"""Leaderboards for article vectors, summary scorers and summarisers, in one DuckDB file."""

__version__ = "0.1.0"
