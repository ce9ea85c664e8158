"""All that turns new text into a set's vectors. It can be saved, and then needs no store."""

import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from evalstore.endpoints import Endpoint
from evalstore.errors import UsageError
from evalstore.jobs.workers import one_core
from evalstore.makers.vectors import corpora, encoding, models
from evalstore.makers.vectors.recipes import Recipe
from evalstore.vectors import array_file
from evalstore.vectors.embedders import Encoder
from evalstore.vectors.shrinking import Settings, Shrinker

_LOCAL_BATCH = 1000
DESCRIPTION = "model.json"
_ENCODER, _SHRINKER = "encoder.arrow", "shrinker.arrow"


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    """That of the set, or of the one that it is shrunk from."""
    languages: Sequence[str]
    dim: int
    """How many dimensions the encoder gives, before any shrinking."""
    encoder: Encoder = field(repr=False)
    shrinker: Shrinker | None = field(default=None, repr=False)

    def encode(self, texts: str | Iterable[str], *, queries: bool = False) -> np.ndarray:
        """A row for each text. With `queries`, the texts get the model's prefix for those."""
        read = corpora.reading(self.recipe.wording, self.languages)
        inputs = [read(text) for text in ([texts] if isinstance(texts, str) else texts)]
        # An empty text keeps a zero vector.
        rows = [row for row, text in enumerate(inputs) if text.strip()]
        size = self.recipe.settings.get("batch_size", _LOCAL_BATCH)
        parts = []
        for start in range(0, len(rows), size):
            batch = [inputs[row] for row in rows[start : start + size]]
            encoded = encoding.encoded(self.encoder, batch, queries=queries)
            parts.append(encoding.as_matrix(encoded["vector"]))
        vectors = np.zeros((len(inputs), parts[0].shape[1] if parts else self.dim), np.float32)
        if parts:
            vectors[rows] = np.concatenate(parts)
        if self.shrinker is None:
            return vectors
        with one_core():
            return self.shrinker(vectors)

    def save(self, folder: Path) -> None:
        """A ready-made model and a system dictionary are only named. Nothing is pickled."""
        recipe = self.recipe
        if dictionary := recipe.wording.user_dictionary:
            name = f"user-dictionary{Path(dictionary).suffix}"
            shutil.copyfile(dictionary, folder / name)
            recipe = replace(recipe, wording=replace(recipe.wording, user_dictionary=name))
        if recipe.embedder.trained:
            self.encoder.save(folder / _ENCODER)  # type: ignore[attr-defined]
        if shrinker := self.shrinker:
            facts = {"settings": asdict(shrinker.settings), "keeps_length": shrinker.keeps_length}
            array_file.save(folder / _SHRINKER, shrinker.fitted or {"none": np.zeros(0)}, facts)
        about = {
            "method": recipe.method,
            "version": recipe.embedder.version,
            "dim": self.dim,
            "languages": list(self.languages),
            "recipe": recipe.to_json(),
        }
        (folder / DESCRIPTION).write_text(json.dumps(about, indent=2), "utf-8")


def delete(folder: Path) -> None:
    """Delete a saved model's own files, and no other."""
    for name in (DESCRIPTION, _ENCODER, _SHRINKER):
        (folder / name).unlink(missing_ok=True)


def load(folder: Path, device: str | None, endpoint: Endpoint | None) -> Model:
    if not (folder / DESCRIPTION).is_file():
        raise UsageError(f"{folder} holds no {DESCRIPTION}. Name a folder that export model wrote.")
    about = json.loads((folder / DESCRIPTION).read_text("utf-8"))
    recipe = Recipe.from_json(about["method"], about["recipe"])
    embedder = recipe.embedder
    if embedder.version != about["version"]:
        raise UsageError(f"{folder} is of another version of {embedder.name}. Export it again.")
    if name := recipe.wording.user_dictionary:
        wording = replace(recipe.wording, user_dictionary=str(folder.resolve() / name))
        recipe = replace(recipe, wording=wording)
    if embedder.trained and embedder.load:
        encoder = embedder.load(folder / _ENCODER)
    else:
        encoder = models.fit(embedder, recipe.settings, None, endpoint, device)
    shrinker = None
    if (folder / _SHRINKER).exists():
        fitted, facts = array_file.load(folder / _SHRINKER)
        shrinker = Shrinker(Settings(**facts["settings"]), facts["keeps_length"], fitted)
    return Model(recipe, about["languages"], about["dim"], encoder, shrinker)
