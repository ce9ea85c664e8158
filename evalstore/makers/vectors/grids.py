"""From the options of `embed` to recipes: one for each combination of their values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, asdict, fields
from itertools import product
from pathlib import Path
from typing import Any

from evalstore import registry
from evalstore.errors import UsageError, nearest
from evalstore.makers.vectors.recipes import SHRINK, TEXTS, Recipe, Wording, default_settings
from evalstore.store.catalog import Contents

_PARTS_OF_SPEECH = ("raw", "content", "noun")
_WORDING_OPTIONS = [declared.name for declared in fields(Wording)]
_PUBLISHED = [
    ("title", "raw", 300),
    ("full", "raw", 300),
    ("title", "noun", 300),
    ("full", "noun", 300),
    ("full", "noun", 100),
    ("full", "noun", 48),
]
"""The text, parts of speech and dimensions of each published word2vec recipe."""


def default_grid(has: Contents) -> dict[str, Recipe]:
    """The TF-IDF baseline, and the published recipes whose text the dataset has."""
    present = {"title": has.titles, "full": has.bodies}
    recipes = list(grid("tfidf", has.language, {}))
    for text, pos, dim in _PUBLISHED:
        if present[text]:
            recipes += grid("word2vec", has.language, {"text": text, "pos": pos, "dim": dim})
    return {recipe.name(): recipe for recipe in recipes}


def grid(method: str, language: str, options: Mapping[str, Any]) -> Iterator[Recipe]:
    """One recipe for each combination of the options that are lists."""
    embedder = registry.find(registry.Embedder, method)
    choices = _choices(options)
    # Every recipe drops all of the phrases and patterns, so these span no grid.
    dropped = {}
    for key in ("drop", "drop_pattern"):
        dropped[key] = tuple(sorted(set(choices.pop(key, ()))))
    for values in product(*choices.values()):
        chosen = dict(zip(choices, values, strict=True))
        yield _recipe(embedder, language, chosen | dropped)


def _choices(options: Mapping[str, Any]) -> dict[str, Sequence[Any]]:
    """The values of each option that has any, as plain Python values."""
    choices: dict[str, Sequence[Any]] = {}
    for key, value in options.items():
        if key in ("from", "from_"):
            key = "parent"
        if hasattr(value, "tolist"):
            value = value.tolist()
        if value not in (None, (), []):
            choices[key] = value if isinstance(value, list | tuple | range) else [value]
    return choices


def _recipe(embedder: registry.Embedder, language: str, options: Mapping[str, Any]) -> Recipe:
    wording = _wording(embedder, language, options)
    settings = {key: value for key, value in options.items() if key not in _WORDING_OPTIONS}
    _check_settings(embedder, settings)
    model_file = None
    if embedder.model and not embedder.remote:
        defaults = default_settings(embedder)
        path = Path((defaults | settings)[embedder.model]).expanduser()
        if path.exists():
            model_file = str(path.resolve())
            settings[embedder.model] = model_file
    return Recipe(embedder.name, wording, asdict(embedder.settings(**settings)), model_file)


def _check_settings(embedder: registry.Embedder, settings: Mapping[str, Any]) -> None:
    """Refuse a setting that the embedder lacks, and the lack of one that it needs."""
    known = {declared.name: declared for declared in fields(embedder.settings)}
    for key in settings:
        if key not in known:
            takes = ", ".join(map(_flag, known)) or "no settings"
            near = nearest(key, [*known, *_WORDING_OPTIONS, "name"])
            raise UsageError(
                f"{embedder.name} has no setting {_flag(key)}. {near}It takes {takes}."
            )
    for key, declared in known.items():
        is_required = declared.default is MISSING and declared.default_factory is MISSING
        if is_required and key not in settings:
            raise UsageError(f"{embedder.name} needs {_flag(key)}.")


def _wording(embedder: registry.Embedder, language: str, options: Mapping[str, Any]) -> Wording:
    """The wording that the options about text ask for."""
    given = {key: options[key] for key in _WORDING_OPTIONS if options.get(key)}
    for key, choices in (("text", TEXTS), ("pos", _PARTS_OF_SPEECH)):
        if key in given and given[key] not in choices:
            raise UsageError(f'--{key} cannot be "{given[key]}". Choose from {", ".join(choices)}.')
    if embedder.reads == "text":
        for key in given:
            if key != "text" or embedder.name == SHRINK:
                raise UsageError(
                    f"{embedder.name} reads the text as written, so {_flag(key)} cannot apply."
                )
        return Wording(**given, pos=None)
    if given.get("pos") == "noun" and language != "ja":
        given["pos"] = "content"
    for key in ("dictionary", "user_dictionary"):
        if key in given:
            given[key] = str(Path(given[key]).expanduser().resolve())
    given["stem"] = embedder.reads == "stems"
    return Wording(**given)


def _flag(key: str) -> str:
    """A setting's option on the command line."""
    return "--from" if key == "parent" else "--" + key.replace("_", "-")
