"""The verbs that read results, and decide on them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

from evalstore import workflows
from evalstore.api.arguments import as_list, checked, endpoint_of, named_numbers, numbers_by_name
from evalstore.api.base import Base, Names, Numbers, Rows
from evalstore.boards.requests import Asked
from evalstore.endpoints.endpoint import CONNECTION
from evalstore.errors import UsageError
from evalstore.rating import journal
from evalstore.store import catalog
from evalstore.workflows.leaderboard import BoardRows, leaderboard

if TYPE_CHECKING:
    from evalstore.verdicts.changes import Change
    from evalstore.verdicts.choices import Choice
    from evalstore.verdicts.decision import Decision


class Results(Base[Rows]):
    @checked()
    def choices(self, *, dataset: str | None = None, language: str = "en") -> "list[Choice]":
        """The verdicts, in the sentences that `score` ends with."""
        journal.drain_for_reading(self._database)
        return workflows.choices.choices(self._database, self._named(dataset), language, self.name)

    @checked()
    def changes(self, *, dataset: str | None = None, language: str = "en") -> "list[Change]":
        """For each system with versions, whether the latest is shown to be worse than the one
        before."""
        return workflows.choices.changes(self._database, self._named(dataset), language, self.name)

    def leaderboard(
        self,
        board: str | None = None,
        *,
        dataset: str | None = None,
        by: Names = None,
        **filters: Names,
    ) -> Rows:
        """The headline rankings, or the board `vectors`, `scorers`, `systems`, `metrics` or
        `raters`; with `by`, within each slice. A filter such as `criterion="relevance"` names a
        column and the values to keep."""
        with self._board(board, dataset, by, filters) as found:
            return self._rows(found.table())

    def records(
        self,
        board: str | None = None,
        *,
        dataset: str | None = None,
        by: Names = None,
        **filters: Names,
    ) -> list[dict[str, Any]]:
        """`leaderboard`'s rows as dicts, which spares the time to load pandas."""
        with self._board(board, dataset, by, filters) as found:
            return found.records()

    @checked()
    def costs(
        self, board: Literal["systems", "vectors"], *, dataset: str | None = None
    ) -> list[dict[str, Any]]:
        """The rows of the view `system_costs` or `vector_costs`."""
        if not (view := {"systems": "system_costs", "vectors": "vector_costs"}.get(board)):
            raise UsageError(f'There are no costs of "{board}". Choose from systems, vectors.')
        with self._database.reading(self._named(dataset) or "") as session:
            return session.records(session.select(view))

    def sql(self, query: str, *parameters: object) -> Rows:
        """Run one query, which can write nothing. `parameters` are bound to its `?` marks."""
        journal.drain_for_reading(self._database)
        return self._rows(self._database.query(query, list(parameters)))

    @checked()
    def compare(
        self,
        a: str,
        b: str,
        *,
        dataset: str | None = None,
        board: str | None = None,
        metric: Names = None,
        measure: Names = None,
        scorer: Names = None,
        criterion: Names = None,
        level: str | None = None,
        by: Names = None,
        items: bool = False,
    ) -> Rows:
        """A verdict on two vector sets, scorers or systems, and with `by` within each slice too.
        `metric`, `measure` and `scorer` alike name what to compare them by. `items` gives every
        item instead, with `a`'s largest losses first."""
        metrics = as_list(metric) + as_list(measure) + as_list(scorer)
        asked = Asked(
            (a, b), self._one(dataset), board, metrics, as_list(criterion), level, as_list(by)
        )
        journal.drain_for_reading(self._database)
        compare = workflows.compare.items if items else workflows.compare.compare
        with self.lingering():
            return self._rows(compare(self._reading_runner(), asked))

    @checked()
    def gate(
        self,
        candidate: str,
        baseline: str | None = None,
        *,
        margin: float | Numbers = None,
        at_least: Numbers = None,
        at_most: Numbers = None,
        dataset: str | None = None,
        board: str | None = None,
        metric: Names = None,
        measure: Names = None,
        scorer: Names = None,
        criterion: Names = None,
        level: str | None = None,
        by: Names = None,
    ) -> "Decision[Rows]":
        """Whether the candidate is shown to be no worse than the baseline, give or take `margin`.

        `margin` is a number or, like the fixed bars `at_least` and `at_most`, maps rankings to
        numbers. The other arguments are those of `compare`.
        """
        names = (candidate,) if baseline is None else (candidate, baseline)
        margins = numbers_by_name(margin, "--margin")
        options = workflows.gate.GateOptions(
            margins.pop("", None),
            margins,
            named_numbers(at_least, "--at-least"),
            named_numbers(at_most, "--at-most"),
        )
        metrics = as_list(metric) + as_list(measure) + as_list(scorer)
        asked = Asked(
            names, self._one(dataset), board, metrics, as_list(criterion), level, as_list(by)
        )
        journal.drain(self._database)
        with self.lingering():
            return workflows.gate.gate(self._reading_runner(), asked, options).converted(self._rows)

    @checked(*CONNECTION)
    def neighbors(
        self,
        id: str | None = None,
        *,
        text: str | None = None,
        k: int = 5,
        vector_set: Names = None,
        dataset: str | None = None,
        remote: bool = False,
        **connection: Any,
    ) -> Rows:
        """An article's nearest articles under each vector set, or what each entrant finds for the
        new query `text`."""
        workflows.neighbors.check_request(id, text, k)
        named, sets = self._one(dataset), as_list(vector_set)
        if text is not None:
            with self._running(endpoint_of(remote, connection)) as runner:
                return self._rows(workflows.neighbors.of_text(runner, named, text, k, sets))
        workflows.neighbors.check(self._database, named, str(id), sets)
        self._complete(named, sets, endpoint_of(remote, connection))
        return self._rows(
            workflows.neighbors.neighbors(self._database, self.progress, named, str(id), k, sets)
        )

    @contextmanager
    def _board(
        self, name: str | None, dataset: str | None, by: Names, filters: Mapping[str, Names]
    ) -> Iterator[BoardRows]:
        given = {column: as_list(values) for column, values in filters.items()}
        journal.drain_for_reading(self._database)
        with self._database.reading() as session:
            datasets = catalog.datasets(session, self._named(dataset))
            yield leaderboard(session, datasets, name, as_list(by), given)
