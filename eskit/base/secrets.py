"""Credentials: where they come from, and keeping them out of everything else."""

import json
import os
import re
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from eskit.base.errors import UsageError

MASK = "***"
COMMAND_SECONDS = 120

_SECRET_KEY = re.compile(
    r"passw(or)?d|passphrase|secret|token(?!iz|_(chars|count|filter))|credential|authorization"
    r"|(access|api|account|private|shared|encryption|sas)[._-]?key|(^|\.)(key|pass)$",
    re.IGNORECASE,
)
# These have such a word in them, but are about text analysis, or say how secrets are handled.
_HARMLESS_KEY = re.compile(
    r"^(index\.)?analysis\.|(filler|compound)_token$|(max|all)_tokens$"
    r"|[._](length|count|size|limit|enabled|timeout|ttl|interval|period|type|algorithm|separator|max_keys)$"
)
# A secret that is an everyday word, as a local model's key often is, would be masked all over ordinary text.
_EVERYDAY = re.compile(
    r"[a-z]{1,7}|anything|localhost|placeholder|lm-studio|not-(needed|used)", re.IGNORECASE
)
_AS_CREDENTIAL = r"(?i:(?:key|token|passw(?:or)?d|passphrase|secret|bearer)\W{1,4}(?:\w+\W{1,4})??|\w:)"
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]+@")
_URL_QUERY = re.compile(r"(https?://[^\s?\"'\]]+\?)[^\s\"'\]]+")
# A grok pattern, a mustache variable and a test for null hold no value.
_ASSIGNMENT = re.compile(r"([\w.-]{1,200})=(?!%\{|\{\{|=null\b)([^\s,\]}]+)")
_IN_SCRIPT = re.compile(r"""([\w.-]{1,200})['"\]]{0,2} {0,9}[!=]?= {0,9}(?:'[^'\n]+'|"[^"\n]+")""")
_TESTS_A_KEY = re.compile(r"([\w.-]*\.)?key\W{0,11}?[!=]=")  # as in a script's loop over a map
_STAND_IN = re.compile(r"\{\{[^ ]*\}\}|\W*(redacted|removed|masked|hidden)?\W*", re.IGNORECASE)
# How command lines and config files give a secret. The first group of each is kept.
_WORD = r"(?:passw(?:or)?d|passphrase|secret|token|(?:access|api|private|secret)[._-]?key)"
_PASTED = (
    r"""(authorization["']?\s*[:=]\s*["']?(?:(?:basic|bearer|apikey|negotiate) +)?)[^\s"']+""",
    r"""((?<!\S)(?:-u *|--(?:proxy-)?user[ =]+))(?:"[^"\n:]*:[^"\n]*"|'[^'\n:]*:[^'\n]*'|[^\s:]*:\S+)""",
    rf"""({_WORD}["']? *[:=] *|--[\w-]{{0,40}}{_WORD} +)(?:"(?:\\.|[^"\n\\])*"|'[^'\n]*'|\S+)""",
)
_revealed: set[str] = set()


@dataclass(frozen=True)
class Secret:
    """A value, or the variable or command that gives it."""

    value: str | None = field(default=None, repr=False)
    env: str | None = None
    command: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def parse(cls, written: object) -> "Secret":
        match written:
            case Secret():
                return written
            case str() if written:
                return cls(value=written)
            case {"env": str(name), **rest} if not rest:
                return cls(env=name)
            case {"command": [_, *_] as words, **rest} if not rest and all(isinstance(w, str) for w in words):
                return cls(command=tuple(words))
        raise ValueError('must be text in quotes, { env = "NAME" } or { command = ["program", "argument"] }')

    @property
    def origin(self) -> str:
        """Where the secret is kept, fit to be shown."""
        if self.env:
            return f"variable {self.env}"
        return f"command {self.command[0]}" if self.command else "the config file"

    def reveal(self, what: str) -> str:
        """The secret itself. `what` names it in errors: `the password of host prod`."""
        if self.command:
            value = self._run(what)
        elif self.value:
            value = self.value
        else:
            value = os.environ.get(self.env or "", "")
        value = value.strip("\r\n")
        if not value:
            raise UsageError(f"No value for {what}: {self.origin} is empty or not set.", "Set it and retry.")
        if not value.isprintable():
            raise UsageError(f"A control character is in {what}, from {self.origin}.", "Enter it again.")
        remember(value)
        return value

    def _run(self, what: str) -> str:
        import subprocess

        # The command's output is never repeated: it may hold the secret.
        failed, hint = f"Cannot get {what}: {self.origin}", "Run the command by hand to see why."
        try:
            done = subprocess.run(
                self.command, stdin=subprocess.DEVNULL, capture_output=True, timeout=COMMAND_SECONDS
            )
        except OSError as error:
            raise UsageError(f"{failed} did not start ({error.strerror}).", hint) from None
        except subprocess.TimeoutExpired:
            raise UsageError(f"{failed} took over {COMMAND_SECONDS} s.", hint) from None
        if done.returncode:
            raise UsageError(f"{failed} exited with {done.returncode}.", hint)
        # Password managers print the secret first, and notes below it.
        return done.stdout.decode(errors="replace").partition("\n")[0]


def remember(value: str) -> None:
    """Have `redact` remove this value from now on, however a URL or JSON spells it."""
    _revealed.update((value, quote(value, errors="replace"), quote(value, safe="", errors="replace")))
    _revealed.update(json.dumps(value, ensure_ascii=only)[1:-1] for only in (True, False))
    with suppress(ValueError):  # an encoded login or API key is `name:secret`, which a server may decode
        _, _, secret = b64decode(value, validate=True).decode().partition(":")
        if secret.isprintable() and secret:
            _revealed.update((secret, quote(secret, safe="")))


def redact(text: str) -> str:
    """Text from a server or a library, without the credentials that it may echo."""
    for value in sorted(_revealed, key=len, reverse=True):
        if _EVERYDAY.fullmatch(value):
            text = re.sub(rf"({_AS_CREDENTIAL}){re.escape(value)}(?![\w-])", rf"\1{MASK}", text)
            continue
        # A short secret is masked only as a whole word, or it would shred the message.
        pattern = re.escape(value) if len(value) >= 8 else rf"(?<![\w.-]){re.escape(value)}(?![\w-])"
        text = re.sub(pattern, MASK, text)
    return mask_text(text)


@lru_cache(maxsize=4096)  # every index has the same few settings
def is_secret_key(key: str) -> bool:
    return bool(_SECRET_KEY.search(key)) and not _HARMLESS_KEY.search(key)


def mask_text(text: str) -> str:
    """Mask the logins and queries of URLs, and `password=…`."""
    if "://" in text:
        text = _URL_QUERY.sub(rf"\1{MASK}", _URL_LOGIN.sub(f"{MASK}@", text))
    if "=" in text:
        text = _ASSIGNMENT.sub(_mask_pair, text)
    return text


def _mask_pair(pair: re.Match[str]) -> str:
    return f"{pair[1]}={MASK}" if is_secret_key(pair[1]) and not _TESTS_A_KEY.match(pair[0]) else pair[0]


def mask_pasted(text: str) -> str:
    """What a person typed or piped, which may hold a curl line or a piece of a config file."""
    for pattern in _PASTED:
        text = re.sub(pattern, rf"\1{MASK}", text, flags=re.IGNORECASE)
    return redact(text)


def mask(value: Any, secret: bool = False) -> Any:
    """A copy of a reply in which every text that looks like a secret, or is filed as one, is masked."""
    if isinstance(value, dict):
        masked = {key: mask(item, is_secret_key(key)) for key, item in value.items()}
        if not masked.keys().isdisjoint(("field", "source", "if", "salt")):
            _mask_processor(masked)
        return masked
    if isinstance(value, list):
        return [mask(item, secret) for item in value]
    if isinstance(value, str):
        return MASK if secret and value else mask_text(value)
    return value


def _mask_processor(options: dict[str, Any]) -> None:
    """An ingest processor files a secret under other keys: in a script, or as the value for a field."""
    field, value = options.get("field"), options.get("value")
    if isinstance(field, str) and is_secret_key(field) and value and not _STAND_IN.fullmatch(str(value)):
        options["value"] = mask(value, secret=True)
    if "salt" in options:
        options["salt"] = mask(options["salt"], secret=True)
    for key in ("source", "if"):
        if isinstance(options.get(key), str):
            options[key] = _IN_SCRIPT.sub(_mask_pair, options[key])
