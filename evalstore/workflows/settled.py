"""A note that `score` left a dataset with nothing to do. Finding that out takes a hundred queries.

It holds for one state of the dataset's digests, which cover all that a job reads and writes.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evalstore import registry
from evalstore.jobs.job import is_installed
from evalstore.jobs.runner import Runner
from evalstore.store import catalog, digests, schema, tables
from evalstore.store.workspace import file_name

_GIVEN = {table.digest for table in tables.TABLES.values() if not table.computed} | {"imported"}
# `score` itself writes to these: it splits the articles, and runs the generated systems.
_OWN = {table.digest for table in (tables.summaries, tables.splits, tables.written_topics)}
_OWN |= {f"imported:{cost}" for cost in tables.WRITERS_COSTS}
_INGESTED_SUMMARIES = digests.Digest(
    "ingested summaries",
    ("topic", "system", "text_digest"),
    "stored_summaries anti join summarizers using (dataset, system)",
    (),
)


@dataclass(frozen=True)
class Settled:
    runner: Runner
    dataset: str
    request: str
    """What `score` was asked for."""

    def recalled(self) -> bool:
        """Whether the note holds. If so, that run's reminders are given again."""
        with suppress(OSError, ValueError):
            state, reminders = json.loads(self._path.read_bytes())
            if self._applies and state == self._state()[0]:
                for reminder in reminders:
                    self.runner.progress.remind(reminder)
                return True
        return False

    def after(self, renew: Callable[[], bool]) -> bool:
        """Write the note if `renew` fills every place with no failure, and no input changes.
        Returns False if another command changed one.

        A dataset that borrows a scorer gets no note, since it follows another dataset too.
        """
        progress = self.runner.progress
        failures, (_, given), ingested = progress.failures, self._state(), self._ingested()
        progress.reminders.clear()
        filled = renew()
        with self.runner.reading(self.dataset) as session:
            waits = not filled or self.dataset in catalog.borrowers(session)
        state, now = self._state()
        if self._applies and not waits and (failures, given) == (progress.failures, now):
            self._path.parent.mkdir(exist_ok=True)
            self._path.write_text(json.dumps([state, progress.reminders]))
        changed = {name for name, _ in given.items() ^ now.items()}
        return not changed or (changed <= _OWN and ingested == self._ingested())

    def _ingested(self) -> dict[str, str]:
        with self.runner.reading(self.dataset) as session:
            return _INGESTED_SUMMARIES.compute(session)

    @property
    def _path(self) -> Path:
        return self.runner.database.workspace.cache(self.dataset) / "settled.json"

    @property
    def _applies(self) -> bool:
        return not self.runner.endpoint and all(each.version for each in registry.everything())

    def _state(self) -> tuple[str, dict[str, str]]:
        """A digest of it all, and the digests of what users gave."""
        with self.runner.reading(self.dataset) as session:
            known = digests.recorded(session)
            built = session.counts(tables.vector_sets, "vector_set", where="recipe not null")
            stored = catalog.settings(session), sorted(known.items()), session.count(tables.runs)
        methods = [(m.digests, getattr(m, "default", None)) for m in registry.everything()]
        scorers = registry.available(registry.Scorer).values()
        installed = [is_installed(library) for scorer in scorers for library in scorer.libraries]
        state = file_name(repr([self.request, schema.fingerprint(), methods, installed, stored]))
        ours = {f"{table.digest}:{n}" for table in (tables.vectors, tables.probes) for n in built}
        given = (name for name in known.keys() - ours if name.partition(":")[0] in _GIVEN)
        return state, {name: known[name] for name in given}
