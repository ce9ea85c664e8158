"""`audit`: find duplicates, leaks and imbalance among a dataset's articles."""

from collections.abc import Iterator
from dataclasses import asdict, fields

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.jobs.runner import Runner
from evalstore.store import catalog
from evalstore.store.arrow_files import read_parquet, write_parquet
from evalstore.vectors import audit as audits
from evalstore.workflows.advice.words import Words
from evalstore.workflows.vectors import corpora, split
from evalstore.workflows.vectors.recipes import Wording


def audit(runner: Runner, dataset: str, language: str = "en") -> pa.Table:
    with runner.reading(dataset) as session:
        has, languages = catalog.contents(session), catalog.languages(session)
    if not has.articles:
        raise UsageError(f'The dataset "{dataset}" has no articles to audit.')
    split.renew_if_due(runner, dataset)
    tokenizers, columns = (
        Wording().tokenizers(languages),
        {"title": ["title_raw"], "body": ["body_raw"]},
    )
    cache, articles = corpora.tokenised(runner, dataset, tokenizers, set(), "category", "copy_key")
    with runner.temporary() as folder, runner.progress.bar(f"{dataset}: auditing"):
        path = write_parquet(cache.joined(articles, columns, folder), folder / "articles")

        def batches() -> Iterator[pa.RecordBatch]:
            return (batch for group in read_parquet(path) for batch in group.to_batches())

        findings = audits.audit(batches, Words(language))
    types = {str: pa.string(), int: pa.int64(), float: pa.float64()}
    schema = pa.schema({f.name: types[f.type] for f in fields(audits.Finding)})  # type: ignore[index]
    return pa.Table.from_pylist([asdict(finding) for finding in findings], schema)
