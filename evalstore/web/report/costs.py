"""What entrants cost, for the tables and charts beside their quality."""

from dataclasses import dataclass, field

from evalstore.formats.writing.rendering import amount
from evalstore.store.session import Session
from evalstore.verdicts import figures

# A mean of a few summaries' costs says little about the rest.
_OF_SYSTEMS = """
    select cost, concat_ws('@', system, version), mean from system_costs
    join (
        select dataset, family as system, count(*) as written from outputs where age = 0
        group by all
    ) using (dataset, system)
    where dataset = :dataset and 2 * n >= written order by cost
"""


@dataclass(frozen=True)
class Costs:
    by_unit: dict[str, dict[str, float]] = field(default_factory=dict)
    """Each entrant's cost in each unit."""

    @classmethod
    def of_vectors(cls, session: Session) -> "Costs":
        sizes = session.find("vector_costs", "vector_set", "bytes", where="bytes > 0")
        return cls({"bytes": dict(sizes)} if sizes else {})

    @classmethod
    def of_systems(cls, session: Session) -> "Costs":
        by_unit: dict[str, dict[str, float]] = {}
        for unit, system, mean in session.rows(_OF_SYSTEMS):
            by_unit.setdefault(unit, {})[system] = mean
        return cls(by_unit)

    def shown(self, unit: str, entrant: str) -> str:
        value = self.by_unit[unit].get(entrant)
        return "–" if value is None else amount(value)

    def with_unit(self, unit: str, entrant: str) -> str:
        return figures.cost(self.by_unit[unit][entrant], unit)
