"""Vectors from any OpenAI-compatible endpoint."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalstore.endpoints import Endpoint, RefusedError, TooLargeError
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
    return _RemoteEncoder(settings, endpoint, endpoint.client)


@dataclass(frozen=True)
class _RemoteEncoder:
    settings: Settings
    endpoint: Endpoint
    client: Any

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
        try:
            return self._request(texts)
        except RefusedError as error:
            if not _TOO_LONG.search(str(error)) or sum(map(len, texts)) < _SHORTEST_CUT:
                raise
            if len(texts) > 1:
                raise TooLargeError(str(error)) from None
        shorter = texts[0][: min(len(texts[0]) * 3 // 4, _FIRST_CUT)]
        return self._fitted([shorter])._replace(cut=np.ones(1, bool))

    def _request(self, texts: list[str]) -> Encoded:
        model, dim, host = self.settings.model, self.settings.dim, self.endpoint.host
        with self.endpoint.explained(model):
            reply = self.client.embeddings.create(
                model=model, input=texts, **({"dimensions": dim} if dim else {})
            )
        # Answers may come in any order.
        rows = {item.index: item.embedding for item in getattr(reply, "data", None) or ()}
        if rows.keys() != set(range(len(texts))):
            raise EvalstoreError(f"{host} did not answer {len(texts)} texts with one vector each")
        vectors = np.array([rows[index] for index in range(len(texts))], np.float32)
        if dim and vectors.shape[-1] != dim:
            raise EvalstoreError(
                f"{host} ignored --dim {dim}, and gave {vectors.shape[-1]} dimensions. Leave --dim "
                "out, and use embed shrink."
            )
        # Only their sum is known, which is shared out by length.
        used, lengths = getattr(reply.usage, "prompt_tokens", None), np.array(list(map(len, texts)))
        return Encoded(vectors, (used or np.nan) * lengths / lengths.sum(), lengths < 0)
