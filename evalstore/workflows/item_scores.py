"""Scoring each summary that has no score, or an outdated one."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalstore import registry
from evalstore.errors import TooLittleDataError
from evalstore.store import catalog
from evalstore.store.reader import Reader
from evalstore.store.runs import Run
from evalstore.store.session import Session
from evalstore.summaries.embedding import EmbeddingScorer
from evalstore.summaries.topic import Text, Topic
from evalstore.workflows import thetas
from evalstore.workflows.jobs import Job, Made, Work, attempt, cause
from evalstore.workflows.thetas import Theta
from evalstore.workflows.topics import TopicTexts, over_topics

_SECONDS_BETWEEN_OUTCOMES = 60
SCORES = pa.schema(
    dict.fromkeys(("topic", "system", "text_digest"), pa.string())
    | {"value": pa.float64(), "note": pa.string()}
)


def wanted_scorers(session: Session, asked: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The scorers to bring up to date, and why any default one is left out.

    `length` is always among them: it is the baseline, and `spearman_partial` reads it.
    """
    has, stored = catalog.contents(session), catalog.scorers(session)
    known, named = registry.available(registry.Scorer), []
    for name in asked:
        named += thetas.expand(session, name)
    defaults = [name for name, scorer in known.items() if scorer.default]
    defaults += ["embedding", *thetas.expand(session, "learned")]
    wanted, skipped = [], {}
    for name in dict.fromkeys(["length", *(named if asked else [*defaults, *stored])]):
        if name in stored and stored[name].status == "imported":
            wanted.append(name)
        elif reason := _obstacle(session, has, name, on_request=name in named or name in stored):
            skipped[name] = reason
        else:
            wanted.append(name)
    return wanted, skipped


def _obstacle(session: Session, has: catalog.Contents, name: str, on_request: bool) -> str | None:
    scorer = registry.available(registry.Scorer).get(name)
    if not scorer and not registry.is_reserved_scorer(name):
        return "its plugin is not installed"
    for need in scorer.needs if scorer else ("sources",):
        if not getattr(has, need):
            return "no summary has " + ("source articles" if need == "sources" else need)
    if thetas.is_embedding(name):
        try:
            recipe = thetas.embedding_recipe(session, name)[1]
        except TooLittleDataError as error:
            return str(error)
        if not on_request and recipe.method == "sentence-transformers":
            return "its neural model runs only on request: --scorer embedding"
    return None


def score_summaries(work: Work, dataset: str, names: Sequence[str]) -> None:
    with work.reading(dataset) as session:
        stored, reader = catalog.scorers(session), Reader(session)
        computed = [name for name in names if name not in stored or stored[name].recipe is not None]
        due = reader.unfinished([name for name in computed if not thetas.is_fitted_here(name)])
    if not due:
        return
    with work.database.workspace.temporary() as folder:
        loaded: list[Theta] = []
        with work.reading(dataset) as session:
            plain = [name for name in due if not registry.is_composite_scorer(name)]
            loaded += [thetas.read(Reader(session), name) for name in plain]

        def load(name: str) -> Made:
            loaded.append(thetas.load(work, dataset, name, folder))
            return Made()

        for name in filter(registry.is_composite_scorer, due):
            if (made := attempt(load, name)).status != "done":
                work.finish(Job(Run(dataset, "score", name, name, []), ()), made)
        for place in {theta.place for theta in loaded}:
            _score(work, dataset, [theta for theta in loaded if theta.place == place], folder)
    work.store()


@dataclass
class _Scored:
    """One scorer's rows since its last outcome."""

    rows: list[tuple[Any, ...]] = field(default_factory=list)
    seconds: float = 0.0
    failure: str | None = None


def _score(work: Work, dataset: str, loaded: list[Theta], folder: Path) -> None:
    with work.reading(dataset) as session:
        path = Reader(session).topics(folder / "topics", scored_by=[t.name for t in loaded])
        language = catalog.settings(session)["language"]
    gathered, failed, kept_at = defaultdict[str, _Scored](_Scored), set[str](), time.monotonic()

    def keep() -> None:
        for theta in loaded:
            if (scored := gathered.pop(theta.name, None)) and theta.name not in failed:
                run = Run(dataset, "score", theta.name, theta.name, theta.inputs, theta.settings)
                made = Made(note=theta.note, seconds=scored.seconds)
                if scored.failure:
                    made.status, made.note = "failed", scored.failure
                    failed.add(theta.name)
                else:
                    made.tables["scores"] = pa.table(list(zip(*scored.rows, strict=True)), SCORES)
                work.finish(Job(run, ()), made)

    label, place = f"{dataset}: scoring summaries", loaded[0].place
    try:
        for part in over_topics(work, label, path, place, _score_topics, loaded, language):
            for name, scored in part.items():
                gathered[name].rows += scored.rows
                gathered[name].seconds += scored.seconds
                gathered[name].failure = gathered[name].failure or scored.failure
            if time.monotonic() - kept_at > _SECONDS_BETWEEN_OUTCOMES:
                keep()
                kept_at = time.monotonic()
    finally:
        keep()


def _score_topics(
    chunk: list[TopicTexts], loaded: list[Theta], language: str
) -> dict[str, _Scored]:
    """A topic's sources and each summary are analysed once, for all scorers."""
    found = defaultdict[str, _Scored](_Scored)
    for texts in chunk:
        topics = {needs: texts.topic(needs, language) for needs in {t.needs for t in loaded}}
        summaries = [(summary, Text(summary.text, language)) for summary in texts.summaries]
        for theta in loaded:
            due = [(summary, text) for summary, text in summaries if theta.name in summary.scorers]
            if not due or (scored := found[theta.name]).failure:
                continue
            started = time.perf_counter()
            try:
                values = list(_values(theta, [text for _, text in due], topics[theta.needs]))
            except Exception as error:
                scored.failure = f'on topic "{texts.name}", {cause(error)}'
                continue
            scored.seconds += time.perf_counter() - started
            scored.rows += [
                (texts.name, summary.system, summary.text_digest, *value)
                for (summary, _), value in zip(due, values, strict=True)
            ]
    return dict(found)


def _values(
    theta: Theta, summaries: list[Text], topic: Topic
) -> Iterator[tuple[float | None, str | None]]:
    """Each summary's value, or no value and the reason."""
    try:
        for need in theta.needs:
            if not getattr(topic, need):
                raise TooLittleDataError(f"the topic has no {need}")
        if isinstance(theta.function, EmbeddingScorer):
            values = theta.function.score_all(summaries, topic)
        else:
            values = [float(theta.function(summary, topic)) for summary in summaries]
    except TooLittleDataError as error:
        yield from [(None, str(error))] * len(summaries)
        return
    for value in values:
        yield (value, None) if math.isfinite(value) else (None, f"the scorer gave {value}")
