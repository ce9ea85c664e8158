"""Filling the cache of tokens, so that each article is tokenised once."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place
from evalstore.store.arrow_files import read_parquet
from evalstore.store.reader import Input, Reader
from evalstore.store.token_cache import TokenCache
from evalstore.text.tokens import Tokenizer, Words

Tokenizers = Mapping[str, Tokenizer]
"""A tokenizer for each language, the dataset's first."""
# So little text is tokenised sooner than a worker can start.
_FEW_BYTES = 300_000


def tokenised(
    runner: Runner, dataset: str, tokenizers: Tokenizers, inputs: set[Input], *labels: str
) -> tuple[TokenCache, pa.Table]:
    """A cache of every article's tokens, and the articles with `labels` as further columns."""
    signature = "+".join(tokenizer.signature for tokenizer in tokenizers.values())
    cache = TokenCache(runner.database.workspace, dataset, signature)
    with runner.temporary() as folder:
        with (
            runner.reading(dataset) as session,
            runner.progress.bar(f"{dataset}: reading articles"),
        ):
            reader = Reader(session, inputs)
            articles = reader.articles(*labels)
            new_texts = reader.texts_other_than(cache.digests(), folder / "texts")
        count = pq.read_metadata(new_texts).num_rows
        if not count:
            return cache, articles
        calls = ((None, partial(_tokenise, texts, tokenizers)) for texts in read_parquet(new_texts))
        with runner.progress.bar(f"{dataset}: tokenising", count) as advance:
            for _, future in runner.workers.completed(calls, _place(new_texts, tokenizers)):
                tokens = future.result()
                cache.add(tokens)
                advance(tokens.num_rows)
    return cache, articles


def words_of(text: str, tokenizer: Tokenizer) -> Words:
    """A text's words. Only Japanese has parts of speech: elsewhere, nouns are content words."""
    words = tokenizer.words(text)
    if tokenizer.language == "ja":
        return words
    return words._replace(noun=words.content)


def cached_pos(pos: str, tokenizers: Tokenizers) -> str:
    """The part of speech under which the cache has those words. It has nouns only with Japanese."""
    if pos == "noun" and "ja" not in tokenizers:
        return "content"
    return pos


def _place(texts: Path, tokenizers: Tokenizers) -> Place:
    """Where to tokenise a file of texts."""
    if texts.stat().st_size < _FEW_BYTES:
        return Place.HERE
    if any(tokenizer.dictionary or tokenizer.user_dictionary for tokenizer in tokenizers.values()):
        return Place.POOL  # Another machine may lack those files.
    return Place.ANYWHERE


def _tokenise(texts: pa.Table, tokenizers: Tokenizers) -> pa.Table:
    """The cache's rows: `text_digest`, and columns such as `title_raw` and `body_content`."""
    columns = {"text_digest": texts["text_digest"]}
    tokenizer_by_row = [tokenizers[language] for language in texts["language"].to_pylist()]
    for part in ("title", "body"):
        part_texts = texts[part].fill_null("").to_pylist()
        words_by_row = list(map(words_of, part_texts, tokenizer_by_row))
        for pos in Words._fields:
            if cached_pos(pos, tokenizers) == pos:
                tokens = [getattr(words, pos) for words in words_by_row]
                columns[f"{part}_{pos}"] = pa.array(tokens, pa.string())
    return pa.table(columns)
