"""Methods by name. The built-in ones are declared as plugins are.

A plugin is one of the four classes below, passed to `register` or published under the entry
point group `evalstore.plugins`.
"""

import functools
import hashlib
import inspect
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from importlib.metadata import entry_points
from types import CodeType
from typing import Any, Literal, TypeVar

from evalstore.errors import EvalstoreError, UsageError

ENTRY_POINTS = "evalstore.plugins"
HUMAN_METRICS = ("human_spearman", "human_ndcg")
STATISTICS, LEARNED, EMBEDDING = "statistics", "scorer:learned", "scorer:embedding"
# With any change to a built-in method's values, raise its version: its results then go out of date.
_VERSIONS = {STATISTICS: "1", LEARNED: "1", EMBEDDING: "1"}


@dataclass(frozen=True)
class Method:
    name: str
    function: Callable[..., Any]
    _: KW_ONLY
    version: str | None = None
    """Results go out of date when this changes. By default it follows the function's code."""

    @property
    def artifact(self) -> str:
        return f"{type(self).__name__.lower()}:{self.name}"


@dataclass(frozen=True)
class NoSettings:
    """The settings of an embedder that has none."""


@dataclass(frozen=True, kw_only=True)
class Embedder(Method):
    """`function(corpus, settings)` fits on the training side, and returns `texts -> array`."""

    settings: type = NoSettings
    """A dataclass of JSON values. Each field is an option of `embed`, and can span a grid."""
    reads: Literal["stems", "words", "text"] = "stems"
    """Whether a text is stemmed tokens joined by spaces, unstemmed ones, or as it was written."""
    model: str | None = None
    """The setting that names a ready-made model. If that is a path, the file's digest is kept."""
    multithreaded: bool = False
    """Run it alone on all cores, rather than beside other recipes on one."""


@dataclass(frozen=True, kw_only=True)
class Metric(Method):
    """`function(vectors, labels)` rates the evaluation articles' unit vectors."""

    higher_is_better: bool = True
    default: bool = True
    """Whether `score` runs it without being asked."""


@dataclass(frozen=True, kw_only=True)
class Scorer(Method):
    """`function(summary, topic)` is a summary's θ."""

    needs: tuple[Literal["sources", "references"], ...] = ("sources",)
    """What it reads of the topic. It is given nothing else."""
    higher_is_better: bool = True
    default: bool = True


@dataclass(frozen=True, kw_only=True)
class Optimizer(Method):
    """`function(theta, topic, budget, *, seed, time_limit)` returns a `Selection`."""


M = TypeVar("M", bound=Method)
_registered: dict[str, Method] = {}


def register(method: M) -> M:
    """Add a plugin for this process, in place of any earlier plugin of that name."""
    _registered[_checked(method).artifact] = method
    return method


def available(kind: type[M]) -> dict[str, M]:
    methods = _built_in() | _installed() | _registered
    return {method.name: method for method in methods.values() if isinstance(method, kind)}


def find(kind: type[M], name: str) -> M:
    methods = available(kind)
    if name not in methods:
        what = kind.__name__.lower()
        raise UsageError(f'There is no {what} "{name}". Choose from {", ".join(methods)}.')
    return methods[name]


def name_of(kind: type[M], given: "str | M | Callable[..., Any]") -> str:
    """The name of a method given by name, as a plugin, or as a bare function."""
    if isinstance(given, str):
        return given
    if isinstance(given, Method):
        return register(given).name
    name = getattr(given, "__name__", "")
    if not name.isidentifier():
        raise UsageError(f"{given!r} has no name. Pass evalstore.{kind.__name__}(name, function).")
    return register(kind(name, given)).name


def is_built_in(method: Method) -> bool:
    return method.artifact in _built_in()


def is_reserved_scorer(name: str) -> bool:
    return f"scorer:{name}" in _built_in() or is_composite_scorer(name) or name.startswith("human:")


def is_composite_scorer(name: str) -> bool:
    """Whether it is made from something in the store: a vector recipe, or judgments."""
    return name.partition(":")[0] in ("embedding", "learned")


def versions(*, plugins: bool = True) -> dict[str, str]:
    """The version of every method, by the name of its artifact."""
    found = dict.fromkeys(_built_in(), "1") | _VERSIONS
    for name, method in (_installed() | _registered if plugins else {}).items():
        found[name] = method.version or _digest(method)
    return found


def _checked(method: M) -> M:
    if not isinstance(method, Method) or type(method) is Method:
        raise UsageError(f"{method!r} is not an Embedder, Metric, Scorer or Optimizer.")
    if is_built_in(method) or (isinstance(method, Scorer) and is_reserved_scorer(method.name)):
        raise UsageError(f'"{method.name}" is the name of a built-in method. Choose another.')
    return method


@functools.cache
def _installed() -> dict[str, Method]:
    methods = []
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            methods.append(_checked(entry.load()))
        except Exception as error:
            raise EvalstoreError(
                f"The plugin {entry.value} cannot be loaded: {error}. Mend or uninstall it."
            ) from error
    return {method.artifact: method for method in methods}


@functools.cache
def _built_in() -> dict[str, Method]:
    from evalstore.summaries.optimizers import OPTIMIZERS
    from evalstore.summaries.rouge import ROUGE_SCORERS
    from evalstore.summaries.scorers import SOURCE_SCORERS, length
    from evalstore.vectors.embedders import fasttext, pretrained, tfidf, word2vec
    from evalstore.vectors.embedders import sentence_transformers as neural
    from evalstore.vectors.metrics import CATEGORY_METRICS, human, measure

    methods = [
        Embedder("word2vec", word2vec.fit, settings=word2vec.Settings),
        Embedder("fasttext", fasttext.fit, settings=fasttext.Settings),
        Embedder("tfidf", tfidf.fit, settings=tfidf.Settings),
        Embedder(
            "pretrained", pretrained.fit, settings=pretrained.Settings, reads="words", model="path"
        ),
        Embedder(
            "sentence-transformers",
            neural.fit,
            settings=neural.Settings,
            reads="text",
            model="model",
            multithreaded=True,
        ),
        # One function gives all of these, because they share their passes over the vectors.
        *(Metric(name, measure, higher_is_better=up) for name, up in CATEGORY_METRICS.items()),
        *(Metric(name, getattr(human, name)) for name in HUMAN_METRICS),
        Scorer("length", length, needs=()),
        *(Scorer(name, scorer) for name, scorer in SOURCE_SCORERS.items()),
        *(Scorer(name, scorer, needs=("references",)) for name, scorer in ROUGE_SCORERS.items()),
        *(Optimizer(name, optimizer) for name, optimizer in OPTIMIZERS.items()),
    ]
    return {method.artifact: method for method in methods}


def _digest(method: Method) -> str:
    traits = tuple(value for name, value in vars(method).items() if name != "default")
    return hashlib.sha256(repr(list(_behaviour(traits, set()))).encode()).hexdigest()[:16]


def _behaviour(thing: object, seen: set[int]) -> Iterator[object]:
    """Code and plain values that decide what a callable does, the same in every process.

    Lists, dicts and other state that a function may fill as it runs are left out.
    """
    if isinstance(thing, str | bytes | int | float | None):
        yield thing
        return
    parts: list[object] = []
    if isinstance(thing, tuple):
        parts = list(thing)
    elif isinstance(thing, CodeType):
        parts = [thing.co_code, thing.co_names, thing.co_consts]
    elif isinstance(thing, functools.partial):
        parts = [thing.func, thing.args, *thing.keywords.items()]
    elif inspect.isfunction(thing) and id(thing) not in seen:
        names = inspect.getclosurevars(thing)
        near = [
            value
            for value in names.globals.values()
            if not callable(value) or getattr(value, "__module__", None) == thing.__module__
        ]
        defaults = [thing.__defaults__, *(thing.__kwdefaults__ or {}).items()]
        parts = [thing.__code__, *defaults, *names.nonlocals.values(), *near]
    elif callable(thing) and not inspect.isclass(thing) and id(thing) not in seen:
        parts = [getattr(thing, "__func__", type(thing).__call__)]
    seen.add(id(thing))
    for part in parts:
        yield from _behaviour(part, seen)
