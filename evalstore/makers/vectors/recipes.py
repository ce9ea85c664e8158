"""A vector set's recipe: everything that decides its vectors, apart from the articles."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from evalstore import registry
from evalstore.store.entrants import Entrant
from evalstore.store.spool import to_json
from evalstore.text.tokens import Tokenizer

TEXTS = {"title": ("title",), "body": ("body",), "full": ("title", "body")}
"""The parts of an article that each `--text` reads."""
SHRINK = "shrink"
_PINNED = ("revision", "host")
"""Settings that evalstore fills in."""
_UNNAMED = (None, "truncate", "float32")
"""The values of a shrunk set's settings that its name leaves out."""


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
        """A tokenizer for each language.

        Dictionaries are for Japanese. Without it they go to the others, which refuse them.
        """
        tokenizers = {}
        for code in languages:
            if code == "ja":
                # Japanese is never stemmed, so all its recipes share one cache of tokens.
                tokenizers[code] = Tokenizer(code, self.dictionary, self.user_dictionary)
            elif "ja" in languages:
                tokenizers[code] = Tokenizer(code, None, None, self.stem)
            else:
                tokenizers[code] = Tokenizer(code, self.dictionary, self.user_dictionary, self.stem)
        return tokenizers

    @property
    def files(self) -> list[str]:
        return [path for path in (self.dictionary, self.user_dictionary) if path]


@dataclass(frozen=True)
class Recipe:
    method: str
    """The embedder's name."""
    wording: Wording
    settings: dict[str, Any] = field(default_factory=dict)
    model_file: str | None = None

    @classmethod
    def from_json(cls, method: str, stored: Mapping[str, Any]) -> "Recipe":
        wording: dict[str, Any] = {}
        for declared in fields(Wording):
            value = stored[declared.name]
            wording[declared.name] = tuple(value) if isinstance(value, list) else value
        return cls(method, Wording(**wording), stored["settings"], stored["model_file"])

    @classmethod
    def of_sets(cls, sets: Mapping[str, Entrant]) -> dict[str, "Recipe"]:
        """The recipe of each set that was not imported."""
        return {name: cls.from_json(s.method, s.recipe) for name, s in sets.items() if s.recipe}

    def to_json(self) -> dict[str, Any]:
        return asdict(self.wording) | {"settings": self.settings, "model_file": self.model_file}

    @property
    def embedder(self) -> registry.Embedder:
        return registry.find(registry.Embedder, self.method)

    @property
    def parent(self) -> str | None:
        """The set that it is shrunk from."""
        return self.settings["parent"] if self.method == SHRINK else None

    @property
    def files(self) -> list[str]:
        """The dictionaries and the model that it reads from disk."""
        if self.model_file:
            return [*self.wording.files, self.model_file]
        return self.wording.files

    def pinned(self) -> "Recipe":
        """This recipe with the settings that are fixed when it is recorded, such as a revision."""
        embedder = self.embedder
        if not embedder.pin:
            return self
        pins = embedder.pin(embedder.settings(**self.settings))
        return replace(self, settings=self.settings | pins)

    def repeats(self, stored: "Recipe") -> bool:
        """Whether it asks for the same vectors as a stored recipe.

        That may have been pinned since, or be older than some of the embedder's settings.
        """
        if self.method != stored.method:
            return False
        earlier = default_settings(self.embedder) | stored.settings
        asked = dict(self.settings)
        for key in _PINNED:
            if key in earlier and not asked[key]:
                asked[key] = earlier[key]
        if "batch_size" in earlier:
            asked["batch_size"] = earlier["batch_size"]  # It changes no vector.
        return _as_stored(self, asked) == _as_stored(stored, earlier)

    def name(self, prefix: str | None = None) -> str:
        """The set's name: as in `word2vec-full-noun-300`, then each setting that is no default."""
        if self.parent:
            steps = [self.settings[key] for key in ("dim", "reduce", "precision")]
            named_steps = [str(step) for step in steps if step not in _UNNAMED]
            return "-".join([prefix or self.parent, *named_steps])
        settings = {key: value for key, value in self.settings.items() if key not in _PINNED}
        label = self.method
        if self.embedder.model:
            label = Path(settings.pop(self.embedder.model)).name
        dim = settings.pop("dim", None)
        parts = [prefix or label, self.wording.text, self.wording.pos, dim]
        defaults = default_settings(self.embedder)
        for key, value in settings.items():
            if value != defaults[key]:
                parts.append(_tag(key, value))
        for key in ("dictionary", "user_dictionary", "drop", "drop_pattern"):
            if value := getattr(self.wording, key):
                parts.append(_tag(key, value))
        return "-".join(str(part) for part in parts if part is not None)


def default_settings(embedder: registry.Embedder) -> dict[str, Any]:
    """The default of each of an embedder's settings, or `MISSING` where it has no plain one."""
    return {declared.name: declared.default for declared in fields(embedder.settings)}


def _as_stored(recipe: Recipe, settings: dict[str, Any]) -> object:
    """The recipe with those settings as the store would give it back, with lists for tuples."""
    return json.loads(to_json(replace(recipe, settings=settings).to_json()))


def _tag(key: str, value: Any) -> str:
    """A setting as a part of a name, such as `sif`, `epochs2`, or a digest as in `prefix_3fa9`."""
    if key in ("architecture", "pooling", "format"):
        return str(value)
    if isinstance(value, int | float):
        return f"{key}{value}"
    digest = hashlib.sha256(to_json(value).encode()).hexdigest()
    return f"{key}_{digest[:4]}"
