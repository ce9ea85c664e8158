"""What a dataset holds, and what is outdated."""

from collections.abc import Iterator

from evalstore.store import boards, catalog, split
from evalstore.store.session import Session

Line = tuple[str, str | None, int | None, str, str | None]
"""kind, name, count, state, note."""


def lines(session: Session) -> Iterator[Line]:
    yield from _inputs(session)
    if last := split.latest(session):
        yield "split", None, None, "outdated" if last.outdated else "done", last.note
    sizes = _counts(session, "vectors", "vector_set")
    for made in catalog.vector_sets(session).values():
        yield "vector set", made.name, sizes.get(made.name, 0), made.status, made.note
    generated, sizes = catalog.summarizers(session), catalog.system_sizes(session)
    for system, count in sizes.items():
        if system not in generated:
            yield "system", system, count, "imported", None
    for made in generated.values():
        yield "system", made.name, sizes.get(made.name, 0), made.status, made.note
    yield from _scorers(session)
    for board in ("vectors", "scorers", "systems"):
        total, ranked, due = session.rows(
            f"select count(*), count(rank), count(*) filter (note like '%run evalstore score') "
            f"from {boards.VIEWS[board]} where dataset = :dataset"
        )[0]
        if total:
            note = f"{due:,} await evalstore score" if due else None
            yield "leaderboard", board, ranked, "outdated" if due else "done", note


def _counts(session: Session, table: str, column: str, condition: str = "true") -> dict[str, int]:
    return dict(
        session.rows(
            f"select {column}, count(*) from {table} where dataset = :dataset and {condition} "
            "group by 1 order by 1"
        )
    )


def _inputs(session: Session) -> Iterator[Line]:
    has = catalog.contents(session)
    yield "language", has.language, None, "set", None
    if has.articles:
        yield "articles", None, has.articles, "imported", f"{has.categories:,} categories"
    if has.references:
        yield "references", None, has.references, "imported", None
    for kind, name in [("judgments", "criterion"), ("similarities", "chosen")]:
        counting = _counts(session, kind, name)
        superseded = _counts(session, f"stored_{kind}", name, "superseded")
        for member, stored in _counts(session, f"stored_{kind}", name).items():
            count, replaced = counting.get(member, 0), superseded.get(member, 0)
            notes = [f"{replaced:,} superseded"] if replaced else []
            if detached := stored - count - replaced:
                notes.append(f"{detached:,} rate a text that was replaced, and do not count")
            yield kind, member, count, "imported", "; ".join(notes) or None


def _scorers(session: Session) -> Iterator[Line]:
    scored = _counts(session, "summary_scores", "scorer", "value is not null")
    due = _counts(session, "summary_scores", "scorer", "note like '%run evalstore score'")
    imported = _counts(session, "imported_scores", "scorer")
    for made in catalog.scorers(session).values():
        status, note, count = made.status, made.note, scored.get(made.name, 0)
        if status == "done" and made.name in due:
            status, note = "outdated", f"{due[made.name]:,} summaries await evalstore score"
        if status == "imported" and (detached := imported.get(made.name, 0) - count):
            note = f"{detached:,} score a text that was replaced, and do not count"
        yield "scorer", made.name, count, status, note
