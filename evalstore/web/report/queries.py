"""The queries behind the report. Each comes with its text, for the reader to run again."""

import re
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

from evalstore.store import results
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
    "rates": """
        select scorer, measure, value, ci_low, ci_high
        from scorer_leaderboard
        where dataset = :dataset and criterion = :criterion and scorer = :scorer
            and measure in ('failures_caught', 'false_alarms') and value is not null""",
    "confusion": """
        with largest as (
            select category from articles
            where dataset = :dataset and category is not null
            group by category order by count(*) desc, category limit :limit
        )
        select category, neighbor_category, share
        from category_confusion
        where dataset = :dataset and vector_set = :vector_set
            and category in (from largest) and neighbor_category in (from largest)""",
    "agreement": """
        select topic, system, human, score
        from disagreements
        where dataset = :dataset and criterion = :criterion and scorer = :scorer
        order by md5(topic || system) limit :limit""",
    # Tied summaries span a range of places, and there is no disagreement where two ranges meet.
    "disagreements": """
        with placed as (
            select topic, concat_ws('@', system, version) as system, human, score, text,
                explanation,
                case when lower_is_better then -human else human end as merit,
                percent_rank() over (others order by merit) as human_place,
                percent_rank() over (others order by score) as scorer_place,
                scorer_place + percent_rank() over (others order by merit desc) - 1 as too_high,
                human_place + percent_rank() over (others order by score desc) - 1 as too_low
            from disagreements join criteria using (dataset, criterion)
            where dataset = :dataset and criterion = :criterion and scorer = :scorer
            window others as (partition by case when :level = 'summary' then topic end)
        )
        select topic, system, human, score, human_place, scorer_place,
            case when too_high > too_low then too_high else -too_low end as gap,
            left(text, 1000) as text, left(explanation, 1000) as explanation
        from placed where greatest(too_high, too_low) > 1e-9
        qualify row_number() over (partition by topic order by abs(gap) desc, system) = 1
        order by abs(gap) desc, topic limit :limit""",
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


def signatures(session: Session, key: results.Key) -> dict[str, str]:
    """How each entrant of a ranking was made, then how it was measured."""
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
        select entrant, concat_ws(chr(10), made.signature, runs.signature)
        from standings join runs using (dataset, run_id)
        left join made using (dataset, board, entrant)
        where dataset = :dataset and rank > 0 and sliced_by = ''
            and (board, metric, criterion, level) = (:board, :metric, :criterion, :level)
        """,
        **key._asdict(),
    )
    return dict(rows)
