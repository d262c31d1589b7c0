"""Reading the JSON files that people give, which are often a paste from Kibana's console."""

import json
import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from eskit.base.errors import UsageError
from eskit.base.files import read_user_file
from eskit.base.limits import USER_FILE
from eskit.base.text import one_line, some

_TOKEN = re.compile(
    r'''(?P<literal>""".*?""")
    | (?P<comment>(?://|\#)[^\n]*|/\*.*?\*/)
    | (?P<unclosed>"""|/\*)
    | (?P<string>"(?:[^"\\\n]|\\[^\n])*+"?)(?P<colon>[ \t]*+:)?
    | (?P<request>\b(?P<method>(?i:GET|PUT|POST|DELETE|HEAD|PATCH))[ \t]++(?P<path>\S++))
    | (?P<open>[{\[])
    | (?P<close>[}\]])
    | (?P<no_number>\b(?:NaN|Infinity)\b)''',
    re.DOTALL | re.VERBOSE,
)
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_NOT_BREAK = re.compile(r"[^\n]")


@dataclass(frozen=True)
class Document:
    body: Any
    line: int  # where it starts
    method: str | None = None  # from the request line above it
    path: str | None = None


def read_json(file: Path) -> Document:
    """The one body in a file. Requests that have none, such as a DELETE before the PUT, are passed over."""
    documents = read_documents(file)
    if not documents:
        raise UsageError(f"{file} holds no JSON.", "Paste the body too, from its first { to its last }.")
    if len(documents) > 1:
        lines = some((str(document.line) for document in documents), 10)
        raise UsageError(f"{file} holds {len(documents):,} bodies, at lines {lines}.", "Keep one.")
    return documents[0]


def read_documents(file: Path) -> list[Document]:
    """Every body in a file, each with its request line, if it has one."""
    return _parser_for(file).parse()


def read_requests(file: Path) -> list[Document]:
    """As `read_documents`, with the requests that have no body too. `line` is that of the request, if any."""
    parser = _parser_for(file)
    documents = parser.parse()
    bare = [document for document in documents if not document.method]
    requests = [
        Document(parser.bodies.get(line), line, *request) for line, request in parser.requests.items()
    ]
    return sorted([*bare, *requests], key=lambda document: document.line)


def _parser_for(file: Path) -> "_Parser":
    text = read_user_file(file)
    USER_FILE.check_values(sum(map(text.count, ",{[")), str(file))
    return _Parser(file, text)


class _RepeatedKey(Exception):
    pass


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise _RepeatedKey(key)
    return found


def _finite(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError(text)
    return float(text)


@dataclass
class _Parser:
    """Rewrites the console's additions as JSON, with every line in its place, and then decodes that."""

    file: Path
    text: str
    requests: dict[int, tuple[str, str]] = field(default_factory=dict)  # by line
    bodies: dict[int, Any] = field(default_factory=dict)  # by the line of their request
    keys: list[set[str]] = field(default_factory=list)  # those seen in each open bracket
    repeats: dict[str, int] = field(default_factory=dict)  # the line where a key first comes again
    line: int = 1
    counted_to: int = 0
    tokens: int = 0

    def parse(self) -> list[Document]:
        text = _TOKEN.sub(self._rewrite, self.text)
        decoder = json.JSONDecoder(object_pairs_hook=_once_each, parse_float=_finite)
        documents = []
        end, line = 0, 1
        while found := _NOT_SPACE.search(text, end):
            start = found.start()
            above = range(line, line + text.count("\n", end, start) + 1)
            asked_at = self._last_request_in(above)
            method, path = self.requests[asked_at] if asked_at else (None, None)
            if text[start] not in "{[":
                raise self._error(above[-1], *_stray_text(text, start))
            body, end = self._decode(decoder, text, start, above[-1])
            documents.append(Document(body, above[-1], method, path))
            if asked_at:
                self.bodies[asked_at] = body
            line = above[-1] + text.count("\n", start, end)
        return documents

    def _last_request_in(self, lines: range) -> int | None:
        for line in reversed(lines):
            if line in self.requests and line not in self.bodies:
                return line
        return None

    def _decode(self, decoder: json.JSONDecoder, text: str, start: int, line: int) -> tuple[Any, int]:
        try:
            return decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            at, cause, remedy = _explain(text, error)
            raise self._error(text.count("\n", 0, at) + 1, cause, remedy) from None
        except _RepeatedKey as error:
            key = error.args[0]
            line = self.repeats.get(json.dumps(key, ensure_ascii=False), line)
            raise self._error(line, f"'{key}' is given twice, with different values", "Keep one.") from None
        except ValueError:
            raise self._error(line, "the body that starts here has too large a number", "Quote it.") from None

    def _rewrite(self, token: re.Match[str]) -> str:
        written = token[0]
        self.tokens += 1
        USER_FILE.check_values(self.tokens, str(self.file))
        self.line += self.text.count("\n", self.counted_to, token.start())
        self.counted_to = token.start()
        match token.lastgroup:
            case "literal":
                return json.dumps(written[3:-3]) + "\n" * written.count("\n")
            case "comment":
                return _NOT_BREAK.sub(" ", written)
            case "request":
                if self.keys:
                    cause = "a request starts before the body above it has ended"
                    raise self._error(self.line, cause, "Add the missing } or ].")
                if self.line in self.requests:
                    raise self._error(self.line, "it has two requests", "Give each a line of its own.")
                self.requests[self.line] = (token["method"].upper(), token["path"])
                return ""
            case "colon" if self.keys:
                if token["string"] in self.keys[-1]:
                    self.repeats.setdefault(token["string"], self.line)
                self.keys[-1].add(token["string"])
            case "open":
                self.keys.append(set())
                if len(self.keys) > USER_FILE.depth:
                    USER_FILE.check_depth(len(self.keys), f"{self.file}, line {self.line:,},")
            case "close":
                del self.keys[-1:]
            case "unclosed":
                closer = "*/" if written == "/*" else written
                raise self._error(self.line, f"{written} is never closed", f"Add {closer} where it ends.")
            case "no_number":
                raise self._error(self.line, f"it has {written} for a number", "Give a finite number.")
        return written

    def _error(self, line: int, cause: str, remedy: str) -> UsageError:
        return UsageError(f"{self.file}, line {line:,}: {cause}.", remedy)


def _excerpt(text: str, at: int) -> str:
    return one_line(text[at : at + 100].partition("\n")[0], 30)


def _stray_text(text: str, at: int) -> tuple[str, str]:
    if text[at] in "}]":
        return f"this {text[at]} closes nothing", "Remove it, or look for an earlier one too many."
    if text.startswith("curl", at):
        return "this is a curl command", "Keep only the JSON that follows -d."
    remedy = "Outside the braces, keep only comments and a request line such as PUT /orders."
    return f"'{_excerpt(text, at)}' stands outside the JSON", remedy


def _explain(text: str, error: json.JSONDecodeError) -> tuple[int, str, str]:
    """Where the fault is, its cause and its remedy."""
    at = error.pos
    last = len(text[:at].rstrip()) - 1
    here = text[at : at + 1]
    if not here:
        return last, "the file ends before the JSON does", "Add the missing } or ], or paste it again."
    # Python 3.13 points at the comma, and earlier ones at the bracket.
    if (here in "}]" and text[last] == ",") or re.compile(r",\s*[}\]]").match(text, at):
        comma = at if here == "," else last
        return comma, "a comma has nothing after it", "Remove the comma."
    if here in "'\u2018\u2019\u201c\u201d":
        return at, f"{here} is not a quote that JSON knows", 'Use straight double quotes: ".'
    if here == "\n":
        return at, "a quote is not closed on its line", 'Close it. Put text of several lines in """.'
    if not here.isprintable():
        return at, f"it has the invisible character U+{ord(here):04X}", "Put a plain space in its place."
    if here == '"' and "\n" in text[last:at] and text[last] not in "{[,:":
        return last, "a comma is missing at the end of the line", "Add it."
    expected = error.msg.removesuffix(" at").removesuffix(" starting").lower()
    remedy = "Names and text go in double quotes, with a colon after a name and commas between items."
    return at, f"{expected}, at '{_excerpt(text, at)}'", remedy
