"""The texts that embedders read: stored articles and queries, as a recipe words them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evalstore.jobs.runner import Runner
from evalstore.makers.vectors.recipes import TEXTS, Wording
from evalstore.makers.vectors.tokenising import Tokenizers, cached_pos, tokenised, words_of
from evalstore.store import tables
from evalstore.store.arrow_files import ROWS_PER_BATCH, read_parquet
from evalstore.store.reader import Reader
from evalstore.text.language import likeliest
from evalstore.vectors.corpus import dropping

_Columns = dict[str, Any]
"""A batch of rows, as the values of each column."""
_CORPUS = pa.schema({"id": pa.string(), "train": pa.bool_(), "text": pa.string()})
_ITEM_TEXTS = pa.schema(dict.fromkeys(("role", "id", "made_from", "text"), pa.string()))
_LETTER = re.compile(r"[^\W_]")


class _Joiner:
    """Makes an embedder's text of a title and a body, both tokenised if the wording says so."""

    def __init__(self, wording: Wording, tokenizers: Tokenizers) -> None:
        self._parts = TEXTS[wording.text]
        self._separator = " " if wording.pos else "\n"
        self.drop = dropper(wording, tokenizers)

    def join(self, title: str, body: str) -> str:
        texts = {"title": title, "body": body}
        return self.drop(self._separator.join(texts[part] for part in self._parts if texts[part]))


def write_corpus(runner: Runner, dataset: str, wording: Wording, path: Path) -> Path:
    """Write id, train, text of the training articles, in order of digest, which is a shuffle."""
    with runner.reading(dataset) as session:
        reader = Reader(session)
        articles = reader.articles().filter(pc.field("train"))
        tokenizers = wording.tokenizers(reader.languages())
    joiner = _Joiner(wording, tokenizers)
    with _with_texts(runner, dataset, wording, tokenizers, articles) as batches:
        return _write(_corpus_rows(batches, joiner), _CORPUS, path)


def write_texts(
    runner: Runner, dataset: str, wording: Wording, items: pa.Table, path: Path
) -> Path:
    """Write role, id, made_from and text of `items`.

    Their column `opens` says whether a body opens with its title, which is then left out of it.
    """
    is_query = pc.field("role") == "query"
    query_ids = items.filter(is_query)["id"].combine_chunks()
    article_ids = items.filter(~is_query)["id"].unique()
    with runner.reading(dataset) as session:
        reader = Reader(session)
        queries = session.table(session.select(tables.queries))
        queries = queries.filter(pc.field("id").isin(query_ids))
        articles = reader.articles().filter(pc.field("id").isin(article_ids))
        languages = reader.languages()
    tokenizers = wording.tokenizers(languages)
    query_rows = _query_rows(queries, reading(wording, languages))
    joiner = _Joiner(wording, tokenizers)
    with _with_texts(runner, dataset, wording, tokenizers, articles) as batches:
        article_rows = _article_rows(batches, items, joiner)
        return _write(chain(query_rows, article_rows), _ITEM_TEXTS, path)


def reading(wording: Wording, languages: Sequence[str]) -> Callable[..., str]:
    """A function that words any text for an embedder, in a given language or the likeliest."""
    tokenizers = wording.tokenizers(languages)
    drop = dropper(wording, tokenizers)

    def read(text: str, language: str | None = None) -> str:
        if not wording.pos:
            return text
        tokenizer = tokenizers[language or likeliest(text, languages)]
        words = words_of(text, tokenizer)
        return drop(getattr(words, wording.pos))

    return read


def dropper(wording: Wording, tokenizers: Tokenizers) -> Callable[[str], str]:
    """A function that takes a wording's phrases out of a text.

    A phrase goes both as it is tokenised and as typed, since `audit` prints tokens where no
    spelling gives them back.
    """
    phrases = set()
    for phrase in wording.drop:
        phrases.add(tuple(phrase.split()))
        for tokenizer in tokenizers.values():
            tokens = getattr(words_of(phrase, tokenizer), str(wording.pos))
            phrases.add(tuple(tokens.split()))
    phrases.discard(())
    return dropping(sorted(phrases), wording.drop_pattern)


@contextmanager
def _with_texts(
    runner: Runner, dataset: str, wording: Wording, tokenizers: Tokenizers, articles: pa.Table
) -> Iterator[Iterable[pa.Table]]:
    """The articles in batches, by digest, with `title` and `body` as the wording has them."""
    if not len(articles):
        yield []
        return
    articles = articles.sort_by([("text_digest", "ascending"), ("id", "ascending")])
    articles = articles.append_column("made_from", articles["text_digest"])
    activity = f"{dataset}: putting the texts in order"
    if wording.pos:
        cache, _ = tokenised(runner, dataset, tokenizers, set())
        pos = cached_pos(wording.pos, tokenizers)
        columns = {"title": [f"title_{pos}"], "body": [f"body_{pos}"]}
        with runner.temporary() as folder, runner.progress.bar(activity):
            yield cache.joined(articles, columns, folder)
    else:
        with runner.temporary() as folder, runner.progress.bar(activity):
            with runner.reading(dataset) as session:
                path = Reader(session).texts(articles["id"], folder / "texts")
            yield (_beside(articles, texts) for texts in read_parquet(path))


def _beside(articles: pa.Table, texts: pa.Table) -> pa.Table:
    """The articles at the `position`s of some texts, with those titles and bodies."""
    rows = articles.take(texts["position"])
    return rows.append_column("title", texts["title"]).append_column("body", texts["body"])


def _corpus_rows(batches: Iterable[pa.Table], joiner: _Joiner) -> Iterator[_Columns]:
    for batch in batches:
        titles = _strings(batch, "title")
        bodies = _strings(batch, "body")
        texts = list(map(joiner.join, titles, bodies))
        yield {"id": batch["id"], "train": batch["train"], "text": texts}


def _query_rows(queries: pa.Table, read: Callable[..., str]) -> Iterator[_Columns]:
    for batch in queries.to_batches(ROWS_PER_BATCH):
        yield {
            "role": ["query"] * len(batch),
            "id": batch["id"],
            "made_from": batch["text_digest"],
            "text": [read(text) for text in batch["text"].to_pylist()],
        }


def _article_rows(
    batches: Iterable[pa.Table], items: pa.Table, joiner: _Joiner
) -> Iterator[_Columns]:
    """The texts of whole articles, and of titles and bodies alone, as far as `items` has them."""

    def ids(condition: pc.Expression) -> set[str]:
        return set(items.filter(condition)["id"].to_pylist())

    wanted = {role: ids(pc.field("role") == role) for role in ("article", "title", "body")}
    opens_with_title = ids((pc.field("role") == "body") & pc.field("opens"))
    for batch in batches:
        rows = []
        columns = [_strings(batch, name) for name in ("id", "made_from", "title", "body")]
        for id_, made_from, title, body in zip(*columns, strict=True):
            if id_ in wanted["article"]:
                rows.append(("article", id_, made_from, joiner.join(title, body)))
            if id_ in wanted["title"]:
                rows.append(("title", id_, made_from, joiner.drop(title)))
            if id_ in wanted["body"]:
                rest = _without_opening(title, body) if id_ in opens_with_title else body
                rows.append(("body", id_, made_from, joiner.drop(rest)))
        yield {name: [row[place] for row in rows] for place, name in enumerate(_ITEM_TEXTS.names)}


def _strings(batch: pa.Table, column: str) -> list[str]:
    """A column's values, with "" for a missing one."""
    return list(batch[column].fill_null("").to_pylist())


def _without_opening(title: str, body: str) -> str:
    """The body without the title that it opens with. Only letters and digits are counted."""
    title_length = len(_LETTER.findall(title))
    later_letters = islice(_LETTER.finditer(body), title_length, None)
    first = next(later_letters, None)
    return body[first.start() :] if first else ""


def _write(batches: Iterable[_Columns], schema: pa.Schema, path: Path) -> Path:
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for columns in batches:
            writer.write_table(pa.table(columns, schema))
    return path
