"""The scorers of the registry: the built-in ones and the plugins."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from evalstore import registry
from evalstore.errors import UsageError, unknown
from evalstore.jobs.job import Job, is_installed
from evalstore.jobs.runner import Runner
from evalstore.makers.scorers import scoring
from evalstore.makers.scorers.scorer import Loaded, Scorer
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.summaries.topic import Text, Topic

_KIND = "function"


def offered(session: Session) -> Iterator[Scorer]:
    installed = {
        name: _scorer(method) for name, method in registry.available(registry.Scorer).items()
    }
    for name, kind, needs in session.find(tables.scorers, "scorer", "kind", "needs"):
        family, _, model = name.partition("@")
        with_model = installed[family].with_model if family in installed else None
        if model and with_model:
            with suppress(UsageError):  # It may no longer take that model.
                yield with_model(model)
        elif kind == _KIND and name not in installed:
            gone = "its plugin is not installed"
            yield Scorer(name=name, kind=_KIND, needs=tuple(needs), obstacle=gone)
    yield from installed.values()


def _scorer(method: registry.Scorer, model: str | None = None) -> Scorer:
    if model and method.models and model not in method.models:
        raise unknown(f"model for {method.name}", model, method.models)
    return Scorer(
        name=f"{method.name}@{model}" if model else method.name,
        kind=_KIND,
        needs=tuple(method.needs),
        makers=scoring.makers,
        load=partial(_load, method, model),
        is_heavy=method.heavy,
        method=method,
        runs_unasked=method.default and not model,
        obstacle=_missing_library(method),
        with_model=partial(_scorer, method) if method.heavy else None,
        as_theta=None if method.heavy else _loaded(method, method.bound).theta,
    )


def _missing_library(method: registry.Scorer) -> str | None:
    missing = [library for library in method.libraries if not is_installed(library)]
    if not missing:
        return None
    wanted = '"evalstore[neural]"' if registry.is_built_in(method) else " ".join(missing)
    return f"it needs pip install {wanted}"


def _load(
    method: registry.Scorer, model: str | None, runner: Runner, job: Job, folder: Path
) -> Loaded:
    job.settings = {**method.described, **job.settings}
    job.libraries = method.libraries or job.libraries
    with runner.reader(job) as reader:
        reader.depend(*method.digests)
    if method.heavy:
        return _loaded(method, method.bound(model=model, device=runner.device))
    return _loaded(method, method.bound)


def _loaded(method: registry.Scorer, function: Callable[[Text, Topic], Any]) -> Loaded:
    return Loaded(function, tuple(method.needs), method.higher_is_better)
