"""What each live report saw, kept so that a later one can be compared with it."""

import gzip
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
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
from eskit.health.definitions import StoredDefinitions, summarize_definitions

if TYPE_CHECKING:
    from eskit.health.diagnosis import Diagnosis

FORMAT = 1
MOST_REPORTS = 50  # for each host
MOST_BYTES = 20 * 1024**2
MOST_MISSED = 200  # nodes that have left, and whose names are carried from report to report
_STAMP = "%Y%m%dT%H%M%S.%f"
_FILE_PATTERN = "DDDDDDDDTDDDDDD.DDDDDD.json.gz".replace("D", "[0-9]")
# These differ for every index, so they are not stored.
_IDENTITY_SETTINGS = (
    "index.uuid",
    "index.provided_name",
    "index.creation_date",
    "index.version.",
    "index.history.uuid",
)


@dataclass(frozen=True)
class StoredFinding:
    id: str
    severity: str
    summary: str
    resources: list[str]


@dataclass(frozen=True)
class StoredDisk:
    free_bytes: int
    total_bytes: int
    watermarks: dict[str, int]


@dataclass(frozen=True)
class StoredNode:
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
    findings: list[StoredFinding]
    unchecked: list[str]
    nodes: list[str] | None
    disks: dict[str, StoredDisk]
    indices: list[str] | None
    cluster_settings: dict[str, Any] | None
    index_settings: list[tuple[dict[str, Any], list[str]]] | None  # each set of values, with who has it
    roster: list[StoredNode] | None = None  # the nodes, and those that earlier reports saw
    definitions: StoredDefinitions = field(default_factory=StoredDefinitions)

    @property
    def saw_nothing(self) -> bool:
        return self.nodes is None and self.indices is None and self.cluster_settings is None


def summarize(reader: Reader, diagnosis: "Diagnosis") -> StoredReport:
    identity = optional(read_identity, reader)
    nodes = optional(read_nodes, reader)
    indices = optional(read_indices, reader)
    settings = optional(read_cluster_settings, reader)
    return StoredReport(
        version=FORMAT,
        captured_at=reader.now,
        cluster_uuid=identity.uuid if identity else None,
        findings=[StoredFinding(f.id, f.severity, f.summary, list(f.resources)) for f in diagnosis.findings],
        unchecked=sorted({*diagnosis.unchecked, *(finding.id for finding in diagnosis.ignored)}),
        nodes=None if nodes is None else [node.name for node in nodes],
        disks={
            disk.node: StoredDisk(
                disk.free_bytes, disk.total_bytes, {m.level: m.free_bytes for m in disk.watermarks}
            )
            for disk in optional(read_disks, reader) or ()
        },
        indices=None if indices is None else list(indices),
        cluster_settings=settings.persistent | settings.transient if settings else None,
        index_settings=_index_settings(reader),
        roster=optional(read_roster, reader),
        definitions=summarize_definitions(reader),
    )


@parser
def read_roster(reader: Reader) -> list[StoredNode]:
    """The nodes that are here, then those that kept reports saw, the latest to leave first."""
    here = [StoredNode(n.id, n.name, n.may_be_master, n.holds_data) for n in read_nodes(reader)]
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


def _last_roster(reader: Reader) -> list[StoredNode]:
    """Reports without a roster give only names, so several of them may be needed."""
    by_name: dict[str, StoredNode] = {}
    missed_at = None
    for kept in earlier(reader):
        if kept.roster is not None:
            return kept.roster
        for name in kept.nodes or ():
            by_name.setdefault(name, StoredNode(None, name, missed_at=missed_at))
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
        uuid = identity.uuid if identity else None
        if at < reader.now and kept.cluster_uuid == uuid and not kept.saw_nothing:
            yield kept


def _index_settings(reader: Reader) -> list[tuple[dict[str, Any], list[str]]] | None:
    by_index = optional(read_index_settings, reader)
    if by_index is None:
        return None
    values: dict[str, dict[str, Any]] = {}
    names = defaultdict(list)
    for name, settings in by_index.items():
        chosen = {key: value for key, value in settings.items() if not key.startswith(_IDENTITY_SETTINGS)}
        alike = str(chosen)
        values[alike] = chosen
        names[alike].append(name)
    return [(values[alike], names[alike]) for alike in values]


def _folder(host: str) -> Path:
    return files.state_dir() / "reports" / host


def stored(host: str) -> dict[datetime, Path]:
    """Oldest first."""
    paths = sorted(_folder(host).glob(_FILE_PATTERN))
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
            reports.pop(_next_to_drop(list(reports))).unlink()


def _next_to_drop(times: list[datetime]) -> datetime:
    """Drop the report whose neighbours are closest for its age, so that frequent runs keep yesterday's."""

    def gap_left_for_its_age(n: int) -> float:
        return (times[n + 1] - times[n - 1]) / (times[-1] - times[n - 1])

    inner = range(1, len(times) - 1)
    return times[min(inner, key=gap_left_for_its_age, default=0)]


def load(path: Path) -> StoredReport:
    try:
        with gzip.open(path) as file:
            record = files.read_stored(file, path)
        files.check_format(path, record["version"], FORMAT)
        return TypeAdapter(StoredReport).validate_python(record)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zlib.error):
        raise EskitError(f"The kept report {path} is damaged.", "Remove that file.") from None
