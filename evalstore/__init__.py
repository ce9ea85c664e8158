"""Leaderboards for article vectors, summary scorers and summarisers, in one DuckDB file."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evalstore.api import ArrowStore, Store, load_model
    from evalstore.errors import EvalstoreError
    from evalstore.registry import Embedder, Metric, Optimizer, Score, Scorer, register
    from evalstore.summaries.optimizers import Selection

__version__ = "0.3.0"
__all__ = [
    "ArrowStore",
    "Embedder",
    "EvalstoreError",
    "Metric",
    "Optimizer",
    "Score",
    "Scorer",
    "Selection",
    "Store",
    "load_model",
    "register",
]

_HOMES = {
    "ArrowStore": "api",
    "Store": "api",
    "load_model": "api",
    "EvalstoreError": "errors",
    "Selection": "summaries.optimizers",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `evalstore --help` and workers need not load everything."""
    if name not in __all__:
        raise AttributeError(f"module 'evalstore' has no attribute {name!r}")
    return getattr(import_module(f"evalstore.{_HOMES.get(name, 'registry')}"), name)
