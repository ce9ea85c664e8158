"""The verbs that run jobs."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import Any, Literal

import numpy as np

from evalstore import registry, workflows
from evalstore.api.arguments import (
    as_list,
    as_path,
    checked,
    endpoint_of,
    extraction,
    kept_margins,
    only_given,
    prices,
    refuse_any,
    score_settings,
    split_moment,
)
from evalstore.api.base import Names, Numbers, Plugin, Rows, StrPath
from evalstore.api.results import Results
from evalstore.endpoints.endpoint import CONNECTION
from evalstore.inputs.directions import Directions
from evalstore.jobs.workers import Workers


class Computing(Results[Rows]):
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
            Directions.of(as_list(lower_is_better), as_list(higher_is_better)),
        )
        with self._running(endpoint_of(True, connection | {"dry_run": dry_run})) as runner:
            named = self._one(dataset)
            if systems := as_list(pairs):
                rows = workflows.grade_pairs.grade_pairs(runner, named, criterion, systems, options)
            else:
                rows = workflows.grade.grade(runner, named, criterion, options)
        return self._rows(rows)

    @checked()
    def audit(self, *, dataset: str | None = None) -> Rows:
        """Duplicates, leaks and imbalance in a dataset's articles."""
        with self._running() as runner:
            return self._rows(workflows.audit.audit(runner, self._one(dataset)))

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
