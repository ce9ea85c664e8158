"""Named arrays and a few facts in one Arrow file. Unlike a pickle, reading it can run no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

Arrays = dict[str, Any]
"""NumPy arrays of numbers, or lists of strings."""


def save(path: Path, arrays: Arrays, facts: Mapping[str, Any]) -> None:
    shapes = {name: a.shape for name, a in arrays.items() if isinstance(a, np.ndarray)}
    flat = {
        n: pa.array(a.ravel()) if n in shapes else pa.array(a, pa.large_string())
        for n, a in arrays.items()
    }
    row = {name: pa.LargeListArray.from_arrays([0, len(a)], a) for name, a in flat.items()}
    table = pa.table(row, metadata={"about": json.dumps([shapes, facts])})
    with pa.ipc.new_file(str(path), table.schema) as writer:
        writer.write_table(table)


def load(path: Path) -> tuple[Arrays, dict[str, Any]]:
    """The numbers are mapped from the file, so only the rows that are used get read."""
    table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    shapes, facts = json.loads(table.schema.metadata[b"about"])
    flat = {name: table[name].chunk(0).values for name in table.column_names}
    return {
        n: a.to_numpy().reshape(shapes[n]) if n in shapes else a.to_pylist()
        for n, a in flat.items()
    }, facts
