"""From stored articles to the corpus files that embedders read. Each text is tokenised once."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place
from evalstore.store import tables
from evalstore.store.arrow_files import ROWS_PER_BATCH, read_parquet
from evalstore.store.reader import Input, Reader
from evalstore.store.token_cache import TokenCache
from evalstore.text.language import likeliest
from evalstore.text.tokens import Tokenizer, Words
from evalstore.vectors.corpus import dropping
from evalstore.workflows.vectors.recipes import TEXTS, Wording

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
        if not (count := pq.read_metadata(new).num_rows):
            return cache, articles
        local = any(each.dictionary or each.user_dictionary for each in tokenizers.values())
        place: Place = "this machine" if local else "anywhere"
        place = "as it is" if new.stat().st_size < _FEW_BYTES else place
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


def write_corpus(runner: Runner, dataset: str, wording: Wording, path: Path) -> None:
    """Write id, train, text of the training articles, in order of digest, which is a shuffle."""
    with runner.reading(dataset) as session:
        articles = Reader(session).articles().filter(pc.field("train"))
    with _parts(runner, dataset, wording, articles) as (batches, as_text):
        rows = (
            {"id": b["id"], "train": b["train"], "text": list(map(as_text, *_both(b)))}
            for b in batches
        )
        _write(rows, {"id": pa.string(), "train": pa.bool_(), "text": pa.string()}, path)


def write_texts(
    runner: Runner, dataset: str, wording: Wording, items: pa.Table, path: Path
) -> Path:
    """Write role, id, made_from and text of `items`, which also have the column `opens`."""
    is_query = pc.field("role") == "query"
    with runner.reading(dataset) as session:
        reader, asked = Reader(session), items.filter(is_query)["id"].combine_chunks()
        queries = session.table(session.select(tables.queries)).filter(pc.field("id").isin(asked))
        read = reading(wording, reader.languages())
        articles = reader.articles().filter(
            pc.field("id").isin(items.filter(~is_query)["id"].unique())
        )
    of_role = {
        role: items.filter(pc.field("role") == role) for role in ("article", "title", "body")
    }
    wanted = {role: set(some["id"].to_pylist()) for role, some in of_role.items()}
    opening = set(of_role["body"].filter(pc.field("opens"))["id"].to_pylist())

    def rows(batches: Iterable[pa.Table], as_text: _AsText) -> Iterator[dict[str, Any]]:
        for batch in queries.to_batches(ROWS_PER_BATCH):
            keys = {
                "role": ["query"] * len(batch),
                "id": batch["id"],
                "made_from": batch["text_digest"],
            }
            yield keys | {"text": list(map(read, batch["text"].to_pylist()))}
        for batch in batches:
            found = []
            for id_, key, title, body in zip(
                batch["id"].to_pylist(), batch["made_from"].to_pylist(), *_both(batch), strict=True
            ):
                if id_ in wanted["article"]:
                    found.append(("article", id_, key, as_text(title, body)))
                if id_ in wanted["title"]:
                    found.append(("title", id_, key, as_text(title, "", "full")))
                if id_ in wanted["body"]:
                    rest = _without_opening(title, body) if id_ in opening else body
                    found.append(("body", id_, key, as_text("", rest, "full")))
            yield dict(zip(_TEXTS, map(list, zip(*found, strict=True)), strict=True))

    with _parts(runner, dataset, wording, articles) as (batches, as_text):
        return _write(rows(batches, as_text), _TEXTS, path)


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
        return drop((" " if wording.pos else "\n").join(filter(None, map(parts.get, TEXTS[text]))))

    with runner.temporary() as folder:
        if not len(articles):
            yield [], as_text
        elif wording.pos:
            cache, _ = tokenised(runner, dataset, tokenizers, set())
            pos = "content" if wording.pos == "noun" and "ja" not in tokenizers else wording.pos
            with runner.progress.bar(f"{dataset}: putting the texts in order"):
                yield (
                    cache.joined(articles, {p: [f"{p}_{pos}"] for p in TEXTS["full"]}, folder),
                    as_text,
                )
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
    with pq.ParquetWriter(path, schema := pa.schema(types), compression="zstd") as writer:
        for columns in batches:
            writer.write_table(pa.table(columns, schema))
    return path


def dropper(wording: Wording, tokenizers: Tokenizers) -> Callable[[str], str]:
    """A phrase goes both as it is tokenised and as typed: `audit` prints tokens where no
    spelling gives them back."""
    phrases = {
        tuple(tokens.split())
        for phrase in wording.drop
        for tokenizer in tokenizers.values()
        for tokens in (phrase, getattr(words_of(phrase, tokenizer), str(wording.pos)))
    }
    return dropping(sorted(phrases - {()}), wording.drop_pattern)
