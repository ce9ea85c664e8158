"""Results as a TREC run."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from evalstore.errors import UsageError
from evalstore.formats.writing.files import replacing

SUFFIXES = (".trec", ".run", ".txt")
# A line that starts with # is a comment.
_UNFIT = {"query": r"^#|[\s\pZ]", "article": r"[\s\pZ]"}


def write_run(batches: Iterable[pa.RecordBatch], name: str, path: Path) -> None:
    """The rows have query, article, rank and score."""
    tag = "_".join(name.split())
    with replacing(path) as stream:
        for batch in batches:
            for column, pattern in _UNFIT.items():
                unfit = batch[column].filter(pc.match_substring_regex(batch[column], pattern))
                if len(unfit):
                    raise UsageError(
                        f'A TREC run cannot hold the {column} "{unfit[0]}". Write .csv or .parquet.'
                    )
            rank, score = (batch[column].cast(pa.string()) for column in ("rank", "score"))
            fields = batch["query"], "Q0", batch["article"], rank, score, f"{tag}\n"
            stream.write("".join(pc.binary_join_element_wise(*fields, " ").to_pylist()).encode())
