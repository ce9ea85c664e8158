"""Vectors from any OpenAI-compatible endpoint."""

import re
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalstore.endpoints import Endpoint, rough_tokens
from evalstore.endpoints.failures import ItemError, RefusedError, TooLargeError, UnansweredError
from evalstore.errors import EvalstoreError, UsageError
from evalstore.vectors.embedders import Encoded, Encoder
from evalstore.vectors.embedders.checks import check_dim, check_text, check_whole

_TOO_LONG = re.compile(
    r"status 413|too (long|large|big|many tokens)|(context|input|sequence)[ _](length|size|window)"
    r"|(max|less than|exceed|limit).{0,40}\b(tokens|characters)\b|tokens? limit|batch size",
    re.IGNORECASE,
)
# Four characters a token, for the longest window that is common.
_FIRST_CUT = 32_000
_SHORTEST_CUT = 40
_SMALLEST_WINDOW = 128
_LARGEST_WINDOW = 40_000
# A server that does not count tokens reports about none.
_FEWEST_COUNTED = 16
# A text may have this many times its rough count of tokens.
_LEEWAY = 2


@dataclass(frozen=True)
class Settings:
    """`dim` is sent as `dimensions`. `host` is a digest of where the set was made."""

    model: str
    dim: int | None = None
    prefix: str = ""
    query_prefix: str = ""
    max_chars: int | None = None
    batch_size: int = 64
    host: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.model, str) or not self.model.strip():
            raise UsageError("--model is the name that the endpoint knows the model by.")
        if self.dim is not None:
            check_dim(self.dim)
        check_text("prefix", self.prefix)
        check_text("query-prefix", self.query_prefix)
        if self.max_chars is not None:
            check_whole("max-chars", self.max_chars, 1, 10_000_000)
        check_whole("batch-size", self.batch_size, 1, 2048)


def fit(corpus: None, settings: Settings, endpoint: Endpoint) -> Encoder:
    _ = endpoint.client  # A missing key or library is refused at once.
    return _RemoteEncoder(settings, endpoint)


class _RemoteEncoder:
    def __init__(self, settings: Settings, endpoint: Endpoint) -> None:
        self.settings = settings
        self.endpoint = endpoint
        self._window: int | None = None
        """The most tokens that the server reads of a text, if it cuts the rest without a word."""
        self._tried = _SMALLEST_WINDOW
        """The most tokens that it is known not to cut."""
        self._lock = threading.Lock()

    def __call__(self, texts: list[str]) -> Encoded:
        return self._encode(texts, self.settings.prefix)

    def queries(self, texts: list[str]) -> Encoded:
        return self._encode(texts, self.settings.query_prefix)

    def _encode(self, texts: list[str], prefix: str) -> Encoded:
        kept = [text[: self.settings.max_chars] for text in texts]
        found = self._fitted([prefix + text for text in kept])
        return found._replace(cut=found.cut | [a != b for a, b in zip(kept, texts, strict=True)])

    def _fitted(self, texts: list[str]) -> Encoded:
        """Only the endpoint knows what is too long. A request that it refuses costs nothing, so the
        caller halves a batch until the text is found, and that is shortened until it is taken."""
        window = self._window_near(max(map(rough_tokens, texts)))
        if window and len(texts) > 1:
            # An answer gives only the sum of its texts' tokens.
            raise TooLargeError("a text that may be cut must go alone")
        try:
            found = self._request(texts)
            return found._replace(cut=found.tokens >= window) if window else found
        except RefusedError as error:
            if not _TOO_LONG.search(str(error)) or sum(map(len, texts)) < _SHORTEST_CUT:
                raise
            if len(texts) > 1:
                raise TooLargeError(str(error)) from None
        shorter = texts[0][: min(len(texts[0]) * 3 // 4, _FIRST_CUT)]
        return self._fitted([shorter])._replace(cut=np.ones(1, bool))

    def _window_near(self, tokens: int) -> int | None:
        """The server's window, if a text of roughly so many tokens may not fit it.

        Ollama and others cut a long text and answer as usual. That shows in their count of tokens
        for a filler, each word of which is at least one.
        """
        with self._lock:
            if self._window is None and self._tried < min(_LEEWAY * tokens, _LARGEST_WINDOW):
                self._tried = min(2 * _LEEWAY * tokens, _LARGEST_WINDOW)
                try:
                    (read,) = self._request(["word " * self._tried]).tokens
                except ItemError:
                    self._tried = _LARGEST_WINDOW  # It refuses a long text, so it cuts none.
                else:
                    self._window = int(read) if _FEWEST_COUNTED <= read < self._tried else None
        return self._window if self._window and _LEEWAY * tokens >= self._window else None

    def _request(self, texts: list[str]) -> Encoded:
        model, dim, host = self.settings.model, self.settings.dim, self.endpoint.host

        def send(client: Any) -> Any:
            options = {"dimensions": dim} if dim else {}
            return client.embeddings.with_raw_response.create(model=model, input=texts, **options)

        # A batch that keeps failing is halved, so only single texts are worth many tries.
        reply = self.endpoint.request(model, send, lambda answer: answer, patient=len(texts) == 1)
        # Answers may come in any order, and Gemini leaves out an index of 0.
        rows = {item.index or 0: item.embedding for item in getattr(reply, "data", None) or ()}
        if rows.keys() != set(range(len(texts))):
            raise EvalstoreError(f"{host} did not answer {len(texts)} texts with one vector each")
        try:
            vectors = np.array([rows[index] for index in range(len(texts))], np.float32, ndmin=2)
        except (ValueError, TypeError):
            vectors = np.zeros(0, np.float32)
        if not vectors.size:
            raise UnansweredError(f"{host} gave a vector that is empty or cannot be read")
        if dim and vectors.shape[-1] != dim:
            raise EvalstoreError(
                f"{host} ignored --dim {dim}, and gave {vectors.shape[-1]} dimensions. Leave --dim "
                "out, and use embed shrink."
            )
        # Only their sum is known, which is shared out by length.
        used = getattr(reply.usage, "prompt_tokens", None) or np.nan
        lengths = np.array(list(map(len, texts)))
        name = reply.model and self.endpoint.without_key(reply.model)
        return Encoded(vectors, used * lengths / lengths.sum(), np.zeros(len(texts), bool), name)
