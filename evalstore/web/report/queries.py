"""The queries behind the report. Each comes with its text, for the reader to run again."""

import re
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

from evalstore.store.results import Key
from evalstore.store.session import Session

_QUERIES = {
    "vectors": """
        select rank, vector_set as entrant, value, ci_low, ci_high, tier, chance, n, note
        from vector_leaderboard
        where dataset = :dataset and metric = :metric""",
    "scorers": """
        select rank, scorer as entrant, value, ci_low, ci_high, tier, chance, n, note,
            beats_baseline
        from scorer_leaderboard
        where dataset = :dataset and criterion = :criterion
            and level = :level and measure = :metric""",
    "systems": """
        select rank, concat_ws('@', system, version) as entrant, value, ci_low, ci_high, tier, n,
            note
        from system_leaderboard
        where dataset = :dataset and scorer = :metric""",
    "metric_agreement": """
        select human_metric, rank, metric, value, ci_low, ci_high, n
        from metric_agreement
        where dataset = :dataset and value is not null""",
    "raters": """
        select criterion, measure, value
        from rater_agreement
        where dataset = :dataset and value is not null
            and (measure = 'krippendorff_alpha' or (measure = 'spearman' and level = 'summary'))""",
    "queries": """
        select query, left(text, 200) as text, value
        from query_results
        where dataset = :dataset and metric = 'search_ndcg' and vector_set = :vector_set
        limit :limit""",
    "trend": """
        select version, arrived_at, value, ci_low, ci_high, n, change, change_low, change_high
        from system_trend
        where dataset = :dataset and scorer = :scorer and system = :system""",
    "confusion": """
        with shares as (
            select category, neighbor_category, share
            from category_confusion where dataset = :dataset and vector_set = :vector_set
        ),
        most_confused as (
            select name from (
                select unnest([category, neighbor_category]) as name,
                    case when category != neighbor_category then share else 0 end as mixed
                from shares
            )
            group by name order by max(mixed) desc, name limit :limit
        )
        from shares
        where category in (from most_confused) and neighbor_category in (from most_confused)""",
    "agreement": """
        select topic, concat_ws('@', system, version) as system, human, score
        from disagreements
        where dataset = :dataset and criterion = :criterion and scorer = :scorer""",
}


@dataclass(frozen=True)
class Queried:
    rows: list[dict[str, Any]]
    sql: str


def query(session: Session, name: str, **values: str | int) -> Queried:
    rows = session.table(_QUERIES[name], **values).to_pylist()
    return Queried(rows, text(name, dataset=session.dataset, **values))


def text(name: str, **values: str | int) -> str:
    """Values are bound when a query runs. They are written out only here, to be shown."""

    def literal(match: re.Match[str]) -> str:
        value = values[match[1]]
        return str(value) if isinstance(value, int) else "'" + value.replace("'", "''") + "'"

    return re.sub(r":(\w+)", literal, dedent(_QUERIES[name]).strip())


def signatures(session: Session) -> dict[Key, str]:
    """For each place of the whole dataset: how its entrant was made, then how measured."""
    rows = session.rows(
        """
        with makers as (
            select 'vectors' as board, vector_set as entrant, run_id from vector_sets
            union select 'scorers', scorer, run_id from scorers
            union select 'scorers', scorer, run_id from scores
            union select 'systems', coalesce(entrant, system), run_id
            from written_topics left join stored_series using (dataset, system)
        ),
        made as (
            select dataset, board, entrant, arg_max(signature, started_at) as signature
            from makers join runs using (run_id) group by all
        )
        select
            board, metric, entrant, criterion, level,
            concat_ws(chr(10), made.signature, runs.signature)
        from results join runs using (dataset, run_id)
        left join made using (dataset, board, entrant)
        where dataset = :dataset and sliced_by = ''
        """
    )
    return {Key(*key): signature for *key, signature in rows}
