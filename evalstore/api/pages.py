"""The verbs that make a page: the report, and the rating page."""

from pathlib import Path
from typing import Any

from evalstore import web
from evalstore.api.arguments import as_list, checked
from evalstore.api.base import Base, Names, Rows, StrPath
from evalstore.inputs.directions import Directions
from evalstore.rating import journal


class Pages(Base[Rows]):
    @checked()
    def report(
        self,
        output: StrPath = "report.html",
        *,
        dataset: str | None = None,
        audit: bool = True,
        language: str = "en",
    ) -> Path:
        """Write one HTML file that works offline. `audit=False` leaves the audit out."""
        named = self._named(dataset)
        journal.drain_for_reading(self._database)
        with self.lingering():
            web.report.write_report(
                self._database, self.progress, named, Path(output), self.jobs, audit, language
            )
        return Path(output)

    @checked("scale", "limit", "overlap", "rater", "export", "host", "port")
    def judge(
        self,
        task: str | None = None,
        *,
        dataset: str | None = None,
        criteria: Names = None,
        criterion: Names = None,
        vector_set: Names = None,
        system: Names = None,
        deal: Names = None,
        lower_is_better: Names = None,
        higher_is_better: Names = None,
        **options: Any,
    ) -> None:
        """Serve the blind rating page until interrupted, or with `export=PATH` write its tasks as
        a sheet. `task` is `similarity`, `relevance`, `summaries` or `preferences`; `options` are
        those of `evalstore judge`."""
        options |= {
            "vector_sets": as_list(vector_set),
            "systems": as_list(system),
            "deal": as_list(deal),
            "directions": Directions.of(as_list(lower_is_better), as_list(higher_is_better)),
        }
        chosen = web.judge.JudgeOptions(task, as_list(criteria) + as_list(criterion), **options)
        named = self._one(dataset)
        with self._running() as runner:
            follower = web.judge.prepare(runner, named, chosen)
        if chosen.export is None:
            web.judge.serve(follower, chosen, self.progress)
        else:
            web.judge.export(follower, chosen, self.progress)
