"""One module for each verb. Each is imported on first use, so that a short command stays short."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evalstore.workflows import (
        audit,
        bills,
        check,
        choices,
        compare,
        demo,
        embed,
        encode,
        export,
        gate,
        grade,
        ingest,
        leaderboard,
        neighbors,
        remove,
        renewal,
        score,
        status,
        summarize,
    )

__all__ = [
    "audit",
    "bills",
    "check",
    "choices",
    "compare",
    "demo",
    "embed",
    "encode",
    "export",
    "gate",
    "grade",
    "ingest",
    "leaderboard",
    "neighbors",
    "remove",
    "renewal",
    "score",
    "status",
    "summarize",
]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
