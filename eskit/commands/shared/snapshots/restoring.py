"""Restoring indices from a snapshot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from eskit.base.text import count, one_line, some
from eskit.base.units import show_size
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Step
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.indices import read_streams
from eskit.cluster.model.recoveries import Recovery, read_primaries, read_recoveries
from eskit.cluster.model.settings import LIFECYCLE_SETTINGS, IndexState, read_cluster_settings, read_states
from eskit.cluster.model.shards import Explanation, read_explanation
from eskit.cluster.model.snapshots import Snapshot
from eskit.cluster.readers.reader import Reader, optional
from eskit.cluster.requests import Request, path

PLACEMENT_SETTINGS = ("index.routing.allocation.*",)
GLOBAL_STATE = "The present persistent settings, templates, pipelines and lifecycle policies of the cluster."
EXPLAINED = 5  # waiting shards asked about in each look
_RULES = tuple(f"routing.allocation.{rule}" for rule in ("require", "include", "exclude", "enable", "total"))


@dataclass(frozen=True)
class Extras:
    """What comes back beside the data."""

    aliases: Annotated[bool, "Bring the aliases of a renamed copy too."] = False
    no_aliases: Annotated[bool, "Bring no aliases, even under the original names."] = False
    keep_lifecycle: Annotated[bool, "Keep the lifecycle policy, which may delete old indices at once."] = (
        False
    )
    global_state: Annotated[bool, "Replace cluster settings, templates, pipelines and policies too."] = False
    anywhere: Annotated[
        bool, "Drop the indices' allocation filters and tier, as when their nodes are gone."
    ] = False

    def brings_aliases(self, prefix: str) -> bool:
        return self.aliases or not (prefix or self.no_aliases)


DATA_ONLY = Extras()


@dataclass(frozen=True)
class Restoration:
    """A part of a snapshot, and the names under which it comes back."""

    snapshot: Snapshot
    indices: Sequence[str]  # those outside the chosen data streams
    streams: Sequence[str] = ()
    prefix: str = ""
    into: str = ""  # in place of a prefix, the name of its only index

    @property
    def new_names(self) -> dict[str, str]:
        """By the name in the snapshot, for every index, those of the data streams included."""
        names = {name: self.into or self.prefix + name for name in self.indices}
        for name, stream in sorted(self.snapshot.stream_of.items()):
            if stream in self.streams:
                # The server keeps a backing index's marker in front.
                marker = name[:4] if name.startswith((".ds-", ".fs-")) else ""
                names[name] = marker + self.prefix + name.removeprefix(marker)
        return names

    @property
    def new_streams(self) -> list[str]:
        return [self.prefix + name for name in self.streams]


def restore_step(cluster: Reader, what: Restoration, extras: Extras = DATA_ONLY) -> Step:
    """Restore under names that no index has when the step begins."""
    snapshot, names = what.snapshot, list(what.new_names.values())
    body: dict[str, Any] = {
        "indices": [*what.indices, *what.streams],
        "include_aliases": extras.brings_aliases(what.prefix),
        "include_global_state": extras.global_state,
        "partial": False,
    }
    if what.prefix:
        body |= {"rename_pattern": "(?s)(.+)", "rename_replacement": what.prefix.replace("$", r"\$") + "$1"}
    if what.into:
        body |= {"rename_pattern": "(?s).+", "rename_replacement": what.into.replace("$", r"\$")}
    dropped: list[str] = []
    if not extras.keep_lifecycle:
        dropped += LIFECYCLE_SETTINGS
    if extras.anywhere:
        dropped += PLACEMENT_SETTINGS
    if dropped:
        body["ignore_index_settings"] = dropped
    if extras.global_state and read_identity(cluster).is_elasticsearch(7, 12):
        body["feature_states"] = ["none"]  # or it would overwrite system indices, users and roles among them
    return Step(
        f"Restore {some([*names[: len(what.indices)], *what.new_streams])} from {snapshot.ref}",
        Request("POST", path("/_snapshot/{}/{}/_restore", snapshot.repo, snapshot.name), body),
        expect(indices_restored, ref=snapshot.ref, names=names, streams=what.new_streams),
        guard=expect(names_free, names=names),
        loses=GLOBAL_STATE if extras.global_state else "",
        long=True,
    )


@condition("restore.names_free")
def names_free(reader: Reader, reply: Reply, names: list[str]) -> Verdict:
    """The server would restore over a closed index without a word."""
    if taken := read_states(reader, names):
        return Verdict("failed", f"Made since the plan: {some(taken)}.")
    return Verdict("done")


@condition("restore.restored")
def indices_restored(
    reader: Reader,
    reply: Reply,
    ref: str,
    names: list[str],
    streams: Sequence[str] = (),
    temporary: bool = False,
) -> Verdict:
    """Every primary of these indices has started, from this snapshot. `names_free` held before."""
    states = read_states(reader, names)
    missing = [name for name in names if name not in states or states[name].closed]
    if not missing:
        missing = [name for name in streams if name not in read_streams(reader)]
    if missing:
        return Verdict("absent", f"Not there, or closed: {some(missing)}.")
    # A snapshot's listing does not show every index of a data stream to be one.
    members = [member for name in streams for member in read_streams(reader)[name].members]
    names = [*names, *(name for name in members if name not in states and _is_restored(reader, name))]
    states = read_states(reader, names)
    primaries = read_primaries(reader, names)
    recoveries = [found for found in read_recoveries(reader, names) if found.primary]
    ours = {(found.index, found.shard): found for found in recoveries if found.source == ref}
    if others := made_otherwise(recoveries, ref):
        return Verdict("failed", f"There, but not restored from {ref}: {some(others)}.")
    waiting = [shard for shard, active in primaries.items() if not active]
    if not waiting:
        # A restart or a move erases where a shard came from, and then only the reply can vouch for it.
        unproven = sorted(set(names) - {index for index, _ in ours})
        if reply is None and unproven:
            return Verdict("unknown", f"Nothing shows whether {some(unproven)} came from {ref}.")
        return Verdict("done", f"Restored {count(len(names), 'index')}; every primary shard has started.")
    stall = ""
    for index, shard in [key for key in waiting if key not in ours][:EXPLAINED]:
        found = optional(read_explanation, reader, index, shard, True)
        if found and found.hopeless:
            why = _cause(reader, found, states[index])
            remedy = "" if temporary else f" {index} is left red: restore it again with --replace."
            if "index.routing.allocation" in why:
                remedy += " `snapshot restore --anywhere` drops that setting."
            return Verdict(
                "failed", f"Shard {shard} of {index} cannot be restored. {why.rstrip('.')}.{remedy}"
            )
        if found and found.state == "unassigned" and found.decision != "yes":
            stall = stall or f" Shard {shard} of {index} waits: {found.why}"
    started = len(primaries) - len(waiting)
    copied = show_size(sum(found.recovered_bytes for found in ours.values()))
    detail = f"{started} of {count(len(primaries), 'primary shard')} started, {copied} copied.{stall}"
    share = started + sum(ours[key].fraction for key in waiting if key in ours)
    return Verdict("working", detail, share / len(primaries))


def _is_restored(reader: Reader, name: str) -> bool:
    """A stream may have rolled over already."""
    return not any(found.type == "EMPTY_STORE" for found in read_recoveries(reader, [name]))


def made_otherwise(recoveries: Sequence[Recovery], ref: str) -> list[str]:
    """The indices that are known to have begun as something else than a restore of this snapshot."""
    beginnings = ("EMPTY_STORE", "LOCAL_SHARDS", "SNAPSHOT")
    return sorted({found.index for found in recoveries if found.type in beginnings and found.source != ref})


def _cause(reader: Reader, found: Explanation, state: IndexState) -> str:
    """Once a restore has failed, the server's explanation says little more than that it has."""
    if found.unassigned_reason == "ALLOCATION_FAILED" and found.details:
        # Without the stack frames, the chain of causes fits a message.
        lines = (line for line in found.details.splitlines() if not line.startswith("\t"))
        causes = " ".join(lines).replace("Caused by: ", "nested: ").split("nested: ")
        return one_line(causes[-1])
    objections = (item.explanation for item in found.objections if item.decider != "restore_in_progress")
    if reasons := "; ".join(dict.fromkeys(objections)):
        return one_line(reasons)
    settings = optional(read_cluster_settings, reader)
    rules = [f"{key} = {value}" for key, value in state.settings.items() if key[6:].startswith(_RULES)]
    rules += [str(one) for one in settings.under("cluster.routing.") if one.overridden] if settings else []
    suspects = f"Rules in force: {some(rules, 6)}." if rules else "Check the free disk of the data nodes."
    return f"No node may take it. {suspects}"
