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
        select rank, scorer as entrant, value, ci_low, ci_high, tier, chance, n, note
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
        select topic, system, human, score, gap, left(text, 1000) as text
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


def headlines(session: Session) -> list[tuple[str, str]]:
    """The board and metric of each headline ranking, in order."""
    rows = results.view(session, "leaderboard", {"dataset": session.dataset}).to_pylist()
    return list(dict.fromkeys((row["board"], row["metric"]) for row in rows))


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
        where dataset = :dataset and rank > 0
            and (board, metric, criterion, level) = (:board, :metric, :criterion, :level)
        """,
        **key._asdict(),
    )
    return dict(rows)


def awaited(session: Session, key: results.Key) -> bool:
    """Whether the ranking has no ranks, because an entrant awaits `score`."""
    ranking = {name: getattr(key, name) for name in ("board", "metric", "criterion", "level")}
    return bool(session.first("standings", awaited=True, **ranking))
