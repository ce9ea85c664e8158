"""The choices of some datasets, as rows."""

import pyarrow as pa

from evalstore.store.session import Session
from evalstore.workflows.advice import rankings
from evalstore.workflows.advice.choices import choose
from evalstore.workflows.advice.words import Words

_SCHEMA = pa.schema(
    dict.fromkeys(("dataset", "board", "question", "answer", "entrant"), pa.string())
    | dict.fromkeys(("reasons", "cautions"), pa.list_(pa.string()))
)


def choices(session: Session, datasets: list[str], language: str) -> pa.Table:
    say = Words(language)
    rows = [
        vars(choice) | {"dataset": each.dataset}
        for each in map(session.on, datasets)
        for choice in choose(each, rankings.read(each, say), say)
    ]
    return pa.Table.from_pylist(rows, _SCHEMA)
