"""A model behind the Messages API, through Anthropic's SDK."""

import os
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from eskit.agent.model import Block, ContextFull, Reply, Transient, Usage
from eskit.config import Ai, config_path
from eskit.errors import EskitError, Unreachable, UsageError
from eskit.secrets import Secret, redact
from eskit.text import one_line

if TYPE_CHECKING:
    from anthropic import APIStatusError
    from anthropic.types import Message

KEY_VARIABLE = "ANTHROPIC_API_KEY"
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
_PASSING = ("overloaded_error", "api_error", "rate_limit_error", "timeout_error")
_LATER = "Try again later. `eskit health report` needs no model."


def find_key(ai: Ai, config: str | None = None) -> str:
    """The key to send. The variable's goes to a `base_url` only when `api_key` names it."""
    if ai.api_key and (ai.api_key.env is None or os.environ.get(ai.api_key.env)):
        return ai.api_key.reveal("the model's API key").strip()
    if not ai.api_key and ai.base_url:
        return "none"  # without any, the SDK would look for credentials of its own
    if not ai.api_key and os.environ.get(KEY_VARIABLE, "").strip():
        return Secret(env=KEY_VARIABLE).reveal("the model's API key").strip()
    variable = ai.api_key.env if ai.api_key else KEY_VARIABLE
    hint = (
        f"Set {variable}; or, under [ai] in {config_path(config)}, set api_key, or base_url for a local "
        "model. `eskit health report` needs no model."
    )
    raise UsageError("No model is configured: there is no API key.", hint)


class MessagesApi:
    def __init__(self, ai: Ai, key: str) -> None:
        import anthropic

        if not key.isascii():
            raise UsageError("The model's API key holds a character that is not ASCII.", "Copy it again.")
        headers: dict[str, Any] = {}
        if ai.base_url:
            # The SDK adds these to every request. They may be credentials, and are for another server.
            lines = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n")
            headers = {line.partition(":")[0].strip(): anthropic.omit for line in lines if ":" in line}
            headers["Authorization"] = f"Bearer {key}"
        # The loop does the retrying: the SDK's misses broken streams, and waits as long as it is told to.
        self._client = anthropic.Anthropic(
            api_key=key, base_url=ai.base_url, max_retries=0, default_headers=headers
        )
        self.name = ai.model
        is_hosted = (ai.base_url or HOSTED).rstrip("/") == HOSTED
        self.price = PRICES.get(ai.model) if is_hosted else None

    def reply(self, system: str, tools: list[Block], messages: list[Block], max_tokens: int) -> Reply:
        import anthropic

        request: dict[str, Any] = {"system": system, "tools": tools, "messages": messages}
        try:
            with self._client.messages.stream(
                model=self.name, max_tokens=max_tokens, cache_control={"type": "ephemeral"}, **request
            ) as stream:
                return self._read(stream.get_final_message())
        except anthropic.APIStatusError as error:
            raise self._explain(error) from None
        except anthropic.APITimeoutError:
            raise Unreachable("The model did not answer in time.", _LATER) from None
        except anthropic.APIConnectionError:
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
        said = one_line(redact(f"{what}: {error.api_message}" if error.api_message else what), 300).rstrip(
            "."
        )
        if status in (408, 409, 429) or status >= 500 or (status == 200 and kind in _PASSING):
            wait = error.response.headers.get("retry-after", "")
            seconds = float(wait) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", wait) else None
            return Transient(f"The model is not available ({said}).", _LATER, seconds)
        if status == 413 or kind == "exceed_context_size_error":
            hint = "Ask a narrower question, or shorten allow under [ai]."
            return ContextFull(f"The conversation no longer fits the model's context ({said}).", hint)
        if status in (401, 402, 403):
            hint = f"Check api_key under [ai], or {KEY_VARIABLE}, and the account's credit and rights."
            return Unreachable(f"The model's API rejected the key ({said}).", hint)
        if status == 404:
            hint = "Check model under [ai], and that base_url does not end in /v1."
            return UsageError(f"The model {self.name} was not found ({said}).", hint)
        return EskitError(f"The model's API rejected the request ({said}).", "Check model under [ai].")
