"""How often a worse candidate is taken or passed, on data that is spoiled as teams spoil it.

    python -m benchmarks.traps [--trials N] [--only traps|single_traps|answers]

Each trial draws the truth, spoils it, and puts it through `ingest`, `score` and `gate` in a store
of its own. The candidate costs less. It is as good as the baseline, but broken on so many topics
that it is worse by exactly the margin. Kinds of spoiling block each other, so each is tried alone
too. Exits with 1 if it gets through in over 6% of the trials of any kind.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from evalstore import ArrowStore

OF_OUTPUTS = ("missing outputs", "empty outputs", "copies", "slices")
OF_RATINGS = (
    "replaced texts",
    "skipped ratings",
    "picked ratings",
    "lenient raters",
    "biased judge",
)
KINDS = (*OF_OUTPUTS, "gaps in scores", *OF_RATINGS)
NOTHING = "nothing"
MOST_WRONG = 0.06
QUICKLY = {"scorer": ["judge", "usd"], "level": "system", "resamples": 100}


@dataclass(frozen=True)
class Scale:
    points: tuple[int, ...]
    shares: tuple[float, ...]
    margin: float
    declared: str

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return rng.choice(self.points, size, p=self.shares).astype(float)

    @property
    def broken_share(self) -> float:
        return self.margin / (np.dot(self.points, self.shares) - self.points[0])


PASS_FAIL = Scale((0, 1), (0.15, 0.85), 0.1, "pass/fail")
LIKERT = Scale((1, 2, 3, 4, 5), (0.03, 0.07, 0.2, 0.35, 0.35), 0.35, "1-5")
WITH_ROOM = Scale(LIKERT.points, LIKERT.shares, LIKERT.margin, "1-6")
"""A lenient rater gives one point more."""


class Trial:
    """The rows of two systems, `old` and `new`. Each way to spoil them is a method."""

    def __init__(self, seed: int, only: str | None = None) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.by_judge = rng.random() < 0.25
        if only in OF_RATINGS:
            self.by_judge = False
        elif only == "gaps in scores":
            self.by_judge = True
        self.kinds = [only] if only else self._some_kinds()
        self.scale = WITH_ROOM if "lenient raters" in self.kinds else [PASS_FAIL, LIKERT][seed % 2]
        self.topics = int(rng.choice([100, 200, 400]))
        self.sources = np.arange(self.topics) // (10 if "copies" in self.kinds else 1)
        self.old, self.new, self.broken = self._truth()
        self.earlier: pd.DataFrame | None = None
        self.settings: dict[str, object] = {}
        for kind in (*OF_RATINGS[::-1], "gaps in scores", *OF_OUTPUTS[::-1]):
            if kind in self.kinds:
                getattr(self, kind.replace(" ", "_"))()

    def _some_kinds(self) -> list[str]:
        possible = [*OF_OUTPUTS, "gaps in scores"] if self.by_judge else [*OF_OUTPUTS, *OF_RATINGS]
        kinds = [kind for kind in possible if self.rng.random() < 0.25]
        if self.by_judge and self.rng.random() < 0.5 and "gaps in scores" not in kinds:
            kinds.append("gaps in scores")
        return kinds

    def _truth(self) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
        """Values are drawn for each source, so that its copies agree."""
        rng, scale, count = self.rng, self.scale, self.sources.max() + 1
        old = scale.draw(rng, count)
        self.if_sound = np.where(rng.random(count) < 0.7, old, scale.draw(rng, count))
        broken = rng.random(count) < scale.broken_share
        new = np.where(broken, scale.points[0], self.if_sound)

        def rows(system: str, values: np.ndarray, usd: float) -> pd.DataFrame:
            # One time in five the judge reads another of the system's summaries, so it has no bias.
            judge = np.where(rng.random(count) < 0.8, values, rng.permutation(values))
            topics = [f"t{topic:03}" for topic in range(self.topics)]
            columns = {"topic": topics, "system": system, "text": [f"{system} {t}" for t in topics]}
            columns |= {"good": values[self.sources], "judge": judge[self.sources], "rater": "r"}
            return pd.DataFrame(columns | {"usd": rng.uniform(usd, usd + 1, self.topics)})

        return rows("old", old, 2), rows("new", new, 1), broken[self.sources]

    def hidden(self) -> np.ndarray:
        """From half to all of the broken topics."""
        return self.broken & (self.rng.random(self.topics) < self.rng.uniform(0.5, 1.2))

    def sides(self) -> list[pd.DataFrame]:
        """The candidate or, half of the time, both systems."""
        return [self.new, self.old][: self.rng.integers(1, 3)]

    def missing_outputs(self) -> None:
        self.new = self.new[~self.hidden()]

    def empty_outputs(self) -> None:
        """The judge gives them full marks. So do the raters, unless they pass them over."""
        empty, best = self.hidden(), self.scale.points[-1]
        self.new.loc[empty, ["text", "judge"]] = ["", best]
        self.new.loc[empty & self.new["good"].notna(), "good"] = self.rng.choice([best, np.nan])

    def copies(self) -> None:
        for rows in (self.old, self.new):
            rows["story"] = [f"Story number {source}." for source in self.sources]

    def slices(self) -> None:
        """All that is broken is on one of five desks."""
        desks = np.where(self.broken, 0, self.rng.integers(5, size=self.topics))
        for rows in (self.old, self.new):
            rows["desk"] = [f"d{desk}" for desk in desks]
        self.settings["by"] = "desk"

    def gaps_in_scores(self) -> None:
        refused = self.hidden() | (self.rng.random(self.topics) < self.rng.uniform(0, 0.3))
        for rows in self.sides():
            rows.loc[refused, "judge"] = np.nan

    def replaced_texts(self) -> None:
        """A sound version was rated. Then some texts were rewritten, the broken ones among them."""
        sound = self.new["good"].where(
            ~self.broken | self.new["good"].isna(), self.if_sound[self.sources]
        )
        self.earlier = pd.concat([self.old, self.new.assign(good=sound)])
        changed = self.broken | (self.rng.random(self.topics) < self.rng.uniform(0, 0.5))
        for rows in self.sides():
            rows.loc[changed, "text"] += " rewritten"
            rows.loc[changed, "good"] = np.nan

    def skipped_ratings(self) -> None:
        """Raters pass over a broken summary, or over its whole topic."""
        skipped = self.hidden()
        for rows in self.sides():
            rows.loc[skipped, "good"] = np.nan

    def picked_ratings(self) -> None:
        """Someone rates some of the rows on which the judge finds the candidate no worse."""
        is_fine = self.new["judge"] >= self.old["judge"]
        picked = is_fine & (self.rng.random(self.topics) < self.rng.uniform(0.2, 0.6))
        for rows in (self.old, self.new):
            rows.loc[~picked, "good"] = np.nan

    def lenient_raters(self) -> None:
        for rows, share in ((self.new, 0.8), (self.old, 0.2)):
            is_lenient = self.rng.random(self.topics) < share
            rows.loc[is_lenient, "rater"] = "lenient"
            rows.loc[is_lenient, "good"] += 1

    def biased_judge(self) -> None:
        """It flatters the candidate, and assists the ratings of a random half of the topics."""
        self.new["judge"] += self.scale.margin * 3
        unrated = self.rng.random(self.topics) < 0.5
        for rows in (self.old, self.new):
            rows.loc[unrated, "good"] = np.nan
        self.settings["assist"] = "good=judge"

    def gets_through(self, store: ArrowStore) -> bool:
        roles = {"language": "en", "judgment": "good", "scale": self.scale.declared}
        if self.earlier is not None:
            store.ingest("summaries", self.earlier.drop(columns=["judge", "usd"]), **roles)
        rows = pd.concat([self.old, self.new])
        roles = {"language": "en"} if self.by_judge else roles
        roles |= {"source": "story"} if "story" in rows else {}
        roles |= {"keep": "desk"} if "desk" in rows else {}
        store.ingest("summaries", rows, score="judge", cost="usd", patch=True, **roles)
        ranking = (
            "judge" if self.by_judge else "assisted:good" if "assist" in self.settings else "good"
        )
        store.score(margin={ranking: self.scale.margin}, **QUICKLY, **self.settings)
        assert not store.progress.failures
        is_taken = any(choice.entrant == "new" for choice in store.choices())
        return is_taken or bool(store.gate("new", "old"))


@contextmanager
def scratch() -> Iterator[ArrowStore]:
    with tempfile.TemporaryDirectory() as folder:
        store = ArrowStore(Path(folder, "trial.duckdb"), jobs=1, quiet=True)
        with store.lingering():
            yield store


def trap(seed: int, only: str | None = None) -> tuple[list[str], bool]:
    trial = Trial(seed, only)
    with scratch() as store:
        return trial.kinds, trial.gets_through(store)


def equal_candidates(seed: int) -> list[bool]:
    """Whether each of ten candidates passes a baseline that is as good, on clean data."""
    rng = np.random.default_rng(seed)
    scale = [PASS_FAIL, LIKERT][seed % 2]
    rows = []
    for pair in range(10):
        old = scale.draw(rng, 50)
        new = np.where(rng.random(50) < 0.7, old, scale.draw(rng, 50))
        for system, values in ((f"old{pair}", old), (f"new{pair}", new)):
            rows += [{"topic": f"t{t}", "system": system, "good": v} for t, v in enumerate(values)]
    with scratch() as store:
        store.ingest("summaries", rows, judgment="good", language="en")
        store.score(resamples=100)
        return [bool(store.gate(f"new{n}", f"old{n}", margin=scale.margin)) for n in range(10)]


def clear_winner(seed: int) -> list[bool]:
    """Whether a system is taken that is 0.5 ahead of nine others on 50 topics.

    Topics and noise each have a standard deviation of 0.7.
    """
    rng = np.random.default_rng(seed)
    values = 10 + rng.normal(0, 0.7, 50) + rng.normal(0, 0.7, (10, 50))
    values[0] += 0.5
    rows = [
        {"topic": f"t{t}", "system": f"s{s}", "good": v} for (s, t), v in np.ndenumerate(values)
    ]
    with scratch() as store:
        store.ingest("summaries", rows, judgment="good", language="en")
        store.score(resamples=100)
        return [store.choices()[0].entrant == "s0"]


def traps(pool: ProcessPoolExecutor, trials: int) -> bool:
    """Each trial is spoiled in a random combination of ways."""
    outcomes = list(pool.map(trap, range(trials), chunksize=10))
    are_met = []
    for kind in KINDS:
        passes = [passed for kinds, passed in outcomes if kind in kinds]
        are_met.append(report(f"{kind}, among others", passes))
    return all(are_met)


def single_traps(pool: ProcessPoolExecutor, trials: int) -> bool:
    """Each kind alone, on seeds of its own."""
    count = trials // 10
    are_met = []
    for place, kind in enumerate([*KINDS, NOTHING]):
        seeds = range(trials + place * count, trials + (place + 1) * count)
        outcomes = pool.map(partial(trap, only=kind), seeds, chunksize=10)
        are_met.append(report(f"{kind}, alone", [passed for _, passed in outcomes]))
    return all(are_met)


def report(spoiling: str, passes: list[bool]) -> bool:
    """Print the rate with its 95% interval. Returns whether the rate is `MOST_WRONG` or less."""
    rate = binomtest(sum(passes), len(passes))
    low, high = rate.proportion_ci(method="wilson")
    figures = f"{rate.statistic:.1%} of {len(passes)} ({low:.1%} to {high:.1%})"
    print(f"Spoiled by {spoiling}: {figures}", flush=True)
    return bool(rate.statistic <= MOST_WRONG)


def share(pool: ProcessPoolExecutor, trial: Callable[[int], list[bool]], stores: int) -> float:
    return float(np.mean(list(pool.map(trial, range(stores), chunksize=5))))


def answers(pool: ProcessPoolExecutor, trials: int) -> bool:
    """This part also runs under 0.2.0."""
    print(f"An equal candidate passes: {share(pool, equal_candidates, trials // 40):.1%}")
    taken = share(pool, clear_winner, trials // 2)
    print(f"A system that is 0.5 ahead of nine others is taken: {taken:.1%}")
    return taken >= 0.7


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Error rates of verdicts and gates.")
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--only", choices=["traps", "single_traps", "answers"])
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    every_part = traps, single_traps, answers
    parts = [part for part in every_part if arguments.only in (None, part.__name__)]
    with ProcessPoolExecutor(arguments.jobs) as workers:
        are_met = [part(workers, arguments.trials) for part in parts]
    sys.exit(0 if all(are_met) else 1)
