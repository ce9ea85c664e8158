"""`remove`: delete a thing together with what depends on it."""

import shutil
from collections import Counter
from collections.abc import Sequence

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.formats.reading.header import fold_name
from evalstore.inputs import KINDS
from evalstore.inputs.ratings import Rating
from evalstore.jobs.progress import Progress
from evalstore.makers.vectors import models, split
from evalstore.rating import journal
from evalstore.store import catalog, digests, languages, sources, spool, tables, tiers
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.store.tables import TABLES
from evalstore.workflows import orphans

RATINGS = {kind.table.called for kind in KINDS.values() if isinstance(kind, Rating)}
"""What the rows are called that go only with consent."""
_NAMED = (
    "dataset",
    "article",
    "vector-set",
    "metric",
    "system",
    "scorer",
    "criterion",
    "rater",
    "label",
)
_WHOLE = [*(name for name, kind in KINDS.items() if kind.removable), "duplicates"]
# A copy that has summaries or labels of its own stays, since they would go with it.
_LOOSE_COPIES = """
    select id from duplicates join articles using (dataset, id)
    where dataset = :dataset
        and topic not in (select topic from summaries where dataset = :dataset)
        and id not in (
            select article from relevance where dataset = :dataset
            union all select unnest([a, b]) from related where dataset = :dataset
            union all select unnest([a, b]) from stored_similarities where dataset = :dataset
        )
"""


def remove(
    database: Database,
    progress: Progress,
    dataset: str | None,
    target: str,
    names: Sequence[str],
    *,
    yes: bool,
    dry_run: bool,
) -> pa.Table:
    """Returns how many rows of each kind go. Ratings go only with `yes`."""
    if target not in (*_NAMED, *_WHOLE):
        raise UsageError(f'Cannot remove "{target}". Choose from {", ".join([*_NAMED, *_WHOLE])}.')
    if target in _WHOLE and names:
        raise UsageError(f"remove {target} takes no name.")
    if target in _NAMED and not names:
        raise UsageError(f"remove {target} takes a name.")
    if target == "dataset" and len(names) > 1:
        raise UsageError("remove dataset takes one name.")
    if target in ("criterion", "label"):
        names = list(map(fold_name, names))
    with database.reading() as session:
        dataset = catalog.one_dataset(session, names[0] if target == "dataset" else dataset)
    journal.drain(database)

    def write(session: Session) -> Counter[str]:
        session = session.on(dataset)
        before = _sizes(session)
        if target in ("article", "duplicates"):
            _delete_articles(session, names, progress)
        else:
            for name in dict.fromkeys(names) or [None]:
                if not _delete(session, target, name):
                    raise _lacking(session, target, name)
        sources.follow(session)
        for each in map(session.on, catalog.datasets(session)):
            split.follow_articles(each)
            orphans.remove(each)
            if each.dataset == dataset:
                languages.settle(each)
            digests.refresh(each)
            if not dry_run:
                tiers.renew(each)
        gone = before - _sizes(session)
        lost = [f"{count:,} {rows}" for rows, count in gone.items() if rows in RATINGS]
        if lost and not (yes or dry_run):
            raise UsageError(
                f"This would delete {' and '.join(lost)}, and the store may be their only copy. "
                "Export them first, then pass --yes."
            )
        return gone

    with database.workspace.turn(progress.notify), progress.bar(f"{dataset}: removing"):
        spool.drain(database)
        gone = database.change(write, keep=not dry_run)
    if target == "dataset" and not dry_run:
        shutil.rmtree(database.workspace.cache(dataset), ignore_errors=True)
    elif target == "vector-set" and not dry_run:
        models.forget_unused(database, dataset)
    return pa.table(
        [list(gone), list(gone.values())], pa.schema({"rows": pa.string(), "count": pa.int64()})
    )


def _sizes(session: Session) -> Counter[str]:
    sizes = Counter[str]()
    for table in TABLES.values():
        if table.called:
            sizes[table.called] += session.count(table)
    return sizes


def _delete(session: Session, target: str, name: str | None) -> int:
    """Delete each row that names the thing. Its results become orphans, and keep a history."""
    if target in KINDS:
        KINDS[target].dependents(session)
        return session.delete(KINDS[target].table)
    if target == "dataset":
        return sum(map(session.delete, TABLES.values()))
    for kind in KINDS.values():
        kind.spare(session, target, str(name))
    deleted = sum(
        session.delete(table, "true", **{column: name})
        for table in TABLES.values()
        if table.identity[: len(tables.PLACE)] != tables.PLACE
        for column in table.naming(target.replace("-", "_"))
    )
    if target == "vector-set":
        for child in session.counts(tables.vector_sets, "vector_set", parent=name):
            _delete(session, target, child)
    if target == "metric":
        deleted += session.retire(tables.results, board="vectors", metric=name)
    return deleted


def _delete_articles(session: Session, ids: Sequence[str], progress: Progress) -> None:
    """With no `ids`, delete the copies of other articles."""
    if ids:
        with session.viewing("named", pa.table({"id": pa.array(ids, pa.string())})):
            session.hold("going", "from named")
    else:
        session.hold("going", _LOOSE_COPIES)
    stored = "select id from articles where dataset = :dataset"
    if unknown := session.value(f"select min(id) from going where id not in ({stored})"):
        raise _lacking(session, "article", unknown)

    going = "in (select id from going)"
    for table in TABLES.values():
        for column in table.naming("article"):
            session.delete(table, f"{column} {going}")
    session.delete(tables.relevance, f"article {going}")
    for table in (tables.probes, tables.earlier_vectors):
        session.delete(table, f"role != 'query' and id {going}")
    # Were they ingested again, every digest would be as before, with their vectors still gone.
    if session.value("select count(*) from going"):
        session.update(tables.vector_sets, {"run_id": None})
    if not ids and (left := session.count("duplicates")):
        progress.notify(f"Duplicates that stay, as they have summaries or labels: {left:,}.")


def _lacking(session: Session, target: str, name: str | None) -> UsageError:
    what = target if name is None else f'{target.replace("-", " ")} "{name}"'
    return UsageError(f'The dataset "{session.dataset}" has no {what}. See evalstore status.')
