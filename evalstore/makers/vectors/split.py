"""Which articles are trained on, and which are evaluated."""

from datetime import datetime
from typing import Any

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


def renew_if_due(runner: Runner, dataset: str, split_at: datetime | None = None) -> None:
    with runner.reading(dataset) as session:
        is_due = catalog.is_due(session, "split")
        stored_cut = catalog.settings(session)["split_at"]
    if is_due or split_at not in (None, stored_cut):
        with runner.writing(dataset) as session:
            note = renew(session, split_at)
        runner.progress.notify(f"{dataset}: {note}.")


def follow_articles(session: Session) -> str | None:
    """Renew a split that the transaction has outdated, and say how."""
    digests.refresh(session)
    last = catalog.last_run(session, "split")
    return renew(session, None) if last and State(last.state).due else None


def renew(session: Session, split_at: datetime | None) -> str:
    """Put every article on a side, and say how. A `split` column wins, then dates, then a seed."""
    total, marked, dated, first, last = session.rows(
        "select count(*), count(split), count(published_at), min(published_at), max(published_at) "
        f"from {_ARTICLES}"
    )[0]
    if split_at and (marked or not dated):
        cause = "has a split column, which wins" if marked else "has no dates"
        raise UsageError(f'--split-at cannot apply: the dataset "{session.dataset}" {cause}.')
    settings: dict[str, Any] = {}
    if marked:
        method = "split_column"
        how = "by the split column"
        _assign(session, "coalesce(split, 'train')")
        if marked < total:
            how += f"; {total - marked:,} with no value there are trained on, never evaluated"
    elif dated and (cut := split_at or _cut(session, first, last, 2 * dated >= total)):
        method = "split_in_time"
        how = f"from {cut:%F %T} UTC"
        settings = {"cut": str(cut)}
        session.update(tables.datasets, {"split_at": cut})
        _assign(session, f"if(published_at >= '{cut.isoformat()}', 'eval', 'train')")
        if dated < total:
            how += f"; {total - dated:,} with no date are trained on, never evaluated"
    else:
        method = "split_by_seed"
        how = "drawn within each category"
        settings = {"split_seed": _draw(session)}
        if dated:
            how += f"; the dates of {dated:,} are too few or too alike to split by"
    evaluated = session.count(tables.splits, side="eval")
    if split_at and evaluated in (0, total):
        raise UsageError(
            f"--split-at {split_at:%F} leaves one side empty: the articles run from {first:%F} "
            f"to {last:%F}."
        )
    note = f"{evaluated:,} of {total:,} articles are evaluated, {how}"
    job = Job(session.dataset, "split", "split", method, settings)
    Reader(session, job.inputs).depend("articles", "split")
    session.insert(tables.runs, [job.run(Outcome(notes=joined(note)))])
    return note


def _assign(session: Session, side: str) -> None:
    session.delete(tables.splits)
    session.insert(tables.splits, f"select id as article_id, {side} as side from {_ARTICLES}")


def _cut(session: Session, first: datetime, last: datetime, mostly_dated: bool) -> datetime | None:
    """The stored cut while it has articles on both sides; else the start of the latest 30%."""
    cut: datetime | None = catalog.settings(session)["split_at"]
    if not (cut and first < cut <= last):
        cut = session.value(_LATEST_SHARE) if mostly_dated else None
    return cut


def _draw(session: Session) -> int:
    """Articles keep their sides; new ones fill each category's share in a seeded order."""
    previous = catalog.last_run(session, "split")
    if not previous or previous.method != "split_by_seed":
        session.delete(tables.splits)
    settings = catalog.settings(session)
    seed = int(settings["seed"] if settings["split_seed"] is None else settings["split_seed"])
    session.update(tables.datasets, {"split_seed": seed})
    session.insert(
        tables.splits,
        f"""
        with placed as (
            select articles.dataset, id, category, side from {_ARTICLES} as articles
            left join splits on splits.dataset = articles.dataset and article_id = id
        ),
        wanted as (
            select
                category as own,
                round({EVALUATED_SHARE} * count(*)) - count(*) filter (side = 'eval') as places
            from placed group by category
        )
        select id as article_id, if(
            row_number() over (partition by category order by md5('{seed} ' || id)) <= places,
            'eval', 'train'
        ) as side
        from placed join wanted on category is not distinct from own where side is null
        """,
    )
    return seed
