"""A vector set's recipe: everything that decides its vectors, apart from the articles."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, asdict, dataclass, field, fields, replace
from itertools import product
from pathlib import Path
from typing import Any

from evalstore import registry
from evalstore.errors import UsageError, nearest
from evalstore.store.catalog import Contents
from evalstore.store.entrants import Entrant
from evalstore.store.spool import to_json
from evalstore.text.tokens import Tokenizer

TEXTS = {"title": ("title",), "body": ("body",), "full": ("title", "body")}
PARTS_OF_SPEECH = ("raw", "content", "noun")
SHRINK = "shrink"
PINNED = ("revision", "host")
"""Settings that evalstore fills in."""
_UNSAID = (None, "truncate", "float32")
PUBLISHED = [
    ("title", "raw", 300),
    ("full", "raw", 300),
    ("title", "noun", 300),
    ("full", "noun", 300),
    ("full", "noun", 100),
    ("full", "noun", 48),
]


@dataclass(frozen=True)
class Wording:
    """How an article becomes the text that an embedder reads. With no `pos` it is not tokenised."""

    text: str = "full"
    pos: str | None = "raw"
    stem: bool = True
    dictionary: str | None = None
    user_dictionary: str | None = None
    drop: tuple[str, ...] = ()
    drop_pattern: tuple[str, ...] = ()

    def tokenizers(self, languages: Sequence[str]) -> dict[str, Tokenizer]:
        """Dictionaries are for the Japanese among the languages, and refused if there is none."""
        dictionaries = self.dictionary, self.user_dictionary
        for_others = (None, None) if "ja" in languages else dictionaries
        tokenizers = {}
        for code in languages:
            if code == "ja":
                # Japanese is never stemmed, so all its recipes share one cache of tokens.
                tokenizers[code] = Tokenizer(code, *dictionaries)
            else:
                tokenizers[code] = Tokenizer(code, *for_others, self.stem)
        return tokenizers

    @property
    def files(self) -> list[str]:
        return [path for path in (self.dictionary, self.user_dictionary) if path]


@dataclass(frozen=True)
class Recipe:
    method: str
    wording: Wording
    settings: dict[str, Any] = field(default_factory=dict)
    model_file: str | None = None

    @classmethod
    def from_json(cls, method: str, stored: Mapping[str, Any]) -> "Recipe":
        values = {f.name: stored[f.name] for f in fields(Wording)}
        values |= {key: tuple(value) for key, value in values.items() if isinstance(value, list)}
        return cls(method, Wording(**values), stored["settings"], stored["model_file"])

    @classmethod
    def of_sets(cls, sets: Mapping[str, Entrant]) -> dict[str, "Recipe"]:
        """The recipe of each set that was not imported."""
        return {name: cls.from_json(s.method, s.recipe) for name, s in sets.items() if s.recipe}

    def pinned(self) -> "Recipe":
        """The same with the settings that are fixed when it is recorded, such as a revision."""
        embedder = self.embedder
        if not embedder.pin:
            return self
        return replace(
            self, settings=self.settings | embedder.pin(embedder.settings(**self.settings))
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self.wording) | {"settings": self.settings, "model_file": self.model_file}

    @property
    def embedder(self) -> registry.Embedder:
        return registry.find(registry.Embedder, self.method)

    @property
    def parent(self) -> str | None:
        """The set that it is shrunk from."""
        return self.settings["parent"] if self.method == SHRINK else None

    def repeats(self, stored: "Recipe") -> bool:
        """Whether it asks for what was asked before, when less may have been settable or pinned."""
        known = {f.name: f.default for f in fields(self.embedder.settings)} | stored.settings
        pinned = {key: known[key] for key in PINNED if key in known and not self.settings[key]}
        if "batch_size" in known:
            pinned["batch_size"] = known["batch_size"]  # It changes no vector.
        asked = json.loads(to_json(replace(self, settings=self.settings | pinned).to_json()))
        earlier = json.loads(to_json(replace(stored, settings=known).to_json()))
        return self.method == stored.method and bool(asked == earlier)

    @property
    def files(self) -> list[str]:
        return [*self.wording.files, *filter(None, [self.model_file])]

    def name(self, prefix: str | None = None) -> str:
        """Such as `word2vec-full-noun-300`, then each setting that is not the default."""
        embedder, wording, settings = self.embedder, self.wording, dict(self.settings)
        if self.parent:
            steps = [settings[key] for key in ("dim", "reduce", "precision")]
            return "-".join([prefix or self.parent, *(str(s) for s in steps if s not in _UNSAID)])
        settings = {key: value for key, value in settings.items() if key not in PINNED}
        label = Path(settings.pop(embedder.model)).name if embedder.model else self.method
        parts = [prefix or label, wording.text, wording.pos, settings.pop("dim", None)]
        defaults = {f.name: f.default for f in fields(embedder.settings)}
        parts += [_tag(key, value) for key, value in settings.items() if value != defaults[key]]
        extras = ("dictionary", "user_dictionary", "drop", "drop_pattern")
        parts += [_tag(key, value) for key in extras if (value := getattr(wording, key))]
        return "-".join(str(part) for part in parts if part is not None)


def _tag(key: str, value: Any) -> str:
    if key in ("architecture", "pooling", "format"):
        return str(value)
    if not isinstance(value, int | float):
        value = "_" + hashlib.sha256(to_json(value).encode()).hexdigest()[:4]
    return f"{key}{value}"


def default_grid(has: Contents) -> dict[str, Recipe]:
    """The TF-IDF baseline, and the published recipes whose text the dataset has."""
    present = {"title": has.titles, "full": has.bodies}
    recipes = list(grid("tfidf", has.language, {}))
    for text, pos, dim in PUBLISHED:
        if present[text]:
            recipes += grid("word2vec", has.language, {"text": text, "pos": pos, "dim": dim})
    return {recipe.name(): recipe for recipe in recipes}


def grid(method: str, language: str, options: Mapping[str, Any]) -> Iterator[Recipe]:
    """One recipe for each combination of the options that are lists."""
    embedder = registry.find(registry.Embedder, method)
    plain = {key: v.tolist() if hasattr(v, "tolist") else v for key, v in options.items()}
    given = {key: value for key, value in plain.items() if value not in (None, (), [])}
    given = {"parent" if key in ("from", "from_") else key: value for key, value in given.items()}
    shared = {
        key: tuple(sorted(set(listed(given.pop(key, ()))))) for key in ("drop", "drop_pattern")
    }
    for values in product(*map(listed, given.values())):
        yield _recipe(embedder, language, dict(zip(given, values, strict=True)) | shared)


def listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple | range) else [value]


def _recipe(embedder: registry.Embedder, language: str, options: dict[str, Any]) -> Recipe:
    wording = _wording(embedder, language, options)
    known = {f.name: f for f in fields(embedder.settings)}
    if unknown := [key for key in options if key not in known]:
        takes = ", ".join(map(_flag, known)) or "no settings"
        near = nearest(unknown[0], [*known, *(f.name for f in fields(Wording)), "name"])
        raise UsageError(
            f"{embedder.name} has no setting {_flag(unknown[0])}. {near}It takes {takes}."
        )
    for key, declared in known.items():
        if key not in options and declared.default is declared.default_factory is MISSING:
            raise UsageError(f"{embedder.name} needs {_flag(key)}.")
    model_file = None
    if embedder.model and not embedder.remote:
        path = Path(options[embedder.model]).expanduser()
        if path.exists():
            model_file = str(path.resolve())
            options[embedder.model] = model_file
    return Recipe(embedder.name, wording, asdict(embedder.settings(**options)), model_file)


def _wording(embedder: registry.Embedder, language: str, options: dict[str, Any]) -> Wording:
    """Take the options about text out of `options`."""
    given = {f.name: value for f in fields(Wording) if (value := options.pop(f.name, None))}
    for key, choices in (("text", TEXTS), ("pos", PARTS_OF_SPEECH)):
        if key in given and given[key] not in choices:
            raise UsageError(f'--{key} cannot be "{given[key]}". Choose from {", ".join(choices)}.')
    if embedder.reads == "text":
        if unused := [key for key in given if key != "text" or embedder.name == SHRINK]:
            raise UsageError(
                f"{embedder.name} reads the text as written, so {_flag(unused[0])} cannot apply."
            )
        return Wording(**given, pos=None)
    if given.get("pos") == "noun" and language != "ja":
        given["pos"] = "content"
    for key in given.keys() & {"dictionary", "user_dictionary"}:
        given[key] = str(Path(given[key]).expanduser().resolve())
    return replace(Wording(**given), stem=embedder.reads == "stems")


def _flag(key: str) -> str:
    return "--from" if key == "parent" else "--" + key.replace("_", "-")
