"""All that the report shows of one dataset."""

from collections import defaultdict

from evalstore.jobs.runner import Runner, running
from evalstore.jobs.workers import Workers
from evalstore.registry import is_reserved_scorer
from evalstore.store import catalog, entrants, tables
from evalstore.vectors.audit import Finding
from evalstore.verdicts import rankings
from evalstore.verdicts.choices import choose
from evalstore.verdicts.finalists import by_keywords
from evalstore.verdicts.rankings import Ranking
from evalstore.verdicts.words import Words
from evalstore.web.report import articles, effects, glossary, queries, summaries
from evalstore.workflows import leaks
from evalstore.workflows.findings import findings

_RANKINGS = 24
_SETS_SEEN = 4
_WORST_QUERIES = 5


class Chapter:
    def __init__(self, runner: Runner, name: str, say: Words, share: float, *, audit: bool) -> None:
        self.name, self._say = name, say
        self.headlines, self.other_metrics = list[Ranking](), list[Ranking]()
        self.slices = defaultdict[tuple[str, str], list[Ranking]](list)
        """By the board and a title."""
        with runner.reading(name) as session:
            self.has, self.note = catalog.contents(session), catalog.settings(session)["note"]
            has_sets = self.has.articles and session.first(tables.vector_sets)
        self.findings = self._audit(runner) if audit and (self.has.categories or has_sets) else None
        with runner.reading(name) as session:
            self._sort(rankings.read(session, [session.dataset], say, all_=True)[session.dataset])
            audited = None if self.findings is None else leaks.among(self.findings)
            self.choices = choose(session, self.headlines, say, audited)
            self.headlines = self.headlines[:_RANKINGS]
            self.signatures = {r.key: queries.signatures(session, r.key) for r in self.headlines}
            self.baselines = entrants.baselines(session)
            self.metric_agreement = queries.query(session, "metric_agreement")
            self.raters = queries.query(session, "raters")
            named = {c: name for each in self.choices for c, name in each.by_criterion.items()}
            self.criteria = summaries.read(session, self.headlines, named, share)
            scorers = session.counts(tables.scorers, "scorer")
            self.glossary = glossary.explained(filter(is_reserved_scorer, scorers))
            self.vectors = next(
                (choice for choice in self.choices if choice.board == "vectors"), None
            )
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

    def sql(self, ranking: Ranking) -> str:
        return queries.text(ranking.key.board, dataset=self.name, **ranking.key._asdict())

    def _audit(self, runner: Runner) -> list[Finding]:
        workers = Workers(runner.workers.cores, None)
        with running(runner.database, runner.progress, workers) as turn:
            return findings(turn, self.name, self._say, set())

    def _sort(self, found: list[Ranking]) -> None:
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
        names = dict.fromkeys([self.vectors.entrant, *(row["entrant"] for row in ranked)])
        keywords = by_keywords(self.vectors.rankings)
        return [name for name in names if name and name not in keywords][:_SETS_SEEN]
