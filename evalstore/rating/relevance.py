"""How relevant an article is to a query: the holes in the contenders' first ten results."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evalstore.boards.evidence import Pair
from evalstore.boards.vectors import holes, listing
from evalstore.boards.vectors.listing import CannotListError, Lister
from evalstore.errors import UsageError
from evalstore.jobs.runner import Runner
from evalstore.makers.loop import make
from evalstore.makers.vectors import building, texts_due
from evalstore.rating.items import Item, Passage, lot
from evalstore.rating.questions import RELEVANCE, SEARCH_RELEVANCE
from evalstore.rating.records import Label
from evalstore.rating.task import Task
from evalstore.stats.sequential import Standing
from evalstore.stats.student import ALPHA
from evalstore.store import entrants, results, search_inputs, tables
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.vectors.hits import Hits
from evalstore.vectors.metrics.retrieval import DISCOUNTS
from evalstore.verdicts.duels import Duel

Result = tuple[str, str]
"""A query and an article."""


@dataclass(kw_only=True)
class RelevanceTask(Task):
    """Each result is a part of its own."""

    stakes: Mapping[Result, float]

    name = RELEVANCE
    called = ("pair", "pairs")
    usual_limit = 10_000
    reads = ("queries", "texts")

    def draw(self, session: Session, count: int) -> dict[str, bool]:
        """The results that have no imported label, in the order of `in_turn`. Those that raters
        have labelled stay, whoever finds them now."""
        labels = session.find(tables.relevance, "query", "article", "rater", superseded=False)
        imported = {(query, article) for query, article, rater in labels if rater is None}
        rated = {(query, article) for query, article, _ in labels} - imported
        ordered = in_turn(self.stakes, {label.query for label in labels})
        unrated = [result for result in ordered if result not in imported and result not in rated]
        drawn = [*sorted(rated), *unrated[: max(count - len(rated), 0)]]
        return {"\n".join(result): result in rated for result in drawn}

    def items(self, session: Session, parts: list[str]) -> dict[str, list[Item]]:
        """Where a text is not stored, its id stands in."""
        pairs = [part.split("\n") for part in parts]
        asked = session.find(tables.queries, "id", "text", id={query for query, _ in pairs})
        queries = dict(asked)
        found = session.find(tables.articles, "id", "title", "body", id={id_ for _, id_ in pairs})
        articles = {id_: Passage(title, body) for id_, title, body in found}
        items = {}
        for part, (query, article) in zip(parts, pairs, strict=True):
            context = Passage(None, queries.get(query, query))
            subject = articles.get(article, Passage(None, article))
            blanks = {SEARCH_RELEVANCE: Label(self.dataset, query, article)}
            is_asked = (query, article) in self.stakes
            items[part] = [Item(part, [context], [subject], blanks, "query", is_asked)]
        return items

    def stored(self, session: Session, parts: Sequence[str]) -> list[Label]:
        named = {"where": "rater is not null", "superseded": False}
        labels = session.find(tables.relevance, "query", "article", "rater", "value", **named)
        return [Label(self.dataset, *label) for label in labels]

    def standings(self, session: Session) -> dict[str, Standing]:
        are_rated = self.draw(session, sys.maxsize).values()
        rated = sum(are_rated)
        return {RELEVANCE: Standing(rated, left=len(are_rated) - rated)}


def stakes_of(queries: Sequence[str], lists: Sequence[Sequence[Hits]]) -> dict[Result, float]:
    """How far each result's label could move the gap between two of the entrants' DCGs."""
    stakes = {}
    for query, *of_each in zip(queries, *lists, strict=True):
        worths = [hits.worth(DISCOUNTS) for hits in of_each]
        for article in set().union(*worths):
            discounts = [worth.get(article, 0) for worth in worths]
            stakes[query, article] = round(max(discounts) - min(discounts), 9)
    return stakes


def in_turn(stakes: Mapping[Result, float], labelled_queries: set[str]) -> list[Result]:
    """The highest stakes first, and then the queries that have no label yet, one at a time.

    The order knows neither who found an article nor how it will be labelled, so it favours nobody.
    """

    def turn(result: Result) -> tuple[str, float, str]:
        query, _ = result
        return "" if query in labelled_queries else lot(query), -stakes[result], lot(*result)

    return sorted(stakes, key=turn)


def planned(runner: Runner, dataset: str, named: Sequence[str]) -> RelevanceTask:
    """With none `named`, the entrants are those that the labels so far cannot rule out."""
    with runner.reading(dataset) as session:
        known = entrants.of_vector_board(session)
        names = list(named) or _contenders(session) or listing.answering(known)
        queries = search_inputs.queries(Reader(session))
    if sets := [n for n in entrants.lineage(known, names) if known[n].kind == "vector set"]:
        make(runner, building.makers(runner, dataset, [texts_due.ASKED], sets))
    lists = {}
    with runner.temporary() as folder, runner.progress.bar(f"{dataset}: searching"):
        lister = Lister(runner, dataset, folder, queries, needed=0)
        for name in names:
            try:
                lists[name] = lister.lists(name)
            except CannotListError as error:
                runner.progress.notify(f"Left out: {error}")
    if not lists:
        raise UsageError("There are no results to label. Ingest a run, or embed a vector set.")
    runner.progress.notify(f"The results to label are those of {', '.join(lists)}.")
    stakes = stakes_of(queries["id"].to_pylist(), list(lists.values()))
    notify = runner.progress.notify
    return RelevanceTask(dataset, [SEARCH_RELEVANCE], list(lists), notify, stakes=stakes)


def _contenders(session: Session) -> list[str]:
    """The leader and the rivals that it is not shown to beat; or else with the runner-up."""
    stored = results.read(session, board="vectors", metric=holes.PLAIN, sliced_by="")
    ranked = sorted(
        (key for key, estimate in stored.items() if estimate.value is not None),
        key=lambda key: (-(stored[key].value or 0), key),
    )
    if len(ranked) < 2:
        return []
    leader, *rivals = ranked
    rule = holes.Holes.read(session)
    unbeaten = []
    for rival in rivals:
        pair = rule.checked(Pair.of_draws(leader, stored[leader], stored[rival]), rival.entrant)
        if not Duel(rival.entrant, pair).passes(0, ALPHA / 2):
            unbeaten.append(rival)
    return sorted(key.entrant for key in (leader, *(unbeaten or rivals[:1])))
