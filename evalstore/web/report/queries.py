"""The queries behind the report. Each comes with its text, for the reader to run again."""

import re
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

from evalstore.stats.pooled import RATES
from evalstore.store import results, tables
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
        select rank, system as entrant, value, ci_low, ci_high, tier, n, note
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
    "disagreements": """
        select topic, system, human, score, gap, left(text, 1000) as text,
            left(explanation, 1000) as explanation
        from disagreements
        where dataset = :dataset and criterion = :criterion and scorer = :scorer and gap != 0
        limit :limit""",
}


@dataclass(frozen=True)
class Queried:
    rows: list[dict[str, Any]]
    sql: str


def query(session: Session, name: str, **values: str | int) -> Queried:
    """Values are bound when it runs. They are written out only in the text that is shown."""
    sql, known = dedent(_QUERIES[name]).strip(), {"dataset": session.dataset} | values

    def literal(match: re.Match[str]) -> str:
        value = known[match[1]]
        return str(value) if isinstance(value, int) else "'" + value.replace("'", "''") + "'"

    return Queried(session.table(sql, **values).to_pylist(), re.sub(r":(\w+)", literal, sql))


def headlines(session: Session) -> list[results.Key]:
    """The headline rankings, in order. Rates rank nothing, and are left out."""
    keys = dict[results.Key, None]()
    for row in results.view(session, "leaderboard", {"dataset": session.dataset}).to_pylist():
        metric, criterion = row["metric"].split(":", 1) if row["level"] else (row["metric"], "")
        keys[results.Key(row["board"], metric, "", criterion, row["level"] or "")] = None
    return [key for key in keys if key.metric not in RATES]


def signatures(session: Session, key: results.Key) -> dict[str, str]:
    """How each entrant of a ranking was made, then how it was measured."""
    rows = session.rows(
        """
        with makers as (
            select 'vectors' as board, vector_set as entrant, run_id from vector_sets
            union select 'scorers', scorer, run_id from scorers
            union select 'scorers', scorer, run_id from scores
            union select 'systems', system, run_id from written_topics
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


def awaited(session: Session, key: results.Key) -> bool:
    """Whether the ranking has no ranks, because an entrant awaits `score`."""
    ranking = {name: getattr(key, name) for name in tables.RANKING}
    return bool(session.first("standings", awaited=True, **ranking))
