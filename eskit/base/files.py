"""Where eskit keeps files, and how it writes them so that a kill or a full disk damages none."""

import io
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, Literal

import platformdirs

from eskit.base import limits
from eskit.base.data import to_json
from eskit.base.errors import EskitError, UsageError


def state_dir() -> Path:
    return platformdirs.user_state_path("eskit")


def cache_dir() -> Path:
    return platformdirs.user_cache_path("eskit")


def new_id() -> str:
    """An id that sorts by time and is short enough to type."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond:05x}{os.urandom(1).hex()}"


def expanded(path: str | Path) -> Path:
    """With `~` filled in. As in a shell, `~name` of an unknown user is just a name."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        return Path(path).absolute()


def what_is_at(path: Path) -> Literal["folder", "file"] | None:
    """None also if the path is too long or forbidden, where the methods of `Path` raise."""
    try:
        return "folder" if stat.S_ISDIR(path.stat().st_mode) else "file"
    except (OSError, ValueError):
        return None


def read_user_file(path: Path, limit: limits.Limit = limits.USER_FILE) -> str:
    """The text of a file that a person saved, with or without a byte-order mark."""
    try:
        with expanded(path).open("rb") as file:
            raw = limit.read(file, str(path))
        return io.TextIOWrapper(io.BytesIO(raw), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text.", "Save it again as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check the path and its mode.") from None


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield
    except OSError as error:
        hint = "Check that the folder is writable and that its disk has room."
        raise EskitError(f"Cannot write {path}: {error.strerror}.", hint) from None


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A new file with mode 600, which takes the place of `path` only once it is whole."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    with _writing(path):
        try:
            with open(draft, "xb", opener=_open_private) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, wait_seconds: float = 10) -> Iterator[None]:
    """Keep other eskit processes from working on `path`."""
    from filelock import FileLock, Timeout

    lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=wait_seconds)
    with _writing(path):
        try:
            lock.acquire()
        except Timeout:
            raise EskitError(f"Another eskit is working on {path.name}.", "Wait for it to end.") from None
    try:
        yield
    finally:
        lock.release()


def append_record(path: Path, record: dict[str, Any]) -> None:
    """Add a line of JSON to a log, and return once it is on disk."""
    with _writing(path), open(path, "ab+", opener=_open_private) as file:
        file.seek(max(file.tell() - 1, 0))
        line = to_json(record).encode() + b"\n"
        if file.read(1) not in (b"", b"\n"):  # the last write was cut short
            line = b"\n" + line
        file.write(line)
        file.flush()
        os.fsync(file.fileno())


def read_records(path: Path) -> list[dict[str, Any]]:
    """The records of a log. A line that a kill or a full disk cut short was never acted on, and is skipped.

    Any other unreadable line raises ValueError, since it may record a change that was made.
    """
    with path.open("rb") as file:
        raw = limits.STORED.read(file, str(path))
    limits.STORED.check_lines(raw, str(path))
    meter = limits.Meter(limits.STORED, str(path))
    records = []
    for line in io.BytesIO(raw):
        # After a power cut, the end of a file can read as zeros.
        line = line.rstrip(b"\0\r\n")
        if not line:
            continue
        if not b'{"'.startswith(line[:2]):
            raise ValueError("not a record")
        meter.add_document(line)
        with suppress(ValueError):
            records.append(json.loads(line))
    return records


def read_stored(stream: limits.Readable, path: Path) -> Any:
    """The JSON of a file that eskit wrote."""
    return json.loads(limits.STORED.read_json(stream, str(path)))


def check_format(path: Path, found: object, known: int) -> None:
    if found != known:
        message = f"{path} has format version {found}, and this eskit reads version {known}."
        raise EskitError(message, "Upgrade eskit to open it.")
