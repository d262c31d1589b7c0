"""Captures: a cluster's replies kept in files. The cache, exports and the demo host are all of this form.

A capture is a zip, or a folder, with `eskit.json` and one JSON file per source. The manifest lists each
source with its arguments, its time, and its file or its error.
"""

import json
import zipfile
from datetime import datetime
from pathlib import Path
from typing import Any

from eskit.base import files
from eskit.base.data import to_json
from eskit.base.errors import EskitError, NotAvailable, ServerError
from eskit.cluster.readers import members
from eskit.cluster.readers.members import ArchiveFiles
from eskit.cluster.readers.reader import Key, NotCollected, Reader
from eskit.config import Host

FORMAT = 1
MANIFEST = "eskit.json"
DAMAGE = (*members.DAMAGE, ValueError, KeyError, TypeError)


class CaptureReader(Reader):
    def __init__(self, host: Host, path: Path, remedy: str = "") -> None:
        self._path, self._remedy = path, remedy
        try:
            self._read = ArchiveFiles(path, (MANIFEST,)).read
            self.manifest: dict[str, Any] = json.loads(self._read(MANIFEST))
            files.check_format(path, self.manifest["version"], FORMAT)
            self._entries: dict[Key, dict[str, Any]] = {tuple(e["key"]): e for e in self.manifest["sources"]}
            super().__init__(host, datetime.fromisoformat(self.manifest["captured_at"]))
        except DAMAGE:
            raise self._damaged() from None

    def _damaged(self) -> EskitError:
        return EskitError(f"{self._path} is damaged.", self._remedy)

    def get(self, source: str, *arguments: str) -> Any:
        self.fetched.setdefault((source, *arguments), self.now)
        entry = self._entries.get((source, *arguments))
        if entry is None:
            what = " ".join((source.replace("_", " "), *arguments))[:100]
            message = f"The capture of host {self.host.name} does not hold: {what}."
            raise EskitError(f"{message} {self._remedy}".strip(), "Ask a live host.")
        if error := entry.get("error"):
            raise _restore(error)
        try:
            return json.loads(self._read(entry["file"]))
        except DAMAGE:
            raise self._damaged() from None


def _restore(error: dict[str, Any]) -> EskitError:
    if error.get("not_collected"):
        return NotCollected(error["message"])
    if error["not_available"]:
        return NotAvailable(error["message"])
    if error["status"]:
        return ServerError(error["message"], error["hint"], status=error["status"], kind=error["kind"])
    return EskitError(error["message"], error["hint"])


def _keep(error: EskitError) -> dict[str, Any]:
    return {
        "message": error.message,
        "hint": error.hint,
        "not_available": isinstance(error, NotAvailable),
        "not_collected": isinstance(error, NotCollected),
        "status": getattr(error, "status", None),
        "kind": getattr(error, "kind", None),
    }


def save(reader: Reader, path: Path, **about: Any) -> None:
    """Write all that the reader has fetched, as one zip that appears whole or not at all."""
    sources = []
    with (
        files.replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zip,
    ):
        for number, (key, fetched_at) in enumerate(sorted(reader.fetched.items())):
            entry: dict[str, Any] = {"key": key, "at": fetched_at}
            try:
                reply = to_json(reader.get(*key))
                entry["file"] = f"{key[0]}-{number}.json" if key[1:] else f"{key[0]}.json"
                zip.writestr(entry["file"], reply)
            except EskitError as error:
                entry["error"] = _keep(error)
            sources.append(entry)
        manifest = {"version": FORMAT, "captured_at": reader.now.isoformat(), **about, "sources": sources}
        zip.writestr(MANIFEST, to_json(manifest, indent=1))
