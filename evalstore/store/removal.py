"""Deleting a thing together with what depends on it."""

from evalstore.errors import UsageError
from evalstore.store import artifacts
from evalstore.store.outcomes import retire_results
from evalstore.store.session import Session

# table -> what its rows are called; those not listed are bookkeeping.
_ROWS = {
    "articles": "articles",
    "vector_sets": "vector sets",
    "vectors": "vectors",
    "summaries": "summaries",
    "reference_summaries": "references",
    "stored_judgments": "judgments",
    "stored_similarities": "similarity ratings",
    "scorers": "scorers",
    "imported_scores": "imported scores",
    "scores": "computed scores",
    "results": "leaderboard results",
    "runs": "runs",
}
RATINGS = ("judgments", "similarity ratings")
_VECTOR_DETAILS = ("category_results", "neighbor_shares")
_DATASET_TABLES = (
    *_ROWS,
    *_VECTOR_DETAILS,
    *("datasets", "artifacts", "splits", "summarizers", "models", "tiers"),
    *("earlier_articles", "earlier_summaries", "earlier_results"),
)
_OF_SYSTEM = (
    "summaries",
    "summarizers",
    "earlier_summaries",
    "stored_judgments",
    "imported_scores",
    "scores",
)

# target -> table -> which of the dataset's rows go. Results left with no subject follow them.
TARGETS: dict[str, dict[str, str]] = {
    "dataset": dict.fromkeys(_DATASET_TABLES, "true"),
    "article": {
        "articles": "id = :name",
        "earlier_articles": "id = :name",
        "splits": "article_id = :name",
        "vectors": "article_id = :name",
        "stored_similarities": ":name in (a, b)",
    },
    "vector-set": dict.fromkeys(("vector_sets", "vectors", *_VECTOR_DETAILS), "vector_set = :name")
    | {"results": "board = 'vectors' and entrant = :name"},
    "metric": {
        "results": "(board = 'vectors' and metric = :name) "
        "or (board = 'metrics' and entrant = :name)",
        "category_results": "metric = :name",
        "neighbor_shares": ":name = 'neighbor_precision'",
    },
    "system": dict.fromkeys(_OF_SYSTEM, "system = :name")
    | {"results": "board = 'systems' and entrant = :name"},
    "scorer": dict.fromkeys(("scorers", "imported_scores", "scores", "models"), "scorer = :name")
    | {
        "results": "(board = 'scorers' and entrant = :name) "
        "or (board = 'systems' and metric = :name)"
    },
    "criterion": {"stored_judgments": "criterion = :name"},
    "rater": dict.fromkeys(("stored_judgments", "stored_similarities"), "rater = :name"),
    "references": {"reference_summaries": "true"},
    "similarities": {"stored_similarities": "true"},
}
UNNAMED_TARGETS = ("references", "similarities")


def affected(session: Session, target: str, name: str | None) -> dict[str, int]:
    """How many rows of each kind would go."""
    counts = {
        _ROWS[table]: session.value(
            f"select count(*) from {table} where dataset = :dataset and ({condition})", name=name
        )
        for table, condition in TARGETS[target].items()
        if table in _ROWS
    }
    if target != "dataset" and not any(counts.values()):
        what = target if name is None else f'{target.replace("-", " ")} "{name}"'
        raise UsageError(f'The dataset "{session.dataset}" has no {what}. See evalstore status.')
    return {rows: count for rows, count in counts.items() if count}


def remove(session: Session, target: str, name: str | None) -> None:
    session = Session(session.connection, dataset=session.dataset, name=name)
    for table, condition in TARGETS[target].items():
        if table == "results" and target != "dataset":
            retire_results(session, condition)
        else:
            session.execute(f"delete from {table} where dataset = :dataset and ({condition})")
    if target == "article":
        # Were it ingested again, every digest would be as before, with its vectors still gone.
        session.execute("update vector_sets set run_id = null where dataset = :dataset")
    if target != "dataset":
        # Orphans are found by the inputs' digests, and removing them changes only these others.
        names = artifacts.every_name(session)
        made = [name for name in names if name.startswith(("scores:", "model:", "results:"))]
        artifacts.refresh(session, *(name for name in names if name not in made))
        _remove_orphans(session)
        artifacts.refresh(session, *made)


def _remove_orphans(session: Session) -> None:
    """What was made from ratings, texts or a recipe that are gone could never be renewed."""
    judged = "from stored_judgments where dataset = :dataset"
    scorers = "select scorer from scorers where dataset = :dataset"
    orphans = session.column(
        f"""
        with read as (select run_id, unnest(inputs) as input from runs where dataset = :dataset),
        bereft as (
            select run_id from read
            where regexp_full_match(input.name, 'sources|references|recipe:.*', 's')
                and input.name not in (select name from artifacts where dataset = :dataset)
        )
        {scorers} and not imported and (
            scorer in (from scores semi join bereft using (run_id) select scorer)
            or regexp_full_match(scorer, 'learned:[^@]*')
                and scorer not in (select 'learned:' || criterion {judged})
        )
        """
    )
    for table in ("scorers", "scores", "models"):
        session.execute(
            f"delete from {table} where dataset = :dataset and list_contains(:orphans, scorer)",
            orphans=orphans,
        )
    retire_results(
        session,
        f"""
        (board in ('scorers', 'raters') and criterion not in (select criterion {judged}))
        or (board = 'scorers' and entrant not in ({scorers}))
        or (
            board = 'systems'
            and metric not in ({scorers} union select 'human:' || criterion {judged})
        )
        or (
            (board = 'metrics' or (board = 'vectors' and starts_with(metric, 'human_')))
            and not exists (from stored_similarities where dataset = :dataset)
        )
        """,
    )
