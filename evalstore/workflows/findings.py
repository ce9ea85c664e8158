"""Auditing a dataset's articles, for `audit`, `score` and the report."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evalstore.errors import UsageError
from evalstore.jobs.runner import Runner
from evalstore.makers.vectors import split
from evalstore.makers.vectors.recipes import Wording
from evalstore.makers.vectors.tokenising import tokenised
from evalstore.store import tables
from evalstore.store.arrow_files import read_parquet, write_parquet
from evalstore.store.reader import Input, Reader
from evalstore.text.normalize import nfkc
from evalstore.text.tokens import Tokenizer
from evalstore.vectors import audit as audits
from evalstore.vectors.audit.spelling import spell
from evalstore.wording import Words

_SAMPLE = 60
"""A giveaway is in a quarter of its category's articles, so it is all but sure to be in these."""
_Texts = dict[tuple[str, str], list[str]]
"""By category and part."""


def findings(runner: Runner, dataset: str, say: Words, inputs: set[Input]) -> list[audits.Finding]:
    with runner.reading(dataset) as session:
        if not session.first(tables.articles):
            raise UsageError(f'The dataset "{dataset}" has no articles to audit.')
        languages = Reader(session, inputs).languages()
    split.renew_if_due(runner, dataset)
    tokenizers = Wording().tokenizers(languages)
    columns = {"title": ["title_raw"], "body": ["body_raw"]}
    cache, articles = tokenised(runner, dataset, tokenizers, inputs, "category", "copy_key")
    with runner.temporary() as folder, runner.progress.bar(f"{dataset}: auditing"):
        path = write_parquet(cache.joined(articles, columns, folder), folder / "articles")

        def batches() -> Iterator[pa.RecordBatch]:
            return (batch for group in read_parquet(path) for batch in group.to_batches())

        found = audits.audit(batches, say)
        categories = {finding.category for finding in found if finding.parts}
        if not categories:
            return found
        texts = _some_texts(runner, dataset, articles, categories)
        readers = list(tokenizers.values())
        return [_as_written(f, texts, readers, say) if f.parts else f for f in found]


def _as_written(
    giveaway: audits.Finding, texts: _Texts, tokenizers: list[Tokenizer], say: Words
) -> audits.Finding:
    """`--drop` finds written words under any recipe, and stems under only some."""
    own = texts[giveaway.category, giveaway.parts[0]]
    usual, excerpts = spell(giveaway.subject, own, tokenizers)
    advice = "{found} If it is a label or boilerplate, embed with --drop {phrase}."
    detail = say(advice, found=giveaway.detail, phrase=shlex.quote(usual))
    return replace(giveaway, subject=usual, detail=detail, excerpts=excerpts)


def _some_texts(runner: Runner, dataset: str, articles: pa.Table, categories: set[str]) -> _Texts:
    """The first in order of digest, which is a shuffle."""
    shuffled = articles.select(["id", "category", "text_digest"]).sort_by("text_digest")
    ids = [
        id_
        for category in categories
        for id_ in shuffled.filter(pc.field("category") == category)["id"][:_SAMPLE].to_pylist()
    ]
    with runner.reading(dataset) as session:
        rows = session.find(tables.articles, "id", "category", "title", "body", id=ids)
    texts: _Texts = defaultdict(list)
    for _, category, title, body in sorted(rows):
        for part, text in (("title", title), ("body", body)):
            texts[category, part].append(nfkc(text or ""))
    return texts
