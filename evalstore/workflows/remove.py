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
from evalstore.registry import BY_PEOPLE
from evalstore.store import (
    catalog,
    digests,
    entrants,
    languages,
    sources,
    spool,
    tables,
    tiers,
    versions,
)
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.store.tables import TABLES
from evalstore.workflows import orphans

_RATERS_LABELS = "labels by raters"
RATINGS = {kind.table.called for kind in KINDS.values() if isinstance(kind, Rating)}
RATINGS.add(_RATERS_LABELS)
"""What the rows are called that go only with consent."""
_NAMED = (
    "dataset",
    "article",
    "vector-set",
    "run",
    "metric",
    "system",
    "scorer",
    "criterion",
    "rater",
    "label",
)
"""The targets that take names."""
_WHOLE = [*(name for name, kind in KINDS.items() if kind.removable), "duplicates"]
"""The targets that go as a whole, and take no name."""
_OFF_THE_BOARDS = [table for table in TABLES.values() if "entrant" not in table.identity]
"""All tables but those of results and tiers, whose rows go as orphans."""
_GONE = pa.schema({"rows": pa.string(), "count": pa.int64()})
# A copy that has summaries or labels of its own stays, since they would go with it.
_LOOSE_COPIES = """
    select id from duplicates join articles using (dataset, id)
    where dataset = :dataset
        and topic not in (select topic from stored_summaries where dataset = :dataset)
        and id not in (
            select article from relevance where dataset = :dataset
            union all select article from clicks where dataset = :dataset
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
    _check_request(target, names)
    if target in ("criterion", "label"):
        names = [fold_name(name) for name in names]
    if target == "dataset":
        dataset = names[0]
    with database.reading() as session:
        dataset = catalog.one_dataset(session, dataset)
        if target == "system" and (dry_run or not yes):
            _name_versions(session.on(dataset), names, progress, may_go=dry_run)
    journal.drain(database)

    def write(session: Session) -> Counter[str]:
        session = session.on(dataset)
        before = _row_counts(session)
        _delete(session, target, names, progress)
        _follow_deletion(session, dry_run)
        gone = before - _row_counts(session)
        if not yes and not dry_run:
            _refuse_to_lose_ratings(gone)
        return gone

    with database.workspace.turn(progress.notify), progress.bar(f"{dataset}: removing"):
        spool.drain(database)
        gone = database.change(write, keep=not dry_run)
    if target == "dataset" and not dry_run:
        shutil.rmtree(database.workspace.cache(dataset), ignore_errors=True)
    elif target == "vector-set" and not dry_run:
        models.forget_unused(database, dataset)
    return pa.table([list(gone), list(gone.values())], _GONE)


def prune(session: Session, kind: str, given: pa.Table) -> Counter[str]:
    """Delete the articles or rules that are not among the `given` rows, for `ingest --prune`."""
    before = _row_counts(session)
    if kind == "articles":
        with session.viewing("given", given):
            session.hold(
                "going",
                session.select(tables.articles, "id", where="id not in (select id from given)"),
            )
        _delete_going_articles(session)
    else:
        names = session.counts(tables.rules, "scorer").keys() - set(given["scorer"].to_pylist())
        _delete_named(session, "scorer", sorted(names))
    if before != _row_counts(session):
        _follow_deletion(session, dry_run=False)
    gone = before - _row_counts(session)
    if lost := [rows for rows in gone if rows in RATINGS]:
        raise UsageError(f"--prune would delete {lost[0]}. Use evalstore remove, which asks first.")
    return gone


def _check_request(target: str, names: Sequence[str]) -> None:
    targets = [*_NAMED, *_WHOLE]
    if target not in targets:
        raise UsageError(f'Cannot remove "{target}". Choose from {", ".join(targets)}.')
    if target in _WHOLE and names:
        raise UsageError(f"remove {target} takes no name.")
    if target in _NAMED and not names:
        raise UsageError(f"remove {target} takes a name.")
    if target == "dataset" and len(names) > 1:
        raise UsageError("remove dataset takes one name.")


def _name_versions(
    session: Session, names: Sequence[str], progress: Progress, *, may_go: bool
) -> None:
    """Elsewhere a bare name is the latest version. Here it is all of them, which needs consent."""
    for name in names:
        count = len(session.counts(tables.series, "entrant", family=name))
        version = versions.resolved(session, name)
        if count > 1 and not may_go:
            raise UsageError(
                f'"{name}" has {count:,} versions. Name one, as in {version}, or pass --yes to '
                "remove them all."
            )
        if may_go and count <= 1 and version != name:
            progress.notify(f"{name} is {version}.")


def _row_counts(session: Session) -> Counter[str]:
    """How many rows the dataset has, by what a message calls them."""
    counts = Counter[str]()
    for table in TABLES.values():
        if table.called:
            counts[table.called] += session.count(table)
    counts[_RATERS_LABELS] = session.count(tables.relevance, "rater is not null")
    counts[str(tables.relevance.called)] -= counts[_RATERS_LABELS]
    return counts


def _refuse_to_lose_ratings(gone: Counter[str]) -> None:
    lost = [f"{count:,} {rows}" for rows, count in gone.items() if rows in RATINGS]
    if lost:
        raise UsageError(
            f"This would delete {' and '.join(lost)}, and the store may be their only copy. "
            "Export them first, then pass --yes."
        )


def _delete(session: Session, target: str, names: Sequence[str], progress: Progress) -> None:
    """Delete the target's own rows. Its results become orphans, and keep a history."""
    if target == "dataset":
        for table in TABLES.values():
            session.delete(table)
    elif target == "article":
        _delete_named_articles(session, names)
    elif target == "duplicates":
        _delete_duplicates(session, progress)
    elif target in ("run", "vector-set"):
        _delete_vector_sets(session, target, names)
    elif target == "system":
        _delete_systems(session, names)
    elif target in KINDS:
        KINDS[target].dependents(session)
        if target == "preferences":
            session.delete(tables.trend_points, "ranking ^@ 'preferred:'")
        if not session.delete(KINDS[target].table):
            raise _lacking(session, target)
    else:
        _delete_named(session, target, names)


def _delete_vector_sets(session: Session, target: str, names: Sequence[str]) -> None:
    """Delete the named sets, runs or fusions, and any others that are made from them."""
    known = entrants.of_vector_board(session)
    methods = dict(session.find(tables.searchers, "searcher", "method"))
    for name in names:
        if methods.get(name) == entrants.FUSE:
            continue  # A fusion goes by either word.
        its_target = "run" if name in methods else "vector-set"
        if its_target != target:
            raise _lacking(session, target, name)
    children = [name for name in known if set(names) & set(entrants.lineage(known, [name]))]
    for name in dict.fromkeys([*names, *children]):
        _delete_named(session, "searcher" if name in methods else "vector-set", [name])


def _delete_systems(session: Session, names: Sequence[str]) -> None:
    """A system's bare name stands for all its versions, and a version's for all its samples."""
    going = []
    for name in names:
        every_version = list(session.counts(tables.series, "entrant", family=name))
        going += every_version or [versions.resolved(session, name)]
    series = versions.series_of(session, going)
    _delete_named(session, "system", series)
    session.delete(tables.trend_points, system=going)


def _delete_named(session: Session, target: str, names: Sequence[str]) -> None:
    """Delete each row that has one of the names, in a column that names such a target."""
    for name in dict.fromkeys(names):
        for kind in KINDS.values():
            kind.spare(session, target, name)
        deleted = 0
        for table in _OFF_THE_BOARDS:
            for column in table.naming(target.replace("-", "_")):
                deleted += session.delete(table, "true", **{column: name})
        if target == "scorer":
            session.delete(tables.margins, ranking=name)
            session.delete(tables.trend_points, ranking=name)
        if target in ("criterion", "rater"):
            _forget_peoples_trend(session, name if target == "criterion" else None)
        if target == "metric":
            deleted += session.retire(tables.results, board="vectors", metric=name)
        if not deleted:
            raise _lacking(session, target, name)


def _forget_peoples_trend(session: Session, criterion: str | None) -> None:
    """An earlier version's points would go on counting ratings that are gone."""
    rankings = session.counts(tables.trend_points, "ranking")
    by_people = [name for name in rankings if name.startswith(BY_PEOPLE)]
    going = [name for name in by_people if criterion in (None, name.partition(":")[2])]
    session.delete(tables.trend_points, ranking=going)


def _delete_named_articles(session: Session, ids: Sequence[str]) -> None:
    with session.viewing("named", pa.table({"id": pa.array(ids, pa.string())})):
        session.hold("going", "from named")
    stored = "select id from articles where dataset = :dataset"
    unknown = session.value(f"select min(id) from going where id not in ({stored})")
    if unknown is not None:
        raise _lacking(session, "article", unknown)
    _delete_going_articles(session)


def _delete_duplicates(session: Session, progress: Progress) -> None:
    session.hold("going", _LOOSE_COPIES)
    _delete_going_articles(session)
    if staying := session.count("duplicates"):
        progress.notify(f"Duplicates that stay, as they have summaries or labels: {staying:,}.")


def _delete_going_articles(session: Session) -> None:
    """Delete each row that names an article whose id is in the temporary table `going`."""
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


def _follow_deletion(session: Session, dry_run: bool) -> None:
    """Bring what is left into line, in every dataset, since one may borrow a scorer."""
    sources.follow(session)
    versions.follow(session)
    for dataset in catalog.datasets(session):
        on_dataset = session.on(dataset)
        split.follow_articles(on_dataset)
        orphans.remove(on_dataset)
        if dataset == session.dataset:
            languages.settle(on_dataset)
        digests.refresh(on_dataset)
        if not dry_run:
            tiers.renew(on_dataset)


def _lacking(session: Session, target: str, name: str | None = None) -> UsageError:
    what = target if name is None else f'{target.replace("-", " ")} "{name}"'
    return UsageError(f'The dataset "{session.dataset}" has no {what}. See evalstore status.')
