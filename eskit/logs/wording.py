"""Log text as it is shown: without secrets or documents, or as a pattern without its values."""

import re

from eskit.base.secrets import MASK, is_secret_key, mask_pasted
from eskit.base.text import one_line

_DOCUMENT = re.compile(
    r"""(source\[|Preview of field's value: |For input string: |_source"?[:=]).*""", re.DOTALL
)
_UPDATE = re.compile(r"(updating \[([^\]]+)\] from ).*", re.DOTALL)
_BRACKETED_SECRET = re.compile(r"(?i)((?:passw(?:or)?d|passphrase|secret|token|api.?key)\]? ?\[)[^\]]+")
_CREDENTIAL = re.compile(r"\b((?:Bearer|Basic|ApiKey) )(?=[a-z]*[A-Z\d])[\w+/=.-]{12,}")
_BRACKET = re.compile(r"([\[\]{}])")
_VALUE = re.compile(r"""(?<==)[^\s,]+|(?<!\w)'[^']*'|"[^"]*"|(?<![^\s(,])[^\s\d(,]*+\d[^\s,)]*""")
_REPEATS = re.compile(r"(\[…\]|\{…\})(?:,? ?\1)+")
_STATES = {"RED", "YELLOW", "GREEN"}


def shown(text: str) -> str:
    text = _DOCUMENT.sub(r"\1…", text)
    text = _UPDATE.sub(_mask_update, text)
    text = _BRACKETED_SECRET.sub(rf"\1{MASK}", text)
    text = _CREDENTIAL.sub(rf"\1{MASK}", text)
    return one_line(mask_pasted(text))


def _mask_update(found: re.Match[str]) -> str:
    return f"{found[1]}[{MASK}] to [{MASK}]" if is_secret_key(found[2]) else found[0]


def pattern_of(text: str) -> str:
    """Servers put values in brackets. Quoted text, and words with a digit, are values too."""
    kept = []
    depth = 0
    parts = _BRACKET.split(text.partition("\n")[0])
    for place, part in enumerate(parts):
        if part in ("[", "{"):
            if depth == 0:
                inside = parts[place + 1] if parts[place + 1] in _STATES else "…"
                kept.append(f"[{inside}]" if part == "[" else "{…}")
            depth += 1
        elif part in ("]", "}"):
            depth = max(depth - 1, 0)
        elif depth == 0:
            kept.append(part)
    return _VALUE.sub("…", _REPEATS.sub(r"\1", "".join(kept)))
