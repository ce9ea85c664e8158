"""The part of the audit that every `score` can afford, so that a choice comes with its leaks."""

from functools import partial

import pyarrow as pa

from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.store import catalog
from evalstore.store.states import State
from evalstore.text.tokens import Tokenizer
from evalstore.workflows.vectors.recipes import Wording


def look_if_due(runner: Runner, dataset: str) -> None:
    with runner.reading(dataset) as session:
        last = catalog.last_run(session, "leaks")
    if not last or State(last.state).due:
        job = Job(dataset, "leaks", "leaks", "leaks")
        runner.run_here(job, partial(_look, runner, job))


def _look(runner: Runner, job: Job) -> Outcome:
    with runner.reader(job) as reader:
        copies, sample = reader.copies_across_split(), reader.ends_of_articles()
        tokenizers = Wording().tokenizers(reader.languages())
    return Outcome(details={"copies": copies, "giveaway": _giveaway(sample, tokenizers)})


def _giveaway(sample: pa.Table, tokenizers: dict[str, Tokenizer]) -> str | None:
    """The phrase that covers most of the category that it gives away."""
    categories = sample["category"].combine_chunks().dictionary_encode()
    if len(categories.dictionary) < 2:
        return None
    from evalstore.vectors.audit import commonest_giveaway  # It takes a while to import.

    readers = [tokenizers[language] for language in sample["language"].to_pylist()]

    def tokens(texts: list[str]) -> pa.Array:
        return pa.array([r.words(text).raw for r, text in zip(readers, texts, strict=True)])

    parts = [tokens(sample[part].to_pylist()) for part in ("title", "body")]
    return commonest_giveaway(parts, categories.indices.to_numpy())
