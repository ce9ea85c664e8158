"""What entrants cost, as far as that can decide between them."""

import re
from dataclasses import dataclass, field

from evalstore.formats.writing.rendering import amount
from evalstore.store.session import Session

_MONEY = re.compile("usd|eur|jpy|yen|cost|price|円|費")
_NEGLIGIBLE = 0.02
# A mean of a few summaries' costs says little about the rest.
_OF_SYSTEMS = """
    select cost, system, mean from system_costs
    join (select dataset, system, count(*) as written from summaries group by all)
        using (dataset, system)
    where dataset = :dataset and 2 * n >= written order by cost
"""


@dataclass(frozen=True)
class Costs:
    by_unit: dict[str, dict[str, float]] = field(default_factory=dict)
    """Each entrant's cost in each unit. Where some units are money, only those."""

    @classmethod
    def of_vectors(cls, session: Session) -> "Costs":
        sizes = session.find("vector_costs", "vector_set", "bytes", where="bytes > 0")
        return cls({"bytes": dict(sizes)})

    @classmethod
    def of_systems(cls, session: Session) -> "Costs":
        by_unit: dict[str, dict[str, float]] = {}
        for unit, system, mean in session.rows(_OF_SYSTEMS):
            by_unit.setdefault(unit, {})[system] = mean
        money = {unit: costs for unit, costs in by_unit.items() if _MONEY.search(unit)}
        return cls(money or by_unit)

    def cheapest(self, names: list[str]) -> list[str]:
        """Those that cost least in every unit. All of them, if costs are unknown or disagree."""
        if self.lacking(names):
            return names
        cheapest = names
        for costs in self.by_unit.values():
            least = min(costs[name] for name in names)
            cheapest = [
                name for name in cheapest if costs[name] - least <= _NEGLIGIBLE * abs(least)
            ]
        return cheapest or names

    def lacking(self, names: list[str]) -> list[str]:
        """Those without a cost that some entrant has."""
        return [name for name in names if any(name not in costs for costs in self.by_unit.values())]

    def shown(self, unit: str, entrant: str) -> str:
        value = self.by_unit[unit].get(entrant)
        return "–" if value is None else amount(value)

    def told(self, entrant: str) -> str:
        return ", ".join(f"{self.shown(unit, entrant)} {unit}" for unit in self.by_unit)
