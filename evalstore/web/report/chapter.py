"""All that the report shows of one dataset."""

from collections import defaultdict
from dataclasses import dataclass

from evalstore.jobs.runner import Runner, running
from evalstore.jobs.workers import Workers
from evalstore.registry import is_reserved_scorer
from evalstore.store import catalog, entrants, tables
from evalstore.store.session import Session
from evalstore.vectors.audit import Finding
from evalstore.verdicts.choices import Choice, choices
from evalstore.web.report import articles, effects, glossary, queries, rankings, summaries
from evalstore.web.report.costs import Costs
from evalstore.web.report.rankings import Titled
from evalstore.wording import Words
from evalstore.workflows import leaks
from evalstore.workflows.findings import findings

_RANKINGS = 24
_SETS_SEEN = 4
_WORST_QUERIES = 5


@dataclass(frozen=True)
class Part:
    """One board's verdicts, with the rankings and costs that stand beside them."""

    board: str
    choices: list[Choice]
    rankings: list[Titled]
    costs: Costs

    @property
    def named(self) -> list[str]:
        """The entrants that its verdicts name."""
        return [choice.best_guess for choice in self.choices if choice.best_guess]

    @property
    def taken(self) -> list[str]:
        return [choice.entrant for choice in self.choices if choice.entrant]


class Chapter:
    def __init__(self, runner: Runner, name: str, say: Words, share: float, *, audit: bool) -> None:
        self.name, self._say = name, say
        self.headlines, self.other_metrics = list[Titled](), list[Titled]()
        self.slices = defaultdict[tuple[str, str], list[Titled]](list)
        """By the board and a title."""
        with runner.reading(name) as session:
            self.has, self.note = catalog.contents(session), catalog.settings(session)["note"]
            has_sets = self.has.articles and session.first(tables.vector_sets)
        self.findings = self._audit(runner) if audit and (self.has.categories or has_sets) else None
        with runner.reading(name) as session:
            self._sort(rankings.read(session, say))
            audited = None if self.findings is None else leaks.among(self.findings)
            verdicts = choices(session, say.language, audited=audited)
            self.parts = self._parts(session, verdicts)
            self.headlines = self.headlines[:_RANKINGS]
            self.signatures = {r.key: queries.signatures(session, r.key) for r in self.headlines}
            self.baselines = entrants.baselines(session)
            self.metric_agreement = queries.query(session, "metric_agreement")
            self.raters = queries.query(session, "raters")
            named = {v.criterion: v.best_guess for v in verdicts if v.criterion and v.best_guess}
            self.criteria = summaries.read(session, self.headlines, named, share)
            scorers = session.counts(tables.scorers, "scorer")
            self.glossary = glossary.explained(filter(is_reserved_scorer, scorers))
            self.vectors = next((part for part in self.parts if part.board == "vectors"), None)
            self.effects, self.worst_queries, self.sets = [], None, self._sets()
            if self.vectors and self.sets:
                self.effects = effects.read(session, self.vectors.rankings[0].key.metric, say)
                self.worst_queries = queries.query(
                    session, "queries", vector_set=self.sets[0], limit=_WORST_QUERIES
                )
        if any(ranking.outdated for ranking in self.headlines):
            runner.progress.notify(
                f"{name}: some results are outdated. evalstore score renews them."
            )
        self.articles = articles.read(runner, name, self.sets, share) if self.sets else None

    def sql(self, ranking: Titled) -> str:
        return queries.text(ranking.key.board, dataset=self.name, **ranking.key._asdict())

    def _parts(self, session: Session, verdicts: list[Choice]) -> list[Part]:
        costs = {"vectors": Costs.of_vectors(session), "systems": Costs.of_systems(session)}
        parts = []
        for board in dict.fromkeys(choice.board for choice in verdicts):
            own = [choice for choice in verdicts if choice.board == board]
            headlines = [ranking for ranking in self.headlines if ranking.key.board == board]
            parts.append(Part(board, own, headlines, costs.get(board, Costs())))
        return parts

    def _audit(self, runner: Runner) -> list[Finding]:
        workers = Workers(runner.workers.cores, None)
        with running(runner.database, runner.progress, workers) as turn:
            return findings(turn, self.name, self._say, set())

    def _sort(self, found: list[Titled]) -> None:
        for ranking in sorted(found, key=lambda each: each.key.board == "scorers"):
            is_headline = ranking.rows[0]["is_headline"]
            if not ranking.key.sliced_by:
                (self.headlines if is_headline else self.other_metrics).append(ranking)
            elif is_headline:
                self.slices[ranking.key.board, f"{ranking.label} · {ranking.key.sliced_by}"].append(
                    ranking
                )

    def _sets(self) -> list[str]:
        """The one that is chosen, and the leaders."""
        if not self.vectors:
            return []
        ranked = sorted(
            (row for r in self.vectors.rankings for row in r.ranked.values()),
            key=lambda row: row["rank"],
        )
        names = dict.fromkeys([*self.vectors.named, *(row["entrant"] for row in ranked)])
        others = {name for ranking in self.vectors.rankings for name in ranking.without_vectors}
        return [name for name in names if name not in others][:_SETS_SEEN]
