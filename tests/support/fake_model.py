"""A strict fake of the streaming Messages API, for the real SDK to talk to.

It answers 400 to what the hosted API is documented to reject, which local servers let through.

    model.script(think("Look first.") + call("index_list", host="test"), say("Done."))
"""

import itertools
import json
import re
import threading
import traceback
from dataclasses import dataclass, field, replace

from tests.support import Loopback

API_KEY = "sk-ant-dummy-key-for-tests"
THINKING = ("thinking", "redacted_thinking")
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass(frozen=True)
class Turn:
    """One reply. Join turns with `+`, and set any field with `.but(...)`."""

    blocks: tuple = ()
    stop_reason: str | None = None  # by default tool_use if there is a call, else end_turn
    stop_details: dict | None = None
    usage: dict = field(default_factory=dict)
    cut_json: int | None = None  # how many characters of the last call's input are sent
    ending: str | None = (
        None  # instead of a stop reason: "early", "broken", "stall", "trickle" or an error type
    )
    held: object = None  # a threading.Event; the stop reason is sent only once it is set
    http: tuple | None = None  # status, headers and body, instead of a stream

    def __add__(self, other):
        return replace(other, blocks=self.blocks + other.blocks)

    def but(self, **changes):
        return replace(self, **changes)


def say(text, **options):
    return Turn(({"type": "text", "text": text},), **options)


def call(tool, /, **arguments):
    return Turn(({"type": "tool_use", "name": tool, "input": arguments},))


def think(text="", redacted=False):
    return Turn(({"type": "redacted_thinking"} if redacted else {"type": "thinking", "thinking": text},))


def cut_off(turn, keep=-3):
    """The token limit falls inside the last call's input."""
    return turn.but(cut_json=keep, stop_reason="max_tokens")


def http_error(status, message="Something went wrong", retry_after=0.001, **headers):
    """The SDK retries 408, 409, 429 and 5xx, and each try takes a turn of the script."""
    body = json.dumps(_error(ERROR_TYPES.get(status, "api_error"), message))
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    headers |= {"Content-Type": "application/json", "Retry-After": str(retry_after)}
    return Turn(http=(status, headers, body))


def login_page():
    return Turn(http=(200, {"Content-Type": "text/html"}, "<html>Please sign in</html>"))


def stream_error(kind="overloaded_error"):
    return Turn(ending=kind)


def ends_early():
    return Turn(ending="early")


def breaks():
    return Turn(ending="broken")


def trickles():
    """Pings, for as long as the client listens."""
    return Turn(ending="trickle")


def stalls():
    return Turn(ending="stall")


def prompt_of(request):
    """A request's system prompt and tools, without their cache marks."""
    context = _context(request)
    return "".join(block["text"] for block in context["system"]), context["tools"]


class Rejected(Exception):
    pass


class FakeModel(Loopback):
    def __init__(self):
        super().__init__()
        self.config = f'\n[ai]\nbase_url = "{self.url}"\napi_key = "{API_KEY}"\n'
        self.requests, self.raw, self.headers, self.paths = [], [], [], []
        self.problems = []  # rejections and mistakes in the script; the fixture fails on any
        self.hung_up = threading.Event()  # a client left a trickling stream
        self._script = []
        self._responder = None
        self._ids = itertools.count(1)
        self._issued = []  # for each reply: what came before it, and its blocks

    def script(self, *turns):
        """Answer the next requests in order. A turn may be a function of the request."""
        self._script = list(turns)

    def respond(self, function):
        """Answer every request beyond the script with `function(request)`."""
        self._responder = function

    def results(self, request=None):
        """The tool results that a request, by default the last, adds to its conversation."""
        return _of_type(_blocks((request or self.requests[-1])["messages"][-1]), "tool_result")

    def answer(self, exchange, raw):
        try:
            turn = self._next_turn(exchange, raw)
        except Exception as error:
            self.problems.append(str(error) if isinstance(error, Rejected) else traceback.format_exc())
            turn = http_error(400, str(error))
        if turn.http:
            status, headers, body = turn.http
            exchange.reply(status, headers, body.encode())
            return
        events = _events(turn, json.loads(raw)["model"], len(raw))
        body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()
        # Promising a byte that never comes is what tells a broken stream from a short one.
        unfinished = turn.ending in ("broken", "stall", "trickle")
        length = 10**9 if turn.ending == "trickle" else len(body) + unfinished
        cut = body.index(b"event: message_delta") if turn.held else len(body)
        exchange.reply(200, {"Content-Type": "text/event-stream"}, body[:cut], length)
        if turn.held:
            turn.held.wait(60)
            exchange.wfile.write(body[cut:])
        if turn.ending == "trickle":
            self._trickle(exchange)
        if turn.ending == "stall":
            self.closing.wait()
        exchange.close_connection = unfinished

    def _trickle(self, exchange):
        try:
            while not self.closing.wait(0.02):
                exchange.wfile.write(b'event: ping\ndata: {"type": "ping"}\n\n')
        except ConnectionError:
            self.hung_up.set()

    def _next_turn(self, exchange, raw):
        _require(exchange.path.partition("?")[0].endswith("/messages"), f"no endpoint {exchange.path}")
        request = json.loads(raw)
        with self.lock:
            self.requests.append(request)
            self.raw.append(raw)
            self.headers.append(exchange.headers)
            self.paths.append(exchange.path)
            _check_options(request)
            _check_tools(request.get("tools", []))
            _check_messages(request["messages"])
            self._check_history(request)
            turn = self._script.pop(0) if self._script else self._responder
        _require(turn, "the script has no turn left")
        if callable(turn):  # outside the lock, so that conversations can overlap
            turn = turn(request)
        turn = turn.but(blocks=tuple(map(self._stamp, turn.blocks)))
        self._issued.append((_context(request), turn.blocks))
        return turn

    def _stamp(self, block):
        key = {"tool_use": "id", "thinking": "signature", "redacted_thinking": "data"}.get(block["type"])
        prefix = "toolu" if key == "id" else "sig"
        return {key: f"{prefix}_{self.server_port}_{next(self._ids):04}", **block} if key else block

    def _check_history(self, request):
        """Each turn that we issued must come back whole, after exactly what it came after."""
        context = _context(request)
        for n, message in enumerate(context["messages"]):
            blocks = message["content"]
            if message["role"] != "assistant":
                continue
            origins = [issued for issued in self._issued if _stamps(issued[1]) & _stamps(blocks)]
            if not origins:
                _require(not _of_type(blocks, *THINKING), f"messages.{n}: invalid thinking signature")
                # Plain text carries no stamp, so it is known by its words and its opening question.
                origins = [
                    (before, sent)
                    for before, sent in self._issued
                    if list(sent) == blocks and before["messages"][0] == context["messages"][0]
                ]
            faults = [
                _difference({**context, "messages": context["messages"][:n]}, blocks, *o) for o in origins
            ]
            if faults and all(faults):
                raise Rejected(f"messages.{n}: {faults[-1]}")


def _difference(context, blocks, issued_context, issued_blocks):
    for part, value in context.items():
        if value != issued_context[part]:
            return f"history is append-only, but {part} changed before this turn"
    if _of_type(blocks, *THINKING) != _of_type(issued_blocks, *THINKING):
        return "thinking blocks must be returned unchanged and in order"
    return "history is append-only, but this turn was edited" if blocks != list(issued_blocks) else None


def _check_options(request):
    for name in ("model", "max_tokens", "messages", "stream"):
        _require(request.get(name), f"{name} is required")
    for name in ("temperature", "top_p", "top_k"):
        _require(name not in request, f"{name} is not supported")
    thinking = request.get("thinking", {})
    if "-4-5" not in request["model"]:
        _require("budget_tokens" not in thinking, "thinking.budget_tokens is not supported")
        _require(thinking.get("type") != "disabled", "thinking cannot be disabled")
    _require(thinking.get("budget_tokens", 0) < request["max_tokens"], "max_tokens must exceed the budget")
    _require(
        request.get("tool_choice", {}).get("type") not in ("any", "tool"), "tool_choice cannot be forced"
    )
    system = request["system"] if isinstance(request.get("system"), list) else []
    _check_text(system, "system")
    content = [block for message in request["messages"] for block in _blocks(message)]
    marked = [
        part for part in (request, *system, *request.get("tools", []), *content) if part.get("cache_control")
    ]
    _require(len(marked) <= 4, "at most 4 cache_control markers")


def _check_tools(tools):
    names = [tool["name"] for tool in tools]
    _require(len(set(names)) == len(names), "tool names must be unique")
    _require(sum(bool(tool.get("strict")) for tool in tools) <= 20, "at most 20 strict tools")
    for tool in tools:
        name, schema = tool["name"], tool.get("input_schema", {})
        _require(re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", name), f"bad tool name {name!r}")
        _require(schema.get("type") == "object", f"{name}: input_schema must be an object")
        for part in _schemas(schema):
            _require("nullable" not in part, f"{name}: nullable is not a schema keyword")
            if tool.get("strict"):
                closed = part.get("type") != "object" or part.get("additionalProperties") is False
                _require(closed, f"{name}: strict needs additionalProperties: false")
                bounds = part.keys() & {"minimum", "maximum", "minLength", "maxLength"}
                _require(not bounds, f"{name}: strict does not support {bounds}")


def _check_messages(messages):
    _require(messages[0]["role"] == "user", "the first message must be the user's")
    # A paused turn, which is resent as it is, cannot arise without server tools.
    _require(messages[-1]["role"] == "user", "assistant prefill is not supported")
    waiting, seen = [], set()
    for n, message in enumerate(messages):
        where, blocks = f"messages.{n}", _blocks(message)
        _require(message["role"] in ("user", "assistant"), f"{where}: bad role")
        _require(blocks, f"{where}: empty content")
        _check_text(blocks, where)
        results = _of_type(blocks, "tool_result")
        answered = [result["tool_use_id"] for result in results]
        _require(set(answered) <= set(waiting), f"{where}: tool_result without a tool_use just before")
        _require(sorted(answered) == sorted(waiting), f"{where}: each tool_use needs one tool_result")
        _require(blocks[: len(results)] == results, f"{where}: tool_result blocks must come first")
        for result in results:
            if result.get("is_error"):
                _require(result.get("content"), f"{where}: is_error needs content")
                _require("status" not in result, f"{where}: is_error cannot go with status")
            if isinstance(result.get("content"), list):
                _check_text(result["content"], where)
        waiting = [block["id"] for block in _of_type(blocks, "tool_use")]
        _require(seen.isdisjoint(waiting), f"{where}: tool_use ids must be unique")
        seen.update(waiting)


def _check_text(blocks, where):
    _require(all(block["text"].strip() for block in _of_type(blocks, "text")), f"{where}: empty text")


def _require(condition, message):
    if not condition:
        raise Rejected(message)


def _schemas(schema):
    if isinstance(schema, dict):
        yield schema
        named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
        for child in (*named, *schema.get("anyOf", []), schema.get("items")):
            yield from _schemas(child)


def _blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _of_type(blocks, *types):
    return [block for block in blocks if block["type"] in types]


def _stamps(blocks):
    return {block[key] for block in blocks for key in ("id", "signature", "data") if key in block}


def _context(request):
    """What must not change within a conversation. Cache markers may move."""

    def bare(blocks):
        return [{k: v for k, v in b.items() if k != "cache_control" and v is not None} for b in blocks]

    return {
        "system": bare(_blocks({"content": request.get("system", [])})),
        "tools": bare(request.get("tools", [])),
        "messages": [{"role": m["role"], "content": bare(_blocks(m))} for m in request["messages"]],
    }


def _error(kind, message):
    return {"type": "error", "error": {"type": kind, "message": message}}


def _events(turn, model, request_size):
    usage = {"input_tokens": request_size // 4, "output_tokens": 20, **turn.usage}
    message = {"id": "msg_fake", "type": "message", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": {**message, "usage": {**usage, "output_tokens": 1}}}
    calls = _of_type(turn.blocks, "tool_use")
    for index, block in enumerate(turn.blocks):
        start, deltas = _split(block, turn.cut_json if calls and block is calls[-1] else None)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    if turn.ending is None:
        reason = turn.stop_reason or ("tool_use" if calls else "end_turn")
        delta = {"stop_reason": reason, "stop_sequence": None, "stop_details": turn.stop_details}
        yield {"type": "message_delta", "delta": delta, "usage": usage}
        yield {"type": "message_stop"}
    elif turn.ending not in ("early", "broken", "stall", "trickle"):
        yield _error(turn.ending, "The stream failed")


def _split(block, cut_json):
    """A block as it is streamed: its empty start, and its deltas."""

    def pieces(kind, key, text):
        return [{"type": kind, key: text[at : at + 24]} for at in range(0, len(text), 24)]

    match block["type"]:
        case "text":
            return {**block, "text": ""}, pieces("text_delta", "text", block["text"])
        case "tool_use":
            text = json.dumps(block["input"])[:cut_json]
            return {**block, "input": {}}, pieces("input_json_delta", "partial_json", text)
        case "thinking":
            signature = {"type": "signature_delta", "signature": block["signature"]}
            deltas = [*pieces("thinking_delta", "thinking", block["thinking"]), signature]
            return {**block, "thinking": "", "signature": ""}, deltas
    return block, []
