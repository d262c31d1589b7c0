"""Carrying a value that would be masked through a plan and the history, and back to the cluster.

A sealed value is its masked form, followed by the real one encrypted with a key of this user's. The same
value always seals the same way, because the gate plans twice and compares. So the nonce is the value's HMAC,
which also proves on opening that the value is whole.
"""

import hashlib
import hmac
import os
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from pathlib import Path
from typing import Any

from eskit.base import files
from eskit.base.errors import EskitError, Refused
from eskit.base.secrets import MASK, mask

TAG_BYTES = 18
_SEAL = re.compile(r" \[sealed:((?:[\w=-]{4}){6,})\]", re.ASCII)
# How a masked value looks: as a whole, in a URL's login or query, or in `password=…`.
_MASKED = re.compile(r"\A\*\*\*\Z|://\*\*\*@|[?=]\*\*\*")


def seal(value: Any) -> Any:
    """A copy that is safe to show and store. Whatever needs no masking stays as it is."""
    return _seal(value, mask(value))


def _seal(value: Any, masked: Any) -> Any:
    if isinstance(value, dict):
        return {key: _seal(item, masked[key]) for key, item in value.items()}
    if isinstance(value, list):
        return [_seal(item, shown) for item, shown in zip(value, masked, strict=True)]
    if not isinstance(value, str):
        return value
    if value == masked and not _MASKED.search(value) and not _SEAL.search(value):
        return value
    return _with_seal(value, masked)


def seal_whole(text: str, label: str = "") -> str:
    """For text in which a secret cannot be told from the rest. Only the label shows."""
    return _with_seal(text, label + MASK)


def _with_seal(value: str, masked: str) -> str:
    clear = value.encode(errors="surrogatepass")
    key = _read_key() or _make_key()
    tag = _tag(key, clear)
    return f"{masked} [sealed:{urlsafe_b64encode(tag + _cipher(key, tag, clear)).decode()}]"


def unseal(value: Any) -> Any:
    """A copy with the real values, to send or to compare. Never show or store it."""
    if isinstance(value, dict):
        return {key: unseal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [unseal(item) for item in value]
    if not isinstance(value, str):
        return value
    seals = _SEAL.findall(value)
    if not seals:
        return value
    sealed = urlsafe_b64decode(seals[-1])
    key, tag = _read_key(), sealed[:TAG_BYTES]
    clear = _cipher(key, tag, sealed[TAG_BYTES:])
    if not hmac.compare_digest(tag, _tag(key, clear)):
        message = f"The real value behind {without_seals(value)} cannot be recovered."
        raise Refused(message, f"It was sealed with another {_key_path()}. Set it through the server's API.")
    return clear.decode(errors="surrogatepass")


def without_seals(text: str) -> str:
    """The text with only the masked values, for display."""
    return _SEAL.sub("", text)


def is_only_masked(value: Any) -> bool:
    """Whether it holds a masked value with no seal, which must never be taken for the real one."""
    if isinstance(value, dict):
        return any(map(is_only_masked, value.values()))
    if isinstance(value, list):
        return any(map(is_only_masked, value))
    return isinstance(value, str) and bool(_MASKED.search(value)) and not _SEAL.search(value)


def _tag(key: bytes, clear: bytes) -> bytes:
    return hmac.digest(key, clear, "sha256")[:TAG_BYTES]


def _cipher(key: bytes, tag: bytes, data: bytes) -> bytes:
    stream = hashlib.shake_256(key + tag).digest(len(data))
    return bytes(one ^ other for one, other in zip(data, stream, strict=True))


def _key_path() -> Path:
    return files.state_dir() / "sealing.key"


def _read_key() -> bytes:
    try:
        return _key_path().read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise EskitError(f"Cannot read {_key_path()}: {error.strerror}.", "Check its mode.") from None


def _make_key() -> bytes:
    with files.locked(_key_path()):
        if not _read_key():  # another eskit may have been first
            with files.replacing(_key_path()) as file:
                file.write(os.urandom(32))
    return _read_key()
