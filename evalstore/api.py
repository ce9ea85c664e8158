"""The verbs of the command line, as methods of `Store`."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import fields
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar

import numpy as np
import pyarrow as pa

from evalstore import devices, registry, web, workflows
from evalstore.arguments import (
    as_list,
    as_path,
    checked,
    endpoint_of,
    extraction,
    kept_margins,
    named_numbers,
    numbers_by_name,
    only_given,
    prices,
    refuse_any,
    score_settings,
    split_moment,
)
from evalstore.boards.requests import Asked
from evalstore.endpoints.endpoint import CONNECTION, Endpoint
from evalstore.errors import UsageError
from evalstore.formats.reading.options import ReadOptions
from evalstore.jobs.progress import Progress
from evalstore.jobs.runner import Runner, running
from evalstore.jobs.workers import Workers
from evalstore.rating import journal
from evalstore.store import catalog
from evalstore.store.database import Database
from evalstore.workflows.leaderboard import BoardRows, leaderboard

if TYPE_CHECKING:
    import pandas as pd

    from evalstore.makers.vectors.text_model import Model
    from evalstore.verdicts.changes import Change
    from evalstore.verdicts.choices import Choice
    from evalstore.verdicts.decision import Decision

Rows = TypeVar("Rows")
StrPath = str | os.PathLike[str]
Names = str | Sequence[str] | None
Numbers = Mapping[str, float] | Names
Plugin = registry.Method | Callable[..., Any]


class Verbs(Generic[Rows]):
    """A store holds its file only during a call, so other programs can use it in between."""

    @checked()
    def __init__(
        self,
        path: StrPath = "evalstore.duckdb",
        *,
        dataset: str | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        wait: float = 60,
        quiet: bool = False,
    ) -> None:
        """`dataset` is the default for every call. `jobs` is the number of cores to use, and
        `scheduler` a Dask address to use in their place. `wait` is how many seconds to wait for
        another process to release the file. `quiet` drops notices and progress bars."""
        self.name = str(path)
        self.dataset = dataset
        self.jobs = jobs
        self.scheduler = scheduler
        self.progress = Progress(quiet=quiet)
        self._database = Database(Path(path), wait=wait, notify=self.progress.notify)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """There is nothing to close."""

    def on_commit(self, callback: Callable[[], None]) -> None:
        """Call back just before `ingest` or `remove` makes its change for good."""
        self._database.committing = callback

    def lingering(self) -> AbstractContextManager[None]:
        """Within the block, calls that follow each other closely open the file only once."""
        return self._database.lingering()

    @checked(*(field.name for field in fields(ReadOptions)))
    def ingest(
        self,
        kind: str,
        *sources: Any,
        dataset: str | None = None,
        name: str | None = None,
        replace: bool = False,
        patch: bool = False,
        prune: bool = False,
        dry_run: bool = False,
        keep_ratings: bool = False,
        lower_is_better: Names = None,
        higher_is_better: Names = None,
        **options: Any,
    ) -> Rows:
        """Check and store paths, data frames, Arrow tables, lists of dicts or arrays, all or
        nothing. `options` are the fields of `ReadOptions`, such as `column`, `judgment`, `where`
        and `ids`. Returns how many rows were added, replaced and unchanged."""
        read = ReadOptions(**options)
        rows = workflows.ingest.ingest(
            self._database,
            self.progress,
            kind,
            sources,
            read,
            dataset=self._named(dataset),
            replace=replace or patch,
            patch=patch,
            prune=prune,
            dry_run=dry_run,
            name=name,
            lower_is_better=as_list(lower_is_better),
            higher_is_better=as_list(higher_is_better),
            keep_ratings=keep_ratings,
        )
        return self._rows(rows)

    @checked(*CONNECTION)
    def score(
        self,
        *,
        dataset: str | None = None,
        metric: str | Plugin | Sequence[str | Plugin] | None = None,
        scorer: str | Plugin | Sequence[str | Plugin] | None = None,
        level: Names = None,
        measure: Names = None,
        by: Names = None,
        assist: Names | Mapping[str, str] = None,
        margin: Numbers = None,
        system: Names = None,
        split_at: str | date | None = None,
        seed: int | None = None,
        resamples: int | None = None,
        exact: bool | None = None,
        global_intervals: bool | None = None,
        click_window: float | None = None,
        device: str | None = None,
        remote: bool = False,
        dry_run: bool = False,
        **connection: Any,
    ) -> Rows:
        """Bring the leaderboards up to date, and return the headline ones.

        `metric`, `scorer` and `level` narrow the work; `measure` adds one, and `system` an earlier
        version. The other arguments are settings, which the dataset keeps. "none" drops `by`,
        `assist` or `margin`.

        Only `remote` lets texts be sent to an endpoint, which `connection` describes by `base_url`,
        `concurrency` and `timeout`. `dry_run` returns what that would send, and scores nothing.
        """
        settings = score_settings(
            by,
            assist,
            seed=seed,
            resamples=resamples,
            exact=exact,
            global_intervals=global_intervals,
            click_window=click_window,
        )
        request = workflows.score.ScoreOptions(
            [registry.name_of(registry.Metric, given) for given in as_list(metric)],
            [registry.name_of(registry.Scorer, given) for given in as_list(scorer)],
            as_list(level),
            as_list(measure),
            split_moment(split_at),
            settings,
            kept_margins(margin),
            as_list(system),
        )
        with self._running(endpoint_of(remote, connection), device) as runner:
            if dry_run:
                return self._rows(workflows.bills.bills(runner, self._named(dataset), request))
            workflows.score.score(runner, self._named(dataset), request)
        return self.leaderboard(dataset=dataset)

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

    def embed(
        self,
        method: str | Plugin,
        *,
        dataset: str | None = None,
        name: str | None = None,
        device: str | None = None,
        **options: Any,
    ) -> Rows:
        """Build vector sets. `options` are `text`, `pos`, `drop`, `drop_pattern`, `dictionary`,
        `user_dictionary` and the method's settings; lists make a grid. `openai` also takes
        `base_url`, `concurrency`, `timeout` and `dry_run`, and `shrink` and `fuse` take `from_`."""
        if method == "fuse":
            parents = as_list(options.pop("from_", None)) + as_list(options.pop("from", None))
            refuse_any({name: v for name, v in options.items() if v}, "is not for embed fuse.")
            with self._running() as runner:
                return self._rows(workflows.fuse.fuse(runner, self._one(dataset), name, parents))
        method = registry.name_of(registry.Embedder, method)
        remote = registry.find(registry.Embedder, method).remote
        connection = {name: options.pop(name, None) for name in CONNECTION if remote}
        with self._running(endpoint_of(remote, connection), device) as runner:
            return self._rows(
                workflows.embed.embed(runner, self._one(dataset), method, name, options)
            )

    @checked(*CONNECTION)
    def encode(
        self,
        vector_set: str,
        texts: str | Iterable[str],
        *,
        queries: bool = False,
        device: str | None = None,
        dataset: str | None = None,
        remote: bool = False,
        **connection: Any,
    ) -> np.ndarray:
        """A row for each text, in the space of a built set's stored vectors. With `queries`, the
        texts get the model's prefix for those. Nothing is stored."""
        with self._running(endpoint_of(remote, connection), device) as runner, runner.computing():
            model = workflows.encode.model_of(runner, self._one(dataset), vector_set)
            return model.encode(texts, queries=queries)

    @checked(*CONNECTION)
    def summarize(
        self,
        *,
        dataset: str | None = None,
        name: str | None = None,
        version: str | None = None,
        model: str | None = None,
        prompt: StrPath | None = None,
        samples: int | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        price: str | Sequence[float] | None = None,
        limit: int | None = None,
        every_article: bool | None = None,
        budget: int | None = None,
        theta: str | Plugin | None = None,
        optimizer: str | Plugin | None = None,
        unit: Literal["words", "chars"] | None = None,
        seed: int | None = None,
        time_limit: float | None = None,
        **connection: Any,
    ) -> Rows:
        """Write a summary of every topic, as a system or as one `version` of it.

        An LLM writes them if `model` names one. `prompt` is then a file, and `connection` is as for
        `grade`. Otherwise they are extracts within a `budget`, as the system `theta-optimizer`.
        """
        by_llm = only_given(
            prompt=as_path(prompt),
            samples=samples,
            temperature=temperature,
            max_tokens=max_tokens,
            price=prices(price),
            limit=limit,
            every_article=every_article,
        )
        of_extracts = only_given(
            budget=budget,
            theta=theta,
            optimizer=optimizer,
            unit=unit,
            seed=seed,
            time_limit=time_limit,
        )
        version = None if version is None else str(version)
        if model is None:
            refuse_any(by_llm | only_given(**connection), "is for --model, which has an LLM write.")
            recipe = extraction(**of_extracts)
            with self._running() as runner:
                named = self._one(dataset)
                rows = workflows.summarize.summarize(runner, named, name, version, **recipe)
            return self._rows(rows)

        refuse_any(of_extracts, "is for extracts, and not for --model.")
        options = workflows.write.WriteOptions(model=model, name=name, version=version, **by_llm)
        with self._running(endpoint_of(True, connection)) as runner:
            return self._rows(workflows.write.write(runner, self._one(dataset), options))

    @checked(*CONNECTION)
    def grade(
        self,
        criterion: str,
        *,
        model: str,
        pairs: Names = None,
        dataset: str | None = None,
        name: str | None = None,
        prompt: StrPath | None = None,
        scale: str | None = None,
        max_tokens: int | None = None,
        limit: int | None = None,
        lower_is_better: Names = None,
        higher_is_better: Names = None,
        dry_run: bool = False,
        **connection: Any,
    ) -> Rows:
        """Have an LLM grade every summary, as the scorer `model:criterion`; or choose between
        the two systems in `pairs`, as `model:criterion:pairs`. `prompt` is a file. `connection`
        is `base_url`, `concurrency` and `timeout`."""
        options = workflows.grade.GradeOptions(
            model,
            name,
            as_path(prompt),
            scale,
            max_tokens,
            limit,
            as_list(lower_is_better),
            as_list(higher_is_better),
        )
        with self._running(endpoint_of(True, connection | {"dry_run": dry_run})) as runner:
            named = self._one(dataset)
            if systems := as_list(pairs):
                rows = workflows.grade_pairs.grade_pairs(runner, named, criterion, systems, options)
            else:
                rows = workflows.grade.grade(runner, named, criterion, options)
        return self._rows(rows)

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

    @checked()
    def audit(self, *, dataset: str | None = None) -> Rows:
        """Duplicates, leaks and imbalance in a dataset's articles."""
        with self._running() as runner:
            return self._rows(workflows.audit.audit(runner, self._one(dataset)))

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
            "lower_is_better": as_list(lower_is_better),
            "higher_is_better": as_list(higher_is_better),
        }
        chosen = web.judge.JudgeOptions(task, as_list(criteria) + as_list(criterion), **options)
        named = self._one(dataset)
        with self._running() as runner:
            follower = web.judge.prepare(runner, named, chosen)
        if chosen.export is None:
            web.judge.serve(follower, chosen, self.progress)
        else:
            web.judge.export(follower, chosen, self.progress)

    @checked()
    def status(self, *, dataset: str | None = None) -> Rows:
        """What is stored, and what is outdated."""
        return self._rows(
            workflows.status.status(self._database, self.progress, self._named(dataset))
        )

    @checked()
    def remove(
        self,
        what: str,
        name: Names = None,
        *,
        dataset: str | None = None,
        yes: bool = False,
        dry_run: bool = False,
    ) -> Rows:
        """Delete one or more things and what depends on them, and return how many rows that is.
        Ratings are deleted only with `yes`."""
        database, named = self._database, self._named(dataset)
        names = [str(each) for each in as_list(name)]
        return self._rows(
            workflows.remove.remove(
                database, self.progress, named, what, names, yes=yes, dry_run=dry_run
            )
        )

    @checked(*CONNECTION)
    def export(
        self,
        what: str,
        path: StrPath,
        *,
        dataset: str | None = None,
        name: str | None = None,
        format: str = "parquet",
        force: bool = False,
        remote: bool = False,
        **connection: Any,
    ) -> Rows:
        """Write a view or one kind of input to a file, or all `inputs` to a folder in `format`.

        For the entrant `name`: `run` is its results, `vectors` in the format `npy` are an array in
        the set's own precision, and `model` is a folder that `load_model` reads.
        """
        path = Path(path)
        workflows.export.check_path(self._database, path)
        endpoint = endpoint_of(remote, connection)
        if what == "vectors" and name:
            self._complete(self._one(dataset), [name], endpoint)
        is_an_array = what == "vectors" and (format == "npy" or path.suffix.lower() == ".npy")
        if what in ("run", "model") or is_an_array:
            with self._running(endpoint) as runner:
                ship = getattr(workflows.shipping, what)
                files = ship(runner, self._one(dataset), name, path, force)
        else:
            files = workflows.export.export(
                self._database,
                self._named(dataset),
                what,
                path,
                name=name,
                format=format,
                force=force,
            )
        return self._rows(workflows.export.listed(files))

    @checked()
    def check(self, *, dataset: str | None = None, repair: bool = False) -> Rows:
        """Verify digests and references, and return the problems. `repair` accepts edits."""
        return self._rows(
            workflows.check.check(
                self._database, self.progress, self._named(dataset), repair=repair
            )
        )

    @checked()
    def demo(self, *, dataset: str | None = None, copy: str | Path | None = None) -> Rows:
        """Ingest and score the bundled examples. A store that holds other data is refused.

        With `copy`, only copy their files to that new folder, and list them.
        """
        if copy is not None:
            return self._rows(workflows.demo.copy(Path(copy)))
        workers = Workers(self.jobs, self.scheduler)
        with self.lingering(), closing(workers):
            workflows.demo.demo(self._database, self.progress, workers, self._named(dataset))
            return self.leaderboard(dataset=dataset)

    def _rows(self, table: pa.Table) -> Rows:
        raise NotImplementedError

    def _named(self, dataset: str | None) -> str | None:
        return self.dataset if dataset is None else dataset

    def _one(self, dataset: str | None) -> str:
        with self._database.reading() as session:
            return catalog.one_dataset(session, self._named(dataset))

    @contextmanager
    def _board(
        self, name: str | None, dataset: str | None, by: Names, filters: Mapping[str, Names]
    ) -> Iterator[BoardRows]:
        given = {column: as_list(values) for column, values in filters.items()}
        journal.drain_for_reading(self._database)
        with self._database.reading() as session:
            datasets = catalog.datasets(session, self._named(dataset))
            yield leaderboard(session, datasets, name, as_list(by), given)

    def _complete(self, dataset: str, sets: list[str], endpoint: Endpoint | None) -> None:
        """Have costly models encode the articles that no result has needed."""
        names = workflows.encode.partial_sets(self._database, dataset, sets)
        if names and self._database.workspace.writable:
            with self._running(endpoint) as runner:
                workflows.encode.complete(runner, dataset, names)

    def _reading_runner(self) -> Runner:
        """For a verb that stores nothing, and so need not wait for another command's turn."""
        return Runner(self._database, self.progress, Workers(1, None))

    @contextmanager
    def _running(
        self, endpoint: Endpoint | None = None, device: str | None = None
    ) -> Iterator[Runner]:
        if device:
            devices.chosen(device)
        if endpoint:
            endpoint.notify = self.progress.notify
        with running(self._database, self.progress, Workers(self.jobs, self.scheduler)) as runner:
            journal.drain(self._database)
            runner.endpoint = endpoint
            runner.device = device
            yield runner


@checked("folder", *CONNECTION)
def load_model(
    folder: StrPath, *, device: str | None = None, remote: bool = False, **connection: Any
) -> "Model":
    """What `export model` wrote. Its `encode` gives the set's vectors, with no store."""
    return workflows.shipping.load_model(Path(folder), device, endpoint_of(remote, connection))


class Store(Verbs["pd.DataFrame"]):
    """One DuckDB file of inputs and leaderboards. Results are pandas data frames."""

    def _rows(self, table: pa.Table) -> "pd.DataFrame":
        import pandas as pd

        # A rank that is missing should not turn the others into floats.
        gaps = {field.type for field in table.schema if pa.types.is_integer(field.type)}
        frame: pd.DataFrame = table.to_pandas(types_mapper=dict.fromkeys(gaps, pd.Int64Dtype()).get)
        return frame


class ArrowStore(Verbs[pa.Table]):
    """The same, with Arrow tables as results."""

    def _rows(self, table: pa.Table) -> pa.Table:
        return table
