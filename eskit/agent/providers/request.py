"""The body of a request: the cache marks, and the settings that the config gives."""

from typing import Any

from eskit.agent.model import Block
from eskit.config import Ai

_MARK = {"cache_control": {"type": "ephemeral"}}


def request_body(
    ai: Ai, system: str, tools: list[Block], messages: list[Block], max_tokens: int
) -> dict[str, Any]:
    """The marks on the tools and the prompt serve the next conversation too; the last one serves this one."""
    body: dict[str, Any] = {"model": ai.model, "max_tokens": max_tokens, "tools": _last_marked(tools)}
    if system:
        body["system"] = _last_marked([{"type": "text", "text": system}])
    if ai.provider in ("bedrock", "vertex"):
        body["messages"] = _with_last_block_marked(messages)
    else:
        body |= {"messages": [*map(_with_plain_text, messages)]} | _MARK
    if isinstance(ai.thinking, int):
        body["thinking"] = {"type": "enabled", "budget_tokens": ai.thinking}
        body["max_tokens"] += ai.thinking  # the budget counts toward it, and must be less
    elif ai.thinking:
        body["thinking"] = {"type": ai.thinking}
    if ai.effort:
        body["output_config"] = {"effort": ai.effort}
    return body


def _last_marked(blocks: list[Block]) -> list[Block]:
    return [*blocks[:-1], blocks[-1] | _MARK] if blocks else []


def _with_last_block_marked(messages: list[Block]) -> list[Block]:
    """The older form of the request's own mark, for clouds that may lag behind the API."""
    *earlier, last = messages
    if last["role"] != "user":
        return messages
    return [*earlier, last | {"content": _last_marked(last["content"])}]


def _with_plain_text(message: Block) -> Block:
    """A lone text as a string. Under llama.cpp, some chat templates show a model a list's own syntax."""
    match message["content"]:
        case [{"type": "text", "text": text, **rest}] if not rest:
            return message | {"content": text}
    return message
