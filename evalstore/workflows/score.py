"""`score`: what was asked for, and which datasets have anything to do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from evalstore import registry, workflows
from evalstore.errors import UsageError, unknown
from evalstore.inputs.settings import CLICK_WINDOW, FEWEST_RESAMPLES, MOST, is_click_window
from evalstore.jobs.runner import Runner
from evalstore.makers import waking
from evalstore.makers.methods import record_methods
from evalstore.stats.agreement import ALL_MEASURES, LEVELS, OF_POINTS
from evalstore.store import catalog, versions
from evalstore.workflows.settled import Settled


@dataclass(frozen=True)
class ScoreOptions:
    """Empty lists mean everything."""

    metrics: Sequence[str] = ()
    scorers: Sequence[str] = ()
    levels: Sequence[str] = ()
    measures: Sequence[str] = ()
    split_at: datetime | timedelta | None = None
    """A date, or how long before the newest article."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Changes to the dataset's settings. They stay, so that all its entrants share them."""
    margins: dict[str, float] | None = None
    """The margins to keep, in place of any that are kept."""
    systems: Sequence[str] = ()
    """Earlier versions to bring up to date too."""

    def __post_init__(self) -> None:
        for name in self.metrics:
            registry.find(registry.Metric, name)
        for what, given, choices in (
            ("level", self.levels, LEVELS),
            ("measure", self.measures, (*ALL_MEASURES, *OF_POINTS)),
        ):
            for name in given:
                if name not in choices:
                    raise unknown(what, name, choices)
        for name, limit in MOST.items():
            if not 0 <= self.settings.get(name, 0) <= limit:
                raise UsageError(f"--{name} is a number from 0 to {limit:,}.")
        if 0 < self.settings.get("resamples", 0) < FEWEST_RESAMPLES:
            raise UsageError(f"--resamples is 0 for no intervals, or {FEWEST_RESAMPLES} or more.")
        if not is_click_window(self.settings.get("click_window", 1)):
            raise UsageError(f"--click-window is {CLICK_WINDOW}.")

    @property
    def of_vectors(self) -> bool:
        return bool(self.metrics) or not (self.scorers or self.levels or self.measures)

    @property
    def of_summaries(self) -> bool:
        return bool(self.scorers or self.levels or self.measures) or not self.metrics


def score(runner: Runner, only: str | None, options: ScoreOptions) -> None:
    with runner.reading() as session:
        borrowers = catalog.borrowers(session)
        # One that borrows a learned scorer comes after the one that fits it.
        datasets = sorted(catalog.datasets(session, only), key=lambda name: name in borrowers)
        if (
            options.split_at
            or options.margins
            or options.systems
            or options.settings.get("sliced_by")
            or options.settings.get("assisted")
        ):
            catalog.one_dataset(session, only)
    for dataset in datasets:
        if options.systems:
            with runner.reading(dataset) as session:
                named = versions.known(session, options.systems)
            waking.wake(runner, dataset, named)
        if _renewed(runner, dataset, options):
            continue
        changed = f"{dataset}: its inputs changed while it was being scored"
        # What has arrived since is not what the user agreed to send.
        if not runner.endpoint:
            runner.progress.notify(f"{changed}, so it is scored once more.")
        if runner.endpoint or not _renewed(runner, dataset, options):
            runner.progress.fail(f"{changed}. Run evalstore score again.")


def _renewed(runner: Runner, dataset: str, options: ScoreOptions) -> bool:
    """Bring a dataset up to date. Returns False if its inputs changed meanwhile."""
    record_methods(runner, dataset)
    settled = Settled(runner, dataset, repr(options))
    if settled.recalled():
        return True
    return settled.after(partial(workflows.renewal.renew, runner, dataset, options))
