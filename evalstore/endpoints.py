"""Calls to an OpenAI-compatible endpoint: the only way in which users' text leaves the machine.

The address and the key come from the command and its environment. A store supplies neither, since
stores are mailed around.
"""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from evalstore.errors import EvalstoreError, UsageError

_OPENAI = "https://api.openai.com/v1"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_RETRIES = 6
_SECONDS_TO_FINISH = 5


class RefusedError(EvalstoreError):
    """The endpoint would not take this request. It may take others."""


class TooLargeError(RefusedError):
    """It may take the same texts in smaller batches."""


class UnansweredError(EvalstoreError):
    """This request got no usable answer, however often it was tried. Others may."""


@dataclass(frozen=True)
class Endpoint:
    base_url: str | None = None
    concurrency: int = 8
    """How many requests may be open at once."""
    timeout: float = 120
    dry_run: bool = False

    def __post_init__(self) -> None:
        if not (1 <= self.concurrency <= 256 and self.timeout > 0):
            raise UsageError("--concurrency is from 1 to 256, and --timeout is above 0.")
        try:
            parts = urlsplit(self._address)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise UsageError(
                "--base-url, or OPENAI_BASE_URL, is an address such as http://localhost:8080/v1."
            )

    @property
    def _address(self) -> str:
        return (self.base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI).strip()

    @property
    def host(self) -> str:
        """The only part of the address that is ever printed, since the rest may hold a secret."""
        host = str(urlsplit(self._address).hostname)
        return "localhost" if host in _LOOPBACK else host

    @property
    def fingerprint(self) -> str:
        """For a recipe, which is then never sent to another server by an oversight. Port and path
        count, since many servers run one model and take any name for it."""
        parts = urlsplit(self._address)
        server = self.host, parts.port, parts.path.rstrip("/")
        return hashlib.sha256(repr(server).encode()).hexdigest()[:8]

    @property
    def _key(self) -> str:
        return os.environ.get("OPENAI_API_KEY", "").strip()

    @cached_property
    def client(self) -> Any:
        try:
            import openai
        except ImportError:
            raise UsageError(
                'This needs the openai client: pip install "evalstore[openai]"'
            ) from None
        if not self._key and self._address == _OPENAI:
            raise UsageError("Set OPENAI_API_KEY, or name another endpoint with --base-url.")
        # A redirect or a proxy would take the text somewhere that the user did not name.
        http = openai.DefaultHttpxClient(follow_redirects=False, trust_env=self.host != "localhost")
        return openai.OpenAI(
            base_url=self._address,
            api_key=self._key or "none",
            timeout=self.timeout,
            max_retries=_RETRIES,
            http_client=http,
        )

    @contextmanager
    def explained(self, model: str) -> Iterator[None]:
        """Turn what the client raises, once it has given up retrying, into our own errors."""
        import openai

        try:
            yield
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            # The reply may quote the key.
            raise EvalstoreError(
                f"{self.host} refused the key (status {error.status_code}). Check OPENAI_API_KEY."
            ) from None
        except openai.NotFoundError:
            raise EvalstoreError(
                f'{self.host} has no model "{model}", or no such path. Check --model, and that '
                "--base-url ends as the server's documentation says, usually in /v1."
            ) from None
        except openai.APIStatusError as error:
            body = (
                error.body.get("message", error.body)
                if isinstance(error.body, dict)
                else error.body
            )
            words = self.without_key(" ".join(str(body).split()))[:300]
            kind = UnansweredError if error.status_code > 500 else EvalstoreError
            kind = RefusedError if error.status_code in (400, 413, 422, 500) else kind
            raise kind(f"{self.host} answered with status {error.status_code}: {words}") from None
        except openai.APITimeoutError:
            raise UnansweredError(f"{self.host} gave no answer in {self.timeout:g} s") from None
        except openai.APIError:
            raise EvalstoreError(f"{self.host} cannot be reached. Check --base-url.") from None
        except (ValueError, TypeError, AttributeError):
            raise UnansweredError(f"{self.host} gave an answer that cannot be read") from None

    def check_is(self, fingerprint: str | None) -> None:
        if fingerprint != self.fingerprint:
            raise UsageError(
                f"it was not made at this port and path of {self.host}, so nothing is sent there. "
                "Name its endpoint with --base-url or OPENAI_BASE_URL"
            )

    def without_key(self, text: str) -> str:
        # A placeholder such as "x", which local servers take, is no secret and is in every text.
        return text.replace(self._key, "[key]") if len(self._key) > 5 else text

    def run(self, calls: Iterable[Callable[[], None]]) -> None:
        """Make the calls side by side. The first error stops the rest, and is raised.

        Open calls are paid for, so they get a moment to finish and be saved even after Ctrl-C.
        """
        pending, lock, errors = iter(calls), threading.Lock(), list[BaseException]()

        def work() -> None:
            try:
                while not errors:
                    with lock:
                        call = next(pending, None)
                    if call is None:
                        return
                    call()
            except BaseException as error:
                errors.append(error)

        def worker(ended: threading.Event) -> None:
            work()
            ended.set()

        events = [threading.Event() for _ in range(self.concurrency)]
        try:
            for ended in events:
                threading.Thread(target=worker, args=[ended], daemon=True).start()
            for ended in events:
                while not ended.wait(0.1):
                    pass
        except KeyboardInterrupt as interrupt:
            errors.append(interrupt)
            deadline = time.monotonic() + _SECONDS_TO_FINISH
            for ended in events:
                ended.wait(max(0, deadline - time.monotonic()))
            raise
        if errors:
            raise errors[0]


@dataclass(frozen=True)
class Bill:
    """What would be sent."""

    texts: int
    calls: int
    tokens: int

    def __str__(self) -> str:
        texts, calls = (
            f"{n:,} {what}{'s' * (n != 1)}"
            for n, what in ((self.texts, "text"), (self.calls, "call"))
        )
        return f"{texts} in {calls}, about {self.tokens:,} tokens"


def rough_tokens(text: str) -> int:
    """For a dry run: four ASCII characters, or one other, make about a token."""
    plain = len(text.encode("ascii", "ignore"))
    return -(-plain // 4) + len(text) - plain
