"""The journal's files, and ruling most of them out without parsing them."""

import io
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from eskit.base import files
from eskit.base.data import to_json

OPEN = ("running", "unknown")  # the receipts that a later look may replace
GLANCE_BYTES = 16 * 1024  # far more than an intent takes to name its host, its origin and what it undoes


def _folder() -> Path:
    return files.state_dir() / "history"


def path_of(id: str) -> Path:
    return _folder() / f"{id}.jsonl"


def stored_ids() -> list[str]:
    """Newest first."""
    folder = _folder()
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208 (a Path for each is slow)
    return sorted((name.removesuffix(".jsonl") for name in names if name.endswith(".jsonl")), reverse=True)


def glances(ids: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """The start and the end of each file, unparsed: enough to rule most out."""
    folder = _folder()
    for id in ids:
        content = b""
        with suppress(OSError), io.FileIO(f"{folder}/{id}.jsonl") as file:
            content = file.read(GLANCE_BYTES)
            if len(content) == GLANCE_BYTES:
                file.seek(-GLANCE_BYTES, os.SEEK_END)
                content += file.read()
        yield id, content


def lacks(content: bytes, value: str | None) -> bool:
    """Whether a file is plainly an entry in whose intent this value does not occur."""
    return (
        value is not None and content.startswith(b'{"version":1,') and to_json(value).encode() not in content
    )


def ends_for_good(content: bytes) -> bool:
    last_line = content.rstrip().rpartition(b"\n")[2]
    try:
        record = json.loads(last_line)
        value = record["value"]
        return record["event"] == "receipt" and value["status"] not in OPEN and not value.get("rewound")
    except (ValueError, KeyError, TypeError, RecursionError):
        return False
