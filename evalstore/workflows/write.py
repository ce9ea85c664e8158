"""`summarize --model`: record a system that an LLM writes, and have it write."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pyarrow as pa

from evalstore.errors import EvalstoreError, UsageError, nearest
from evalstore.jobs.runner import Runner
from evalstore.makers import loop, writing
from evalstore.makers.asking import USAGE
from evalstore.makers.methods import record_methods
from evalstore.makers.writing import Writer, Writing
from evalstore.store import catalog, tables, versions
from evalstore.store.session import Session
from evalstore.store.states import DUE
from evalstore.store.versions import Series
from evalstore.workflows import generated
from evalstore.workflows.prompt_files import read_prompt

_DIFFERENCES = {
    "model": "by the model {}",
    "prompt": "with another prompt",
    "host": "at another address or port",
    "max_tokens": "with another --max-tokens",
    "temperature": "at another --temperature",
}
"""What a system that has summaries cannot change, and the words for how it was made."""


@dataclass(frozen=True, kw_only=True)
class WriteOptions:
    """The options of `evalstore summarize` that go with --model."""

    model: str
    prompt: Path | None = None
    name: str | None = None
    version: str | None = None
    samples: int = 1
    temperature: float | None = None
    max_tokens: int | None = None
    price: Sequence[float] = ()
    limit: int | None = None
    every_article: bool = False

    def __post_init__(self) -> None:
        if not self.model.strip():
            raise UsageError("--model is the name that the endpoint knows the model by.")
        if any(count is not None and count < 1 for count in (self.limit, self.max_tokens)):
            raise UsageError("--limit and --max-tokens are 1 or more.")
        if not 1 <= self.samples <= versions.MOST_SAMPLES:
            raise UsageError(f"--samples is from 1 to {versions.MOST_SAMPLES}.")
        if self.temperature is not None and not 0 <= self.temperature < math.inf:
            raise UsageError("--temperature is a number, 0 or more.")
        if len(self.price) not in (0, 2) or not all(0 <= usd < math.inf for usd in self.price):
            raise UsageError("--price is IN,OUT: the dollars for a million tokens, as in 2.5,10.")


def write(runner: Runner, dataset: str, options: WriteOptions) -> pa.Table:
    assert runner.endpoint
    writers = _writers(options, runner.endpoint.fingerprint)
    entrant = next(iter(writers)).entrant
    with runner.reading(dataset) as session:
        stored = next(iter(writing.recipes(session, entrant).values()), None)
    if stored and stored.model == options.model and not options.price:
        writers = {series: replace(new, price=stored.price) for series, new in writers.items()}
    by_name = {series.name: writer for series, writer in writers.items()}
    maker = Writing(runner, dataset, entrant, by_name, options.limit)
    record_methods(runner, dataset)
    if runner.endpoint.dry_run:
        return _dry_run(maker, writers)

    _ = runner.endpoint.client  # A missing key or library is refused before anything is stored.
    with runner.writing(dataset) as session:
        _tell_of_a_near_name(runner, session, next(iter(writers)).family)
        _record(session, writers)
        _tell_of_other_articles(runner, session, list(by_name))
    maker.ends_the_command = True
    try:
        loop.make(runner, [maker])
    except EvalstoreError:
        if calls := maker.counts["calls"]:
            runner.progress.notify(
                f"{calls:,} replies are saved. The same command goes on from there."
            )
        raise
    finally:
        if options.version is None:
            _forget_if_unwritten(runner, dataset, list(by_name))
    return _outcome(maker, list(by_name))


def _writers(options: WriteOptions, host: str) -> dict[Series, Writer]:
    if options.prompt is None:
        raise UsageError(
            "--model needs --prompt: a file of your instructions, with {source} in it."
        )
    writer = Writer(
        options.model,
        read_prompt(options.prompt, writing.FIELDS, needed=writing.FIELDS),
        host,
        options.max_tokens,
        None if options.temperature is None else float(options.temperature),
        price=(float(options.price[0]), float(options.price[1])) if options.price else None,
        every_article=options.every_article,
    )
    series = generated.named(options.name or options.model, options.version)
    if options.samples == 1:
        return {series: writer}
    numbers = range(1, options.samples + 1)
    return {series._replace(sample=n): replace(writer, sample=n) for n in numbers}


def _dry_run(maker: Writing, writers: dict[Series, Writer]) -> pa.Table:
    """The system is recorded only for as long as it takes to find what is due."""

    def count(session: Session) -> dict[str, int]:
        session = session.on(maker.dataset)
        _record(session, writers)
        return asdict(maker.plan(session, folder))

    with maker.runner.temporary() as folder:
        bill = maker.runner.database.change(count, keep=False)
    return pa.Table.from_pylist([{"system": maker.job.name} | bill])


def _record(session: Session, writers: dict[Series, Writer]) -> None:
    """A system that has summaries may gain samples, topics or a price, and change nothing else."""
    if not catalog.contents(session).articles:
        raise UsageError(f'The dataset "{session.dataset}" has no articles to summarise.')
    costs = tables.WRITERS_COSTS
    if name := session.first(tables.scorers, "scorer", scorer=costs, is_cost=False):
        raise UsageError(f'The scorer "{name}" has the name of a cost. Remove or rename it first.')
    first = next(iter(writers))
    by_name = {series.name: writer for series, writer in writers.items()}
    stored = writing.recipes(session, first.entrant)
    generated.make_room(session, list(writers), unlike=_unlike(stored, by_name))

    answered = {
        "answered_by": session.first(tables.summarizers, "answered_by", system=list(stored))
    }
    rows = [writing.as_row(name, writer) | answered for name, writer in by_name.items()]
    if writing.recipes(session, first.entrant) != by_name:
        session.put(tables.summarizers, pa.Table.from_pylist(rows, tables.summarizers.arrow))


def _unlike(stored: dict[str, Writer], new: dict[str, Writer]) -> str | None:
    """How a stored system was made, if that is in another way than the new recipes say."""
    if not stored:
        return generated.ANOTHER_WAY
    if not stored.keys() <= new.keys():
        return f"with --samples {len(stored)}"
    name, old = next(iter(stored.items()))
    for field, words in _DIFFERENCES.items():
        if getattr(old, field) != getattr(new[name], field):
            return words.format(getattr(old, field))
    return None


def _tell_of_other_articles(runner: Runner, session: Session, series: list[str]) -> None:
    topics = session.value("select count(distinct topic) from articles where dataset = :dataset")
    if others := topics - session.count("writing_states", system=series[0]):
        runner.progress.notify(
            f"Topics left out, as no imported system has them: {others:,}. --every-article takes "
            "them too."
        )


def _tell_of_a_near_name(runner: Runner, session: Session, family: str) -> None:
    known = session.counts("outputs", "family")
    if family not in known and (near := nearest(family, known)):
        runner.progress.notify(f'"{family}" is a new system. {near.strip()}')


def _forget_if_unwritten(runner: Runner, dataset: str, series: list[str]) -> None:
    """A mistyped model should not stay. A version does, or a gate would test the one before it."""
    with runner.writing(dataset) as session:
        if not session.first(tables.summaries, system=series):
            generated.forget(session, series)


def _outcome(maker: Writing, series: list[str]) -> pa.Table:
    name = maker.job.name
    with maker.runner.reading(maker.dataset) as session:
        counts = {
            "summaries": session.count(tables.summaries, "text != ''", system=series),
            "failed": session.count(tables.summaries, text="", system=series),
            "due": session.count("writing_states", system=series, state=DUE),
        }
        faults = session.counts(
            tables.written_topics, "note", where="note not null", system=series, state="done"
        )
    for fault, count in faults.items():
        maker.runner.progress.notify(f"{name} has failed on {count:,}, as {fault}.")
    used = {what: maker.counts[what] for what in USAGE}
    return pa.Table.from_pylist([{"system": name} | counts | used])
