"""A model behind the Messages API, through Anthropic's SDK."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from eskit.agent.model import Block, ContextFull, Reply, Transient, Usage
from eskit.agent.providers.clients import LOGIN_HINTS, login_errors, open_client
from eskit.agent.providers.clients import find_key as find_key
from eskit.base.errors import EskitError, Oversized, Unreachable, UsageError
from eskit.base.secrets import redact
from eskit.base.text import one_line
from eskit.config import Ai

if TYPE_CHECKING:
    from anthropic import APIStatusError
    from anthropic.types import Message

HOSTED = "https://api.anthropic.com"
# List prices of December 2026, in US dollars for a million tokens of input and of output.
PRICES = {
    "claude-opus-5-6": (4, 20),
    "claude-opus-5-5": (4, 20),
    "claude-opus-5": (5, 25),
    "claude-sonnet-5-6": (2, 10),
    "claude-sonnet-5-5": (2, 10),
    "claude-sonnet-5": (2, 10),
    "claude-haiku-4-5": (1, 5),
    "claude-fable-5-1": (10, 50),
}
CACHE_WRITE, CACHE_READ = 1.25, 0.1  # times the price of input
_CACHE = {"type": "ephemeral"}
# Errors in mid-stream that the next try may not meet: the Messages API's, then Bedrock's.
_TRANSIENT_KINDS = re.compile(
    r"(overloaded|api|rate_limit|timeout)_error"
    r"|(throttling|internalServer|serviceUnavailable|modelStreamError|modelTimeout)Exception"
)
_TOO_LONG = re.compile(r"(prompt|input) is too long", re.IGNORECASE)  # a 400 with no type of its own
_LATER = "Try again later. `eskit health report` needs no model."


def _with_plain_text(message: Block) -> Block:
    """A lone text as a string. Under llama.cpp, some chat templates show a model a list's own syntax."""
    match message["content"]:
        case [{"type": "text", "text": text, **rest}] if not rest:
            return message | {"content": text}
    return message


def _with_cache_mark(messages: list[Block]) -> list[Block]:
    """With a cache mark on the last block, the older form, for clouds that may lag behind the API."""
    *earlier, last = messages
    if last["role"] != "user":
        return messages
    *blocks, block = last["content"]
    return [*earlier, last | {"content": [*blocks, block | {"cache_control": _CACHE}]}]


def _short(text: str) -> str:
    return one_line(redact(text), 300).rstrip(".")


class MessagesApi:
    def __init__(self, ai: Ai, key: str) -> None:
        self._client, self._provider = open_client(ai, key), ai.provider
        self.name = ai.model
        is_hosted = ai.provider == "anthropic" and (ai.base_url or HOSTED).rstrip("/") == HOSTED
        self.price = PRICES.get(ai.model) if is_hosted else None

    def require_price(self, instead: str) -> None:
        """For a cost limit. `instead` is the caller's own name for the limit on tokens."""
        if not self.price:
            message = "The price of this model is not known, so a cost limit cannot be kept."
            raise UsageError(message, f"Limit the tokens instead, with {instead}.")

    def reply(self, system: str, tools: list[Block], messages: list[Block], max_tokens: int) -> Reply:
        import anthropic

        request: dict[str, Any] = {
            "system": system,
            "tools": tools,
            "messages": [*map(_with_plain_text, messages)],
        }
        if self._provider in ("bedrock", "vertex"):
            request["messages"] = _with_cache_mark(messages)
        else:
            request["cache_control"] = _CACHE
        try:
            with self._client.messages.stream(model=self.name, max_tokens=max_tokens, **request) as stream:
                return self._read(stream.get_final_message())
        except login_errors(self._provider) as error:
            message = f"The credentials for {self._provider} were rejected, or could not be renewed"
            raise Unreachable(f"{message} ({_short(str(error))}).", LOGIN_HINTS[self._provider]) from None
        except anthropic.APIStatusError as error:
            raise self._explain(error) from None
        except anthropic.APITimeoutError:
            raise Unreachable("The model did not answer in time.", _LATER) from None
        except anthropic.APIConnectionError as error:
            if isinstance(error.__cause__, Oversized):
                raise error.__cause__ from None
            hint = "Check the network, and base_url under [ai]. `eskit health report` needs no model."
            raise Transient("Cannot reach the model, or the connection broke.", hint) from None
        except ValueError:
            raise Transient("The model's reply is not valid JSON.", _LATER) from None
        except (AssertionError, RuntimeError, anthropic.APIError):
            hint = "Check base_url under [ai], and any proxy in between."
            raise Unreachable(
                "The model's server answered, but not as the Messages API would.", hint
            ) from None

    def _read(self, message: "Message") -> Reply:
        counted = message.usage
        written, read = counted.cache_creation_input_tokens or 0, counted.cache_read_input_tokens or 0
        usage = Usage(counted.input_tokens or 0, counted.output_tokens or 0, written, read, None)
        if self.price:
            weighted = usage.input_tokens + CACHE_WRITE * written + CACHE_READ * read
            usage = replace(
                usage, cost_usd=(weighted * self.price[0] + usage.output_tokens * self.price[1]) / 1e6
            )
        content: list[Block] = [
            block.model_dump(mode="json", exclude_unset=True, exclude={"parsed_output"}, warnings=False)
            for block in message.content
            if block.type != "text" or block.text.strip()  # the API refuses to take an empty one back
        ]
        details = (getattr(message.stop_details, part, None) for part in ("category", "explanation"))
        return Reply(content, message.stop_reason, usage, ": ".join(filter(None, details)))

    def _explain(self, error: "APIStatusError") -> EskitError:
        status, kind = error.status_code, str(error.type or "")
        # An error in mid-stream comes with status 200.
        what = " ".join(filter(None, ("" if status == 200 else f"HTTP {status}", kind)))
        # Bedrock has its message at the top of the body.
        words = error.api_message or (error.body.get("message") if isinstance(error.body, dict) else None)
        said = _short(f"{what}: {words}" if words else what)
        if status in (408, 409, 429) or status >= 500 or (status == 200 and _TRANSIENT_KINDS.fullmatch(kind)):
            wait = error.response.headers.get("retry-after", "")
            seconds = float(wait) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", wait) else None
            return Transient(f"The model is not available ({said}).", _LATER, seconds)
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
        return EskitError(f"The model's API rejected the request ({said}).", "Check model under [ai].")
