"""A neural model, run by sentence-transformers on each text as written."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evalstore.errors import InputError, UsageError
from evalstore.notes import Note
from evalstore.vectors.corpus import Corpus
from evalstore.vectors.embedders import Encoded, Encoder
from evalstore.vectors.embedders.checks import check_choice, check_text, check_whole

# Families that were trained with prefixes, which their repositories do not always declare.
_PREFIXES = {
    r"(^|[-_])e5-(small|base|large)(-v2)?$": ("query: ", "passage: "),
    r"^nomic-embed-text": ("search_query: ", "search_document: "),
    r"^ruri-v3": ("検索クエリ: ", "検索文書: "),
    r"^ruri-(small|base|large)": ("クエリ: ", "文章: "),
}


@dataclass(frozen=True)
class Settings:
    """`model` is a name on the Hugging Face hub, or a folder.

    `prefix` goes before each article, and `query_prefix` before each query, in place of the model's
    own prompts. A text of over `max_tokens` is `cut`, or gets the `mean` of its chunks.
    """

    model: str
    prefix: str = ""
    query_prefix: str | None = None
    max_tokens: int | None = None
    long_texts: str = "cut"
    revision: str | None = None
    batch_size: int = 32

    def __post_init__(self) -> None:
        if not isinstance(self.model, str) or not self.model.strip():
            raise UsageError("--model is a model's name on the Hugging Face hub, or its folder.")
        check_text("prefix", self.prefix)
        check_text("query-prefix", self.query_prefix or "")
        if self.max_tokens is not None:
            check_whole("max-tokens", self.max_tokens, 16, 1_000_000)
        check_choice("long-texts", self.long_texts, ("cut", "mean"))
        check_whole("batch-size", self.batch_size, 1, 65_536)


def pin(settings: Settings) -> dict[str, Any]:
    """The commit that a hub model is at, so that later texts meet the same weights."""
    if Path(settings.model).exists():
        return {}
    _library()
    from huggingface_hub import hf_hub_download

    owners = [""] if "/" in settings.model else ["sentence-transformers/", ""]
    for owner in owners:
        for file in ("config.json", "modules.json"):
            try:
                path = hf_hub_download(owner + settings.model, file, revision=settings.revision)
                return {"revision": Path(path).parent.name}
            except (OSError, ValueError) as error:
                cause = error
    raise _unloadable(settings, cause)


def fit(corpus: "Corpus | None", settings: Settings, device: str | None = None) -> Encoder:
    """Load the model. Nothing is learnt from the corpus."""
    try:
        model = _library().SentenceTransformer(
            settings.model, revision=settings.revision, device=device, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        raise _unloadable(settings, error) from None
    refuse_missing_weights(model, settings.model, settings.revision)
    # A table of static embeddings has no window, and says so with infinity.
    window = model.max_seq_length if isinstance(model.max_seq_length, int) else None
    if window and settings.max_tokens:
        if settings.max_tokens > (most := _longest(model, window)):
            raise UsageError(
                f'"{settings.model}" reads {most:,} tokens at most. Lower --max-tokens.'
            )
        window = model.max_seq_length = settings.max_tokens

    def prompt(*names: str) -> str:
        return next(filter(None, map(model.prompts.get, [*names, model.default_prompt_name])), "")

    query = prompt("query") if settings.query_prefix is None else settings.query_prefix
    document = settings.prefix or prompt("document", "passage", "corpus")
    return _NeuralEncoder(model, settings, document, query, window)


def _library() -> Any:
    try:
        import sentence_transformers
    except ImportError as error:
        raise UsageError(
            f"sentence-transformers cannot be imported ({error}). "
            'Install it with: pip install "evalstore[neural]"'
        ) from None
    return sentence_transformers


def _unloadable(settings: Settings, error: Exception) -> InputError:
    cause = str(error).partition("\n")[0]
    return InputError(
        f'The model "{settings.model}" cannot be loaded. Give --model the folder or hub name '
        f"of a model that needs no code of its own. The cause: {cause}"
    )


def _longest(model: Any, window: int) -> int:
    positions = getattr(model[0].auto_model.config, "max_position_embeddings", window)
    # RoBERTa's 514 positions hold 512 tokens.
    return int(max(window, positions - 2 * (positions % 8 == 2)))


def refuse_missing_weights(model: Any, name: str, revision: str | None) -> None:
    """transformers fills them in at random, and only logs that. Its pooler is never used here."""
    from transformers import PreTrainedModel

    for part in (m for m in model.modules() if isinstance(m, PreTrainedModel)):
        _, report = type(part).from_pretrained(
            part.name_or_path, config=part.config, output_loading_info=True, revision=revision
        )
        if missing := sorted(key for key in report["missing_keys"] if "pooler." not in key):
            raise InputError(
                f'The model "{name}" lacks {len(missing):,} weights, such as {missing[0]}, so '
                "it would be partly random. It may need code of its own, which is never run."
            )


@dataclass(frozen=True)
class _NeuralEncoder:
    model: Any
    settings: Settings
    prefix: str
    query_prefix: str
    window: int | None

    def __call__(self, texts: list[str]) -> Encoded:
        return self._encode(texts, self.prefix, "document")

    def queries(self, texts: list[str]) -> Encoded:
        return self._encode(texts, self.query_prefix, "query")

    def _encode(self, texts: list[str], prefix: str, task: str) -> Encoded:
        chunks, owners, sizes = list[str](), list[int](), list[int]()
        tokens, cut = np.full(len(texts), np.nan), np.zeros(len(texts), bool)
        for row, text in enumerate(texts):
            parts, overhead = self._chunks(text, prefix)
            if self.settings.long_texts == "cut":
                cut[row], parts = len(parts) > 1, [(text, parts[0][1])]
            if self.window:
                tokens[row] = sum(size + overhead for _, size in parts)
            chunks += (part for part, _ in parts)
            sizes += (max(size, 1) for _, size in parts)
            owners += [row] * len(parts)
        options = {"batch_size": self.settings.batch_size, "show_progress_bar": False}
        found = self.model.encode(chunks, prompt=prefix, task=task, **options)
        shares = (sizes / np.bincount(owners, sizes)[owners]).astype(np.float32)
        vectors = np.zeros((len(texts), found.shape[1]), np.float32)
        np.add.at(vectors, owners, found * shares[:, None])
        return Encoded(vectors, tokens, cut)

    def _chunks(self, text: str, prefix: str) -> tuple[list[tuple[str, int]], int]:
        """Parts that each fit the window, with their tokens; and the tokens that each part adds."""
        if self.window is None:
            return [(text, 1)], 0
        tokenizer = self.model.tokenizer
        overhead = len(tokenizer(prefix.strip())["input_ids"])
        ids = tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
        if len(ids) <= (room := max(self.window - overhead, 1)):
            return [(text, len(ids))], overhead
        parts = (ids[start : start + room] for start in range(0, len(ids), room))
        return [(tokenizer.decode(part), len(part)) for part in parts], overhead

    @property
    def similarity(self) -> str:
        return str(self.model.similarity_fn_name)

    @property
    def details(self) -> dict[str, object]:
        return {"prefix": self.prefix, "query_prefix": self.query_prefix, "max_tokens": self.window}

    @property
    def note(self) -> Note | None:
        name = Path(self.settings.model).name.lower()
        for family, (query, document) in _PREFIXES.items():
            if re.search(family, name) and not (self.prefix and self.query_prefix):
                options = f'--query-prefix "{query}" --prefix "{document}"'
                return Note("wants_prefixes", options=options)
        return None
