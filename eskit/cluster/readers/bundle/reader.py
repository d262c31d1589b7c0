"""Diagnostic bundles, as Elastic's support-diagnostics and esdiag collect them."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from eskit.base.errors import EskitError, NotAvailable, UsageError
from eskit.base.secrets import mask
from eskit.base.units import from_millis, show_time
from eskit.cluster.readers.bundle.indices import index_rows, resolved, shard_rows
from eskit.cluster.readers.bundle.stats import Tables, tables_from_stats
from eskit.cluster.readers.bundle.table import parse_table
from eskit.cluster.readers.capture import MANIFEST, CaptureReader
from eskit.cluster.readers.members import DAMAGE, ArchiveFiles
from eskit.cluster.readers.reader import NotCollected, Reader
from eskit.cluster.readers.sources import SOURCES
from eskit.cluster.transport.replies import failure, reason_of
from eskit.config import Host

_MANIFESTS = ("manifest.json", "diagnostic_manifest.json")
LANDMARKS = (MANIFEST, *_MANIFESTS, "version.json", "cluster_health.json")
_SETTINGS = ["settings.json", "indices_settings.json"]
# The sources that a file answers as it is. Where there are several, the first that is usable counts.
_FILES = {
    "info": ["version.json"],
    "health": ["cluster_health.json"],
    "cluster_settings": ["cluster_settings_defaults.json", "cluster_settings.json"],
    "health_report": ["internal_health.json", "health_report.json"],
    "license": ["licenses.json"],
    "nodes": ["nodes.json"],
    "node_stats": ["nodes_stats.json"],
    "ingest_stats": ["nodes_stats.json"],
    "tasks_doing": ["tasks.json"],
    "settings": _SETTINGS,
    "aliases": ["alias.json"],
    "streams": ["commercial/data_stream.json"],
    "hidden_streams": ["commercial/data_stream.json"],
    "index_templates": ["index_templates.json"],
    "component_templates": ["component_templates.json"],
    "legacy_templates": ["templates.json"],
    "pipelines": ["pipelines.json"],
    "repositories": ["repositories.json"],
    "rollovers": ["cluster_state.json"],
    "voting": ["cluster_state.json"],
    "ilm_status": ["commercial/ilm_status.json"],
    "ilm_policies": ["commercial/ilm_policies.json"],
    "slm_status": ["commercial/slm_status.json"],
    "slm_policies": ["commercial/slm_policies.json"],
}
_EXPLANATIONS = ("allocation_explain.json", "allocation_explain_disk.json")


def open_bundle(host: Host, path: Path) -> Reader:
    """A reader for either tool's bundle, or for one that eskit exported."""
    hint = "Give the zip, or the folder, that support-diagnostics, esdiag or `eskit cache export` made."
    try:
        members = ArchiveFiles(path, LANDMARKS)
    except DAMAGE as error:
        why = getattr(error, "strerror", None) or "it is not a zip, or is cut short (unpack a tar.gz first)"
        raise UsageError(f"Cannot read the bundle {path}: {why}.", hint) from None
    if not any(name in members for name in LANDMARKS):
        raise UsageError(f"{path} is no diagnostic bundle: it has no version.json or manifest.", hint)
    exported = MANIFEST in members
    reader = CaptureReader(host, path, "Ask for another copy.") if exported else BundleReader(host, members)
    reader.notices.append(f"From a bundle collected on {show_time(reader.now)}. Ages count from then.")
    return reader


class BundleReader(Reader):
    def __init__(self, host: Host, members: ArchiveFiles) -> None:
        self._members = members
        super().__init__(host, self._collected_at())
        with suppress(KeyError, TypeError):
            found = self.maybe(*_EXPLANATIONS)
            self.only_explained = found["index"], found["shard"], found["primary"]

    def _collected_at(self) -> datetime:
        for manifest in filter(None, map(self.maybe, _MANIFESTS)):
            for key in ("collectionDate", "collection_date", "timestamp"):
                try:
                    moment = datetime.fromisoformat(manifest[key].partition("[")[0])
                except (KeyError, ValueError, TypeError, AttributeError):
                    continue
                return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        with suppress(LookupError, ValueError, TypeError, AttributeError):
            for node in self.maybe("nodes_stats.json")["nodes"].values():
                if stamp := from_millis(node["timestamp"]):
                    return stamp
        return datetime.fromtimestamp(self._members.path.stat().st_mtime, UTC)

    def file(self, *names: str) -> Any:
        """The first of these files that is there, whole, and no error."""
        problems = []
        for name in names:
            # esdiag does not always keep the subfolders.
            where = name if name in self._members else name.rpartition("/")[2]
            try:
                raw = self._members.read(where)
                reply = parse_table(raw.decode("utf-8-sig")) if name.endswith(".txt") else json.loads(raw)
            except KeyError:
                problems.append(f"{name} is missing")
            except (*DAMAGE, ValueError):
                problems.append(f"{name} is damaged, or holds no reply")
            except EskitError as error:
                problems.append(error.message.rstrip("."))
            else:
                if isinstance(reply, dict) and "error" in reply and reply.keys() <= {"error", "status"}:
                    if isinstance(failure("bundle", reply.get("status") or 400, raw), NotAvailable):
                        raise NotAvailable(f"In the bundle, {name} says that the server has no such API.")
                    problems.append(f"{name} holds an error: {reason_of(reply['error']).rstrip('.')}")
                elif isinstance(reply, dict | list):
                    return reply
        problem = problems[0] if problems else f"{names[0]} holds no reply"
        raise EskitError(f"In the bundle, {problem}.")

    def maybe(self, *names: str) -> Any:
        try:
            return self.file(*names)
        except EskitError:
            return None

    def get(self, source: str, *arguments: str) -> Any:
        self.fetched.setdefault((source, *arguments), self.now)
        reply = self.file(*_FILES[source]) if source in _FILES else self._derive(source, arguments)
        if not isinstance(reply, SOURCES[source].shape):
            raise EskitError(f"In the bundle, the file about {source.replace('_', ' ')} holds no such reply.")
        return mask(reply) if SOURCES[source].secrets else reply

    def _derive(self, source: str, arguments: tuple[str, ...]) -> Any:
        match source:
            case "shards":
                return self._shards()
            case "indices":
                return self._indices()
            case "certificates":
                return self._certificates()
            case "ilm_explain":
                return self._ilm_explain()
            case "resolve":
                return resolved(self.file(*_SETTINGS))
            case "explain" if self.only_explained == (arguments[0], int(arguments[1]), arguments[2] == "p"):
                return self.file(*_EXPLANATIONS)
            case "explain":
                raise self._unexplained()
            case "mappings":
                mappings = self.file("mapping.json")
                return {name: mappings[name] for name in arguments[0].split(",") if name in mappings}
            case "snapshots" | "snapshots_first" | "snapshot":
                return self._snapshots(*arguments)
            case "active_recoveries":
                recoveries = self.file("recovery.json").items()
                return {
                    name: {"shards": [s for s in e["shards"] if s["stage"] != "DONE"]}
                    for name, e in recoveries
                }
        raise NotCollected(f"This is not available from a diagnostic bundle ({source.replace('_', ' ')}).")

    def _certificates(self) -> Any:
        # esdiag does not ask for them by default, and with security off there is no answer to keep.
        if "ssl_certs.json" not in self._members:
            raise NotCollected("The bundle holds no list of certificates.")
        return self.file("ssl_certs.json")

    def _ilm_explain(self) -> dict[str, Any]:
        """An index that ILM retries is in the ERROR step only now and then, so either file may catch it."""
        errors = self.maybe("commercial/ilm_explain_only_errors.json")
        errors = errors.get("indices", {}) if isinstance(errors, dict) else {}
        try:
            return {"indices": self.file("commercial/ilm_explain.json")["indices"] | errors}
        except EskitError as error:
            if not errors:
                raise
            return {"indices": errors, "incomplete": error.message}

    def _unexplained(self) -> EskitError:
        if not self.only_explained:
            return EskitError("The bundle explains no shard.", "Ask the live cluster.")
        index, shard, primary = self.only_explained
        which = f"{'the primary' if primary else 'a replica'} of shard {shard} of {index}"
        return EskitError(
            f"The bundle explains only one shard: {which}.", "For others, ask the live cluster."
        )

    def _indices(self) -> list[dict[str, Any]]:
        settings = self.maybe(*_SETTINGS) or {}
        table = self.maybe("cat/cat_indices.txt", "cat/cat_indices.json")
        if not table or "index" not in table[0]:
            table = None
        try:
            shards = self._listed_shards()
        except EskitError:
            shards = []
            if not table:
                try:
                    table, shards = self._from_stats()
                except EskitError:
                    if not settings:  # with them, the indices are at least named
                        raise
        return index_rows(table, shards, settings)

    def _shards(self) -> list[dict[str, Any]]:
        try:
            return self._listed_shards()
        except EskitError:
            return self._from_stats()[1]

    def _from_stats(self) -> Tables:
        def derive() -> Tables:
            if "indices_stats.json" not in self._members:
                self._listed_shards()  # raises an error that names shards.json, which most bundles have
            nodes = (self.maybe("nodes.json", "nodes_stats.json") or {}).get("nodes", {})
            return tables_from_stats(self.file("indices_stats.json"), self.maybe(*_SETTINGS) or {}, nodes)

        return self.once("tables from stats", derive)

    def _listed_shards(self) -> list[dict[str, Any]]:
        # Despite its name, indices.json lists shards, and it has system indices that shards.json can lack.
        found = [self.maybe(name) for name in ("indices.json", "shards.json")]
        tables = [
            table for table in found if isinstance(table, list) and all("prirep" in row for row in table)
        ]
        return shard_rows(tables or [self.file("shards.json", "cat/cat_shards.txt")])

    def _snapshots(self, repo: str, name: str | None = None) -> dict[str, Any]:
        reply = self.file("snapshot.json")
        if error := reply.get("failures", {}).get(repo):
            raise EskitError(f"In the bundle, snapshot.json holds an error: {reason_of(error)}.")
        own = [entry for entry in reply["snapshots"] if entry.get("repository", repo) == repo]
        return {"snapshots": [entry for entry in own if name in (None, entry["snapshot"])]}
