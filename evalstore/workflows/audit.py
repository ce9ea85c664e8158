"""`audit`: find duplicates, leaks and imbalance among a dataset's articles."""

from contextlib import suppress
from dataclasses import asdict

import pyarrow as pa

from evalstore.errors import StoreBusyError
from evalstore.jobs.job import Outcome
from evalstore.jobs.runner import Runner
from evalstore.makers.methods import record_methods
from evalstore.wording import Words
from evalstore.workflows import leaks
from evalstore.workflows.findings import findings

_SCHEMA = pa.schema(
    {
        "check": pa.string(),
        "subject": pa.string(),
        "count": pa.int64(),
        "share": pa.float64(),
        "detail": pa.string(),
        "ids": pa.list_(pa.string()),
    }
)


def audit(runner: Runner, dataset: str) -> pa.Table:
    """Where `score` has not audited the dataset, its leaks are kept for the choice."""
    keeps_leaks = leaks.await_an_audit(runner, dataset)
    if keeps_leaks:
        record_methods(runner, dataset)
    job = leaks.job(dataset)
    found = findings(runner, dataset, Words(), job.inputs)
    if keeps_leaks:
        runner.finish(job, Outcome(details=leaks.among(found)))
        with suppress(StoreBusyError):  # Then the next score stores it.
            runner.store(wait=0)
    return pa.Table.from_pylist([asdict(finding) for finding in found], _SCHEMA)
