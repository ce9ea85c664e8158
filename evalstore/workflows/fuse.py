"""`embed fuse`: record an entrant that joins the results of others. `score` does the joining."""

from collections.abc import Sequence

import pyarrow as pa

from evalstore.boards.vectors import listing
from evalstore.errors import UsageError, unknown
from evalstore.inputs import spelling
from evalstore.jobs.runner import Runner
from evalstore.store import entrants, tables


def fuse(runner: Runner, dataset: str, name: str | None, parents: Sequence[str]) -> pa.Table:
    if len(set(parents)) < max(len(parents), 2):
        raise UsageError("Name two or more sets or runs, each once: --from bm25,NAME.")
    name = (name or "").strip() or "+".join(parents)
    with runner.writing(dataset) as session:
        known = entrants.of_vector_board(session)
        answering = listing.answering(known)
        for parent in parents:
            if parent not in answering:
                raise unknown("vector set or run", parent, answering)
        if name not in known:
            spelling.refuse_look_alikes("fusion", [name], known)
            row = {"searcher": name, "method": entrants.FUSE, "parents": sorted(parents)}
            session.insert(tables.searchers, [row])
        elif known[name].parents != tuple(sorted(parents)):
            raise UsageError(f'"{name}" exists, and is no such fusion. Pick another --name.')
    return pa.table({"fusion": [name], "of": [", ".join(parents)]})
