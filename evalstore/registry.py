"""The four kinds of method, and all methods by name.

A plugin is an `Embedder`, `Metric`, `Scorer` or `Optimizer`, passed to `register` or published
under the entry point group `evalstore.plugins`.
"""

import functools
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, asdict, dataclass, is_dataclass
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Literal, TypeVar

from evalstore.errors import EvalstoreError, UsageError, unknown

ENTRY_POINTS = "evalstore.plugins"
SHARED_VERSIONS = {
    "statistics": "1",
    "scorer:learned": "2",
    "scorer:embedding": "1",
    "scorer:rule": "1",
    "grading": "2",
    "bm25": "1",
}
"""Of built-in code that is no one method's. Raise one with any change to the values it gives."""
BY_PEOPLE = ("human:", "preferred:", "assisted:")
"""What the names of people's rankings of systems start with."""


@dataclass(frozen=True)
class Method:
    name: str
    function: Callable[..., Any]
    _: KW_ONLY
    version: str | None = None
    """Its results are kept until this changes. With none, they are made afresh when asked for."""
    settings: Any = None
    """A dataclass of JSON values, which the function gets as `settings`. Results follow it too."""

    @property
    def digests(self) -> tuple[str, str]:
        """The names under which its version and its other fields are recorded."""
        name = f"{type(self).__name__.lower()}:{self.name}"
        return name, f"settings of {name}"

    @property
    def bound(self) -> Callable[..., Any]:
        if self.settings is None:
            return self.function
        return functools.partial(self.function, settings=self.settings)

    @property
    def described(self) -> dict[str, Any]:
        """What a run records of it."""
        return self.values if is_built_in(self) else self.values | {"version": self.version}

    @property
    def values(self) -> dict[str, Any]:
        return asdict(self.settings) if is_dataclass(type(self.settings)) else {}


@dataclass(frozen=True)
class NoSettings:
    """The settings of an embedder that has none."""


@dataclass(frozen=True, kw_only=True)
class Embedder(Method):
    """`function(corpus, settings)` fits on the training side, and returns `texts -> array`."""

    settings: type = NoSettings
    """Here the class itself. Each field is an option of `embed`, and can span a grid."""
    reads: Literal["stems", "words", "text"] = "stems"
    """Whether a text is stemmed tokens joined by spaces, unstemmed ones, or as it was written."""
    model: str | None = None
    """The setting that names a ready-made model. If that is a path, the file's digest is kept."""
    multithreaded: bool = False
    """Run it alone on all cores, rather than beside other recipes on one."""
    trained: bool = True
    """False for a ready-made model, whose function gets no corpus. It is taken to be costly: it
    encodes only the texts that a result needs, each once, and every batch is saved as it ends."""
    load: Callable[[Path], Any] | None = None
    """Reads back what a trained encoder's `save(path)` wrote, so new texts need no training."""
    libraries: tuple[str, ...] = ()
    """Whose versions its runs record."""
    pin: Callable[[Any], dict[str, Any]] | None = None
    """Settings to add when a recipe is first recorded, such as a model's revision."""
    remote: bool = False
    """Whether it sends text away. Its function also gets an `endpoints.Endpoint`."""
    takes_device: bool = False
    """Whether its function also gets `device`, which is --device or None."""


@dataclass(frozen=True, kw_only=True)
class Metric(Method):
    """`function(vectors, labels)` rates the evaluation articles' unit vectors."""

    needs: Literal[
        "categories",
        "tags",
        "rated pairs",
        "rated queries",
        "queries",
        "clicks",
        "related",
        "titles",
        "parent",
    ] = "categories"
    """What it judges vectors by. For ratings, the function gets those for labels.
    The last five are searches: it gets a `retrieval.Found`, and gives each query's value."""
    higher_is_better: bool = True
    default: bool = True
    """Whether `score` runs it without being asked."""
    estimator: Callable[..., Any] | None = None
    """Gives values with intervals, at once for all metrics that share it. With none, the function
    is called again on half-samples."""


@dataclass(frozen=True)
class Score:
    """What a scorer may return in place of a number. With no value, the `reason` says why."""

    value: float | None
    explanation: str | None = None
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Scorer(Method):
    """`function(summary, topic)` is a summary's θ: a number, a `Score`, or None for no value."""

    needs: tuple[Literal["sources", "references"], ...] = ("sources",)
    """What it reads of the topic. It is given nothing else."""
    higher_is_better: bool = True
    default: bool = True
    heavy: bool = False
    """For a large model. `function(model=, device=)` is then called once, and returns the function
    that scores. `model` is what follows the @ in `name@model`, or None. If the returned function
    has a method `prepare`, that first gets a list of (summary, topic), to work on as a batch."""
    models: tuple[str, ...] = ()
    """The models that a heavy scorer may be given. With none, any."""
    libraries: tuple[str, ...] = ()
    """Packages without which it is skipped, and whose versions its runs record."""


@dataclass(frozen=True, kw_only=True)
class Optimizer(Method):
    """`function(theta, topic, budget, *, seed, time_limit)` returns a `Selection`."""


M = TypeVar("M", bound=Method)
_registered: dict[tuple[str, str], Method] = {}


def register(method: M) -> M:
    """Add a plugin for this process, in place of any earlier plugin of that name."""
    _registered[_checked(method).digests] = method
    return method


def available(kind: type[M]) -> dict[str, M]:
    return {method.name: method for method in everything() if isinstance(method, kind)}


def everything() -> list[Method]:
    return [*built_in(), *plugins()]


def built_in() -> list[Method]:
    return list(_built_in().values())


def plugins() -> list[Method]:
    return list((_installed() | _registered).values())


def find(kind: type[M], name: str) -> M:
    methods = available(kind)
    if name not in methods:
        what = kind.__name__.lower()
        raise unknown(what, name, methods)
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
    return method.digests in _built_in()


def is_reserved_scorer(name: str) -> bool:
    """Whether the name is, or could come to be, that of a scorer which evalstore makes."""
    if name.partition(":")[0] in ("embedding", "learned") or name.startswith(BY_PEOPLE):
        return True
    without_model = name.partition("@")[0]
    scorers = [method for method in built_in() if isinstance(method, Scorer)]
    return any(scorer.name == (without_model if scorer.heavy else name) for scorer in scorers)


def digests(methods: Iterable[Method]) -> dict[str, str | None]:
    """Of each method's version, and of any departure from the defaults that decides its results."""
    found = dict[str, str | None](SHARED_VERSIONS)
    for method in methods:
        version, settings = method.digests
        traits = {
            name: value
            for name in ("needs", "higher_is_better", "reads")
            if (value := getattr(method, name, None)) != getattr(type(method), name, None)
        }
        digest = hashlib.sha256(repr([traits, method.values]).encode()).hexdigest()[:16]
        found[settings] = digest if (traits or method.values) and not is_built_in(method) else None
        found[version] = str(method.version or "unversioned")
    return found


def _checked(method: M) -> M:
    if not isinstance(method, Method) or type(method) is Method:
        raise UsageError(f"{method!r} is not an Embedder, Metric, Scorer or Optimizer.")
    if is_built_in(method) or (isinstance(method, Scorer) and is_reserved_scorer(method.name)):
        raise UsageError(f'"{method.name}" is the name of a built-in method. Choose another.')
    if method.settings is not None and not is_dataclass(method.settings):
        raise UsageError(f'The settings of "{method.name}" are no dataclass. Make them one.')
    return method


@functools.cache
def _installed() -> dict[tuple[str, str], Method]:
    methods = []
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            methods.append(_checked(entry.load()))
        except Exception as error:
            raise EvalstoreError(
                f"The plugin {entry.value} cannot be loaded: {error}. Mend or uninstall it."
            ) from error
    return {method.digests: method for method in methods}


@functools.cache
def _built_in() -> dict[tuple[str, str], Method]:
    """They are loaded as plugins are: by the name of their module, when first asked for."""
    return {method.digests: method for method in import_module("evalstore.built_in").METHODS}
