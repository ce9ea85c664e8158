"""What an endpoint's error means: that one item fails, that all must wait, or that all stop."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from evalstore.errors import EvalstoreError

_FILTER_CODES = ("content_filter", "content_policy_violation")
_NO_MODEL = re.compile(r"model.*(not found|not exist)|(invalid|unknown|no such) model", re.I)
_DELAY = re.compile(r"(?:retry|try again)\W?(?:delay|in|after)\W+((?:[\d.]+ ?[hms]+)+)", re.I)
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_LONGEST_CAUSE = 300


class ItemError(EvalstoreError):
    """This request failed. Others may succeed."""


class RefusedError(ItemError):
    """The endpoint would not take this request."""


class TooLargeError(RefusedError):
    """It may take the same texts in smaller batches."""


class FilteredError(ItemError):
    """A content filter refused the text, and would do so again."""


class UnansweredError(ItemError):
    """This request got no usable answer, however often it was tried."""


class RateLimitedError(EvalstoreError):
    def __init__(self, message: str, delay: float) -> None:
        super().__init__(message)
        self.delay = delay
        """The seconds that the endpoint asks for, or 0."""


def of_answer(
    host: str, model: str, status: int, body: Any, hide_key: Callable[[str], str]
) -> EvalstoreError:
    """The error that an answer with this status and body stands for."""
    error = _innermost(body)
    cause = hide_key(_cause(error))[:_LONGEST_CAUSE]
    message = f"{host} answered with status {status}: {cause}"
    fields = error if isinstance(error, Mapping) else {}
    code, metadata = str(fields.get("code")), fields.get("metadata")

    # This is final, so it goes by the fields that Azure and OpenRouter set, and never by words.
    is_flagged = isinstance(metadata, Mapping) and {"reasons", "flagged_input"} & metadata.keys()
    if code in _FILTER_CODES or is_flagged:
        return FilteredError(f"a content filter refused it: {cause}")
    if status == 401 or (status == 403 and "key" in cause.lower()):
        # The answer may quote a part of the key.
        return EvalstoreError(f"{host} refused the key (status {status}). Check OPENAI_API_KEY.")
    if status == 404:
        return EvalstoreError(
            f'{host} has no model "{model}", or no such path. Check --model, and that '
            "--base-url ends as the server's documentation says, usually in /v1."
        )
    if status == 429 and code != "insufficient_quota":
        return RateLimitedError(message, _delay(str(body)))
    if _NO_MODEL.search(cause):
        return EvalstoreError(message)
    if status in (400, 413, 422, 500) or (status == 403 and (metadata or "input" in cause)):
        return RefusedError(message)
    if status in (200, 408) or status > 500:
        return UnansweredError(message)
    return EvalstoreError(message)


def status_within(error: Any) -> int:
    """The status of an error that came inside an answer with status 200."""
    code = str(error.get("code")) if isinstance(error, Mapping) else ""
    return int(code) if re.fullmatch(r"[45]\d\d", code) else 200


def _innermost(body: Any) -> Any:
    """Gemini wraps its error in a list, and most others in a field."""
    if isinstance(body, list) and body:
        body = body[0]
    return body.get("error", body) if isinstance(body, Mapping) else body


def _cause(error: Any) -> str:
    """OpenRouter's own message is general, and the provider's stands in the metadata."""
    parts = [error]
    if isinstance(error, Mapping):
        parts = [error.get("message") or error]
        if isinstance(metadata := error.get("metadata"), Mapping):
            parts += [metadata[name] for name in ("reasons", "raw") if metadata.get(name)]
    return " ".join(": ".join(map(str, parts)).split())


def _delay(body: str) -> float:
    """The seconds in words such as "Please try again in 1m2.5s"."""
    asked = _DELAY.search(body)
    parts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|[hms])", asked[1].lower() if asked else "")
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)
