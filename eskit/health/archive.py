"""What each live report saw, kept so that a later one can be compared with it."""

import gzip
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from eskit.base import files
from eskit.base.data import to_json
from eskit.base.errors import EskitError
from eskit.cluster.model.disks import read_disks
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.indices import read_indices
from eskit.cluster.model.nodes import read_member_ids, read_nodes
from eskit.cluster.model.settings import read_cluster_settings, read_index_settings
from eskit.cluster.readers.reader import Reader, optional, parser

if TYPE_CHECKING:
    from eskit.health.diagnosis import Diagnosis

FORMAT = 1
MOST_REPORTS = 50  # for each host
MOST_BYTES = 20 * 1024**2
MOST_MISSED = 200  # nodes that have left, and whose names are carried from report to report
_STAMP = "%Y%m%dT%H%M%S.%f"
_OWN = ("index.uuid", "index.provided_name", "index.creation_date", "index.version.", "index.history.uuid")


@dataclass(frozen=True)
class KeptFinding:
    id: str
    severity: str
    summary: str
    resources: list[str]


@dataclass(frozen=True)
class KeptDisk:
    free_bytes: int
    total_bytes: int
    watermarks: dict[str, int]


@dataclass(frozen=True)
class KeptNode:
    id: str | None  # unknown for a name from a report without a roster
    name: str
    master_eligible: bool = False
    holds_data: bool = False
    missed_at: datetime | None = None  # when a report first went without it


@dataclass(frozen=True)
class StoredReport:
    """Whatever could not be read is None, and is never compared."""

    version: int
    captured_at: datetime
    cluster_uuid: str | None
    findings: list[KeptFinding]
    unchecked: list[str]
    nodes: list[str] | None
    disks: dict[str, KeptDisk]
    indices: list[str] | None
    cluster_settings: dict[str, Any] | None
    index_settings: list[tuple[dict[str, Any], list[str]]] | None  # each set of values, with who has it
    roster: list[KeptNode] | None = None  # the nodes, and those that earlier reports saw

    @property
    def blind(self) -> bool:
        return self.nodes is None and self.indices is None and self.cluster_settings is None


def summarize(reader: Reader, diagnosis: "Diagnosis") -> StoredReport:
    identity, nodes = optional(read_identity, reader), optional(read_nodes, reader)
    indices, settings = optional(read_indices, reader), optional(read_cluster_settings, reader)
    return StoredReport(
        version=FORMAT,
        captured_at=reader.now,
        cluster_uuid=identity.uuid if identity else None,
        findings=[KeptFinding(f.id, f.severity, f.summary, list(f.resources)) for f in diagnosis.findings],
        unchecked=sorted({*diagnosis.unchecked, *(finding.id for finding in diagnosis.ignored)}),
        nodes=None if nodes is None else [node.name for node in nodes],
        disks={
            disk.node: KeptDisk(
                disk.free_bytes, disk.total_bytes, {m.level: m.free_bytes for m in disk.watermarks}
            )
            for disk in optional(read_disks, reader) or ()
        },
        indices=None if indices is None else list(indices),
        cluster_settings=settings.persistent | settings.transient if settings else None,
        index_settings=_index_settings(reader),
        roster=optional(read_roster, reader),
    )


@parser
def read_roster(reader: Reader) -> list[KeptNode]:
    """The nodes that are here, then those that kept reports saw, the latest to leave first."""
    here = [KeptNode(n.id, n.name, n.may_be_master, n.holds_data) for n in read_nodes(reader)]
    answered = {node.id for node in here}
    names = {node.name for node in here}
    missed = []
    for node in _last_roster(reader):
        if node.id in answered or (node.id is None and node.name in names):
            continue
        if node.id in read_member_ids(reader):
            here.append(replace(node, missed_at=None))
        else:
            missed.append(replace(node, missed_at=node.missed_at or reader.now))
    return [*here, *missed[:MOST_MISSED]]


def _last_roster(reader: Reader) -> list[KeptNode]:
    """Reports without a roster give only names, so several of them may be needed."""
    by_name: dict[str, KeptNode] = {}
    missed_at = None
    for kept in earlier(reader):
        if kept.roster is not None:
            return kept.roster
        for name in kept.nodes or ():
            by_name.setdefault(name, KeptNode(None, name, missed_at=missed_at))
        if kept.nodes is not None:
            missed_at = kept.captured_at
    return list(by_name.values())


def earlier(reader: Reader, notices: list[str] | None = None) -> Iterator[StoredReport]:
    """The earlier reports of this cluster that saw anything, newest first. Damaged ones go into `notices`."""
    for at, path in reversed(stored(reader.host.name).items()):
        try:
            kept = load(path)
        except EskitError as error:
            if notices is not None:
                notices.append(f"Left out: {error.message} {error.hint}")
            continue
        identity = optional(read_identity, reader)
        if at < reader.now and kept.cluster_uuid == (identity.uuid if identity else None) and not kept.blind:
            yield kept


def _index_settings(reader: Reader) -> list[tuple[dict[str, Any], list[str]]] | None:
    if (by_index := optional(read_index_settings, reader)) is None:
        return None
    values: dict[str, dict[str, Any]] = {}
    names = defaultdict(list)
    for name, settings in by_index.items():
        chosen = {key: value for key, value in settings.items() if not key.startswith(_OWN)}
        values[alike := str(chosen)] = chosen
        names[alike].append(name)
    return [(values[alike], names[alike]) for alike in values]


def _folder(host: str) -> Path:
    return files.state_dir() / "reports" / host


def stored(host: str) -> dict[datetime, Path]:
    """Oldest first."""
    paths = sorted(_folder(host).glob(f"{'[0-9]' * 8}T{'[0-9]' * 6}.{'[0-9]' * 6}.json.gz"))
    return {
        datetime.strptime(path.name.removesuffix(".json.gz"), _STAMP).replace(tzinfo=UTC): path
        for path in paths
    }


def keep(host: str, kept: StoredReport) -> None:
    with files.replacing(_folder(host) / f"{kept.captured_at:{_STAMP}}.json.gz") as file:
        file.write(gzip.compress(to_json(kept).encode()))
    with files.locked(_folder(host) / "reports"):
        reports = stored(host)
        while len(reports) > 1 and (
            len(reports) > MOST_REPORTS or sum(path.stat().st_size for path in reports.values()) > MOST_BYTES
        ):
            reports.pop(_least_missed(list(reports))).unlink()


def _least_missed(times: list[datetime]) -> datetime:
    """Thin out where reports lie closest for their age, so that one a minute does not push out yesterday's."""
    inner = range(1, len(times) - 1)
    place = min(inner, key=lambda n: (times[n + 1] - times[n - 1]) / (times[-1] - times[n - 1]), default=0)
    return times[place]


def load(path: Path) -> StoredReport:
    try:
        with gzip.open(path) as file:
            record = files.read_stored(file, path)
        files.check_format(path, record["version"], FORMAT)
        return TypeAdapter(StoredReport).validate_python(record)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zlib.error):
        raise EskitError(f"The kept report {path} is damaged.", "Remove that file.") from None
