"""From stored articles to the corpus files that embedders read. Each text is tokenised once."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place
from evalstore.makers.vectors.recipes import TEXTS, Wording
from evalstore.store import tables
from evalstore.store.arrow_files import ROWS_PER_BATCH, read_parquet
from evalstore.store.reader import Input, Reader
from evalstore.store.token_cache import TokenCache
from evalstore.text.language import likeliest
from evalstore.text.tokens import Tokenizer, Words
from evalstore.vectors.corpus import dropping

Tokenizers = Mapping[str, Tokenizer]
"""By language, the dataset's first."""
# So little text is tokenised sooner than a worker can start.
_FEW_BYTES = 300_000
_AsText = Callable[..., str]
_TEXTS = dict.fromkeys(("role", "id", "made_from", "text"), pa.string())
_LETTER = re.compile(r"[^\W_]")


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
        count = pq.read_metadata(new).num_rows
        if not count:
            return cache, articles
        place = Place.ANYWHERE
        if new.stat().st_size < _FEW_BYTES:
            place = Place.HERE
        elif any(t.dictionary or t.user_dictionary for t in tokenizers.values()):
            place = Place.POOL
        calls = ((None, partial(_tokenise, texts, tokenizers)) for texts in read_parquet(new))
        with runner.progress.bar(f"{dataset}: tokenising", count) as advance:
            for _, done in runner.workers.completed(calls, place):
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


def write_corpus(runner: Runner, dataset: str, wording: Wording, path: Path) -> Path:
    """Write id, train, text of the training articles, in order of digest, which is a shuffle."""
    with runner.reading(dataset) as session:
        articles = Reader(session).articles().filter(pc.field("train"))
    with _parts(runner, dataset, wording, articles) as (batches, as_text):
        rows = (
            {"id": b["id"], "train": b["train"], "text": list(map(as_text, *_both(b)))}
            for b in batches
        )
        return _write(rows, {"id": pa.string(), "train": pa.bool_(), "text": pa.string()}, path)


def write_texts(
    runner: Runner, dataset: str, wording: Wording, items: pa.Table, path: Path
) -> Path:
    """Write role, id, made_from and text of `items`, which also have the column `opens`."""
    is_query = pc.field("role") == "query"
    query_ids = items.filter(is_query)["id"].combine_chunks()
    article_ids = items.filter(~is_query)["id"].unique()
    with runner.reading(dataset) as session:
        reader = Reader(session)
        queries = session.table(session.select(tables.queries))
        articles = reader.articles().filter(pc.field("id").isin(article_ids))
        read = reading(wording, reader.languages())
    with _parts(runner, dataset, wording, articles) as (batches, as_text):
        query_rows = _query_rows(queries.filter(pc.field("id").isin(query_ids)), read)
        return _write(chain(query_rows, _article_rows(batches, items, as_text)), _TEXTS, path)


def _query_rows(queries: pa.Table, read: Callable[..., str]) -> Iterator[dict[str, Any]]:
    for batch in queries.to_batches(ROWS_PER_BATCH):
        yield {
            "role": ["query"] * len(batch),
            "id": batch["id"],
            "made_from": batch["text_digest"],
            "text": [read(text) for text in batch["text"].to_pylist()],
        }


def _article_rows(
    batches: Iterable[pa.Table], items: pa.Table, as_text: _AsText
) -> Iterator[dict[str, Any]]:
    """The texts of whole articles, and of titles and bodies alone, as far as `items` has them."""

    def ids(condition: pc.Expression) -> set[str]:
        return set(items.filter(condition)["id"].to_pylist())

    wanted = {role: ids(pc.field("role") == role) for role in ("article", "title", "body")}
    opens_with_title = ids((pc.field("role") == "body") & pc.field("opens"))
    for batch in batches:
        rows = []
        keys = batch["id"].to_pylist(), batch["made_from"].to_pylist()
        for id_, made_from, title, body in zip(*keys, *_both(batch), strict=True):
            if id_ in wanted["article"]:
                rows.append(("article", id_, made_from, as_text(title, body)))
            if id_ in wanted["title"]:
                rows.append(("title", id_, made_from, as_text(title, "", "full")))
            if id_ in wanted["body"]:
                rest = _without_opening(title, body) if id_ in opens_with_title else body
                rows.append(("body", id_, made_from, as_text("", rest, "full")))
        yield {name: [row[place] for row in rows] for place, name in enumerate(_TEXTS)}


def reading(wording: Wording, languages: Sequence[str]) -> Callable[..., str]:
    """What an embedder is given of a loose text, in a given language or the likeliest."""
    tokenizers = wording.tokenizers(languages)
    drop = dropper(wording, tokenizers)

    def read(text: str, language: str | None = None) -> str:
        if not wording.pos:
            return text
        tokenizer = tokenizers[language or likeliest(text, languages)]
        return drop(getattr(words_of(text, tokenizer), wording.pos))

    return read


@contextmanager
def _parts(
    runner: Runner, dataset: str, wording: Wording, articles: pa.Table
) -> Iterator[tuple[Iterable[pa.Table], _AsText]]:
    """The articles with their title and body as the wording has them, and what joins the two."""
    articles = articles.sort_by([("text_digest", "ascending"), ("id", "ascending")])
    articles = articles.append_column("made_from", articles["text_digest"])
    with runner.reading(dataset) as session:
        tokenizers = wording.tokenizers(Reader(session).languages())
    drop = dropper(wording, tokenizers)

    def as_text(title: str, body: str, text: str = wording.text) -> str:
        parts = {"title": title, "body": body}
        separator = " " if wording.pos else "\n"
        return drop(separator.join(parts[name] for name in TEXTS[text] if parts[name]))

    with runner.temporary() as folder:
        if not len(articles):
            yield [], as_text
        elif wording.pos:
            cache, _ = tokenised(runner, dataset, tokenizers, set())
            pos = "content" if wording.pos == "noun" and "ja" not in tokenizers else wording.pos
            columns = {part: [f"{part}_{pos}"] for part in TEXTS["full"]}
            with runner.progress.bar(f"{dataset}: putting the texts in order"):
                yield cache.joined(articles, columns, folder), as_text
        else:
            with runner.progress.bar(f"{dataset}: putting the texts in order"):
                with runner.reading(dataset) as session:
                    path = Reader(session).texts(articles["id"], folder / "texts")
                yield (_beside(articles, texts) for texts in read_parquet(path)), as_text


def _beside(articles: pa.Table, texts: pa.Table) -> pa.Table:
    rows = articles.take(texts["position"])
    return rows.append_column("title", texts["title"]).append_column("body", texts["body"])


def _both(batch: pa.Table) -> list[list[str]]:
    return [batch[part].fill_null("").to_pylist() for part in TEXTS["full"]]


def _without_opening(title: str, body: str) -> str:
    """The body from its first letter after as many as the title has."""
    letters = _LETTER.finditer(body)
    rest = next(islice(letters, len(_LETTER.findall(title)), None), None)
    return body[rest.start() :] if rest else ""


def _write(batches: Iterable[dict[str, Any]], types: dict[str, pa.DataType], path: Path) -> Path:
    schema = pa.schema(types)
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for columns in batches:
            writer.write_table(pa.table(columns, schema))
    return path


def dropper(wording: Wording, tokenizers: Tokenizers) -> Callable[[str], str]:
    """A function that takes a wording's phrases out of a text.

    A phrase goes both as it is tokenised and as typed, since `audit` prints tokens where no
    spelling gives them back.
    """
    phrases = {
        tuple(tokens.split())
        for phrase in wording.drop
        for tokenizer in tokenizers.values()
        for tokens in (phrase, getattr(words_of(phrase, tokenizer), str(wording.pos)))
    }
    return dropping(sorted(phrases - {()}), wording.drop_pattern)
