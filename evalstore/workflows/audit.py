"""`audit`: find duplicates, leaks and imbalance among a dataset's articles."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.store import catalog, tables
from evalstore.store.arrow_files import read_parquet, write_parquet
from evalstore.store.reader import Input, Reader
from evalstore.store.session import Session
from evalstore.store.states import State
from evalstore.workflows.advice.leaks import can_matter
from evalstore.workflows.advice.words import Words
from evalstore.workflows.vectors import corpora, split
from evalstore.workflows.vectors.recipes import Wording

Finding = dict[str, Any]
_MOST_UNASKED = 50_000
"""The most articles that `score` audits, which it does whenever one changes."""
_KEPT_GIVEAWAYS = 40
_COLUMNS = {
    "check": pa.string(),
    "subject": pa.string(),
    "count": pa.int64(),
    "share": pa.float64(),
    "detail": pa.string(),
}


def audit(runner: Runner, dataset: str) -> pa.Table:
    return pa.Table.from_pylist(findings(runner, dataset, Words(), set()), pa.schema(_COLUMNS))


def findings(runner: Runner, dataset: str, say: Words, inputs: set[Input]) -> list[Finding]:
    from evalstore.vectors import audit as audits  # It takes a while to import.

    with runner.reading(dataset) as session:
        has, languages = catalog.contents(session), Reader(session, inputs).languages()
    if not has.articles:
        raise UsageError(f'The dataset "{dataset}" has no articles to audit.')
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

        return list(map(asdict, audits.audit(batches, say)))


def record_leaks(runner: Runner, dataset: str) -> None:
    """For `score`, whose choice names them."""
    with runner.reading(dataset) as session:
        last = catalog.last_run(session, "audit")
        wanted = session.count(tables.articles) <= _MOST_UNASKED and can_matter(session)

    def look(job: Job) -> Outcome:
        found = findings(runner, dataset, Words(), job.inputs)
        with runner.reading(dataset) as session:
            return Outcome(details=leaks(session, found))

    if wanted and State(last.state if last else State.PENDING).due:
        runner.run_here(job := Job(dataset, "audit", "audit", "audit"), partial(look, job))


def leaks(session: Session, found: list[Finding]) -> dict[str, Any]:
    """The findings that flatter vector sets, as `advice.leaks` reads them."""
    copies = [each for each in found if each["check"].endswith("duplicates_across_split")]
    giveaways = [each for each in found if each["check"] == "giveaway"][:_KEPT_GIVEAWAYS]
    return {
        "share": sum(each["share"] for each in copies),
        "giveaways": [
            [each["subject"], _as_written(session, each), each["category"], each["part"]]
            for each in giveaways
        ],
    }


def _as_written(session: Session, giveaway: Finding) -> str:
    """The usual spelling of its tokens, which in English are stems such as "daili"."""
    tokens = (
        rf"\b{token[:-1] if token.endswith('i') else token}[a-z]*"
        if re.fullmatch("[a-z]+", token)
        else re.escape(token)
        for token in giveaway["subject"].split()
    )
    written = session.value(
        f"""
        select mode(phrase order by phrase) from (
            select regexp_extract({giveaway["part"]}, :pattern, 0, 'i') as phrase from articles
            where dataset = :dataset and category = :category and phrase != '' limit 100
        )
        """,
        pattern=r"[^\pL\pN]{0,3}?".join(tokens),
        category=giveaway["category"],
    )
    return " ".join((written or giveaway["subject"]).split())
