"""A model behind the Messages API, through Anthropic's SDK."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from eskit.agent.model import Block, ContextFull, OutOfTime, Reply, Transient, Usage, Watch
from eskit.agent.providers.clients import LOGIN_HINTS, login_errors, open_client
from eskit.agent.providers.clients import find_key as find_key
from eskit.agent.providers.exchange import PASSING, Exchange, asked_wait, connection_fault
from eskit.agent.providers.prices import cost_of, price_of
from eskit.agent.providers.request import request_body
from eskit.base.errors import EskitError, Oversized, Unreachable, UsageError
from eskit.base.secrets import redact
from eskit.base.text import one_line
from eskit.config import Ai

if TYPE_CHECKING:
    from anthropic import APIStatusError
    from anthropic.types import Message

# Errors in mid-stream that the next try may not meet: the Messages API's, then Bedrock's.
_TRANSIENT_KINDS = re.compile(
    r"(overloaded|api|rate_limit|timeout)_error"
    r"|(throttling|internalServer|serviceUnavailable|modelStreamError|modelTimeout)Exception"
)
_TOO_LONG = re.compile(r"(prompt|input) is too long", re.IGNORECASE)  # a 400 with no type of its own
_LATER = "Try again later. `eskit health report` needs no model."


def _short(text: str) -> str:
    return one_line(redact(text), 300).rstrip(".")


class MessagesApi:
    """Several threads may share one: a request keeps its state in its own Exchange."""

    def __init__(self, ai: Ai, key: str) -> None:
        self._client, self._provider, self._ai = open_client(ai, key), ai.provider, ai
        self.name = ai.model
        self.price = price_of(ai)

    def require_price(self, instead: str) -> None:
        """For a cost limit. `instead` is the caller's own name for the limit on tokens."""
        if not self.price:
            message = f"The price of {self.name} is not known here, so a cost limit cannot be kept."
            hint = (
                "Under [ai], set price = { input = …, output = … }, in US dollars for a million tokens. "
                f"Or limit the tokens instead, with {instead}."
            )
            raise UsageError(message, hint)

    def reply(
        self, system: str, tools: list[Block], messages: list[Block], max_tokens: int, watch: Watch
    ) -> Reply:
        exchange = Exchange(self._client, watch)
        body = request_body(self._ai, system, tools, messages, max_tokens)
        try:
            return self._read(self._receive(exchange, body))
        except (EskitError, OutOfTime, KeyboardInterrupt):
            begun = exchange.begun
            if begun and begun.usage:
                watch.wasted(self._usage(begun))
            raise

    def _receive(self, exchange: Exchange, body: dict[str, Any]) -> Any:
        import anthropic

        try:
            return exchange.message(body)
        except login_errors(self._provider) as error:
            message = f"The credentials for {self._provider} were rejected, or could not be renewed"
            raise Unreachable(f"{message} ({_short(str(error))}).", LOGIN_HINTS[self._provider]) from None
        except anthropic.APIStatusError as error:
            raise self._explain(error) from None
        except anthropic.APIConnectionError as error:
            if isinstance(error.__cause__, Oversized):
                raise error.__cause__ from None
            hint = "Check the network, and base_url under [ai]. `eskit health report` needs no model."
            kind = Transient if exchange.stream else Unreachable
            raise kind(connection_fault(error), hint) from None
        except ValueError:
            raise Transient("The model's reply is not valid JSON.", _LATER) from None
        except (AssertionError, RuntimeError, anthropic.APIError):
            hint = "Check base_url under [ai], and any proxy in between."
            raise Unreachable(
                "The model's server answered, but not as the Messages API would.", hint
            ) from None

    def _usage(self, message: "Message") -> Usage:
        counted = message.usage
        written, read = counted.cache_creation_input_tokens or 0, counted.cache_read_input_tokens or 0
        usage = Usage(counted.input_tokens or 0, counted.output_tokens or 0, written, read, None)
        return replace(usage, cost_usd=cost_of(usage, self.price)) if self.price else usage

    def _read(self, message: "Message") -> Reply:
        content: list[Block] = [
            block.model_dump(mode="json", exclude_unset=True, exclude={"parsed_output"}, warnings=False)
            for block in message.content
            if block.type != "text" or block.text.strip()  # the API refuses to take an empty one back
        ]
        details = (getattr(message.stop_details, part, None) for part in ("category", "explanation"))
        return Reply(content, message.stop_reason, self._usage(message), ": ".join(filter(None, details)))

    def _explain(self, error: "APIStatusError") -> EskitError:
        status, kind = error.status_code, str(error.type or "")
        # An error in mid-stream comes with status 200.
        what = " ".join(filter(None, ("" if status == 200 else f"HTTP {status}", kind)))
        # Bedrock has its message at the top of the body.
        words = error.api_message or (error.body.get("message") if isinstance(error.body, dict) else None)
        said = _short(f"{what}: {words}" if words else what)
        if status == 200 and _TRANSIENT_KINDS.fullmatch(kind):
            return Transient(f"The model is not available ({said}).", _LATER)
        if status in PASSING or status >= 500:
            wait = asked_wait(error.response)
            asked = f" It asks for a wait of {wait:.0f} s." if wait >= 1 else ""
            return Unreachable(f"The model is not available ({said}).{asked}", _LATER)
        if status == 413 or kind == "exceed_context_size_error" or _TOO_LONG.search(said):
            hint = "Ask a narrower question, or shorten allow under [ai]."
            return ContextFull(f"The conversation no longer fits the model's context ({said}).", hint)
        if status in (401, 402, 403):
            what = "key" if self._provider in ("anthropic", "foundry") else "credentials"
            return Unreachable(f"The model's API rejected the {what} ({said}).", LOGIN_HINTS[self._provider])
        if status == 404:
            hint = "Check model under [ai], and that base_url does not end in /v1."
            if self._provider != "anthropic":
                hint = (
                    f"Check model under [ai]: it is the name that {self._provider} gives it where you use it."
                )
            return UsageError(f"The model {self.name} was not found ({said}).", hint)
        hint = "Check model under [ai]."
        if self._ai.thinking or self._ai.effort:
            hint = "Check model, thinking and effort under [ai]: not every model takes every value."
        return EskitError(f"The model's API rejected the request ({said}).", hint)
