"""`eskit cluster export`. It writes files of the person's choosing, so it is no tool for a model."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from eskit.base import files
from eskit.base.data import Listing
from eskit.base.errors import EskitError, Refused, UsageError
from eskit.base.text import count, some
from eskit.changes.plan import Risk
from eskit.cluster.model.definitions import KINDS, SETTING, Key, is_built_in, plural, read_definitions
from eskit.cluster.readers.reader import Reader
from eskit.cluster.readers.unmasked import unmasked
from eskit.commands.shared.definitions.differences import differences
from eskit.commands.shared.definitions.folder import (
    FORMAT,
    MANIFEST,
    Manifest,
    file_of,
    files_in,
    kind_of,
    read_in_export,
    read_manifest,
)
from eskit.commands.shared.definitions.masks import has_mask, masked
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class ExportedFile:
    file: str  # within the folder
    kind: str
    name: str
    status: Literal["written", "unchanged", "removed"]


@operation(
    "cluster export",
    Risk.READ,
    example="eskit cluster export definitions",
    columns="status file",
    is_tool=False,
    options=["cached", "bundle", "csv"],
)
def cluster_export(cluster: Reader, dir: Annotated[str, "The folder to write."]) -> Listing[ExportedFile]:
    """Write templates, pipelines, policies and persistent settings to a folder, to keep in git.

    Secrets are masked, and what is built in or managed is left out. A later export replaces and removes
    only the files that an earlier one wrote.
    """
    folder = files.expanded(dir)
    if not dir or files.what_is_at(folder) == "file":
        raise UsageError(f"'{dir}' is not a folder.", "Give a folder, or a name for a new one.")
    earlier = read_manifest(folder) or Manifest([], {})
    found = read_definitions(unmasked(cluster))
    own = {key: masked(*key, body) for key, body in found.bodies.items() if not is_built_in(key, body)}
    by_hand, notes = _written_by_hand(folder, earlier, own, list(found.unread))
    contents = _contents({key: body for key, body in own.items() if key not in by_hand})
    kinds = [kind for kind in KINDS if kind not in found.unread]
    rows = _write(folder, earlier, contents, kinds)

    built_in = [name for kind, name in sorted(found.bodies.keys() - own.keys())]
    with_masks = [" ".join(key) for key in sorted(own) if has_mask(*key, own[key])]
    if built_in:
        notes.append(f"Left out as built in or managed: {some(built_in, 5)}.")
    if with_masks:
        notes.append(
            f"Secrets are masked in: {some(with_masks, 10)}. Only a cluster that has them takes these."
        )
    for kind, error in found.unread.items():
        notes.append(f"Could not read the {plural(kind)}, so their files are as they were. {error.message}")
    listing = Listing(rows, [f"Exported {count(len(own), 'definition')} to {folder}.", *notes])
    listing.exit_code = int(bool(found.unread))
    return listing


def _written_by_hand(
    folder: Path, earlier: Manifest, own: dict[Key, Any], unread: list[str]
) -> tuple[set[Key], list[str]]:
    """The definitions that files of other people hold already. Those files stay, so they must be right."""
    held: set[Key] = set()
    extra = []
    for file in filter(kind_of, files_in(folder) if files.what_is_at(folder) else ()):
        if file in earlier.files:
            continue
        try:
            given = list(read_in_export(folder, file, earlier))
        except UsageError:
            extra.append(file)
            continue
        for one in given:
            if one.key in own and differences(*one.key, own[one.key], masked(*one.key, one.body)):
                message = f"eskit did not write {folder / file}, and its {' '.join(one.key)} differs."
                raise Refused(message, "Nothing was written. Apply that file, or move it away.")
            if one.key in own:
                held.add(one.key)
            elif one.key[0] not in unread:
                extra.append(file)
    note = f"Not eskit's, and left alone: {some(dict.fromkeys(extra), 10)}. `eskit cluster apply` reads them too."
    return held, [note] if extra else []


def _contents(bodies: dict[Key, Any]) -> dict[str, tuple[Key, bytes]]:
    settings = {name: value for (kind, name), value in bodies.items() if kind == SETTING}
    bodies = {key: body for key, body in bodies.items() if key[0] != SETTING}
    if settings:
        bodies[SETTING, "persistent"] = {"persistent": settings}
    return {file_of(key): (key, _encoded(body)) for key, body in bodies.items()}


def _encoded(body: Any) -> bytes:
    """Letters of any script stay readable. What a terminal could act on is escaped."""

    def escape(found: re.Match[str]) -> str:
        return found[0] if found[0].isprintable() else json.dumps(found[0])[1:-1]

    text = json.dumps(body, indent=2, sort_keys=True, ensure_ascii=False)
    return re.sub(r"[^\n -~]", escape, text).encode() + b"\n"


def _write(
    folder: Path, earlier: Manifest, contents: dict[str, tuple[Key, bytes]], kinds: list[str]
) -> list[ExportedFile]:
    stale = [file for file in earlier.files if file not in contents and kind_of(file) in kinds]
    for file in (*contents, *stale, MANIFEST):
        _refuse_foreign(folder, file, is_own=file in earlier.files or file == MANIFEST)
    names = earlier.files | {file: key[1] for file, (key, _) in contents.items()}
    if names != earlier.files:
        # A kill must leave no file that eskit disowns, and no claim that the folder is whole.
        _save_manifest(folder, [], names)
    rows = []
    for file, (key, content) in contents.items():
        rows.append(ExportedFile(file, *key, "written" if _save(folder / file, content) else "unchanged"))
    for file in stale:
        try:
            (folder / file).unlink(missing_ok=True)
        except OSError as error:
            raise EskitError(
                f"Cannot remove {folder / file}: {error.strerror}.", "Check its folder."
            ) from None
        rows.append(ExportedFile(file, kind_of(file) or "", names.pop(file), "removed"))
    _save_manifest(folder, kinds, names)
    return sorted(rows, key=lambda row: row.file)


def _refuse_foreign(folder: Path, file: str, is_own: bool) -> None:
    path = folder / file
    is_link = files.what_is_at(folder) and os.path.realpath(path) != str(folder.resolve() / file)
    if is_link or (files.what_is_at(path) and not is_own):
        what = "is behind a symbolic link" if is_link else "exists, and eskit did not write it"
        raise Refused(f"{path} {what}.", "Nothing was written. Move it away, or choose another folder.")


def _save_manifest(folder: Path, kinds: list[str], names: dict[str, str]) -> None:
    _save(folder / MANIFEST, _encoded({"version": FORMAT, "kinds": kinds, "files": names}))


def _save(path: Path, content: bytes) -> bool:
    """Whether the file had to be written."""
    with suppress(OSError):
        if path.stat().st_size == len(content) and path.read_bytes() == content:
            return False
    with files.replacing(path) as file:
        file.write(content)
    return True
