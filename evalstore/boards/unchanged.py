"""Keeping results whose inputs have changed, while the evidence that was read from them has not.

Twenty new summaries that nobody has rated outdate every agreement with people, and move none.
"""

import json
from collections.abc import Iterable, Mapping

import joblib
import pyarrow as pa

import evalstore
from evalstore.boards.evidence import Rows
from evalstore.jobs.job import Job
from evalstore.store import tables
from evalstore.store.results import Key
from evalstore.store.session import Session

_RUNS = """
    select board, metric, entrant, criterion, level, sliced_by, slice, run_id, runs.details
    from results join runs using (dataset, run_id)
    where dataset = :dataset and board = :board and status = 'done' and runs.details != '{}'
"""


class Unchanged:
    """One board's stored results, with the evidence that each was taken from."""

    def __init__(self, session: Session, board: str) -> None:
        rows = session.rows(_RUNS, board=board)
        self._runs = {Key(*key): (run_id, details) for *key, run_id, details in rows}
        self._kept: dict[str, Job] = {}

    def keeps(self, job: Job, keys: Iterable[Key], details: Mapping[str, str]) -> bool:
        """Whether all those results were taken from the evidence that the `details` name."""
        runs = {self._runs.get(key, ("", "{}")) for key in keys}
        if not details or any(json.loads(stored) != details for _, stored in runs):
            return False
        self._kept |= {run_id: job for run_id, _ in runs}
        return True

    @property
    def has_kept(self) -> bool:
        return bool(self._kept)

    def confirm(self, session: Session) -> None:
        """Have the runs that are kept stand for the inputs as they were read just now."""
        runs = session.records(session.select(tables.runs, run_id=list(self._kept)))
        for run in runs:
            run["inputs"] = self._kept[run["run_id"]].stored_inputs
        session.put(tables.runs, pa.Table.from_pylist(runs, tables.runs.arrow))


def details(evidence: str | None, job: Job, slices: Mapping[str, Rows]) -> dict[str, str]:
    """What a run records of its evidence, of its slices and of the code that measured them."""
    if evidence is None:
        return {}
    statistics = [digest for _, name, digest in job.inputs if name == "statistics"]
    return {"evidence": joblib.hash([evidence, dict(slices), statistics, evalstore.__version__])}
