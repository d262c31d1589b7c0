"""Finding the log files in paths, folders and zips."""

import zipfile
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

from eskit.base.errors import UsageError
from eskit.base.files import expanded
from eskit.cluster.readers.members import DAMAGE, open_zip
from eskit.logs.limits import MOST_FILES

_BUNDLE_LANDMARKS = {"manifest.json", "diagnostic_manifest.json", "version.json", "eskit.json"}
_STREAMED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # Python unpacks the others without a bound


@dataclass(frozen=True)
class LogFile:
    name: str
    open: Callable[[], IO[bytes]]
    packed_bytes: int
    was_named: bool = False  # by the user, and not found in a folder

    @property
    def folder(self) -> str:
        return str(Path(self.name).parent)


@dataclass(frozen=True)
class Problem:
    file: str
    problem: str
    is_loss: bool = True  # false for a stray file in a folder, which nobody took for a log


def find_files(paths: Iterable[str], problems: list[Problem]) -> list[LogFile]:
    """Each file once, however many of the paths lead to it."""
    found: dict[Path, LogFile] = {}
    for path in map(expanded, paths):
        try:
            files = list(islice(_files_at(path, problems), MOST_FILES + 1))
        except DAMAGE as error:
            problems.append(Problem(str(path), describe_damage(error)))
            continue
        if not files:
            problems.append(Problem(str(path), "It holds no log files."))
        for file in files:
            found.setdefault(Path(file.name).resolve(), file)
        _check_number(found, path)
    return list(found.values())


def describe_damage(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"Cannot read it: {error.strerror}."
    return f"It is damaged or cut short ({error})."


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _check_number(files: Sized, path: Path) -> None:
    if len(files) > MOST_FILES:
        raise UsageError(f"{path} is over the limit of {MOST_FILES:,} files.", "Name the logs' own folder.")


def _files_at(path: Path, problems: list[Problem]) -> Iterator[LogFile]:
    size = path.stat().st_size
    if path.is_dir():
        yield from _in_folder(path, problems)
    elif not path.is_file():
        raise OSError(0, "it is a pipe or a device; save it to a file first")
    elif path.suffix.lower() == ".zip":
        yield from _in_zip(path, problems)
    else:
        yield LogFile(str(path), partial(_open, path), size, was_named=True)


def _in_folder(folder: Path, problems: list[Problem]) -> Iterator[LogFile]:
    files = sorted(islice(filter(Path.is_file, folder.rglob("*")), MOST_FILES + 1))
    _check_number(files, folder)
    names = [PurePosixPath(file.relative_to(folder).as_posix()) for file in files]
    for name in _candidates(names):
        file = folder / name
        if file.suffix.lower() != ".zip":
            yield LogFile(str(file), partial(_open, file), file.stat().st_size)
            continue
        try:
            yield from _in_zip(file, problems)
        except DAMAGE as error:
            problems.append(Problem(str(file), describe_damage(error)))


def _in_zip(path: Path, problems: list[Problem]) -> Iterator[LogFile]:
    archive = open_zip(path)
    files = (member for member in archive.infolist() if not member.is_dir())
    members = {PurePosixPath(member.filename.replace("\\", "/")): member for member in files}
    for name in _candidates(list(members)):
        member = members[name]
        if member.compress_type in _STREAMED:
            yield LogFile(f"{path}/{name}", partial(archive.open, member), member.compress_size)
        else:
            problems.append(Problem(f"{path}/{name}", "It is not packed with deflate. Unpack the zip first."))


def _candidates(names: list[PurePosixPath]) -> Iterator[PurePosixPath]:
    """The rest of a bundle is replies, and the log of the tool that collected them."""
    bundles = {name.parent for name in names if name.name in _BUNDLE_LANDMARKS}
    for name in names:
        if name.name.startswith(".") or "_audit" in name.name:
            continue
        is_in_bundle = not bundles.isdisjoint(name.parents)
        is_log = "logs" in name.parent.parts or ".log" in name.suffixes
        if not is_in_bundle or (is_log and name.name != "diagnostics.log"):
            yield name
