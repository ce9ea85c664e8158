"""Storing outcomes. Each goes to a spool on disk first, so that a blocked write loses nothing."""

import json
import shutil
import time
from dataclasses import asdict
from pathlib import Path

from evalstore.store import artifacts
from evalstore.store.database import Database
from evalstore.store.intake import retire_summaries
from evalstore.store.runs import Outcome, Run, to_json
from evalstore.store.session import Session
from evalstore.store.staging import ArrowFile
from evalstore.store.workspace import flush

_RESULT_KEY = "board, metric, criterion, level, entrant"
Files = dict[str, ArrowFile]


def spool(database: Database, outcome: Outcome) -> None:
    with database.workspace.temporary() as folder:
        draft = folder / "outcome"
        draft.mkdir()
        (draft / "run.json").write_text(to_json(asdict(outcome.run)), encoding="utf-8")
        for name, rows in outcome.tables.items():
            if isinstance(rows, Path):
                rows.rename(draft / f"{name}.arrow")
            else:
                ArrowFile.write(draft / f"{name}.arrow", rows)
        for file in draft.iterdir():
            flush(file)
        draft.rename(database.workspace.folder("spool") / f"{time.time_ns()}-{outcome.run.run_id}")


def waiting(database: Database) -> list[Path]:
    return sorted((database.workspace.root / "spool").glob("*"))


def drain(database: Database, *, wait: float | None = None) -> None:
    """Store all spooled outcomes, oldest first. Call it only while holding the workspace's turn."""
    entries = waiting(database)
    if not entries:
        return
    with database.writing(wait=wait) as session:
        for entry in entries:
            run = Run(**json.loads((entry / "run.json").read_text(encoding="utf-8")))
            files = {path.stem: ArrowFile(path) for path in entry.glob("*.arrow")}
            _store(session.on(run.dataset), run, files)
    with database.workspace.temporary() as bin_:
        for entry in entries:
            shutil.move(entry, bin_)  # A rename: an entry is never seen half deleted.


def _store(session: Session, run: Run, files: Files) -> None:
    stored = session.value("select 1 from runs where run_id = :run_id", run_id=run.run_id)
    if stored or not session.value("select 1 from datasets where dataset = :dataset"):
        return
    if run.inputs_stand(session):
        _WRITERS[run.kind](session, run, files)
    else:
        run.status, run.note = "overtaken", "its inputs changed while it ran"
    run.insert(session)


def _vectors(session: Session, run: Run, files: Files) -> None:
    this_set = "dataset = :dataset and vector_set = :name"
    session.execute(f"delete from vectors where {this_set}", name=run.name)
    if files:
        session.insert("vectors", files["vectors"].reader(), vector_set=run.name)
    session.execute(
        f"update vector_sets set run_id = :run_id, dim = coalesce(:dim, dim) where {this_set}",
        name=run.name,
        run_id=run.run_id,
        dim=run.details.get("dim"),
    )
    artifacts.refresh(session, f"vectors:{run.name}")


def _summaries(session: Session, run: Run, files: Files) -> None:
    session = Session(session.connection, dataset=run.dataset, system=run.name)
    this_system = "dataset = :dataset and system = :system"
    session.execute(f"update summarizers set run_id = :id where {this_system}", id=run.run_id)
    if not files:
        return
    with session.viewing("written", files["summaries"].reader(without=["text"])):
        retire_summaries(session, this_system, "(select *, :system as system from written)")
    session.insert("summaries", files["summaries"].reader())
    artifacts.refresh(session, *artifacts.TOUCHED_BY["summaries"])


def _scores(session: Session, run: Run, files: Files) -> None:
    """Scores of unchanged summaries stay, unless the run that gave them is outdated."""
    session = Session(session.connection, dataset=run.dataset, scorer=run.name)
    this_scorer = "dataset = :dataset and scorer = :scorer"
    session.execute(
        f"delete from scores where {this_scorer} and run_id in (select run_id from outdated_runs)"
    )
    session.execute(f"delete from models where {this_scorer}")
    if "scores" in files:
        with session.viewing("scored", files["scores"].reader()):
            session.execute(
                f"delete from scores where {this_scorer} "
                "and (topic, system) in (select (topic, system) from scored)"
            )
    for table, file in files.items():
        session.insert(table, file.reader(), run_id=run.run_id)
    session.execute(
        "insert or replace into scorers (dataset, scorer, imported, run_id) "
        "values (:dataset, :scorer, false, :run_id)",
        run_id=run.run_id,
    )
    artifacts.refresh(session, f"scores:{run.name}", f"model:{run.name}")


def _results(session: Session, run: Run, files: Files) -> None:
    with session.viewing("measured", files["results"].reader()):
        session.execute(
            f"create or replace temp table renewed as select {_RESULT_KEY} from measured"
        )
    retire_results(session, f"({_RESULT_KEY}) in (select ({_RESULT_KEY}) from renewed)")
    if vector_metrics := session.column("select metric from renewed where board = 'vectors'"):
        details = "dataset = :dataset and vector_set = :name and list_contains(:metrics"
        names = {"name": run.name, "metrics": vector_metrics}
        session.execute(f"delete from category_results where {details}, metric)", **names)
        session.execute(
            f"delete from neighbor_shares where {details}, 'neighbor_precision')", **names
        )
    for table, file in files.items():
        session.insert(table, file.reader(), run_id=run.run_id)
    artifacts.refresh(session, *session.column("select distinct 'results:' || board from renewed"))


def retire_results(session: Session, condition: str) -> None:
    """Move results off the boards and into their history."""
    rows = f"from results where dataset = :dataset and ({condition})"
    session.execute(
        f"insert into earlier_results "
        f"select dataset, {_RESULT_KEY}, value, ci_low, ci_high, n, run_id {rows}"
    )
    session.execute(f"delete {rows}")


_WRITERS = {"embed": _vectors, "summarize": _summaries, "score": _scores, "measure": _results}
