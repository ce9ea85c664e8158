"""A neural model, run by sentence-transformers on each article's text as written."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from evalstore.errors import InputError, UsageError
from evalstore.vectors.embedders import Encoder, Vectors
from evalstore.vectors.embedders.checks import check_whole

if TYPE_CHECKING:
    from evalstore.vectors.corpus import Corpus


@dataclass(frozen=True)
class Settings:
    """`model` is a name on the Hugging Face hub, or a folder.

    `prefix` goes before each text, in place of the model's default prompt if it has one.
    """

    model: str
    prefix: str = ""
    batch_size: int = 32

    def __post_init__(self) -> None:
        if not isinstance(self.model, str) or not self.model.strip():
            raise UsageError("--model is a model's name on the Hugging Face hub, or its folder.")
        if not isinstance(self.prefix, str):
            raise UsageError('--prefix is text, such as "query: ".')
        check_whole("batch-size", self.batch_size, 1, 65_536)


def fit(corpus: "Corpus", settings: Settings) -> Encoder:
    """Load the model. Nothing is learnt from the corpus."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise UsageError(
            f"sentence-transformers cannot be imported ({error}). "
            'Install it with: pip install "evalstore[neural]"'
        ) from None
    try:
        model = SentenceTransformer(settings.model, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f'The model "{settings.model}" cannot be loaded. Give --model the folder or hub name '
            f"of a model that needs no code of its own. The cause: {cause}"
        ) from None
    prefix = settings.prefix or model.prompts.get(model.default_prompt_name) or ""
    # A table of static embeddings has no window, and says so with infinity.
    window = model.max_seq_length if isinstance(model.max_seq_length, int) else None
    return _NeuralEncoder(model, prefix, settings.batch_size, window)


@dataclass
class _NeuralEncoder:
    model: Any
    prefix: str
    batch_size: int
    window: int | None
    _articles: int = field(default=0, init=False)
    _truncated: int = field(default=0, init=False)

    def __call__(self, texts: list[str]) -> Vectors:
        vectors = np.zeros((len(texts), self.model.get_embedding_dimension()), np.float32)
        # A model gives all empty texts one vector, which would make them each other's neighbours.
        rows = [row for row, text in enumerate(texts) if text.strip()]
        if written := [texts[row] for row in rows]:
            vectors[rows] = self.model.encode(
                written, prompt=self.prefix, batch_size=self.batch_size, show_progress_bar=False
            )
            self._truncated += self._count_truncated(written)
        self._articles += len(texts)
        return vectors

    def _count_truncated(self, texts: list[str]) -> int:
        if self.window is None:
            return 0
        truncated = 0
        for start in range(0, len(texts), self.batch_size):
            prefixed = [self.prefix + text for text in texts[start : start + self.batch_size]]
            tokens = self.model.tokenizer(prefixed, truncation=True, max_length=self.window + 1)
            truncated += sum(len(ids) > self.window for ids in tokens["input_ids"])
        return truncated

    @property
    def details(self) -> dict[str, object]:
        return {
            "dim": self.model.get_embedding_dimension(),
            "prefix": self.prefix,
            "max_tokens": self.window,
            "truncated_share": self._truncated / max(self._articles, 1),
        }

    @property
    def note(self) -> str | None:
        if not self._truncated:
            return None
        return (
            f"{self._truncated:,} of {self._articles:,} articles "
            f"({self._truncated / self._articles:.1%}) were cut at {self.window:,} tokens"
        )
