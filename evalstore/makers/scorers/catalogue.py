"""Every scorer that a dataset has or could have, and which of them a `score` runs."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from evalstore import registry
from evalstore.errors import UsageError, nearest
from evalstore.jobs.runner import Runner
from evalstore.makers.maker import Maker
from evalstore.makers.scorers import embedding, functions, judge, learned, rules
from evalstore.makers.scorers.scorer import Scorer
from evalstore.store import catalog, tables
from evalstore.store.session import Session
from evalstore.summaries.rouge import ROUGE_SCORERS

BASELINE = "length"


def _imported(session: Session) -> Iterator[Scorer]:
    plugins = registry.available(registry.Scorer)
    clash = "imported scores have the name of this plugin. Rename the plugin, or remove that scorer"
    for name in session.counts(tables.scorers, "scorer", kind=tables.IMPORTED):
        obstacle = clash if name in plugins else None
        yield Scorer(name=name, kind=tables.IMPORTED, needs=(), obstacle=obstacle)


# Of two scorers with one name, the later counts.
_SOURCES = (
    functions.offered,
    embedding.offered,
    learned.offered,
    judge.offered,
    rules.offered,
    _imported,
)


def read(session: Session) -> dict[str, Scorer]:
    return {scorer.name: scorer for offered in _SOURCES for scorer in offered(session)}


def named(known: dict[str, Scorer], name: str, dataset: str) -> list[Scorer]:
    """The scorers that a name given by the user stands for."""
    if scorer := known.get(name):
        if scorer.kind == tables.IMPORTED and scorer.obstacle:
            raise UsageError(f"{name} cannot run: {scorer.obstacle}.")
        return [scorer]
    if name == "rouge":
        return [known[member] for member in ROUGE_SCORERS]

    family, at, model = name.partition("@")
    if family in known and (with_model := known[family].with_model):
        return [with_model(model)]
    members = [other for other in known if other.startswith(f"{family}:") and "@" not in other]
    if members or name == learned.FAMILY:
        return [one for member in members for one in named(known, member + at + model, dataset)]

    borrowed = [s for s in known.values() if s.learned_in and s.learned_in[0] == name]
    if len(borrowed) > 1:
        example = borrowed[0].name
        raise UsageError(f'"{dataset}" has no {name} of its own. Name one, as in {example}.')
    if not borrowed:
        raise UsageError(
            f'"{dataset}" has no scorer "{name}". {nearest(name, known)}'
            f"Choose from {', '.join(known)}."
        )
    return borrowed


class Wanted(NamedTuple):
    ranked: list[str]
    renewed: list[Scorer]
    """The ranked scorers whose scores can be brought up to date."""
    skipped: dict[str, list[str]]
    """For each reason, the names of the scorers that it keeps from running."""


def wanted(session: Session, asked: Sequence[str]) -> Wanted:
    """The scorers that were asked for, or else the usual ones.

    `length` is always among them: it is the baseline, and `spearman_partial` reads it.
    """
    known = read(session)
    has = catalog.contents(session)
    stored = session.counts(tables.scorers, "scorer")
    if asked:
        chosen = [scorer for name in asked for scorer in named(known, name, session.dataset)]
    else:
        chosen = [
            scorer for scorer in known.values() if scorer.runs_unasked or scorer.name in stored
        ]

    result = Wanted([], [], {})
    for name, scorer in {scorer.name: scorer for scorer in [known[BASELINE], *chosen]}.items():
        is_expected = bool(asked) or name in stored
        lack = scorer.lacks(has)
        if lack and not is_expected:
            continue
        if reason := lack or scorer.obstacle:
            result.skipped.setdefault(reason, []).append(name)
        else:
            result.renewed.append(scorer)
        if not reason or name in stored:
            result.ranked.append(name)
    return result


def makers(runner: Runner, dataset: str, scorers: Sequence[Scorer]) -> Iterator[Maker]:
    """Learned scorers come after the others, which leave them their features. A borrowed model
    may be one that is fitted here, so it comes last."""
    turns = {tables.FITTED: 1, learned.BORROWED: 2}
    groups: dict[tuple[int, Any], list[Scorer]] = {}
    for scorer in scorers:
        if scorer.makers:
            groups.setdefault((turns.get(scorer.kind, 0), scorer.makers), []).append(scorer)
    for (_, makers_of), alike in sorted(groups.items(), key=lambda group: group[0][0]):
        yield from makers_of(runner, dataset, alike)
