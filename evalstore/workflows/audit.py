"""`audit`: find duplicates, leaks and imbalance among a dataset's articles."""

from collections.abc import Iterator
from dataclasses import asdict

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.jobs.runner import Runner
from evalstore.store import tables
from evalstore.store.arrow_files import read_parquet, write_parquet
from evalstore.store.reader import Input, Reader
from evalstore.vectors import audit as audits
from evalstore.workflows.advice.words import Words
from evalstore.workflows.vectors import corpora, split
from evalstore.workflows.vectors.recipes import Wording

_COLUMNS = {
    "check": pa.string(),
    "subject": pa.string(),
    "count": pa.int64(),
    "share": pa.float64(),
    "detail": pa.string(),
}


def audit(runner: Runner, dataset: str) -> pa.Table:
    found = findings(runner, dataset, Words(), set())
    return pa.Table.from_pylist(list(map(asdict, found)), pa.schema(_COLUMNS))


def findings(runner: Runner, dataset: str, say: Words, inputs: set[Input]) -> list[audits.Finding]:
    with runner.reading(dataset) as session:
        if not session.first(tables.articles):
            raise UsageError(f'The dataset "{dataset}" has no articles to audit.')
        languages = Reader(session, inputs).languages()
    split.renew_if_due(runner, dataset)
    tokenizers, columns = (
        Wording().tokenizers(languages),
        {"title": ["title_raw"], "body": ["body_raw"]},
    )
    cache, articles = corpora.tokenised(runner, dataset, tokenizers, inputs, "category", "copy_key")
    with runner.temporary() as folder, runner.progress.bar(f"{dataset}: auditing"):
        path = write_parquet(cache.joined(articles, columns, folder), folder / "articles")

        def batches() -> Iterator[pa.RecordBatch]:
            return (batch for group in read_parquet(path) for batch in group.to_batches())

        return audits.audit(batches, say)
