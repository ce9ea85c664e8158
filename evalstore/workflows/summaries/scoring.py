"""Scoring each summary that has no score, or an outdated or failed one."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalstore import registry
from evalstore.jobs.items import ItemLog
from evalstore.jobs.job import Attempt, Job, Outcome, attempt
from evalstore.jobs.runner import ItemCalls, Runner
from evalstore.jobs.workers import Place, place_for
from evalstore.registry import Score
from evalstore.store import catalog, tables
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.store.states import DUE, State
from evalstore.summaries.topic import Text
from evalstore.workflows.summaries import scorers, topics
from evalstore.workflows.summaries.scorers import (
    Embedding,
    Fitted,
    Function,
    Graded,
    Imported,
    Loaded,
    Neural,
    ScorerKind,
)


def wanted_scorers(
    session: Session, asked: Sequence[str], notify: Callable[[str], None]
) -> tuple[list[ScorerKind], list[ScorerKind]]:
    """The scorers to rank, and those of them that can be brought up to date.

    `length` is always among them: it is the baseline, and `spearman_partial` reads it.
    """
    known, has = scorers.catalogue(session), catalog.contents(session)
    stored = session.counts(tables.scorers, "scorer")
    named = [kind for name in asked for kind in scorers.named(known, name, session.dataset)]
    usual = [kind for kind in known.values() if kind.name in stored or _is_default(kind)]
    ranked, renewed, skipped = [], [], defaultdict[str, list[str]](list)
    for kind in {
        kind.name: kind for kind in [known["length"], *(named if asked else usual)]
    }.values():
        reason = kind.lacks(has) or kind.obstacle(session) or scorers.name_clash(kind)
        method = kind.method
        costly = isinstance(method, registry.Embedder) and (
            method.multithreaded or not method.trained
        )
        if costly and not (asked or kind.name in stored):
            reason = reason or "its neural model runs only on request: --scorer embedding"
        if reason:
            skipped[reason].append(kind.name)
        else:
            renewed.append(kind)
        if not reason or kind.name in stored:
            ranked.append(kind)
    for reason, names in skipped.items():
        notify(f"{session.dataset}: skipped {', '.join(names)}: {reason}.")
    return ranked, renewed


def _is_default(kind: ScorerKind) -> bool:
    if isinstance(kind, Function):
        return bool(kind.scorer and kind.scorer.default)
    return isinstance(kind, Fitted | Graded) or (
        isinstance(kind, Embedding) and kind.name == kind.kind
    )


def due_scorers(session: Session, kinds: Sequence[ScorerKind]) -> list[ScorerKind]:
    """Those that have any summary to score."""
    stored, owing = (
        session.counts(tables.scorers, "scorer"),
        session.counts("score_states", "scorer", state=DUE),
    )
    return [kind for kind in kinds if kind.name in owing or kind.name not in stored]


def scorer_job(
    dataset: str, kind: ScorerKind, method: str, *, lower_is_better: bool = False
) -> Job:
    """Its run is the scorer's own, until its items have theirs."""
    row = {
        "scorer": [kind.name],
        "kind": [kind.kind],
        "lower_is_better": [lower_is_better],
        "is_cost": [False],
    }
    needs = pa.array([kind.needs], pa.list_(pa.string()))
    libraries = ("transformers", "torch") if isinstance(kind, Neural) else Job.libraries
    return Job(
        dataset,
        "score",
        kind.name,
        method,
        libraries=libraries,
        owes={"scorers": pa.table(row | {"needs": needs})},
    )


def score_summaries(runner: Runner, dataset: str, kinds: Sequence[ScorerKind]) -> None:
    if unversioned := [kind.name for kind in kinds if kind.method and not kind.method.version]:
        with runner.writing(dataset) as session:
            session.delete(tables.scores, scorer=unversioned)
    with runner.reading(dataset) as session:
        due = due_scorers(
            session, [k for k in kinds if not isinstance(k, Imported | Fitted | Graded)]
        )
        if not due:
            return
        ours = all(kind.method and registry.is_built_in(kind.method) for kind in due)
        usual = place_for(session.count(tables.summaries)) if ours else "anywhere"
    jobs = [scorer_job(dataset, kind, kind.name) for kind in due]
    with runner.temporary() as folder:
        places = defaultdict[Place, list[tuple[Job, Loaded]]](list)
        for job, loaded in zip(jobs, scorers.load(runner, jobs, due, folder), strict=True):
            if loaded:
                places[usual if loaded.place == "anywhere" else loaded.place].append((job, loaded))
        for place, some in places.items():
            _score(runner, dataset, some, place, folder / "topics")
    runner.store()


def _score(
    runner: Runner, dataset: str, jobs: list[tuple[Job, Loaded]], place: Place, path: Path
) -> None:
    by_name = {job.name: (job.run_id, loaded) for job, loaded in jobs}

    def calls(states: list[str]) -> tuple[int, ItemCalls]:
        with runner.reading(dataset) as session:
            Reader(session).topics(path, "scores", list(by_name), states)
        chunks = topics.chunks(path)
        return topics.count(path), ((len(c), partial(_score_topics, c, by_name)) for c in chunks)

    started = [(job, Outcome(note=loaded.note)) for job, loaded in jobs]
    runner.run_items(f"{dataset}: scoring summaries", started, calls, place)


def _score_topics(
    chunk: list[topics.TopicTexts],
    by_name: dict[str, tuple[str, Loaded]],
    log: ItemLog,
) -> None:
    """A topic's sources and each summary are analysed once, for all scorers."""
    items = []
    for texts in chunk:
        views = {needs: texts.topic(needs) for needs in {s.needs for _, s in by_name.values()}}
        for summary in texts.summaries:
            text = Text(summary.text, texts.language)
            for name in sorted(summary.scorers):
                needs = by_name[name][1].needs
                key = texts.read(needs) | {"scorer": name, "text_digest": summary.digest}
                items.append((key, text, views[needs]))
    for name, (_, scorer) in by_name.items():
        if scorer.prepare:
            # If this fails, each summary is tried alone, and tells its own cause.
            attempt(
                partial(scorer.prepare, [item[1:] for item in items if item[0]["scorer"] == name])
            )
    for key, text, topic in items:
        run_id, scorer = by_name[key["scorer"]]
        call = partial(scorer.score, text, topic)
        log.compute(run_id, f'a summary of "{key["topic"]}"', call, partial(score_rows, key))


def score_rows(key: dict[str, str], found: Attempt[Score]) -> dict[str, dict[str, Any]]:
    score = found.value or Score(None, reason=found.note)
    state = State.SKIPPED if found.value and score.value is None else found.state
    row = {
        "value": score.value,
        "explanation": score.explanation,
        "note": score.reason,
        "state": state,
    }
    return {"scores": key | row}
