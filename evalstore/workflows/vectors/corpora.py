"""From stored articles to the corpus files that embedders read. Each text is tokenised once."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from evalstore.jobs.runner import Runner
from evalstore.store.arrow_files import read_parquet, write_parquet
from evalstore.store.reader import Input, Reader
from evalstore.store.token_cache import TokenCache
from evalstore.text.tokens import Tokenizer, Words
from evalstore.vectors.corpus import dropping
from evalstore.workflows.vectors.recipes import TEXTS, Wording

Tokenizers = Mapping[str, Tokenizer]
"""By language, the dataset's first."""


def tokenised(
    runner: Runner, dataset: str, tokenizers: Tokenizers, inputs: set[Input], *labels: str
) -> tuple[TokenCache, pa.Table]:
    """A cache of every article's tokens, and the articles with those labels."""
    signature = "+".join(tokenizer.signature for tokenizer in tokenizers.values())
    cache = TokenCache(runner.database.workspace, dataset, signature)
    with runner.temporary() as folder:
        with (
            runner.reading(dataset) as session,
            runner.progress.bar(f"{dataset}: reading articles"),
        ):
            reader = Reader(session, inputs)
            articles = reader.articles(*labels)
            new = reader.texts_other_than(cache.digests(), folder / "texts")
        local = any(each.dictionary or each.user_dictionary for each in tokenizers.values())
        calls = ((None, partial(_tokenise, texts, tokenizers)) for texts in read_parquet(new))
        with runner.progress.bar(
            f"{dataset}: tokenising", pq.read_metadata(new).num_rows
        ) as advance:
            for _, done in runner.workers.completed(calls, "this machine" if local else "anywhere"):
                cache.add(done.result())
                advance(done.result().num_rows)
    return cache, articles


def words_of(text: str, tokenizer: Tokenizer) -> Words:
    """Only Japanese has parts of speech. In other languages, content words stand in for nouns."""
    words = tokenizer.words(text)
    return words if tokenizer.language == "ja" else words._replace(noun=words.content)


def _tokenise(texts: pa.Table, tokenizers: Tokenizers) -> pa.Table:
    columns = {"text_digest": texts["text_digest"]}
    readers = [tokenizers[language] for language in texts["language"].to_pylist()]
    for part in ("title", "body"):
        words = list(map(words_of, texts[part].fill_null("").to_pylist(), readers))
        for index, pos in enumerate(Words._fields):
            if pos != "noun" or "ja" in tokenizers:
                columns[f"{part}_{pos}"] = pa.array([w[index] for w in words], pa.string())
    return pa.table(columns)


def write_corpus(runner: Runner, dataset: str, wording: Wording, path: Path) -> set[Input]:
    """Write id, train, text of every article. Returns what was read for it."""
    inputs, label = set[Input](), f"{dataset}: putting the texts in order"
    with runner.reading(dataset) as session:
        if wording.pos is None:
            with runner.progress.bar(label):
                Reader(session, inputs).untokenised_corpus(wording.text, path)
            return inputs
        tokenizers = wording.tokenizers(Reader(session, inputs).languages())
    cache, articles = tokenised(runner, dataset, tokenizers, inputs)
    pos = "content" if wording.pos == "noun" and "ja" not in tokenizers else wording.pos
    batches = cache.joined(
        articles, {"text": [f"{part}_{pos}" for part in TEXTS[wording.text]]}, path.parent
    )
    if wording.drop or wording.drop_pattern:
        kept = _changed(batches, dropper(wording, tokenizers))
        batches = pa.RecordBatchReader.from_batches(batches.schema, kept)
    with runner.progress.bar(label):
        write_parquet(batches, path)
    return inputs


def dropper(wording: Wording, tokenizers: Tokenizers) -> Callable[[str], str]:
    """A phrase goes both as it is tokenised and as typed: `audit` prints tokens, not words."""
    phrases = {
        tuple(tokens.split())
        for phrase in wording.drop
        for tokenizer in tokenizers.values()
        for tokens in (phrase, getattr(words_of(phrase, tokenizer), str(wording.pos)))
    }
    return dropping(sorted(phrases - {()}), wording.drop_pattern)


def _changed(
    batches: Iterable[pa.RecordBatch], change: Callable[[str], str]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        texts = pa.array(map(change, batch["text"].to_pylist()), pa.string())
        yield batch.set_column(batch.schema.get_field_index("text"), "text", texts)
