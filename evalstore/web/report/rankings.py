"""Leaderboards for the report, and the verdict on each in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evalstore.store import catalog, results
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.web.report import queries
from evalstore.workflows import verdicts

_ENTRANTS_SHOWN = 50
_RANKINGS_SHOWN = 24
_NAMED = 4
_MEANINGS = {
    "neighbor_precision": "the share of an article's 10 nearest neighbours in its own category",
    "human_spearman": "how well cosines follow the ratings of article pairs",
    "human_ndcg": "how closely related raters find the 5 nearest neighbours",
    "search_ndcg": "how near the top a search puts the relevant articles, from 0 to 1",
    "related_ndcg": "how near the top an article's neighbours hold those that were read with it",
    "title_match": "how near the top a search for a title puts its own article",
    "neighbor_overlap": "the share of its parent's 10 nearest neighbours that a smaller set keeps",
    "summary": "Spearman's correlation with the ratings within a topic, averaged over topics",
    "within": "Spearman's correlation with the ratings among each system's own summaries",
    "auroc": "the chance that a summary which passed scores above one which failed",
    "kappa": "agreement with the ratings on their own scale, beyond chance",
    "pairwise_accuracy": "the share of people's choices that the scorer makes too",
    "human": "the mean rating over topics",
    "assisted": "the mean rating over topics, sharpened by a scorer that covers them all",
    "preferred": "the chance of being preferred to another system",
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
            by = "" if metric == "spearman" else f", by {metric}"
            return f"Scorers, against {self.key.criterion} ratings{by}"
        if board == "systems" and metric.startswith("human:"):
            return f"Systems, by {metric.removeprefix('human:')} ratings"
        return f"{'Systems' if board == 'systems' else 'Vector sets'}, by {metric}"

    @property
    def meaning(self) -> str:
        key, usual = self.key, f"{'higher' if self.higher_is_better else 'lower'} is better"
        if key.board == "systems":
            usual = "the mean over the topics that the systems share"
        name = key.level if key.metric == "spearman" else key.metric.partition(":")[0]
        meaning = _MEANINGS.get(name, usual)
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
        alone = verdicts.ahead(self.key, self.higher_is_better, of_all=True)
        lead = "share the lead" if tied else alone if rest else "is the only one ranked"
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
        if beating := [row for row in self.ranked if row.get("beats_baseline")]:
            yield f"Shown to beat the baseline: {_names(beating)}."
        if leader["note"]:
            own = any(row["note"] != leader["note"] for row in self.ranked)
            yield f"A note on {leader['entrant'] if own else 'all'}: {leader['note']}."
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
    baselines = catalog.baselines(session)
    baselines["systems"] = [s.name for s in catalog.summarizers(session).values() if not s.method]
    directions = results.directions(session)

    def ranking(key: Key) -> Ranking:
        board, metric = key.board, key.metric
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
    others = [key for metric in directions if (key := Key("vectors", metric, "")) not in headlines]
    return list(map(ranking, headlines)), list(map(ranking, others[:_RANKINGS_SHOWN]))
