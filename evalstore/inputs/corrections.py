"""What becomes of ratings, imported scores and imported vectors when their texts are replaced.

They stay with the old text, and count again if that returns. If the new text only corrects the
old one, they are copied to it: with --keep-ratings, or where it only loses its markup.
"""

from itertools import product

from evalstore.inputs.merge import Merge
from evalstore.store import earlier_vectors, sources, tables
from evalstore.store.session import Session
from evalstore.store.table import Table

_IN_DATASET = "dataset = :dataset"
_SUBJECTS = {
    tables.judgments: "topic, system, criterion, rater",
    tables.preferences: "topic, a, b, criterion, rater",
    tables.imported_scores: "topic, system, scorer",
    tables.model_preferences: "topic, a, b, scorer",
}
_HOW_TO_KEEP = (
    "They return if the texts do. If these were corrections, ingest the old texts again, and then "
    "the new ones with --keep-ratings"
)


def of_summaries(merge: Merge) -> None:
    """Call this before the new summaries are stored."""
    _fill_in_texts(merge)
    session = merge.session
    # With --replace, a summary that comes again is of the present sources.
    again = "written_for is not null and (topic, system) in (select topic, system from incoming)"
    if merge.options.replace and session.first(tables.summaries, where=again):
        session.update(tables.summaries, {"written_for": None}, again)
    session.hold(
        "new_summaries",
        f"""
        select distinct
            topic, system, old.text_digest as earlier, new.text_digest as digest,
            {merge.options.keep_ratings} or earlier is not distinct from original_digest as corrects
        from incoming as new join stored as old using (topic, system)
        where old.text_digest != new.text_digest
        """,
    )
    if not session.value("select count(*) from new_summaries"):
        return
    lapsing = "(topic, system) in (select topic, system from new_summaries where not corrects)"
    if count := session.count("counted_judgments", where=lapsing):
        merge.notify(f"Ratings that stay with the replaced texts: {count:,}. {_HOW_TO_KEEP}.")
    session.execute("delete from new_summaries where not corrects")
    merge.tell(_copy_to_summaries(session), "Ratings and scores kept for the corrected summaries")


def _copy_to_summaries(session: Session) -> int:
    # Some ratings count only because another system wrote the same text, so the view is read.
    ratings = f"""
        select topic, system, criterion, rater, value, digest as text_digest,
            false as superseded, false as blind, sources_digest, false as lapsed
        from (from counted_judgments where {_IN_DATASET}) join new_summaries using (topic, system)
        left join {sources.PRESENT} using (topic)
        where [topic, digest, criterion, rater] not in (
            select [topic, text_digest, criterion, rater] from stored_judgments
            where {_IN_DATASET} and blind and not superseded and not lapsed
        )
    """
    scores = f"""
        select scores.* exclude (dataset) replace (digest as text_digest)
        from imported_scores as scores join new_summaries using (topic, system)
        where {_IN_DATASET} and text_digest = earlier and not lapsed
    """
    copies = {
        tables.judgments: ratings,
        tables.imported_scores: scores,
        tables.preferences: _corrected_choices(tables.preferences) + " and not superseded",
        tables.model_preferences: _corrected_choices(tables.model_preferences),
    }
    return sum(_add_unless_rated(session, table, rows) for table, rows in copies.items())


def _corrected_choices(table: Table) -> str:
    """SQL for a table's choices, with the digests of the corrected texts."""
    first, second = (f"split_part(text_digest, '-', {side})" for side in (1, 2))
    return f"""
        select choices.* exclude (dataset) replace (
            coalesce(one.digest, {first}) || '-' || coalesce(other.digest, {second}) as text_digest
        )
        from {table.name} as choices
        left join new_summaries as one
            on one.topic = choices.topic and one.system = a and one.earlier = {first}
        left join new_summaries as other
            on other.topic = choices.topic and other.system = b and other.earlier = {second}
        where {_IN_DATASET} and not lapsed
    """


def _add_unless_rated(session: Session, table: Table, rows: str) -> int:
    """A text that has been there before keeps the values that it has of its own."""
    key = f"[{_SUBJECTS[table]}, text_digest, sources_digest]::varchar"
    rated = f"select {key} from {table.name} where {_IN_DATASET}"
    if "superseded" in table.columns:
        rated += " and not superseded"
    return session.insert(table, f"from ({rows}) where {key} not in ({rated})")


def _fill_in_texts(merge: Merge) -> None:
    """A summary that was stored without its text keeps all that it has when the text arrives."""
    session = merge.session
    session.hold(
        "arrived",
        """
        select topic, system, old.text_digest as lacking, min(new.text_digest) as digest
        from incoming as new join stored as old using (topic, system)
        where old.text_digest ^@ 'n' and new.text_digest ^@ 't'
        group by all
        """,
    )
    if not session.value("select count(*) from arrived"):
        return
    same = "old.topic = new.topic and old.system = new.system and old.text_digest = new.lacking"
    for table in (tables.judgments, tables.imported_scores):
        session.update_from(table, "arrived", {"text_digest": "new.digest"}, same)
    filled = "replace(old.text_digest, new.lacking, new.digest)"
    chosen = "old.topic = new.topic and new.system = old.{}"
    for table, side in product((tables.preferences, tables.model_preferences), "ab"):
        session.update_from(table, "arrived", {"text_digest": filled}, chosen.format(side))
    arrived = "(topic, system, text_digest) in (select topic, system, lacking from arrived)"
    session.delete(tables.summaries, arrived)
    session.execute(f"delete from stored where {arrived}")


def remember_sources(merge: Merge) -> None:
    """Call this before new articles are stored, and `of_articles` after."""
    merge.session.hold("earlier_sources", f"from {sources.PRESENT}")


def of_articles(merge: Merge) -> None:
    session = merge.session
    title, body = (f"coalesce(original_{part}, {part}, '')" for part in ("title", "body"))
    as_typed = f"'t' || left(sha256(length({title}) || ' ' || {title} || {body}), 20)"
    session.hold(
        "new_articles",
        """
        select id, old.topic, old.text_digest as earlier,
            new.text_digest as digest
        from incoming as new join stored as old using (id)
        where new.text_digest != old.text_digest or new.topic != old.topic
        """,
    )
    stripped = (
        f"select id, {as_typed} from articles semi join new_articles using (id) where {_IN_DATASET}"
    )
    corrects = f"digest != earlier and (id, earlier) in ({stripped})"
    if merge.options.keep_ratings:
        corrects = "true"
    session.hold("new_articles", f"select *, {corrects} as corrects from new_articles")

    copied = _copy_to_sources(session)
    _mark_summaries(session)
    merge.tell(copied + _copy_similarities(session), "Ratings and scores kept for the new sources")
    # What was copied lapses too, but its copy counts.
    if (count := sources.follow(session) - copied) > 0:
        merge.notify(
            f"Ratings and scores that stay with the replaced sources: {count:,}. {_HOW_TO_KEEP}."
        )
    if count := earlier_vectors.follow_imported(
        session, "(from new_articles where digest != earlier)"
    ):
        merge.notify(
            f"Imported vectors that stay with the replaced texts: {count:,}. {_HOW_TO_KEEP}."
        )


def _copy_to_sources(session: Session) -> int:
    """A topic that only gains an article has lost none that its ratings were given against."""
    session.hold(
        "corrected",
        f"""
        select topic, earlier.sources_digest, present.sources_digest as digest
        from earlier_sources as earlier join {sources.PRESENT} as present using (topic)
        where earlier.sources_digest != digest
            and topic not in (select topic from new_articles where not corrects)
        """,
    )
    if not session.value("select count(*) from corrected"):
        return 0
    copied = 0
    for table in sources.GIVEN_AGAINST:
        rows = f"""
            select given.* exclude (dataset) replace (digest as sources_digest)
            from {table.name} as given join corrected using (topic, sources_digest)
            where {_IN_DATASET}
        """
        if "superseded" in table.columns:
            rows += " and not superseded"
        copied += _add_unless_rated(session, table, rows)
    return copied


def _mark_summaries(session: Session) -> None:
    """Note which sources each summary was written for, where those are replaced or are back.

    An earlier version must not be judged on an article that it never saw.
    """
    session.hold(
        "replaced",
        f"""
        select topic, earlier.sources_digest, present.sources_digest as digest
        from earlier_sources as earlier join {sources.PRESENT} as present using (topic)
        anti join corrected using (topic) where earlier.sources_digest != digest
        """,
    )
    if session.value("select count(*) from replaced"):
        written_for = "nullif(coalesce(old.written_for, new.sources_digest), new.digest)"
        changes = {"written_for": written_for}
        session.update_from(tables.summaries, "replaced", changes, "old.topic = new.topic")


def _copy_similarities(session: Session) -> int:
    if not session.value("select count(*) from new_articles where corrects"):
        return 0
    key = "[least(a, b), greatest(a, b), rater, text_digest]::varchar"
    return session.insert(
        tables.similarities,
        f"""
        with versions as (
            select id, text_digest as digest, coalesce(earlier, text_digest) as earlier
            from articles left join (from new_articles where corrects) using (id)
            where {_IN_DATASET}
        ),
        rated as (select * exclude (dataset) from stored_similarities
            where {_IN_DATASET} and not superseded
        ),
        copies as (
            select rated.* replace (pair_digest(one.digest, other.digest) as text_digest)
            from rated join versions as one on one.id = a join versions as other on other.id = b
            where text_digest = pair_digest(one.earlier, other.earlier)
        )
        from copies where {key} not in (select {key} from rated)
        """,
    )
