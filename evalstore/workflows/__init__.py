"""One module for each verb. Each is imported on first use, so that a short command stays short."""

from typing import TYPE_CHECKING

from evalstore import lazy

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
        findings,
        fuse,
        gate,
        grade,
        grade_pairs,
        ingest,
        leaderboard,
        leaks,
        neighbors,
        remove,
        renewal,
        score,
        shipping,
        status,
        summarize,
        write,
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
    "findings",
    "fuse",
    "gate",
    "grade",
    "grade_pairs",
    "ingest",
    "leaderboard",
    "leaks",
    "neighbors",
    "remove",
    "renewal",
    "score",
    "shipping",
    "status",
    "summarize",
    "write",
]
__getattr__ = lazy.importer(__name__, __all__)
