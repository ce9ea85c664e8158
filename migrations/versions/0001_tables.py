"""Format 1: the tables of a new store.

There are no foreign keys or secondary indexes, because DuckDB cannot alter a table that has
them. Tables that grow with the corpus times the vector sets have no primary key either: its
index would have to fit in memory. `evalstore check` verifies what those would have enforced.
"""

from alembic import op

revision = "1"
down_revision = None

# name -> (comment, columns)
TABLES = {
    "datasets": (
        "One row for each dataset, with the settings that all its results share.",
        """
        dataset varchar primary key,
        language varchar not null default 'en',
        language_given boolean not null default false,
        split_at timestamp,
        split_seed integer,
        seed integer not null default 0,
        resamples integer not null default 1000,
        exact boolean not null default false,
        global_intervals boolean not null default false,
        note varchar
        """,
    ),
    "articles": (
        "One row for each article. Times are UTC. Articles with one copy_key are copies.",
        """
        dataset varchar not null,
        id varchar not null,
        title varchar,
        body varchar,
        category varchar,
        published_at timestamp,
        split varchar check (split in ('train', 'eval')),
        topic varchar not null,
        text_digest varchar not null,
        copy_key bigint not null,
        primary key (dataset, id)
        """,
    ),
    "earlier_articles": (
        "The text that an article had before it was replaced.",
        """
        dataset varchar not null,
        id varchar not null,
        title varchar,
        body varchar,
        text_digest varchar not null
        """,
    ),
    "splits": (
        "The side of the split on which each article was when the dataset was last scored.",
        """
        dataset varchar not null,
        article_id varchar not null,
        side varchar not null check (side in ('train', 'eval'))
        """,
    ),
    "vector_sets": (
        "One row for each vector set. An imported one has no recipe (JSON) and no position.",
        """
        dataset varchar not null,
        vector_set varchar not null,
        method varchar not null,
        text varchar,
        pos varchar,
        dim integer,
        recipe varchar,
        run_id varchar,
        position integer,
        primary key (dataset, vector_set)
        """,
    ),
    "vectors": (
        "One row for each article in each vector set.",
        """
        dataset varchar not null,
        vector_set varchar not null,
        article_id varchar not null,
        vector float[] using compression uncompressed not null,
        checksum bigint not null
        """,
    ),
    "stored_similarities": (
        "Every rating of an article pair, also those that no longer count. See similarities. "
        "pool (JSON) lists the articles that the query a was to be rated against.",
        """
        dataset varchar not null,
        a varchar not null,
        b varchar not null,
        rater varchar,
        value double not null check (isfinite(value)),
        chosen varchar not null check (chosen in ('imported', 'uniform', 'pooled')),
        pool varchar,
        text_digest varchar not null,
        superseded boolean not null
        """,
    ),
    "summaries": (
        "One row for each system's summary of each topic.",
        """
        dataset varchar not null,
        topic varchar not null,
        system varchar not null,
        text varchar not null,
        text_digest varchar not null,
        primary key (dataset, topic, system)
        """,
    ),
    "earlier_summaries": (
        "The text that a summary had before it was replaced.",
        """
        dataset varchar not null,
        topic varchar not null,
        system varchar not null,
        text varchar not null,
        text_digest varchar not null
        """,
    ),
    "summarizers": (
        "The recipe (JSON) of each system that evalstore summarize writes.",
        """
        dataset varchar not null,
        system varchar not null,
        theta varchar,
        recipe varchar not null,
        run_id varchar,
        primary key (dataset, system)
        """,
    ),
    "reference_summaries": (
        "One row for each reference summary of a topic.",
        """
        dataset varchar not null,
        topic varchar not null,
        text varchar not null
        """,
    ),
    "stored_judgments": (
        "Every rating of a summary, also those that no longer count. See judgments.",
        """
        dataset varchar not null,
        topic varchar not null,
        system varchar not null,
        criterion varchar not null,
        rater varchar,
        value double not null check (isfinite(value)),
        text_digest varchar not null,
        superseded boolean not null
        """,
    ),
    "scorers": (
        "One row for each scorer that was imported or has run.",
        """
        dataset varchar not null,
        scorer varchar not null,
        imported boolean not null,
        lower_is_better boolean not null default false,
        run_id varchar,
        primary key (dataset, scorer)
        """,
    ),
    "imported_scores": (
        "Scores from other tools, as they were given. See summary_scores.",
        """
        dataset varchar not null,
        topic varchar not null,
        system varchar not null,
        scorer varchar not null,
        value double not null check (isfinite(value)),
        text_digest varchar not null
        """,
    ),
    "scores": (
        "Computed scores. held_out comes from a model that never saw the system. "
        "See summary_scores.",
        """
        dataset varchar not null,
        topic varchar not null,
        system varchar not null,
        scorer varchar not null,
        value double check (isfinite(value)),
        held_out double check (isfinite(held_out)),
        note varchar,
        text_digest varchar not null,
        run_id varchar not null
        """,
    ),
    "models": (
        "The model (JSON) of each learned scorer. See learned_weights.",
        """
        dataset varchar not null,
        scorer varchar not null,
        model varchar not null,
        weights struct(feature varchar, weight double)[] not null,
        run_id varchar not null
        """,
    ),
    "artifacts": (
        "The present digest of everything that a run can read. Methods have the dataset ''.",
        """
        dataset varchar not null,
        name varchar not null,
        digest varchar not null,
        primary key (dataset, name)
        """,
    ),
    "runs": (
        "One row for each job that ever ran. settings, versions and details are JSON.",
        """
        run_id varchar primary key,
        dataset varchar not null,
        kind varchar not null,
        name varchar not null,
        method varchar not null,
        settings varchar not null,
        seed bigint,
        versions varchar not null,
        inputs struct(dataset varchar, name varchar, digest varchar)[] not null,
        signature varchar not null,
        status varchar not null check (status in ('done', 'skipped', 'failed', 'overtaken')),
        note varchar,
        details varchar not null,
        started_at timestamp not null,
        seconds double not null
        """,
    ),
    "results": (
        "The latest value of each entrant, outdated or not. Read it through the leaderboards.",
        """
        dataset varchar not null,
        board varchar not null,
        metric varchar not null,
        criterion varchar not null,
        level varchar not null,
        entrant varchar not null,
        higher_is_better boolean not null,
        value double check (isfinite(value)),
        ci_low double check (isfinite(ci_low)),
        ci_high double check (isfinite(ci_high)),
        chance double check (isfinite(chance)),
        n bigint not null,
        note varchar,
        draws double[],
        run_id varchar not null,
        check (value is not null or note is not null)
        """,
    ),
    "earlier_results": (
        "Results that a later run has replaced. See result_history.",
        """
        dataset varchar not null,
        board varchar not null,
        metric varchar not null,
        criterion varchar not null,
        level varchar not null,
        entrant varchar not null,
        value double,
        ci_low double,
        ci_high double,
        n bigint not null,
        run_id varchar not null
        """,
    ),
    "tiers": (
        "The tier of each ranked entrant. basis identifies the results that were compared.",
        """
        dataset varchar not null,
        board varchar not null,
        metric varchar not null,
        criterion varchar not null,
        level varchar not null,
        entrant varchar not null,
        tier integer,
        basis varchar not null
        """,
    ),
    "category_results": (
        "A vector metric within each category. See vector_categories.",
        """
        dataset varchar not null,
        vector_set varchar not null,
        metric varchar not null,
        category varchar not null,
        value double check (isfinite(value)),
        ci_low double check (isfinite(ci_low)),
        ci_high double check (isfinite(ci_high)),
        n bigint not null,
        run_id varchar not null
        """,
    ),
    "neighbor_shares": (
        "Which categories the neighbours of each category are in. See category_confusion.",
        """
        dataset varchar not null,
        vector_set varchar not null,
        category varchar not null,
        neighbor_category varchar not null,
        share double not null check (isfinite(share)),
        run_id varchar not null
        """,
    ),
    "evalstore_views": (
        "The views and macros that evalstore made, so that it replaces no others.",
        """
        name varchar not null,
        kind varchar not null,
        fingerprint varchar not null
        """,
    ),
}


def upgrade() -> None:
    for name, (comment, columns) in TABLES.items():
        quoted = comment.replace("'", "''")
        op.execute(f"create table {name} ({columns})")
        op.execute(f"comment on table {name} is '{quoted}'")
