"""The layout of an exported folder, and reading definitions from folders and files."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from eskit.base import files
from eskit.base.errors import UsageError
from eskit.base.json_files import read_json
from eskit.base.text import some
from eskit.cluster.model.definitions import KINDS, SETTING, Key
from eskit.cluster.readers.reader import ODD_DATA
from eskit.commands.shared.definitions.console import Given, read_file
from eskit.commands.shared.definitions.differences import differences

FORMAT = 1
MANIFEST = "eskit-definitions.json"
MOST_FILES = 10_000
LONGEST_STEM = 150
_KIND_OF = {about.folder: kind for kind, about in KINDS.items()}
_OWN_FILE = re.compile(rf"({'|'.join(_KIND_OF)})/[\w@+%~-][\w@+%~.-]*\.json", re.ASCII)
# Capitals are escaped, because some file systems take A for a. So are the names of Windows' devices.
_ESCAPED = re.compile(r"[^a-z0-9_@+.-]|\A[.-]|\A(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z)).")
_PROSE = re.compile(r"(readme|licen[cs]e|notice|codeowners)(\.txt)?|.*\.(md|rst)", re.IGNORECASE)
_ENDING = re.compile(r"\.(json|jsonc|console|es|http|txt)\Z", re.IGNORECASE)


@dataclass(frozen=True)
class Manifest:
    kinds: list[str]  # those of which the folder holds every definition
    files: dict[str, str]  # those that eskit wrote, each with the name of its definition


@dataclass
class Wanted:
    """The definitions in some files."""

    given: dict[Key, Given] = field(default_factory=dict)
    whole_kinds: list[str] | None = None  # as in the manifest; None if the files are no export
    notes: list[str] = field(default_factory=list)

    def add(self, one: Given) -> None:
        earlier = self.given.setdefault(one.key, one)
        if earlier is not one and differences(*one.key, earlier.body, one.body):
            message = f"The {' '.join(one.key)} is given twice, and differs: {earlier.where} and {one.where}."
            raise UsageError(message, "Keep one.")


def file_of(key: Key) -> str:
    """Within the folder. The manifest has the whole of a name that is cut short."""
    kind, name = key
    stem = _ESCAPED.sub(lambda found: "%" + found[0].encode(errors="surrogatepass").hex("%").upper(), name)
    if len(stem) > LONGEST_STEM:
        stem = f"{stem[:100]}~{hashlib.sha256(stem.encode()).hexdigest()[:16]}"
    return f"{KINDS[kind].folder}/{'persistent' if kind == SETTING else stem}.json"


def kind_of(file: str) -> str | None:
    """Of a file within the folder, if its place makes it a definition."""
    parent, _, name = file.rpartition("/")
    return _KIND_OF.get(parent) if name.endswith(".json") else None


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    if not files.what_is_at(path):
        return None
    body = read_json(path).body
    try:
        files.check_format(path, body["version"], FORMAT)
        manifest = Manifest(list(body["kinds"]), dict(body["files"]))
        if all(_OWN_FILE.fullmatch(file) and isinstance(name, str) for file, name in manifest.files.items()):
            return manifest
    except ODD_DATA:
        pass
    raise UsageError(f"{path} is damaged.", "Get it back from git, or export into a new folder.")


def files_in(folder: Path) -> list[str]:
    """Without hidden ones, such as git's, and without prose."""
    found = list(islice(_walk(folder), MOST_FILES + 1))
    if len(found) > MOST_FILES:
        hint = "Give the folder that holds only the definitions."
        raise UsageError(f"{folder} is over the limit of {MOST_FILES:,} files.", hint)
    return sorted(path.relative_to(folder).as_posix() for path in found)


def _walk(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.", "Check its mode.")

    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            is_prose = _PROSE.fullmatch(name)
            if not (name.startswith(".") or is_prose or name == MANIFEST):
                yield Path(parent, name)


def read_in_export(folder: Path, file: str, manifest: Manifest) -> Iterator[Given]:
    name = manifest.files.get(file) or unquote(Path(file).stem)
    return read_file(folder / file, name, kind_of(file))


def read_wanted(paths: Sequence[str], name: str | None = None) -> Wanted:
    """`name` is for a body with no request line, in place of its file's name."""
    wanted = Wanted()
    for written in paths:
        if not written:
            raise UsageError("The path is empty.", "Check for an unset shell variable.")
        path = files.expanded(written)
        if files.what_is_at(path) == "folder":
            _add_folder(wanted, path)
        else:
            _add_file(wanted, path, name)
    by_file = [" ".join(key) for key, one in wanted.given.items() if one.is_named_by_file]
    if name and [key[1] for key, one in wanted.given.items() if one.is_named_by_file] != [name]:
        raise UsageError("--name is for one file that has a body and no request line.", "Leave it out.")
    if by_file and not name:
        wanted.notes.append(f"With no request line, the name is that of the file: {some(by_file, 10)}.")
    if not wanted.given and wanted.whole_kinds is None:
        hint = "Give a folder from `eskit cluster export`, or files with requests from the console."
        raise UsageError(f"There is no definition in {some(paths)}.", hint)
    return wanted


def _add_file(wanted: Wanted, path: Path, name: str | None = None) -> None:
    """A file of an export means the same when it is given alone."""
    parent = path.absolute().parent
    within = f"{parent.name}/{path.name}"
    manifest = read_manifest(parent.parent) if kind_of(within) and not name else None
    if manifest:
        found = read_in_export(parent.parent, within, manifest)
    else:
        found = read_file(path, name or _ENDING.sub("", path.name))
    for one in found:
        wanted.add(one)


def _add_folder(wanted: Wanted, folder: Path) -> None:
    manifest = read_manifest(folder)
    found = files_in(folder)
    if manifest is None:
        for file in found:
            _add_file(wanted, folder / file)
        return
    wanted.whole_kinds = [kind for kind in KINDS if kind in (*manifest.kinds, *(wanted.whole_kinds or ()))]
    for file in filter(kind_of, found):
        for one in read_in_export(folder, file, manifest):
            wanted.add(one)
    others = [file for file in found if not kind_of(file)]
    if others:
        wanted.notes.append(f"Not read, as only the .json files in a kind's folder are: {some(others, 10)}.")
