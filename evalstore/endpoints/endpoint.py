"""An endpoint: its address and key, one request to it, and many side by side.

The address and the key come from the command and its environment. A store supplies neither, since
stores are mailed around.
"""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import urlsplit

from evalstore.endpoints import failures
from evalstore.endpoints.failures import RateLimitedError, UnansweredError
from evalstore.errors import EvalstoreError, UsageError

T = TypeVar("T")
CONNECTION = ("base_url", "concurrency", "timeout", "dry_run")
"""The fields of `Endpoint` that a user sets."""
_OPENAI = "https://api.openai.com/v1"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_RETRIES = 6
_SECONDS_TO_FINISH = 5
_FIRST_WAIT_SECONDS = 0.5
_MOST_SECONDS_OF_WAITING = 300
FINISHING = threading.Event()
"""Set while open calls get their moment to finish, during which the process must not be ended."""


@dataclass
class Endpoint:
    base_url: str | None = None
    concurrency: int = 8
    """How many requests may be open at once."""
    timeout: float = 120
    dry_run: bool = False
    notify: Callable[[str], None] = field(default=lambda message: None, repr=False)
    _told_until: float = field(default=0.0, init=False, repr=False)
    _is_interrupted: bool = field(default=False, init=False, repr=False)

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
        http = openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=self.host != "localhost",
            event_hooks={"request": [self._stop_if_interrupted]},
        )
        return openai.OpenAI(
            base_url=self._address,
            api_key=self._key or "none",
            timeout=self.timeout,
            http_client=http,
        )

    def _stop_if_interrupted(self, request: object) -> None:
        """After Ctrl-C nothing more is sent, not even the client's own retries."""
        if self._is_interrupted:
            raise KeyboardInterrupt

    def request(
        self,
        model: str,
        send: Callable[[Any], Any],
        read: Callable[[Any], T],
        *,
        patient: bool = True,
    ) -> T:
        """`send` a request through the client, for a raw response, and `read` the parsed answer.

        The client tries again a few times, or once unless `patient`. A rate limit that outlasts
        those tries is waited out.
        """
        waited, pause = 0.0, _FIRST_WAIT_SECONDS
        while True:
            try:
                return self._once(model, send, read, _RETRIES if patient else 1)
            except RateLimitedError as limit:
                delay = max(limit.delay, pause)
                if waited + delay > _MOST_SECONDS_OF_WAITING:
                    raise EvalstoreError(f"{limit} Try later, or lower --concurrency.") from None
            if delay >= 1 and time.monotonic() >= self._told_until:
                self._told_until = time.monotonic() + delay
                self.notify(f"Waiting {delay:.0f} s for the rate limit of {self.host}.")
            time.sleep(delay)
            waited += delay
            pause = min(2 * pause, 60)

    def _once(
        self, model: str, send: Callable[[Any], Any], read: Callable[[Any], T], retries: int
    ) -> T:
        client = self.client.with_options(max_retries=retries)
        import openai

        try:
            response = send(client)
            if b'"error"' in response.http_response.content:
                self.raise_any(model, response.http_response.json().get("error"))
            return read(response.parse())
        except openai.APIStatusError as error:
            failure = self._failure(model, error.status_code, error.body)
            if isinstance(failure, RateLimitedError):
                with suppress(ValueError):
                    asked = float(error.response.headers.get("retry-after", 0))
                    failure.delay = max(failure.delay, asked)
            raise failure from None
        except openai.APITimeoutError:
            raise UnansweredError(f"{self.host} gave no answer in {self.timeout:g} s") from None
        except openai.APIError:
            raise EvalstoreError(f"{self.host} cannot be reached. Check --base-url.") from None
        except (ValueError, TypeError, AttributeError, LookupError):
            raise UnansweredError(f"{self.host} gave an answer that cannot be read") from None

    def raise_any(self, model: str, error: Any) -> None:
        """Raise for an error that came inside an answer with status 200."""
        if error:
            raise self._failure(model, failures.status_within(error), error)

    def _failure(self, model: str, status: int, body: Any) -> EvalstoreError:
        return failures.of_answer(self.host, model, status, body, self.without_key)

    def check_is(self, fingerprint: str | None) -> None:
        if fingerprint != self.fingerprint:
            raise UsageError(
                f"it was not made at this port and path of {self.host}, so nothing is sent there. "
                "Name its endpoint with --base-url or OPENAI_BASE_URL"
            )

    def without_key(self, text: str) -> str:
        # A placeholder such as "x", which local servers take, is no secret and is in every text.
        return text.replace(self._key, "[key]") if len(self._key) > 5 else text

    def run(self, calls: Iterable[Callable[[], None]], meanwhile: Callable[[], None]) -> None:
        """Make the calls side by side, while this thread does `meanwhile` ten times a second.

        The first goes alone, so that a wrong key or model costs one request.
        """
        pending = iter(calls)
        self._side_by_side(islice(pending, 1), 1, meanwhile)
        self._side_by_side(pending, self.concurrency, meanwhile)

    def _side_by_side(
        self, pending: Iterator[Callable[[], None]], threads: int, meanwhile: Callable[[], None]
    ) -> None:
        """The first error stops the rest, and is raised."""
        lock = threading.Lock()
        errors: list[BaseException] = []

        def work(ended: threading.Event) -> None:
            try:
                while not errors:
                    with lock:
                        call = next(pending, None)
                    if call is None:
                        break
                    call()
            except BaseException as error:
                errors.append(error)
            ended.set()

        events = [threading.Event() for _ in range(threads)]
        try:
            for ended in events:
                threading.Thread(target=work, args=[ended], daemon=True).start()
            for ended in events:
                while not ended.wait(0.1):
                    meanwhile()
        except BaseException as error:
            errors.append(error)
            self._is_interrupted = isinstance(error, KeyboardInterrupt)
            self._let_finish(events)
            raise
        if errors:
            raise errors[0]

    def _let_finish(self, events: list[threading.Event]) -> None:
        """Open calls are paid for, so they get a moment to end and be saved even after Ctrl-C."""
        deadline = time.monotonic() + _SECONDS_TO_FINISH
        FINISHING.set()
        try:
            if self._is_interrupted:
                self.notify(
                    f"Waiting up to {_SECONDS_TO_FINISH} s for replies that are paid for. "
                    "Another Ctrl-C gives them up."
                )
            for ended in events:
                ended.wait(max(0, deadline - time.monotonic()))
        finally:
            FINISHING.clear()
