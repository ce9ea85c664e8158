"""From stored articles to the corpus files that embedders read. Each text is tokenised once."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from evalstore.store import catalog, split
from evalstore.store.reader import Reader
from evalstore.store.token_cache import TokenCache
from evalstore.store.workspace import read_parquet, write_parquet
from evalstore.text.tokens import Tokenizer, Words
from evalstore.vectors.corpus import dropping
from evalstore.workflows.jobs import Work
from evalstore.workflows.recipes import TEXTS, Recipe, Wording


def renew_split(work: Work, dataset: str, split_at: datetime | None = None) -> None:
    with work.reading(dataset) as session:
        last, cut = split.latest(session), catalog.settings(session)["split_at"]
    if not last or last.outdated or split_at not in (None, cut):
        with work.writing(dataset) as session:
            note = split.renew(session, split_at)
        work.progress.notify(f"{dataset}: {note}.")


def record_externals(work: Work, dataset: str) -> None:
    """Note the tokenizer and the files that recipes name. A file that is gone keeps its digest."""
    with work.reading(dataset) as session:
        language, made = catalog.settings(session)["language"], catalog.vector_sets(session)
    recipes = [Recipe.from_json(m.method, m.recipe) for m in made.values() if m.recipe]
    files = {file for recipe in recipes for file in recipe.files if Path(file).exists()}
    digests = {f"file:{file}": work.database.workspace.digest(Path(file)) for file in files}
    work.record_shared(digests | {f"tokens:{language}": Tokenizer(language).signature})


def read_language(reader: Reader) -> str:
    language = str(reader.setting("language"))
    reader.methods(f"tokens:{language}")
    return language


def tokenised(
    work: Work, dataset: str, tokenizer: Tokenizer, read: Callable[[Reader], pa.Table]
) -> tuple[TokenCache, pa.Table, Reader]:
    """A cache of every article's tokens, the articles as `read` gives them, and the reader."""
    cache = TokenCache(work.database.workspace, dataset, tokenizer.signature)
    known = cache.digests()
    with work.database.workspace.temporary() as folder:
        with work.reading(dataset) as session:
            reader = Reader(session)
            articles, new = read(reader), reader.texts_other_than(known, folder / "texts")
        total = pq.read_metadata(new).num_rows
        if total:
            local = tokenizer.dictionary or tokenizer.user_dictionary
            calls = ((None, (_tokenise, texts, tokenizer)) for texts in read_parquet(new))
            with work.progress.bar(f"{dataset}: tokenising", total) as advance:
                for _, done in work.workers.completed(
                    calls, "this machine" if local else "anywhere"
                ):
                    cache.add(done.result())
                    advance(done.result().num_rows)
    return cache, articles, reader


def _tokenise(texts: pa.Table, tokenizer: Tokenizer) -> pa.Table:
    columns = {"text_digest": texts["text_digest"]}
    for part in ("title", "body"):
        words = [tokenizer.words(text or "") for text in texts[part].to_pylist()]
        for index, pos in enumerate(Words._fields):
            columns[f"{part}_{pos}"] = pa.array([w[index] for w in words], pa.string())
    return pa.table(columns)


def write_corpus(work: Work, dataset: str, wording: Wording, path: Path) -> Reader:
    """Write id, train, text of every article. Returns the reader, for what it has read."""
    if wording.pos is None:
        with work.reading(dataset) as session:
            reader = Reader(session)
            reader.untokenised_corpus(wording.text, path)
        return reader
    with work.reading(dataset) as session:
        before = Reader(session)
        tokenizer = wording.tokenizer(read_language(before))
        before.methods(*(f"file:{file}" for file in wording.files))
    cache, articles, reader = tokenised(work, dataset, tokenizer, Reader.training_sides)
    reader.include(before)
    columns = [f"{part}_{wording.pos}" for part in TEXTS[wording.text]]
    with cache.joined(articles, {"text": columns}) as batches:
        if wording.drop or wording.drop_pattern:
            kept = _changed(batches, dropper(wording, tokenizer))
            batches = pa.RecordBatchReader.from_batches(batches.schema, kept)
        write_parquet(batches, path)
    return reader


def dropper(wording: Wording, tokenizer: Tokenizer) -> Callable[[str], str]:
    """A phrase goes both as it is tokenised and as typed: `audit` prints tokens, not words."""
    phrases = {
        tuple(tokens.split())
        for phrase in wording.drop
        for tokens in (phrase, getattr(tokenizer.words(phrase), str(wording.pos)))
    }
    return dropping(sorted(phrases - {()}), wording.drop_pattern)


def _changed(
    batches: Iterable[pa.RecordBatch], change: Callable[[str], str]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        texts = pa.array(map(change, batch["text"].to_pylist()), pa.string())
        yield batch.set_column(batch.schema.get_field_index("text"), "text", texts)
