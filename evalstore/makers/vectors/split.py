"""Which articles are trained on, and which are evaluated."""

from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

from evalstore.errors import UsageError
from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.notes import joined
from evalstore.store import catalog, digests, tables
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.store.states import State

EVALUATED_SHARE = 0.3
_ARTICLES = "(from articles where dataset = :dataset)"
_LATEST_SHARE = f"""
    with dates as (
        select
            published_at,
            sum(count(*)) over (order by published_at desc) / sum(count(*)) over () as share
        from {_ARTICLES} where published_at is not null group by published_at
    )
    select published_at from dates where share < 1
    order by abs(share - {EVALUATED_SHARE}), published_at limit 1
"""
_CENSUS = f"""
    select count(*), count(split), count(published_at), min(published_at), max(published_at)
    from {_ARTICLES}
"""


class _Census(NamedTuple):
    """What the dataset's articles offer to split by."""

    total: int
    marked: int
    """How many have a value in the `split` column."""
    dated: int
    first: datetime
    last: datetime
    """The earliest and latest dates, if any article is dated."""

    @classmethod
    def of(cls, session: Session) -> "_Census":
        return cls(*session.rows(_CENSUS)[0])

    @property
    def has_gaps(self) -> bool:
        """Whether only some articles have what the split goes by."""
        return 0 < (self.marked or self.dated) < self.total


class _Split(NamedTuple):
    """How the articles were put on their sides."""

    method: str
    settings: dict[str, Any]
    how: str
    """The same in words, for the run's note."""


class Renewed(NamedTuple):
    note: str
    has_gaps: bool
    """Whether some articles lack what the split went by."""


def renew_if_due(
    runner: Runner, dataset: str, split_at: datetime | timedelta | None = None
) -> None:
    """Renew a split that is missing or outdated, or is not cut at `split_at`."""
    with runner.reading(dataset) as session:
        if isinstance(split_at, timedelta):
            split_at = _start_of_latest(session, split_at)
        is_due = catalog.is_due(session, "split")
        stored_cut = catalog.settings(session)["split_at"]
    if is_due or split_at not in (None, stored_cut):
        with runner.writing(dataset) as session:
            note, has_gaps = renew(session, split_at)
        if split_at is not None or has_gaps:
            runner.progress.notify(f"{dataset}: {note}.")


def _start_of_latest(session: Session, days: timedelta) -> datetime:
    """The midnight from which so many days, that of the newest article too, are evaluated."""
    census = _Census.of(session)
    if not census.dated:
        raise UsageError(f'--split-at cannot apply: the dataset "{session.dataset}" has no dates.')
    return datetime.combine(census.last, time()) + timedelta(days=1) - days


def follow_articles(session: Session, *, has_moved: bool = False) -> str | None:
    """Renew a split that the transaction has outdated, or whose date it `has_moved`. Say how."""
    digests.refresh(session)
    last = catalog.last_run(session, "split")
    if last and (has_moved or State(last.state).due):
        return renew(session, None).note
    return None


def renew(session: Session, split_at: datetime | None) -> Renewed:
    """Put every article on a side, and say how. A `split` column wins, then dates, then a seed."""
    census = _Census.of(session)
    if split_at and (census.marked or not census.dated):
        cause = "has a split column, which wins" if census.marked else "has no dates"
        raise UsageError(f'--split-at cannot apply: the dataset "{session.dataset}" {cause}.')
    if census.marked:
        split = _by_column(session, census)
    elif cut := split_at or _usual_cut(session, census):
        split = _in_time(session, census, cut)
    else:
        split = _by_seed(session, census)
    evaluated = session.count(tables.splits, side="eval")
    if split_at and evaluated in (0, census.total):
        raise UsageError(
            f"--split-at {split_at:%F} leaves one side empty: the articles run from "
            f"{census.first:%F} to {census.last:%F}."
        )
    note = f"{evaluated:,} of {census.total:,} articles are evaluated, {split.how}"
    job = Job(session.dataset, "split", "split", split.method, split.settings)
    Reader(session, job.inputs).depend("articles", "split")
    session.insert(tables.runs, [job.run(Outcome(notes=joined(note)))])
    return Renewed(note, census.has_gaps)


def _by_column(session: Session, census: _Census) -> _Split:
    _assign(session, "coalesce(split, 'train')")
    how = "by the split column"
    if unmarked := census.total - census.marked:
        how += f"; {unmarked:,} with no value there are trained on, never evaluated"
    return _Split("split_column", {}, how)


def _in_time(session: Session, census: _Census, cut: datetime) -> _Split:
    session.update(tables.datasets, {"split_at": cut})
    _assign(session, f"if(published_at >= '{cut.isoformat()}', 'eval', 'train')")
    how = f"from {cut:%F %T} UTC"
    if undated := census.total - census.dated:
        how += f"; {undated:,} with no date are trained on, never evaluated"
    return _Split("split_in_time", {"cut": str(cut)}, how)


def _by_seed(session: Session, census: _Census) -> _Split:
    """Articles keep their sides; new ones fill each category's share in a seeded order."""
    previous = catalog.last_run(session, "split")
    if not previous or previous.method != "split_by_seed":
        session.delete(tables.splits)
    settings = catalog.settings(session)
    seed = int(settings["seed"] if settings["split_seed"] is None else settings["split_seed"])
    session.update(tables.datasets, {"split_seed": seed})
    session.insert(tables.splits, _drawn_sides(seed))
    how = "drawn within each category"
    if census.dated:
        how += f"; the dates of {census.dated:,} are too few or too alike to split by"
    return _Split("split_by_seed", {"split_seed": seed}, how)


def _assign(session: Session, side: str) -> None:
    """Put each article on the side that the SQL `side` gives."""
    session.delete(tables.splits)
    session.insert(tables.splits, f"select id as article_id, {side} as side from {_ARTICLES}")


def _usual_cut(session: Session, census: _Census) -> datetime | None:
    """The stored cut while it has articles on both sides; else the start of the latest 30%.

    None if fewer than half of the articles have a date for a new cut, or all have the same.
    """
    if not census.dated:
        return None
    stored: datetime | None = catalog.settings(session)["split_at"]
    if stored and census.first < stored <= census.last:
        return stored
    if 2 * census.dated < census.total:
        return None
    cut: datetime | None = session.value(_LATEST_SHARE)
    return cut


def _drawn_sides(seed: int) -> str:
    """SQL for a side for each article that has none."""
    return f"""
        with placed as (
            select articles.dataset, id, category, side from {_ARTICLES} as articles
            left join splits on splits.dataset = articles.dataset and article_id = id
        ),
        vacancies as (
            select
                category as vacant_category,
                round({EVALUATED_SHARE} * count(*)) - count(*) filter (side = 'eval') as places
            from placed group by category
        )
        select id as article_id, if(
            row_number() over (partition by category order by md5('{seed} ' || id)) <= places,
            'eval', 'train'
        ) as side
        from placed join vacancies on category is not distinct from vacant_category
        where side is null
    """
