"""Storing judgments, similarities and imported scores: values that belong to a rated text."""

from dataclasses import replace

from evalstore import registry
from evalstore.errors import InputError, UsageError
from evalstore.store import artifacts
from evalstore.store.intake import REPEATS, Intake
from evalstore.store.merge import Counts, Merge, Rule
from evalstore.store.staging import ArrowFile

_BY_RATER = """coalesce(' by "' || rater || '"', '')"""
_RATING_REMEDY = """if(
    rater is null,
    'If another person gave it, name them with --rater; to overwrite it, pass --replace.',
    'Pass --replace to overwrite it.'
)"""

JUDGMENTS = Rule(
    "stored_judgments",
    key="text_digest, topic, system, criterion, rater",
    content="value",
    label=f"""'the ' || criterion || ' rating of topic "' || topic || '", system "' || system
        || '"' || {_BY_RATER}""",
    scope="not superseded",
    several="rater is null or superseded",
    remedy=_RATING_REMEDY,
)
SIMILARITIES = replace(
    JUDGMENTS,
    table="stored_similarities",
    key="text_digest, least(a, b), greatest(a, b), rater",
    label=f"""'the rating of "' || a || '" and "' || b || '"' || {_BY_RATER}""",
)
SCORES = Rule(
    "imported_scores",
    key="text_digest, topic, system, scorer",
    content="value",
    label="""'the ' || scorer || ' score of topic "' || topic || '", system "' || system || '"'""",
)


def judgments(intake: Intake, staged: ArrowFile) -> Counts:
    merge = Merge(intake.session, JUDGMENTS, staged)
    _unblind(merge)
    _attach_summaries(merge)
    _tell_of_other_scales(intake)
    return _supersede(intake, merge)


def similarities(intake: Intake, staged: ArrowFile) -> Counts:
    merge = Merge(intake.session, SIMILARITIES, staged)
    intake.session.execute(
        """
        create or replace temp table incoming as
        with known as (select id, text_digest as digest from articles where dataset = :dataset)
        select
            incoming.*,
            pair_digest(one.digest, other.digest) as present_digest,
            case when one.id is null then a when other.id is null then b end as unknown
        from incoming
        left join known as one on one.id = a
        left join known as other on other.id = b
        """
    )
    merge.refuse(
        """'no article has the id "' || unknown || '". Ingest the articles first.'""",
        "incoming where unknown is not null",
    )
    intake.session.execute("alter table incoming drop column unknown")
    return _supersede(intake, merge)


def scores(intake: Intake, staged: ArrowFile) -> Counts:
    session = intake.session
    merge = Merge(session, SCORES, staged)
    names = dict(session.rows("select scorer, bool_or(lower_is_better) from incoming group by all"))
    computed = session.column(
        "select scorer from scorers where dataset = :dataset and not imported"
    )
    for name in sorted(names):
        if name in computed or registry.is_reserved_scorer(name):
            raise InputError(
                f'"{name}" is the name of a scorer that evalstore computes. Rename yours in the '
                f'file, for example to "my_{name.replace(":", "_")}".'
            )
    if unknown := sorted(set(intake.lower_is_better) - set(names)):
        raise UsageError(
            f'--lower-is-better names "{unknown[0]}", but the scorers given are '
            f"{', '.join(sorted(names))}."
        )
    _attach_summaries(merge)
    earlier = _settle_digests(intake, merge)
    counts = merge.compare(replace=intake.replace)
    merge.delete_replaced()
    merge.insert(without=("lower_is_better", "present_digest"))
    for name, lower in names.items():
        session.execute(
            """
            insert into scorers (dataset, scorer, imported, lower_is_better)
            values (:dataset, :name, true, :lower)
            on conflict do update set lower_is_better = lower_is_better or :lower
            """,
            name=name,
            lower=lower or name in intake.lower_is_better,
        )
    artifacts.refresh(session, *(f"imported:{name}" for name in names))
    return replace(counts, unchanged=counts.unchanged + earlier)


def _tell_of_other_scales(intake: Intake) -> None:
    ranges = "select criterion, min(value) as low, max(value) as high"
    for criterion, *ends in intake.session.rows(
        f"""
        select criterion, new.low, new.high, old.low, old.high
        from ({ranges} from incoming group by all) as new
        join ({ranges} from judgments where dataset = :dataset group by all) as old
            using (criterion)
        where old.high > old.low
            and greatest(new.high - old.high, old.low - new.low) > old.high - old.low
        """
    ):
        intake.notify(
            "These {} ratings run from {:g} to {:g}, and the stored ones from {:g} to {:g}. All "
            "are averaged: if the scales differ, rename the criterion.".format(criterion, *ends)
        )


def _unblind(merge: Merge) -> None:
    """A rating sheet names no system: its row rates every system that wrote that text."""
    merge.session.execute(
        """
        create or replace temp table incoming as
        with texts as (
            select topic, system, text_digest from summaries where dataset = :dataset
            union
            select topic, system, text_digest from earlier_summaries where dataset = :dataset
        )
        select incoming.* replace (coalesce(incoming.system, texts.system) as system)
        from incoming
        left join texts on incoming.system is null
            and texts.topic = incoming.topic and texts.text_digest = incoming.text_digest
        """
    )
    merge.refuse(
        """'no summary of topic "' || topic || '" has the text_digest "' || text_digest
            || '". If its system was removed, delete the row; else check --dataset.'""",
        "incoming where system is null",
    )
    # One row may have become several, and the merge tells rows apart by position.
    merge.session.execute(
        "create or replace temp table incoming as "
        "select * replace (row_number() over (order by position, system) as position) from incoming"
    )


def _attach_summaries(merge: Merge) -> None:
    merge.session.execute(
        """
        create or replace temp table incoming as
        select incoming.*, summaries.text_digest as present_digest
        from incoming
        left join (from summaries where dataset = :dataset) as summaries using (topic, system)
        """
    )
    # A row with a digest says which text it rates, so it can outlive its summary, as in an export.
    merge.refuse(
        """'system "' || system || '" has no summary of topic "' || topic
            || '". Ingest the summaries first.'""",
        """incoming where present_digest is null and (
            text_digest is null or not exists (from summaries where dataset = :dataset)
        )""",
    )


def _settle_digests(intake: Intake, merge: Merge) -> int:
    """Give each row the digest of the text that it rates. Returns how many were stored before.

    A row with no digest rates the present text, unless it comes from an old file: loading that
    again must not carry its ratings over to a new text. An old file repeats every value that was
    given to the earlier texts.
    """
    session, rule = intake.session, merge.rule
    subject = f"[{rule.key.removeprefix('text_digest, ')}]::varchar"
    earlier = 0
    if not intake.replace:
        session.execute(
            f"""
            create or replace temp table rerated as
            with new as (
                select {subject} as subject, present_digest, sum({rule.content_hash}) as content
                from incoming where text_digest is null group by all
            ),
            old as (
                select {subject} as subject, text_digest, sum({rule.content_hash}) as content
                from {rule.table} where dataset = :dataset and {rule.scope} group by all
            )
            select subject, bool_or(new.content = old.content) as same
            from new join old using (subject)
            group by subject having bool_and(text_digest != present_digest)
            """
        )
        repeated = f"text_digest is null and {subject} in (select subject from rerated where same)"
        merge.refuse(
            f"""{rule.label} || ' equals the one given to an earlier text, and others do not. If '
                || 'they all rate the present texts, pass --replace.'""",
            f"incoming where {repeated} and exists (from rerated where not same)",
        )
        earlier = merge.discard(repeated)
    intake.tell(
        earlier,
        "Values already stored for a text that was since replaced, and left with it "
        "(--replace gives them to the present text)",
    )
    session.execute("update incoming set text_digest = present_digest where text_digest is null")
    intake.tell(
        session.value(
            "select count(*) from incoming where text_digest is distinct from present_digest"
        ),
        "Values whose text_digest is not the present text's, which are kept but do not count",
    )
    intake.tell(merge.drop_repeats(), REPEATS)
    return earlier


def _supersede(intake: Intake, merge: Merge) -> Counts:
    """Merge ratings. One that is replaced is kept, as superseded."""
    session, table = intake.session, merge.rule.table
    earlier = _settle_digests(intake, merge)
    session.execute("alter table incoming drop column present_digest")
    history = session.value("select count(*) from incoming where superseded")
    restored = session.value(
        f"""
        insert into {table} by name
        select * exclude (file, line, position) from incoming, (select :dataset as dataset)
        where superseded
        except all
        select {", ".join(_columns(merge))}, dataset from {table}
        """
    )
    merge.discard("superseded")
    counts = merge.compare(replace=intake.replace)
    session.execute(f"update {table} set superseded = true where {merge.replaced_rows}")
    merge.insert()
    unchanged = counts.unchanged + earlier + history - restored
    return Counts(counts.added + restored, counts.replaced, unchanged)


def _columns(merge: Merge) -> list[str]:
    names = merge.staged.reader(without=("file", "line", "position")).schema.names
    return list(names)
