"""The kinds of scorer that a dataset can have, and how each becomes a function of a summary."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from evalstore import registry
from evalstore.errors import TooLittleDataError, UsageError, nearest
from evalstore.jobs.job import Job, storable
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place
from evalstore.registry import Score
from evalstore.store import catalog, tables
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.summaries import bertscore
from evalstore.summaries.embedding import EmbeddingScorer
from evalstore.summaries.learned import LinearModel
from evalstore.summaries.rouge import ROUGE_SCORERS
from evalstore.summaries.topic import Text, Theta, Topic
from evalstore.workflows.vectors import corpora, encoding, models, split
from evalstore.workflows.vectors.recipes import Recipe

# A scorer runs unasked, so it never uses a set that would send the summaries away.
_LOCAL_MODEL = "recipe is not null and method not in ('openai', 'shrink')"


@dataclass(frozen=True)
class Loaded:
    """A scorer that is ready to be called."""

    function: Callable[[Text, Topic], Any]
    needs: tuple[str, ...] = ("sources",)
    higher_is_better: bool = True
    note: str | None = None
    place: Place = "anywhere"
    prepare: Callable[[list[tuple[Text, Topic]]], None] | None = None
    """Does the heavy work for many summaries at once, before each is scored."""

    def score(self, summary: Text, topic: Topic) -> Score:
        """Whatever the function gives, as a finite value where higher is better, or a reason."""
        for need in self.needs:
            if not getattr(topic, need):
                raise TooLittleDataError(f"the topic has no {need}")
        given = self.function(summary, topic)
        value, *words = (
            (given.value, given.explanation, given.reason)
            if isinstance(given, Score)
            else (given, None, None)
        )
        explanation, reason = (text and storable(text) for text in words)
        if value is None or not math.isfinite(value := float(value)):
            return Score(
                None,
                explanation,
                reason or f"the scorer gave {'no value' if value is None else value}",
            )
        return Score(value if self.higher_is_better else -value, explanation)

    @property
    def theta(self) -> Theta:
        """For an optimiser. A function that offers one a shortcut is passed as it is."""
        offers = hasattr(self.function, "coverage") or hasattr(self.function, "objective")
        return self.function if offers and self.higher_is_better else partial(_value, self)


def _value(scorer: Loaded, summary: Text, topic: Topic) -> float:
    if (score := scorer.score(summary, topic)).value is None:
        raise TooLittleDataError(score.reason)
    return score.value


@dataclass(frozen=True)
class ScorerKind:
    name: str
    needs: tuple[str, ...]
    kind: ClassVar[str]
    """Its code in the table `scorers`."""

    @property
    def method(self) -> registry.Method | None:
        """The method that might be a plugin."""
        return None

    def lacks(self, has: catalog.Contents) -> str | None:
        """What it cannot do without, and the dataset does not have."""
        if not has.texts:
            return "no summary has a text"
        what = {"sources": "source articles", "references": "references"}
        return next((f"no summary has {what[n]}" for n in self.needs if not getattr(has, n)), None)

    def obstacle(self, session: Session) -> str | None:
        """Why it cannot be loaded for now."""
        return None

    def read(self, reader: Reader) -> Loaded:
        """The function, with what it depends on recorded, apart from a summary and its topic."""
        raise NotImplementedError


@dataclass(frozen=True)
class Gone(ScorerKind):
    """The θ of a generated system, once the vector set or the plugin behind it is no more."""

    def obstacle(self, session: Session) -> str | None:
        return f"its θ, {self.name}, is not available"


@dataclass(frozen=True)
class Imported(ScorerKind):
    kind = "imported"

    def lacks(self, has: catalog.Contents) -> str | None:
        return None


@dataclass(frozen=True)
class Function(ScorerKind):
    """A built-in scorer or a plugin. `scorer` is None if the plugin is no longer installed."""

    scorer: registry.Scorer | None
    kind = "function"

    @property
    def method(self) -> registry.Method | None:
        return self.scorer

    def obstacle(self, session: Session) -> str | None:
        return None if self.scorer else "its plugin is not installed"

    def read(self, reader: Reader) -> Loaded:
        assert self.scorer
        reader.depend(*self.scorer.digests)
        return Loaded(self.scorer.bound, self.needs, self.scorer.higher_is_better)


@dataclass(frozen=True)
class Fitted(ScorerKind):
    """`learned:<criterion>`, fitted to this dataset's judgments."""

    criterion: str
    kind = "fitted"


@dataclass(frozen=True)
class Graded(ScorerKind):
    """An LLM judge. `grading` asks it."""

    criterion: str
    recipe: dict[str, Any]
    kind = "graded"

    @classmethod
    def of(cls, name: str, criterion: str, recipe: dict[str, Any]) -> "Graded":
        return cls(name, tuple(recipe["needs"]), criterion, recipe)


@dataclass(frozen=True)
class Neural(ScorerKind):
    """`bertscore:<part>`, or `bertscore:<part>@<model>`."""

    scorer: bertscore.BertScore
    kind = "bertscore"

    def obstacle(self, session: Session) -> str | None:
        return None if find_spec("transformers") else 'it needs pip install "evalstore[neural]"'

    def read(self, reader: Reader) -> Loaded:
        reader.depend("scorer:bertscore")
        return Loaded(self.scorer, self.needs, place="all cores", prepare=self.scorer.prepare)


@dataclass(frozen=True)
class Borrowed(ScorerKind):
    """`learned:<criterion>@<dataset>`: the model that was fitted to another dataset."""

    scorer: str
    home: str
    kind = "borrowed"

    def obstacle(self, session: Session) -> str | None:
        if Reader(session).model(self.scorer, self.home):
            return None
        return f'the dataset "{self.home}" has no up-to-date {self.scorer}; run evalstore score'

    def read(self, reader: Reader) -> Loaded:
        return Frozen(self.name, self.needs, str(reader.model(self.scorer, self.home))).read(reader)


@dataclass(frozen=True)
class Frozen(ScorerKind):
    """A learned model as it was when a generated system took it for its θ."""

    model: str

    def read(self, reader: Reader) -> Loaded:
        reader.depend("scorer:learned")
        return Loaded(LinearModel.from_json(self.model))


@dataclass(frozen=True)
class Embedding(ScorerKind):
    """`embedding:<set>` uses that vector set's recipe, and `embedding` the dataset's first."""

    vector_set: catalog.Entrant | None
    kind = "embedding"

    @property
    def method(self) -> registry.Method | None:
        return registry.available(registry.Embedder).get(
            self.vector_set.method if self.vector_set else ""
        )

    def lacks(self, has: catalog.Contents) -> str | None:
        return super().lacks(has) or (
            None if self.vector_set else "it needs a vector set from evalstore embed"
        )

    def fit(self, runner: Runner, job: Job, folder: Path) -> Loaded:
        """A model is large, so it stays in this process."""
        assert self.vector_set
        name, recipe = (
            self.vector_set.name,
            Recipe.from_json(self.vector_set.method, self.vector_set.recipe),
        )
        split.renew_if_due(runner, job.dataset)
        with runner.reader(job) as reader:
            models.depend_on(reader, name, recipe)
            reader.depend("scorer:embedding", *["training texts"] * recipe.embedder.trained)
            read = corpora.reading(recipe.wording, reader.languages())
            kept = models.kept(runner.database, reader.into(set()), name, recipe)
        corpus = folder / "corpus" if recipe.embedder.trained and not kept else None
        if corpus:
            corpora.write_corpus(runner, job.dataset, recipe.wording, corpus)
        with runner.workers.here():
            model = (
                kept[1]
                if kept
                else models.fit(recipe.embedder, recipe.settings, corpus, device=runner.device)
            )

        def encoder(texts: list[str]) -> Any:
            vectors = encoding.as_matrix(encoding.encoded(model, texts, queries=False)["vector"])
            return vectors * [[bool(text.strip())] for text in texts]

        def as_read(text: Text) -> str:
            return read(text.text, text.language)

        job.settings = {**job.settings, "vector_set": name}
        return Loaded(EmbeddingScorer(encoder, as_read), note=f"under {name}", place="this process")


def load(
    runner: Runner, jobs: Sequence[Job], kinds: Sequence[ScorerKind], folder: Path
) -> list[Loaded | None]:
    """Each job's scorer. Where that fails, the job is finished and its place is None."""
    read = {}
    with runner.reader(jobs[0]) as reader:
        for job, kind in zip(jobs, kinds, strict=True):
            if isinstance(kind, Neural):
                kind = replace(kind, scorer=replace(kind.scorer, device=runner.device))
            if not isinstance(kind, Embedding):
                job.settings = {**(kind.method.described if kind.method else {}), **job.settings}
                read[job.run_id] = kind.read(reader.into(job.inputs))
    return [
        runner.prepare(job, partial(kind.fit, runner, job, folder))
        if isinstance(kind, Embedding)
        else read[job.run_id]
        for job, kind in zip(jobs, kinds, strict=True)
    ]


def catalogue(session: Session) -> dict[str, ScorerKind]:
    """Every scorer that the dataset has or could have, by name."""
    sources = ("sources",)
    stored, sets = session.find(tables.scorers), catalog.vector_sets(session)
    query = session.select(
        tables.vector_sets, "vector_set", where=_LOCAL_MODEL, order_by="position"
    )
    built = [sets[name] for name in session.column(query)]
    fitted = sorted(session.on("").find(tables.models, "scorer", "dataset"))
    kinds: list[ScorerKind] = [
        *(
            Function(row.scorer, tuple(row.needs), None)
            for row in stored
            if row.kind == Function.kind
        ),
        *(
            Function(s.name, tuple(s.needs), s)
            for s in registry.available(registry.Scorer).values()
        ),
        Embedding("embedding", sources, next(iter(built), None)),
        *(Embedding(f"embedding:{each.name}", sources, each) for each in built),
        *(Borrowed(f"{scorer}@{home}", sources, scorer, home) for scorer, home in fitted),
        *(Fitted(f"learned:{name}", sources, name) for name in catalog.criteria(session)),
        *(
            Graded.of(r.scorer, r.criterion, json.loads(r.recipe))
            for r in session.find(tables.graders)
        ),
        *(
            Neural(
                f"bertscore:{part}{'@' * bool(model)}{model}",
                ("references",),
                bertscore.BertScore(part, model or None),
            )
            for model in ("", *bertscore.LAYERS)
            for part in bertscore.PARTS
        ),
        *(Imported(row.scorer, ()) for row in stored if row.kind == Imported.kind),
    ]
    return {kind.name: kind for kind in kinds}


def named(known: dict[str, ScorerKind], name: str, dataset: str) -> list[ScorerKind]:
    """The scorers that a name given by the user stands for."""
    if clash := name_clash(known.get(name)):
        raise UsageError(f"{name} cannot run: {clash}.")
    if name in known:
        return [known[name]]
    families: dict[str, Iterable[ScorerKind]] = {
        "learned": (kind for kind in known.values() if isinstance(kind, Fitted)),
        "rouge": map(known.__getitem__, ROUGE_SCORERS),
    }
    if (family := name.partition("@"))[0] == "bertscore":
        parts = (f"bertscore:{part}{family[1]}{family[2]}" for part in bertscore.PARTS)
        families[name] = [kind for part in parts for kind in named(known, part, dataset)]
    if name in families:
        return list(families[name])
    borrowed = [
        kind for kind in known.values() if isinstance(kind, Borrowed) and kind.scorer == name
    ]
    if len(borrowed) > 1:
        raise UsageError(
            f'"{dataset}" has no {name} of its own. Name one, as in {borrowed[0].name}.'
        )
    if not borrowed:
        listed = (n for n in known if n.startswith("bertscore:") == name.startswith("bertscore:"))
        raise UsageError(
            f'"{dataset}" has no scorer "{name}". {nearest(name, known)}'
            f"Choose from {', '.join(listed)}."
        )
    return list(borrowed)


def name_clash(kind: ScorerKind | None) -> str | None:
    if isinstance(kind, Imported) and kind.name in registry.available(registry.Scorer):
        return (
            "imported scores have the name of this plugin. Rename the plugin, or remove that scorer"
        )
    return None
