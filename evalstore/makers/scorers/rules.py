"""`rule:<name>`, which is 1 for a summary that passes all the checks of that rule, and else 0."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from evalstore.errors import EvalstoreError
from evalstore.jobs.job import Job
from evalstore.jobs.runner import Runner
from evalstore.makers.scorers import scoring
from evalstore.makers.scorers.scorer import Loaded, Scorer
from evalstore.registry import Score
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.summaries.rules import faults
from evalstore.summaries.topic import Text, Topic


def offered(session: Session) -> Iterator[Scorer]:
    for name in session.counts(tables.rules, "scorer"):
        yield Scorer(
            name=name,
            kind=tables.RULE,
            needs=(),
            makers=scoring.makers,
            load=partial(_load, name),
            runs_unasked=True,
        )


def _load(name: str, runner: Runner, job: Job, folder: Path) -> Loaded:
    with runner.reader(job) as reader:
        reader.depend(f"checks:{name}", "scorer:rule")
        rows = reader.session.find(tables.rules, "check_name", "value", scorer=name)
    checks = sorted({(row.check_name, row.value) for row in rows})
    job.settings = {**job.settings, "checks": checks}
    return Loaded(_Rule(name, checks), needs=())


@dataclass
class _Rule:
    name: str
    checks: list[tuple[str, str]]
    is_too_slow: bool = False
    """Once a pattern has run out of time, it is not left to do so on each further summary."""

    def __call__(self, summary: Text, topic: Topic) -> Score:
        if not self.is_too_slow:
            try:
                found = faults(summary, self.checks)
                return Score(0.0, " ".join(found)) if found else Score(1.0)
            except TimeoutError:
                self.is_too_slow = True
        raise EvalstoreError(
            f"The pattern of {self.name} is too slow. Simplify it, and ingest it with --replace."
        )
