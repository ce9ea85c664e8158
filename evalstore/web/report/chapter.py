"""All that the report shows of one dataset."""

from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from evalstore import workflows
from evalstore.jobs.runner import Runner, running
from evalstore.jobs.workers import Workers
from evalstore.registry import is_reserved_scorer
from evalstore.stats.pooled import RATES
from evalstore.store import catalog, entrants, tables
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.store.workspace import file_name
from evalstore.verdicts.changes import changes
from evalstore.verdicts.checks import ranking_of
from evalstore.verdicts.choices import choices
from evalstore.web.report import (
    agreement,
    glossary,
    matrices,
    queries,
    rankings,
    trends,
    vector_sets,
)
from evalstore.web.report.agreement import Agreement
from evalstore.web.report.answers import Answer, Answering
from evalstore.web.report.comparisons import Comparison
from evalstore.web.report.costs import Costs
from evalstore.web.report.matrices import Table
from evalstore.web.report.rankings import Titled
from evalstore.wording import Words

if TYPE_CHECKING:
    from evalstore.vectors.audit import Finding

_RANKINGS = 24
_CRITERIA = 8
_UPDATES = 4


class SliceTable(NamedTuple):
    ranking: Titled
    column: str
    table: Table


class Chapter:
    """`share` is the part of the usual number of samples that it may hold."""

    def __init__(self, runner: Runner, name: str, say: Words, share: float, *, audit: bool) -> None:
        self.name = name
        self.anchor = file_name(name)
        self._runner = runner
        self._say = say
        self._share = share
        with runner.reading(name) as session:
            self.has = catalog.contents(session)
            self.note = catalog.settings(session)["note"]
            has_sets = self.has.articles and session.first(tables.vector_sets)
        self.findings = self._audit() if audit and (self.has.categories or has_sets) else None

        with runner.reading(name) as session:
            self._rankings = rankings.read(session, say)
            audited = None if self.findings is None else workflows.leaks.among(self.findings)
            verdicts = choices(session, [name], say.language, audited=audited)
            self._changes = changes(session, say.language)
            self.costs = {
                "vectors": Costs.of_vectors(session),
                "systems": Costs.of_systems(session),
            }
        self._wholes = [ranking for ranking in self._rankings if not ranking.key.sliced_by]
        answering = Answering(runner, name, self._wholes, say, share)
        self.answers = [
            answering.answer(choice, self.costs.get(choice.board, Costs())) for choice in verdicts
        ]
        drops_first = sorted(self._changes, key=lambda change: not change.drops)
        self.updates = [answering.update(change) for change in drops_first[:_UPDATES]]
        self.update_count = len(drops_first)

        self.headlines = [r for r in self._wholes if r.is_headline and r.kind not in RATES]
        self.headlines.sort(key=lambda ranking: ranking.key.board == "scorers")
        self.headline_count = len(self.headlines)
        del self.headlines[_RANKINGS:]
        with runner.reading(name) as session:
            self.signatures = queries.signatures(session)
            self.outcomes = self._outcomes(session)
            self.baselines = entrants.baselines(session)
            self.raters = queries.query(session, "raters")
            self.agreements = self._agreements(session)
            self.trends = trends.read(session, self._followed(), say.language)
            scorers = session.counts(tables.scorers, "scorer")
        self.glossary = glossary.explained(filter(is_reserved_scorer, scorers))
        of_vectors = next((answer for answer in self.answers_on("vectors") if answer.table), None)
        self.vectors = of_vectors and vector_sets.read(
            runner, name, of_vectors, self._wholes, say, share
        )
        if any(ranking.outdated for ranking in self.headlines):
            runner.progress.notify(
                f"{name}: some results are outdated. evalstore score renews them."
            )

    def answers_on(self, board: str) -> list[Answer]:
        return [answer for answer in self.answers if answer.choice.board == board]

    def is_only_updated(self, answer: Answer) -> bool:
        """Whether it is about one system, whose only rival is its version before."""
        entrants = {name for ranking in answer.rankings for name in ranking.by_entrant}
        return any(
            entrants == {update.change.system} for update in self.updates if update.comparison
        )

    @property
    def comparisons(self) -> list[Comparison]:
        found = [update.comparison for update in self.updates if update.is_worse]
        found += [answer.comparison for answer in self.answers]
        found += [update.comparison for update in self.updates if not update.is_worse]
        return [comparison for comparison in found if comparison]

    @property
    def slice_tables(self) -> list[SliceTable]:
        """A table for each headline and each column that it is sliced by."""
        parts = defaultdict[tuple[Key, str], list[Titled]](list)
        for ranking in self._rankings:
            if ranking.key.sliced_by:
                parts[ranking_of(ranking.key), ranking.key.sliced_by].append(ranking)
        named = [name for answer in self.answers for name in answer.choice.pair]
        return [
            SliceTable(whole, column, matrices.of_slices(slices, whole, named, self._say))
            for whole in self.headlines
            for (key, column), slices in parts.items()
            if key == whole.key
        ]

    def sql(self, ranking: Titled) -> str:
        return queries.text(ranking.key.board, dataset=self.name, **ranking.key._asdict())

    def _audit(self) -> "list[Finding]":
        runner = self._runner
        workers = Workers(runner.workers.cores, None)
        with running(runner.database, runner.progress, workers) as turn:
            return workflows.findings.findings(turn, self.name, self._say, set())

    def _outcomes(self, session: Session) -> dict[str, tuple[str, str]]:
        """What 0 and 1 are called, for each criterion that has no other values."""
        say = self._say
        rows = session.find("criteria", "criterion", "lower_is_better", pass_fail=True)
        return {
            name: (say("no"), say("yes")) if is_fault else (say("fail"), say("pass"))
            for name, is_fault in rows
        }

    def _agreements(self, session: Session) -> list[Agreement]:
        """For the first few criteria that people have rated."""
        advised = {answer.choice.criterion: answer.choice.best_guess for answer in self.answers}
        correlations = [
            r for r in self._wholes if r.is_headline and r.key.metric == "spearman" and r.ranked
        ]
        self.criterion_count = len(correlations)
        return [
            agreement.read(session, ranking, advised.get(ranking.criterion), self._share)
            for ranking in correlations[:_CRITERIA]
        ]

    def _followed(self) -> list[Titled]:
        """The rankings of systems that a team follows from version to version."""
        drops = {name for change in self._changes for name in change.drops}
        deciding = [ranking for answer in self.answers_on("systems") for ranking in answer.rankings]
        others = [
            ranking
            for ranking in self._wholes
            if ranking.key.board == "systems" and (ranking.is_cost or ranking.key.metric in drops)
        ]
        return list({ranking.key: ranking for ranking in (*deciding, *others)}.values())
