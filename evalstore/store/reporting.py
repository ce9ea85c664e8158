"""The queries behind the report. Each comes with its text, for the reader to run again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

from evalstore.store import boards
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
    sql, known = dedent(_QUERIES[name]).strip(), session.bound | values

    def literal(match: re.Match[str]) -> str:
        value = known[match[1]]
        return str(value) if isinstance(value, int) else "'" + value.replace("'", "''") + "'"

    return Queried(session.table(sql, **values).to_pylist(), re.sub(r":(\w+)", literal, sql))


def headlines(session: Session) -> list[tuple[str, str]]:
    """The board and metric of each headline ranking, in order."""
    rows = boards.view(session, "leaderboard", {"dataset": session.dataset}).to_pylist()
    return list(dict.fromkeys((row["board"], row["metric"]) for row in rows))


def signatures(session: Session, key: boards.Key) -> dict[str, str]:
    """How each entrant of a ranking was made, then how it was measured."""
    rows = session.rows(
        """
        with makers as (
            select 'vectors' as board, vector_set as entrant, run_id from vector_sets
            union all select 'scorers', scorer, run_id from scorers
            union all select 'systems', system, run_id from summarizers
        ),
        made as (select dataset, board, entrant, signature from makers join runs using (run_id))
        select entrant, concat_ws(chr(10), made.signature, runs.signature)
        from ranked_results join runs using (dataset, run_id)
        left join made using (dataset, board, entrant)
        where dataset = :dataset and rank > 0
            and (board, metric, criterion, level) = (:board, :metric, :criterion, :level)
        """,
        **key._asdict(),
    )
    return dict(rows)


def headings(session: Session, ids: Sequence[str]) -> dict[str, tuple[str, str | None]]:
    """Each article's title, or else the start of its body, and its category."""
    rows = session.rows(
        "select id, left(coalesce(title, body), 90), left(category, 60) from articles "
        "where dataset = :dataset and id in (select unnest(cast(:ids as varchar[])))",
        ids=list(ids),
    )
    return {id_: (title, category) for id_, title, category in rows}
