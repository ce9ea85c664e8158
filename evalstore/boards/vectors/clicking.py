"""The evidence of a click log: how well an entrant foresees what each reader opens next."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evalstore.boards.evidence import Evidence, Items, NoEvidence, Rows
from evalstore.boards.vectors import searches, yardsticks
from evalstore.boards.vectors.measures import common_fields
from evalstore.jobs.runner import Runner
from evalstore.notes import Note, Notes, joined
from evalstore.registry import Metric
from evalstore.stats.estimate import Estimate
from evalstore.stats.intervals import mean_of_items
from evalstore.store import search_inputs
from evalstore.store.entrants import Entrant
from evalstore.store.reader import Input, Reader
from evalstore.store.results import Key
from evalstore.vectors.matrix import Matrix
from evalstore.vectors.metrics import clicks
from evalstore.vectors.metrics.clicks import Log, Placer, Steps, Traffic
from evalstore.vectors.metrics.retrieval import Found

MOST_CLICKS = 100_000
"""Past so many, the steps are those of a sample of the users. Candidates come from all clicks."""
_MOST_STEPS_OF_ONE = 1000
_IN_MEMORY = 100_000_000
"""A set with up to so many values is held in memory, as the candidates change by the hour."""

_CLICKED = """
    select id, row_number() over (order by id) - 1 as row from articles
    where dataset = :dataset and id in (select article from clicks where dataset = :dataset)
"""
_HOUR = "epoch_us(date_trunc('hour', time)) // 3600000000"
_TRAFFIC = f"""
    select {_HOUR} as hours, row as articles, count(*) as counts
    from clicks join ({_CLICKED}) on id = article
    where dataset = :dataset group by all order by hours
"""
# Each user counts once, so a few steps of one who has very many are enough.
_USERS = f"""
    with counted as (
        select "user", least(count(*), {_MOST_STEPS_OF_ONE}) as clicks from clicks
        where dataset = :dataset group by all having count(*) > 1
    )
    select
        "user", row_number() over in_turn - 1 as number, count(*) over () as total,
        :exact or sum(clicks) over in_turn <= {MOST_CLICKS} as is_drawn
    from counted window in_turn as (order by md5("user")) qualify is_drawn
"""
# Of two clicks at the same time, nobody knows which came first. Such a step has no `firsts`.
_STEPS = f"""
    with timed as (
        select number, time, article, count(*) over (partition by number, time) > 1 as is_tied
        from clicks join users using ("user") where dataset = :dataset
    ),
    paired as (
        select
            *, lag(article) over in_turn as earlier, time - lag(time) over in_turn as pause,
            is_tied or lag(is_tied) over in_turn as is_unclear
        from timed window in_turn as (partition by number order by time, article)
    ),
    steps as (
        from paired where pause <= interval 30 minutes and earlier != article
        qualify :exact or {_MOST_STEPS_OF_ONE} >= row_number() over (
            partition by number order by md5(time::varchar), article
        )
    ),
    clicked as ({_CLICKED})
    select number as users, {_HOUR} as hours, one.row as firsts, other.row as seconds
    from steps left join clicked as one on one.id = earlier and not is_unclear
    left join clicked as other on other.id = article
    order by hours, users, time, article
"""


class _Clicks(NamedTuple):
    log: Log
    ids: pa.Array
    """The id of the article that each of the log's row numbers stands for."""
    users: np.ndarray
    """The user of each step that has an answer, from 0 and without gaps."""
    by_chance: Found
    notes: Notes
    inputs: set[Input]


def _read(reader: Reader) -> _Clicks:
    session = reader.session
    reader.depend("clicks", "texts")
    exact = reader.setting("exact")
    window = round(24 * (reader.setting("click_window") or 1))
    ids = session.table(f"{_CLICKED} order by row")["id"].combine_chunks()
    users = session.table(_USERS, exact=exact)
    with session.viewing("users", users):
        every_step = session.table(_STEPS, exact=exact)
    steps = Steps(*map(np.asarray, every_step.drop_null().columns))
    traffic = Traffic(*map(np.asarray, session.table(_TRAFFIC).columns))
    log = Log(steps, traffic, len(ids), window)

    stepping, by_chance = log.found(clicks.by_chance)
    notes = [Note("click_steps", some=len(stepping), all=len(every_step))]
    if len(users) and len(users) < (total := users["total"][0].as_py()):
        notes.append(Note("sampled_users", some=len(users), all=total))
    numbers = np.unique(stepping, return_inverse=True)[1]
    return _Clicks(log, ids, numbers, by_chance, tuple(notes), reader.inputs)


@dataclass(kw_only=True)
class _Foresight(Evidence):
    """An item is a user, who is known here only by a number."""

    metrics: dict[str, Metric]
    clicks: _Clicks
    place: Placer
    resampling: Mapping[str, Any]
    notes: Notes

    def estimates(self, keys: list[Key], rows: Rows) -> dict[Key, Estimate]:
        estimates = {}
        for key in keys:
            mean = mean_of_items(self._by_user(key, self._found), **self.resampling)
            chance = self._by_user(key, self.clicks.by_chance).mean()
            estimates[key] = replace(mean, chance=chance).noted(self.notes)
        return estimates

    def items(self, key: Key) -> Items:
        return Items(np.arange(len(self.ids)), self._by_user(key, self._found))

    @cached_property
    def _found(self) -> Found:
        return self.clicks.log.found(self.place)[1]

    def _by_user(self, key: Key, found: Found) -> np.ndarray:
        users = self.clicks.users
        return np.bincount(users, self.metrics[key.metric].bound(found)) / np.bincount(users)


class Gatherer:
    """Reads the log once, for all entrants."""

    def __init__(self, runner: Runner, dataset: str, folder: Path) -> None:
        self._runner = runner
        self._dataset = dataset
        self._folder = folder

    @cached_property
    def _clicks(self) -> _Clicks:
        with self._runner.reading(self._dataset) as session:
            return _read(Reader(session))

    def evidence(self, metrics: list[Metric], entrant: Entrant) -> Evidence:
        read = self._clicks
        with self._runner.reading(self._dataset) as session:
            reader = Reader(session, set(read.inputs))
            search_inputs.identify(reader, entrant)
            resampling = reader.resampling()
            common = common_fields(reader, metrics, resampling)
            if not len(read.users):
                return NoEvidence(why=Estimate.undefined(Note("no_steps")), **common)
            path = self._folder / uuid.uuid4().hex
            place, lacking = self._placer(reader, entrant, path)
        if lacking:
            why = Estimate.undefined(lacking, unranked="incomplete")
            return NoEvidence(why=why, files=(path,), **common)
        return _Foresight(
            ids=pa.array([f"reader {number + 1}" for number in range(read.users.max() + 1)]),
            metrics={metric.name: metric for metric in metrics},
            clicks=read,
            place=place,
            resampling=resampling,
            notes=joined(read.notes, entrant.notes),
            files=(path,),
            **common,
        )

    def _placer(self, reader: Reader, entrant: Entrant, path: Path) -> tuple[Placer, Notes]:
        """How an entrant ranks the candidates and, if it lacks some, the notes that unrank it."""
        ids = self._clicks.ids
        if entrant.kind == "baseline" and entrant.method == "popular":
            return clicks.by_popularity, ()
        if entrant.kind == "baseline":
            return partial(clicks.by_date, search_inputs.days(reader, ids)), ()
        on_disk, has_vector = reader.vectors(entrant.name, ids, path)
        vectors: Matrix = on_disk[:] if np.prod(on_disk.shape) <= _IN_MEMORY else on_disk
        similarity = searches.similarity(reader.session, entrant.name)
        place = partial(clicks.by_nearness, vectors, similarity)
        return place, yardsticks.lacking("lacks_clicked", has_vector)
