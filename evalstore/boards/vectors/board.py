"""Every vector set under every metric."""

from collections.abc import Callable, Iterator
from itertools import starmap
from pathlib import Path

import pyarrow as pa

from evalstore import registry
from evalstore.boards import item_pairs
from evalstore.boards.board import Board
from evalstore.boards.evidence import Evidence, Pair, Solo
from evalstore.boards.item_pairs import Texts
from evalstore.boards.requests import Asked, Request
from evalstore.boards.slices import Of
from evalstore.boards.vectors import (
    asides,
    clicking,
    holes,
    measures,
    searches,
    searching,
    side_by_side,
    yardsticks,
)
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place
from evalstore.registry import Metric
from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import difference
from evalstore.store import entrants, results, tables
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.store.states import State

RELATED = "related_ndcg"
DIRECT_HEADLINES = (holes.PLAIN, "click_ndcg", RELATED, "human_ndcg", "human_spearman")
"""The nearest to real use comes first."""
PROXY_HEADLINES = ("title_match", "neighbor_precision", RELATED)
_DATES = "dates"
# By the method of an entrant that has no vectors, the needs of the metrics that can rank it.
_TAKES_PART = {
    entrants.RUN: ("queries",),
    entrants.FUSE: ("queries",),
    entrants.BM25: ("queries", "related"),
    _DATES: ("related",),
    "popular": ("clicks",),
    "recent": ("clicks",),
}
_AGAINST_CHANCE = """
    select metric, case when higher_is_better then ci_low > chance else ci_high < chance end
    from results where dataset = :dataset and board = 'vectors' and entrant = :name
        and sliced_by = '' and chance is not null
"""
_QUERIES = "select id as item, text from queries where dataset = :dataset and id in (from wanted)"
# Of the metrics that are no searches, those that have slices.
_SLICED = ("neighbor_precision", "human_spearman", "human_ndcg")
# The needs of the metrics that can be taken again on only some articles.
_DIVISIBLE = ("categories", "tags", "rated pairs")
# A larger set is measured in this process, with its blocks of distances spread over the workers.
_WHOLE_JOB_ARTICLES = 10_000
_FEW_ARTICLES = 500


class VectorBoard(Board):
    name = "vectors"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._sets = entrants.vector_sets(session)
        self._others = entrants.without_vectors(session)
        self._entrants = self._sets | self._others
        self._has_queries = bool(session.first(tables.queries))
        dates = next((name for name, e in self._others.items() if e.method == _DATES), None)
        self._beat_dates = _ahead_of(session, dates) if dates else None
        self._installed = registry.available(Metric)
        self._metrics = yardsticks.possible_metrics(session)
        self._stored_in_slices = session.counts(
            tables.results, "metric", "sliced_by != ''", board=self.name
        )
        self.size = session.count(tables.splits, side="eval")
        self._is_large = self.size > _WHOLE_JOB_ARTICLES

    def places(self, session: Session, request: Request) -> list[Key]:
        keys = []
        for metric in request.metrics or ():
            if metric in self._metrics:
                keys += [Key(self.name, metric, name) for name in self._entrants]
        return [key for key in keys if self._takes_part(key) and self._is_built(key.entrant)]

    def is_possible(self, metric: str) -> bool:
        """Whether the dataset has what it needs. A plugin that is away may need anything."""
        return metric in self._metrics if metric in self._installed else bool(self._metrics)

    def can_have(self, session: Session) -> Callable[[Key], bool]:
        return lambda key: self._takes_part(key) and self.is_possible(key.metric)

    def task(self, key: Key) -> str:
        """Metrics that share a search, or an estimator and so its passes, go together."""
        metric = self._metrics[key.metric]
        if self._is_search(key) or metric.needs == "clicks":
            return f"search by {metric.needs}"
        return repr(metric.estimator or metric.name)

    def slices_of(self, key: Key) -> Of | None:
        metric = self._metrics.get(key.metric)
        if metric and metric.needs == "queries":
            return "query"
        # A plugin that is away keeps the slices that it has.
        is_away = key.metric not in self._installed and key.metric in self._stored_in_slices
        return "article" if is_away or key.metric in _SLICED or self._is_search(key) else None

    def is_unversioned(self, key: Key) -> bool:
        return not self._metrics[key.metric].version

    def where(self, keys: list[Key], due: int) -> Place:
        if self._is_large or self._is_search(keys[0]) or self._needs(keys[0]) == "clicks":
            return Place.HERE
        # A plugin may be slow, or may kill its process, so it always goes to a worker.
        is_built_in = registry.is_built_in(self._metrics[keys[0].metric])
        return Place.HERE if is_built_in and self.size <= _FEW_ARTICLES else Place.ANYWHERE

    def leaves_out(self, key: Key, request: Request) -> bool:
        is_unbuilt = key.entrant in self._entrants and not self._is_built(key.entrant)
        return request.metrics is not None and (is_unbuilt or key.metric not in self._installed)

    def gather(self, runner: Runner, tasks: list[list[Key]], folder: Path) -> Iterator[Evidence]:
        searcher = searching.Gatherer(runner, self.dataset, self._entrants, folder)
        clicker = clicking.Gatherer(runner, self.dataset, folder)
        blocks = runner.workers.starmap if self._is_large else starmap
        for keys in tasks:
            metrics = self._metrics_of(keys)
            if self._is_search(keys[0]):
                yield searcher.evidence(metrics, keys[0].entrant)
            elif metrics[0].needs == "clicks":
                yield clicker.evidence(metrics, self._entrants[keys[0].entrant])
            else:
                with runner.reading(self.dataset) as session:
                    vector_set = self._sets[keys[0].entrant]
                    evidence = measures.of_one(Reader(session), metrics, vector_set, folder, blocks)
                yield evidence

    def is_shared(self, key: Key, state: State) -> bool:
        """A run has no vectors, and an imported set no model, so each is in some rankings only."""
        return self._takes_part(key) and state != State.INAPPLICABLE

    def usual(self, session: Session, asked: Asked, keys: list[Key]) -> list[Key]:
        if not (asked.metrics or holes.Holes.read(session).are_pooled):
            keys = [key for key in keys if key.metric != holes.CONDENSED]
        places = {"neighbor_precision": -1, holes.JUDGED: 1}
        return sorted(keys, key=lambda key: (places.get(key.metric, 0), key.metric))

    def deciding(self, session: Session, keys: list[Key]) -> list[Key]:
        direct = [key for key in keys if not self.is_proxy(key)]
        return [key for name in DIRECT_HEADLINES for key in direct if key.metric == name]

    def lacks_a_headline(self, session: Session, keys: list[Key]) -> bool:
        measured = {key.metric for key in keys}
        return any(name in self._metrics and name not in measured for name in DIRECT_HEADLINES)

    def is_proxy(self, key: Key) -> bool:
        """Related pairs are one for an entrant that is not shown to beat the dates alone."""
        if key.metric == RELATED and self._beat_dates is not None:
            return not (key.entrant in self._beat_dates if key.entrant else self._beat_dates)
        if key.metric in (holes.JUDGED, holes.CONDENSED):
            return True
        return self._needs(key) not in yardsticks.LABELLED

    def doubts(self, session: Session, asked: Asked) -> Callable[[Pair, str], Pair]:
        rule = holes.Holes.read(session, asked.by)

        def checked(pair: Pair, rival: str) -> Pair:
            return rule.checked(pair, rival) if self._rests_on_labels(pair.key) else pair

        return checked

    def alone(self, runner: Runner, key: Key, asked: Asked) -> Solo:
        solo = super().alone(runner, key, asked)
        if not self._rests_on_labels(key):
            return solo
        with runner.reading(self.dataset) as session:
            return holes.Holes.read(session).alone(solo)

    def maybe_shuffled(self, session: Session) -> set[Key]:
        """An imported set's articles' ids are in order if it beats chance on anything. Only a
        search can show that its queries' are. A set that was built here has no such doubt."""
        keys = set()
        for name, vector_set in self._sets.items():
            rows = [] if vector_set.recipe else session.rows(_AGAINST_CHANCE, name=name)
            beats = {Key(self.name, metric, name): is_above for metric, is_above in rows}
            searches = [key for key in beats if self.slices_of(key) == "query"]
            for doubted in (list(beats), searches):
                if not any(beats[key] for key in doubted):
                    keys.update(doubted)
        return keys

    def texts_of(self, session: Session, key: Key, rival: str, items: pa.Array) -> Texts:
        if self.slices_of(key) == "query":
            return {"about": item_pairs.looked_up(session, items, _QUERIES)["text"]}
        if self._needs(key) == "clicks":
            return {}
        return {"about": item_pairs.headings(session, items, by="id")}

    def outputs_of(self, runner: Runner, key: Key, rival: str, items: pa.Array) -> Texts:
        if self._needs(key) != "queries":
            return {}
        return side_by_side.texts(runner, self.dataset, (key.entrant, rival), items)

    def needs_evidence(self, key: Key, a: Estimate | None, b: Estimate | None) -> bool:
        """Measuring may take minutes. It is done again only for a set that lacks some articles."""
        metric = self._metrics.get(key.metric)
        if key.sliced_by or not (metric and metric.needs in _DIVISIBLE):
            return False
        return any(estimate and estimate.unranked for estimate in (a, b))

    def gather_pair(
        self, runner: Runner, tasks: list[list[Key]], folder: Path, asked: Asked
    ) -> Iterator[Evidence]:
        for keys in tasks:
            with runner.reading(self.dataset) as session:
                metrics = self._metrics_of(keys)
                evidence = measures.of_two(Reader(session), metrics, asked.names, folder)
            yield evidence

    def wants_only_asides(self, asked: Asked) -> bool:
        return list(asked.metrics) == [asides.OVERLAP] and not asked.strict

    def with_asides(self, runner: Runner, asked: Asked, pairs: list[Pair]) -> list[Pair]:
        return asides.added(runner.database, asked, pairs)

    def lead(self, key: Key, higher_is_better: bool) -> str:
        leads = {holes.JUDGED: "has more labels", holes.CONDENSED: "is ahead on what has a label"}
        return leads.get(key.metric, "is better")

    def _needs(self, key: Key) -> str | None:
        """None for a plugin that is away."""
        metric = self._installed.get(key.metric)
        return metric.needs if metric else None

    def _rests_on_labels(self, key: Key) -> bool:
        return self._needs(key) == "queries" and key.metric != holes.JUDGED

    def _takes_part(self, key: Key) -> bool:
        """Whether the entrant is there, and is of a kind that the metric can rank."""
        other = self._others.get(key.entrant)
        if other is None:
            return key.entrant in self._sets
        needs = self._needs(key)
        if other.kind == "baseline" and needs == "queries" and not self._has_queries:
            return False
        return needs is None or needs in _TAKES_PART[other.method]

    def _is_built(self, name: str) -> bool:
        made_from = entrants.lineage(self._entrants, [name])
        return all(self._entrants[part].state.usable for part in made_from)

    def _is_search(self, key: Key) -> bool:
        return key.metric in self._metrics and self._metrics[key.metric].needs in searches.READERS

    def _metrics_of(self, keys: list[Key]) -> list[Metric]:
        return [self._metrics[name] for name in dict.fromkeys(key.metric for key in keys)]


def _ahead_of(session: Session, baseline: str) -> set[str]:
    """The entrants that are shown to find related articles better than the dates alone do."""
    stored = results.read(session, board=VectorBoard.name, metric=RELATED, sliced_by="")
    by_name = {key.entrant: estimate for key, estimate in stored.items()}
    dates = by_name.pop(baseline, Estimate(None))
    return {name for name, own in by_name.items() if (difference(own, dates).low or 0) > 0}
