"""`eskit cluster diff`."""

import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

from eskit.agent.tools.values import HIDDEN, hide_values
from eskit.base.data import Listing
from eskit.base.errors import EskitError, UsageError
from eskit.base.files import expanded, what_is_at
from eskit.base.secrets import mask_text
from eskit.base.text import count, some
from eskit.changes.plan import Risk
from eskit.cluster.model.definitions import KINDS, Key, is_built_in, plural, read_definitions
from eskit.cluster.model.indices import read_indices, read_streams
from eskit.cluster.readers.bundle.reader import LANDMARKS
from eskit.cluster.readers.opening import open_reader, verify_cluster_identity
from eskit.cluster.readers.reader import Reader, parsing
from eskit.cluster.readers.unmasked import unmasked
from eskit.cluster.requests import batches
from eskit.commands.shared.definitions.differences import Drift, differences
from eskit.commands.shared.definitions.folder import MANIFEST, read_wanted
from eskit.commands.shared.definitions.forms import MAPPING
from eskit.config import Host
from eskit.registry.caller import Caller
from eskit.registry.declaration import operation

DRIFT = 5  # the exit code, as for findings


class Drifts(Listing[Drift]):
    def without_values(self, mark: str) -> Self:
        def hidden(row: Drift, value: Any) -> Any:
            if row._in_filter and value is not None:
                return mark
            return hide_values(value, in_alias="aliases" in (row.field or ""))

        rows = [replace(row, before=hidden(row, row.before), after=hidden(row, row.after)) for row in self]
        listing = type(self)(rows, self.notes, self.totals)
        listing.exit_code = self.exit_code
        return listing


@dataclass(frozen=True)
class Side:
    label: str
    bodies: dict[Key, Any]
    counted: set[Key]  # those that matter even if the other side lacks them
    whole_kinds: list[str]  # of these, one that is not there does not exist
    gaps: list[str] = field(default_factory=list)

    def knows(self, key: Key) -> bool:
        return key in self.bodies or key[0] in self.whole_kinds


@operation(
    "cluster diff",
    Risk.READ,
    example="eskit cluster diff staging --fail-on-drift",
    agent=True,
    view="drift",
    options=["bundle", "csv"],
)
def cluster_diff(
    caller: Caller,
    other: Annotated[str, "Another host; at the command line, also a folder, a file or a bundle."],
    *,
    fail_on_drift: Annotated[bool, "Exit with 5 if anything differs."] = False,
) -> Listing[Drift]:
    """Compare templates, pipelines, policies and persistent settings with another host's, or with files.

    Before is this host, and after is the other. Between live hosts, mappings are compared too.
    """
    target = _resolve(caller, other)
    cluster = caller.open_reader()
    peer = None if isinstance(target, Path) else open_reader(target)
    theirs, notes = _of_files(other) if peer is None else (_of_cluster(peer), [])
    ours = _of_cluster(cluster)
    gaps = [*ours.gaps, *theirs.gaps]
    rows = _compare(ours, theirs)
    if peer and peer.live and cluster.live:
        try:
            rows += _compare_mappings(cluster, peer, notes)
        except EskitError as error:
            gaps.append(f"Could not compare the mappings. {error.message}")
    elif peer:
        notes.append("Mappings are compared only between live hosts.")
    for reader in filter(None, (cluster, peer)):
        caller.pass_on_notices(reader)

    differing = len({(row.kind, row.name) for row in rows})
    summary = (
        f"{count(len(rows), 'difference')} in {count(differing, 'definition')}" if rows else "No difference"
    )
    scope = " in what could be read," if gaps else ""
    summary += f"{scope} between {ours.label} (before) and {theirs.label} (after)."
    listing = Drifts(rows, [summary, *gaps, *notes], {"differences": len(rows), "complete": not gaps})
    listing.exit_code = DRIFT if rows and fail_on_drift else int(bool(gaps))
    if peer and caller.known_hosts is not None and not peer.host.ai_sees_values:
        return listing.without_values(HIDDEN)
    return listing


def _resolve(caller: Caller, word: str) -> Host | Path:
    """A path holds definitions in files. A bundle is read as a host is."""
    is_a_model = caller.known_hosts is not None  # it must not even learn whether a path exists
    if is_a_model or word.startswith("host:"):
        return caller.find_host(word.removeprefix("host:"))
    path = expanded(word)
    exists = bool(word and what_is_at(path))
    try:
        host = caller.find_host(word)
    except UsageError as error:
        if not exists:
            raise UsageError(f"'{mask_text(word)}' is no host, folder or file.", error.hint) from None
        return Host(name=path.name or word, bundle=word) if _is_bundle(path) else path
    if exists:
        hint = f"Write host:{word} for the host, or ./{word} for the path."
        raise UsageError(f"'{word}' is both a host and a path here.", hint)
    return host


def _is_bundle(path: Path) -> bool:
    if not path.is_dir():
        return path.name.endswith((".zip", ".gz", ".tgz")) or (path.is_file() and zipfile.is_zipfile(path))
    if what_is_at(path / MANIFEST):
        return False
    return any(any(path.glob(name)) or any(path.glob(f"*/{name}")) for name in LANDMARKS)


def _of_cluster(reader: Reader) -> Side:
    verify_cluster_identity(reader)
    found = read_definitions(unmasked(reader))
    label = reader.host.name
    own = {key for key, body in found.bodies.items() if not is_built_in(key, body)}
    gaps = [
        f"Could not read the {plural(kind)} of {label}, so they are not compared. {error.message}"
        for kind, error in found.unread.items()
    ]
    return Side(label, found.bodies, own, [kind for kind in KINDS if kind not in found.unread], gaps)


def _of_files(path: str) -> tuple[Side, list[str]]:
    wanted = read_wanted([path])
    bodies = {key: one.body for key, one in wanted.given.items()}
    if wanted.whole_kinds is None:
        note = f"{path} is no export, so only the definitions that it has are compared."
        return Side(path, bodies, set(bodies), []), [*wanted.notes, note]
    lacking = ", ".join(plural(kind) for kind in KINDS if kind not in wanted.whole_kinds)
    gap = f"The export could not read the {lacking}, so of these only those that it has are compared."
    return Side(path, bodies, set(bodies), wanted.whole_kinds, [gap] if lacking else []), wanted.notes


def _compare(ours: Side, theirs: Side) -> list[Drift]:
    keys = [key for key in sorted(ours.counted | theirs.counted) if ours.knows(key) and theirs.knows(key)]
    return [row for key in keys for row in differences(*key, ours.bodies.get(key), theirs.bodies.get(key))]


def _compare_mappings(cluster: Reader, peer: Reader, notes: list[str]) -> list[Drift]:
    ours, theirs = _mapped(cluster), _mapped(peer)
    for reader, only in ((cluster, ours.keys() - theirs.keys()), (peer, theirs.keys() - ours.keys())):
        if only:
            notes.append(
                f"Only on {reader.host.name}, so with no mapping to compare: {some(sorted(only), 5)}."
            )
    rows = []
    for names in batches(sorted(ours.keys() & theirs.keys())):
        before = _mappings(cluster, [ours[name] for name in names])
        after = _mappings(peer, [theirs[name] for name in names])
        for name, old, new in zip(names, before, after, strict=True):
            rows += differences(MAPPING, name, old, new)
    return rows


def _mapped(reader: Reader) -> dict[str, str]:
    """By the name of each index and data stream, the index that has its present mapping."""
    indices = {name: name for name, index in read_indices(reader).items() if not index.hidden}
    streams = read_streams(reader).items()
    return indices | {name: one.indices[-1] for name, one in streams if one.indices and not one.hidden}


def _mappings(reader: Reader, names: list[str]) -> list[dict[str, Any]]:
    reply: dict[str, Any] = {}
    for batch in batches(names):
        reply |= reader.get("mappings", ",".join(batch))
    missing = [name for name in names if name not in reply]
    if missing:
        raise EskitError(f"Host {reader.host.name} gave none for {some(missing)}.")
    with parsing(reader, "mappings"):
        return [reply[name]["mappings"] for name in names]
