"""Leaderboards for the report, and the verdict on each in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evalstore.store import catalog, results
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.web.report import queries

_ENTRANTS_SHOWN = 50
_RANKINGS_SHOWN = 24
_NAMED = 4
_MEANINGS = {
    "neighbor_precision": "the share of an article's 10 nearest neighbours in its own category",
    "human_spearman": "how well cosines follow the ratings of article pairs",
    "human_ndcg": "how closely related raters find the 5 nearest neighbours",
}
Row = dict[str, Any]


@dataclass(frozen=True)
class Ranking:
    key: Key
    rows: list[Row]
    sql: str
    signatures: dict[str, str]
    baselines: list[str]
    higher_is_better: bool = True
    outdated: bool = False

    @property
    def ranked(self) -> list[Row]:
        return [row for row in self.rows if row["rank"]]

    @property
    def shown(self) -> list[Row]:
        """The top of a long board, and its baselines."""
        baselines = [r for r in self.rows[_ENTRANTS_SHOWN:] if r["entrant"] in self.baselines]
        return self.rows[:_ENTRANTS_SHOWN] + baselines[:_NAMED]

    @property
    def title(self) -> str:
        board, metric = self.key.board, self.key.metric
        if board == "scorers":
            return f"Scorers, against {self.key.criterion} ratings"
        if board == "systems" and metric.startswith("human:"):
            return f"Systems, by {metric.removeprefix('human:')} ratings"
        return f"{'Systems' if board == 'systems' else 'Vector sets'}, by {metric}"

    @property
    def meaning(self) -> str:
        if self.key.board == "scorers":
            return "Spearman's correlation with the ratings within a topic, averaged over topics"
        if self.key.board == "systems":
            return "The mean over the topics that the systems share"
        direction = f"{'higher' if self.higher_is_better else 'lower'} is better"
        meaning = _MEANINGS.get(self.key.metric, direction)
        return meaning[0].upper() + meaning[1:]

    @property
    def chart(self) -> Row:
        rows = [
            {name: row[name] for name in ("entrant", "value", "ci_low", "ci_high", "tier")}
            | {"baseline": row["entrant"] in self.baselines}
            for row in self.shown
            if row["rank"]
        ]
        return {"rows": rows, "chance": self._chance, "axis": self.key.metric}

    @property
    def verdict(self) -> list[str]:
        """Sentences, of which the first says who leads."""
        if self.outdated:
            return ["Nothing is ranked.", "Some results are outdated; run evalstore score."]
        if not self.ranked:
            return ["Nothing is ranked.", f"The reason: {self.rows[0]['note']}."]
        return [*self._lead(), *self._context()]

    @property
    def _chance(self) -> float | None:
        return self.ranked[0].get("chance") if self.ranked else None

    def _lead(self) -> Iterator[str]:
        leader, *rest = self.ranked
        tied = [row for row in rest if row["rank"] == 1]
        lead = "share the lead" if tied else "leads" if rest else "is the only one ranked"
        yield f"{_names([leader, *tied])} {lead}, with {_value(leader)}."
        close = [row for row in rest[len(tied) :] if row["tier"] == 1]
        if rest and leader["tier"] is None:
            yield "There are no intervals, so the lead is untested."
        elif close:
            yield f"{_names(close)} cannot be told apart from {'them' if tied else 'it'}."
        elif behind := [row for row in rest if row["tier"] == 2]:
            name, value = behind[0]["entrant"], number(behind[0]["value"])
            yield f"The next, {name}, is clearly behind with {value}."

    def _context(self) -> Iterator[str]:
        for row in [row for row in self.ranked if row["entrant"] in self.baselines][:2]:
            if row["rank"] == 1:
                yield f"Nothing beats the baseline, {row['entrant']}."
            else:
                beaten = ", which is still in the top tier" if row["tier"] == 1 else ""
                yield f"The baseline, {row['entrant']}, gets {number(row['value'])}{beaten}."
        if self._chance is not None:
            yield f"Chance gets {number(self._chance)}."
        leader = self.ranked[0]
        if leader["note"] and any(row["note"] != leader["note"] for row in self.ranked):
            yield f"A note on {leader['entrant']}: {leader['note']}."
        unranked = [row for row in self.rows if not row["rank"]]
        if len({row["note"] for row in unranked}) > 1:
            yield f"Unranked: {_names(unranked)}. Their notes say why."
        elif unranked:
            yield f"Unranked: {_names(unranked)} ({unranked[0]['note']})."


def number(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.{3 if abs(value) < 10 else 1}f}".replace("-", "−") if value else "0"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def _value(row: Row) -> str:
    interval = f" (95% interval {number(row['ci_low'])} to {number(row['ci_high'])})"
    return number(row["value"]) + ("" if row["ci_low"] is None else interval)


def _names(rows: list[Row]) -> str:
    names = [str(row["entrant"]) for row in rows]
    if len(names) > _NAMED:
        names[_NAMED - 1 :] = [f"{len(names) - _NAMED + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def read(session: Session) -> tuple[list[Ranking], list[Ranking]]:
    """The headline rankings, and those of the other vector metrics."""
    sets = catalog.vector_sets(session).values()
    generated = catalog.summarizers(session).values()
    baselines = {
        "vectors": [made.name for made in sets if made.method == "tfidf"][:1],
        "scorers": ["length"],
        "systems": [made.name for made in generated if not made.method],
    }
    directions = results.directions(session)

    def ranking(board: str, metric: str) -> Ranking:
        key = Key(board, metric, "")
        if board == "scorers":
            key = Key(board, "spearman", "", metric.removeprefix("spearman:"), "summary")
        found = queries.query(session, board, **key._asdict())
        signatures = queries.signatures(session, key)
        higher = board != "vectors" or directions[metric]
        return Ranking(
            key,
            found.rows,
            found.sql,
            signatures,
            baselines[board],
            higher,
            queries.awaited(session, key),
        )

    headlines = queries.headlines(session)[:_RANKINGS_SHOWN]
    others = [metric for metric in directions if ("vectors", metric) not in headlines]
    return (
        [ranking(board, metric) for board, metric in headlines],
        [ranking("vectors", metric) for metric in others[:_RANKINGS_SHOWN]],
    )
