"""What a job leaves behind: a run that says how it was done, and the rows that it produced."""

import functools
import hashlib
import json
import platform
import uuid
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

import evalstore
from evalstore.store.session import Session

Input = tuple[str, str, str | None]
"""Dataset, artifact name, and the digest that was read: None if there was no such artifact."""

_LIBRARIES = ("duckdb", "gensim", "numpy", "scikit-learn", "scipy")


@functools.cache
def _versions() -> dict[str, str]:
    own = {"evalstore": evalstore.__version__, "python": platform.python_version()}
    return own | {library: version(library) for library in _LIBRARIES}


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


@dataclass
class Run:
    dataset: str
    kind: Literal["split", "embed", "summarize", "score", "measure"]
    name: str
    method: str
    inputs: list[Input]
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    status: Literal["done", "skipped", "failed", "overtaken"] = "done"
    note: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=_versions)
    started_at: str = field(default_factory=lambda: f"{datetime.now(UTC):%F %T.%f}")
    seconds: float = 0.0
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def signature(self) -> str:
        """Short enough to paste into a paper. Equal signatures mean equal results."""
        settings = self.settings | {"seed": self.seed}
        parts = [
            f"{key}:{value}" for key, value in sorted(settings.items()) if _worth_naming(value)
        ]
        inputs = sorted((name, digest or "") for _, name, digest in self.inputs)
        data = hashlib.sha256(to_json(inputs).encode()).hexdigest()[:8]
        return "|".join([self.method, *parts, f"inputs:{data}", f"v{self.versions['evalstore']}"])

    def inputs_stand(self, session: Session) -> bool:
        present = {(d, name): digest for d, name, digest in session.rows("from artifacts")}
        return all(present.get((dataset, name)) == digest for dataset, name, digest in self.inputs)

    def insert(self, session: Session) -> None:
        row = asdict(self)
        row |= {name: to_json(row[name]) for name in ("settings", "details", "versions")}
        row["inputs"] = [
            dict(zip(("dataset", "name", "digest"), i, strict=True)) for i in self.inputs
        ]
        row["signature"] = self.signature
        values = ", ".join(f":{name}" for name in row)
        session.execute(f"insert into runs ({', '.join(row)}) values ({values})", **row)


def _worth_naming(value: Any) -> bool:
    return isinstance(value, int | float) or (
        isinstance(value, str | list) and 0 < len(value) < 200
    )


@dataclass
class Outcome:
    run: Run
    tables: dict[str, pa.Table | Path] = field(default_factory=dict)
    """Rows by table name. Rows too many for memory are the path of an Arrow file."""
