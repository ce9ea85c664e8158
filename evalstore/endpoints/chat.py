"""Asking a chat model, with whichever options its server turns out to know."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalstore.endpoints.endpoint import Endpoint
from evalstore.endpoints.failures import FilteredError, RefusedError, UnansweredError

Messages = Sequence[Mapping[str, str]]
FILTERED = "filtered"
"""The `finish` of a request that a content filter refused. Its reply is the cause."""
CUT_OFF = "length"
REFUSED = ("refusal", "content_filter", FILTERED)
"""Each `finish` with which a model or a filter declines."""

# Each option that a server may refuse, and the words by which it does.
_OPTIONAL = {
    "response_format": r"response_format|schema|json|structured",
    "temperature": r"temperature",
    "max_completion_tokens": r"max_completion_tokens",
}
_REFUSALS_OF_AN_OPTION = 5


class Reply(NamedTuple):
    reply: str
    finish: str | None
    """The endpoint's finish_reason, `refusal` or `FILTERED`."""
    model: str | None = None
    """The model that answered, as it names itself."""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    seconds: float | None = None
    """How long the try took that gave it."""

    @property
    def is_answer(self) -> bool:
        """Whether the same request would end the same way. An empty reply is a server's fault."""
        if self.finish in (CUT_OFF, *REFUSED):
            return True
        return bool(self.reply.strip()) and self.finish not in ("error", "abort")


@dataclass
class Chat:
    """One model, for the length of a command. Threads may share it."""

    endpoint: Endpoint
    model: str
    max_tokens: int | None = None
    temperature: float | None = 0
    """None leaves it to the server."""
    needs_temperature: bool = False
    """Whether a request must fail sooner than go without it."""
    _refusals: Counter[str] = field(default_factory=Counter)
    """How often in a row each option was refused."""

    def ask(self, messages: Messages, response_format: Mapping[str, Any] | None = None) -> Reply:
        options: dict[str, Any] = {}
        if self.temperature is not None:
            options["temperature"] = self.temperature
        if response_format:
            options["response_format"] = response_format
        if self.max_tokens:
            options["max_completion_tokens"] = self.max_tokens
        try:
            reply = self._reply(messages, options)
            if not reply.is_answer:
                reply = self._reply(messages, options)
        except FilteredError as error:
            return Reply(str(error), FILTERED)
        if not reply.is_answer:
            raise UnansweredError(f"{self.endpoint.host} gave an empty or broken answer")
        return reply

    def _reply(self, messages: Messages, options: dict[str, Any]) -> Reply:
        """Leave out each option that the server refuses, and in the end stop offering it."""
        unknown = {name for name in options if self._refusals[name] >= _REFUSALS_OF_AN_OPTION}
        while True:
            known = {name: value for name, value in options.items() if name not in unknown}
            older = {"max_tokens": self.max_tokens} if "max_completion_tokens" in unknown else {}
            try:
                reply = self._once(messages, known | older)
            except RefusedError as error:
                named = {name for name in known if re.search(_OPTIONAL[name], str(error), re.I)}
                if self.needs_temperature:
                    named.discard("temperature")
                if not named:
                    raise
                self._refusals.update(named)
                unknown |= named
            else:
                for name in known:
                    self._refusals[name] = 0
                return reply

    def _once(self, messages: Messages, options: dict[str, Any]) -> Reply:
        responses = []

        def send(client: Any) -> Any:
            completions = client.chat.completions.with_raw_response
            responses.append(completions.create(model=self.model, messages=messages, **options))
            return responses[-1]

        reply = self.endpoint.request(self.model, send, self._read)
        return reply._replace(seconds=responses[-1].elapsed.total_seconds())

    def _read(self, answer: Any) -> Reply:
        if not answer.choices:
            return Reply("", None)
        choice = answer.choices[0]
        self.endpoint.raise_any(self.model, getattr(choice, "error", None))
        refusal = getattr(choice.message, "refusal", None)
        content = getattr(choice.message, "content", None)
        if isinstance(content, list):  # Mistral gives its reasoning as a part of its own.
            content = "".join(part["text"] for part in content if part["type"] == "text")
        # Half of a Unicode character, as in a reply that was cut short, cannot be stored.
        text = (refusal or content or "").encode(errors="replace").decode()
        return Reply(
            self.endpoint.without_key(text),
            "refusal" if refusal else choice.finish_reason,
            answer.model and self.endpoint.without_key(answer.model),
            getattr(answer.usage, "prompt_tokens", None),
            getattr(answer.usage, "completion_tokens", None),
        )
