"""Looking at articles: their nearest neighbours, and an audit of the dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.store import catalog
from evalstore.store.database import Database
from evalstore.store.reader import Reader
from evalstore.store.workspace import read_parquet, write_parquet
from evalstore.vectors import audit as audits
from evalstore.workflows import corpora
from evalstore.workflows.jobs import Work
from evalstore.workflows.progress import Progress
from evalstore.workflows.recipes import Wording


def neighbors(
    database: Database,
    progress: Progress,
    dataset: str | None,
    article: str,
    k: int,
    vector_sets: Sequence[str],
) -> pa.Table:
    if k < 1:
        raise UsageError("-k is a number of neighbours, 1 or more.")
    with database.reading() as session:
        session = session.on(catalog.one_dataset(session, dataset))
        known, heading = catalog.vector_sets(session), catalog.heading(session, article)
        if unknown := [name for name in vector_sets if name not in known]:
            raise UsageError(f'There is no vector set "{unknown[0]}". See evalstore status.')
        if not known:
            raise UsageError(
                "There are no vector sets yet. Run evalstore embed or evalstore score."
            )
        found = catalog.neighbors(session, article, k, list(vector_sets or known))
    progress.notify(f"Neighbours of {article}: {heading}")
    for name in vector_sets or known:
        if name not in found["vector_set"].to_pylist():
            progress.notify(f"{name} has no neighbours for it: it has no vector, or a zero one.")
        elif known[name].due:
            progress.notify(f"{name} is {known[name].note}.")
    return found


def audit(work: Work, dataset: str) -> pa.Table:
    with work.reading(dataset) as session:
        has = catalog.contents(session)
    if not has.articles:
        raise UsageError(f'The dataset "{dataset}" has no articles to audit.')
    corpora.renew_split(work, dataset)
    tokenizer = Wording().tokenizer(has.language)
    cache, articles, _ = corpora.tokenised(work, dataset, tokenizer, Reader.labelled_sides)
    with work.database.workspace.temporary() as folder:
        with cache.joined(articles, {"title": ["title_raw"], "body": ["body_raw"]}) as joined:
            path = write_parquet(joined, folder / "articles")

        def batches() -> Iterator[pa.RecordBatch]:
            return (batch for group in read_parquet(path) for batch in group.to_batches())

        with work.progress.bar(f"{dataset}: auditing", None):
            findings = audits.audit(batches)
    types = {str: pa.string(), int: pa.int64(), float: pa.float64()}
    schema = pa.schema({f.name: types[f.type] for f in fields(audits.Finding)})  # type: ignore[index]
    return pa.Table.from_pylist([asdict(finding) for finding in findings], schema)
