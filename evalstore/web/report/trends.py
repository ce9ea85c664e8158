"""Each system's values from version to version."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

from evalstore.notes import from_stored, worded
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.web.report import queries
from evalstore.web.report.rankings import Titled

_VERSIONS = 20
_POINTS = """
    select system_trend.*, lack from system_trend
    join (
        select dataset, ranking as scorer, family, version as name, arrival, lack from trend_states
    ) using (dataset, scorer)
    where dataset = :dataset and list_contains(:rankings, scorer)
        and family = system and name is not distinct from version
    order by scorer, system, arrival
"""


@dataclass(frozen=True)
class Trend:
    system: str
    ranking: Titled
    points: list[dict[str, Any]]
    """The latest rows of `system_trend`, oldest first."""
    version_count: int
    sql: str

    @property
    def latest(self) -> str:
        """The name of its latest version."""
        return f"{self.system}@{self.points[-1]['version']}"

    @property
    def first_number(self) -> int:
        """The versions are numbered from 1, as they arrived."""
        return self.version_count - len(self.points) + 1

    def ticks(self, places: list[float]) -> list[tuple[float, str]]:
        """The versions' numbers at their places: of many, every other one, back from the latest."""
        ticks = [(place, str(number)) for number, place in enumerate(places, self.first_number)]
        return ticks[::-2] if len(ticks) > _VERSIONS // 2 else ticks

    def has_dropped(self, point: dict[str, Any]) -> bool:
        """Whether the interval of its change from the version before is all on the worse side."""
        if point["change_low"] is None:
            return False
        if self.ranking.is_better_low:
            return bool(point["change_low"] > 0)
        return bool(point["change_high"] < 0)


def read(session: Session, rankings: list[Titled], language: str) -> list[Trend]:
    """A trend for each of those rankings, and each system that has a value for two versions."""
    by_name = {ranking.key.metric: ranking for ranking in rankings}
    if not by_name or not session.first(tables.series):
        return []
    rows = session.records(_POINTS, rankings=list(by_name))
    for row in rows:
        row["note"] = worded(from_stored(row["lack"]), language) or row["note"]
    trends = []
    for (scorer, system), group in groupby(rows, lambda row: (row["scorer"], row["system"])):
        points = list(group)
        if sum(point["value"] is not None for point in points) > 1:
            ranking = by_name[scorer]
            sql = queries.text("trend", dataset=session.dataset, scorer=scorer, system=system)
            trends.append(Trend(system, ranking, points[-_VERSIONS:], len(points), sql))
    return sorted(trends, key=lambda trend: rankings.index(trend.ranking))
