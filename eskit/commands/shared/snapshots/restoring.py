"""Steps on snapshots that several operations share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from eskit.base.errors import Refused
from eskit.base.text import count, some
from eskit.base.units import show_time
from eskit.changes.conditions import expect
from eskit.changes.plan import NO_INDEX, Request, Step, Target, batches, path
from eskit.cluster.inference.coverage import Held, held_by
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.indices import read_streams
from eskit.cluster.model.mounts import read_mounts
from eskit.cluster.model.privileges import lacking_privileges
from eskit.cluster.model.settings import LIFECYCLE_SETTINGS
from eskit.cluster.model.shard_writes import make_record
from eskit.cluster.model.snapshots import Snapshot
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.index_steps import check_new_name
from eskit.commands.shared.snapshots import taking, trial
from eskit.outcomes import restore

BLOCK_SETTINGS = tuple(
    f"index.blocks.{block}" for block in ("read", "write", "metadata", "read_only", "read_only_allow_delete")
)
PLACEMENT_SETTINGS = ("index.routing.allocation.*",)
GLOBAL_STATE = "The present persistent settings, templates, pipelines and lifecycle policies of the cluster."
# Hidden, so that no pattern of a search or a policy finds the copy.
TEMPORARY = {"index.hidden": True, "index.number_of_replicas": 0, "index.auto_expand_replicas": "false"}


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

    @property
    def new_names(self) -> dict[str, str]:
        """By the name in the snapshot, for every index, those of the data streams included."""
        names = {name: self.prefix + name for name in self.indices}
        for name, stream in sorted(self.snapshot.stream_of.items()):
            if stream in self.streams:
                # The server keeps a backing index's marker in front.
                marker = name[:4] if name.startswith((".ds-", ".fs-")) else ""
                names[name] = marker + self.prefix + name.removeprefix(marker)
        return names

    @property
    def new_streams(self) -> list[str]:
        return [self.prefix + name for name in self.streams]


def create_step(
    cluster: Reader,
    repo: str,
    name: str,
    names: Sequence[str],
    global_state: bool = False,
    retires: bool = False,
    features: Sequence[str] = (),
) -> Step:
    """Snapshot these indices and data streams. It is done only when every shard of each is there."""
    mark = cluster.now.isoformat()
    metadata: dict[str, Any] = {"taken_by": "eskit", "planned_at": mark}
    if cluster_uuid := read_identity(cluster).uuid:
        metadata["cluster"] = cluster_uuid
    if retires:
        metadata["retires"] = True
    if record := cluster.as_first_planned(("writes", *names), lambda: _record(cluster, names)):
        metadata["writes"] = record
    body = {
        "indices": list(names) or NO_INDEX,
        "include_global_state": global_state,
        "partial": False,
        "metadata": metadata,
    }
    if features:
        body["feature_states"] = list(features)
    return Step(
        f"Snapshot {some([*names, *(f'feature state {one}' for one in features)])} to {repo}/{name}",
        Request("PUT", path("/_snapshot/{}/{}", repo, name), body),
        expect(taking.taken, repo=repo, name=name, mark=mark, names=list(names), features=features),
        long=True,
    )


def _record(cluster: Reader, names: Sequence[str]) -> str:
    streams = read_streams(cluster)
    members = [member for name in names if name in streams for member in streams[name].members]
    return make_record(cluster, [*names, *members])


def delete_snapshot_steps(
    cluster: Reader, chosen: Sequence[Snapshot], elsewhere: dict[Held, Snapshot]
) -> list[Step]:
    """One step for each, which counts on the snapshots in `elsewhere`. One that backs a mount is refused."""
    steps = []
    for snapshot in chosen:
        if mounted := [mount.index for mount in read_mounts(cluster) if mount.snapshot_uuid == snapshot.uuid]:
            message = f"Will not delete {snapshot.ref}: it backs the searchable snapshot {some(mounted)}."
            raise Refused(message, "That index has no other copy of its data. Delete it first.")
        which = {"repo": snapshot.repo, "name": snapshot.name, "uuid": snapshot.uuid}
        saved = [held for held in held_by(cluster, snapshot) if held in elsewhere]
        successors = {elsewhere[held].ref: elsewhere[held].uuid for held in saved}
        step = Step(
            f"Delete {snapshot.ref}",
            Request("DELETE", path("/_snapshot/{}/{}", snapshot.repo, snapshot.name)),
            expect(taking.deleted, **which),
            guard=expect(taking.prunable, **which, successors=successors),
            saved=sorted(map(str, saved)),
            loses=f"The backup of {some(sorted(snapshot.indices)) or 'no index'}, in {snapshot.ref}.",
            long=True,
        )
        steps.append(step)
    return steps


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
    dropped = [*LIFECYCLE_SETTINGS * (not extras.keep_lifecycle), *PLACEMENT_SETTINGS * extras.anywhere]
    if dropped:
        body["ignore_index_settings"] = dropped
    if extras.global_state and read_identity(cluster).is_elasticsearch(7, 12):
        body["feature_states"] = ["none"]  # or it would overwrite system indices, users and roles among them
    return Step(
        f"Restore {some([*names[: len(what.indices)], *what.new_streams])} from {snapshot.ref}",
        Request("POST", path("/_snapshot/{}/{}/_restore", snapshot.repo, snapshot.name), body),
        expect(restore.restored, ref=snapshot.ref, names=names, streams=what.new_streams),
        guard=expect(restore.names_free, names=names),
        loses=GLOBAL_STATE if extras.global_state else "",
        long=True,
    )


def temporary_copies(
    cluster: Reader, snapshot: Snapshot, names: Sequence[str], purpose: str
) -> list[Restoration]:
    """These indices under names made for this plan, in lots that one request can remove."""
    prefix = f"eskit-{purpose}-{cluster.now:%Y%m%d-%H%M%S-%f}-"
    for name in names:
        check_new_name(cluster, prefix + name, inherited=True)
    # Without these, the copy would be restored, and could then be neither counted nor removed.
    if names and (lacking := lacking_privileges(cluster, prefix + names[0], ("read", "delete_index"))):
        message = f"The account lacks {' and '.join(lacking)} on the trial copies, named eskit-{purpose}-*."
        raise Refused(message, "Grant its role the index privileges read and delete_index on eskit-*.")
    lots = batches(prefix + name for name in names)
    return [Restoration(snapshot, [name.removeprefix(prefix) for name in lot], (), prefix) for lot in lots]


def drill_steps(cluster: Reader, what: Restoration, anywhere: bool = False) -> tuple[Step, Step, Step]:
    """Restore temporary copies, count their documents, and remove them."""
    ref, copies = what.snapshot.ref, list(what.new_names.values())
    remove = Step(
        f"Remove the temporary copy of {some(what.indices)}",
        Request("DELETE", path("/{}?ignore_unavailable=true", copies)),
        expect(trial.removed, names=copies),
        guard=expect(trial.ours, ref=ref, names=copies),
    )
    step = restore_step(cluster, what)
    assert step.request and step.request.body
    # A block would keep the copy from being counted, or from being removed.
    ignored = [*LIFECYCLE_SETTINGS, *BLOCK_SETTINGS, *PLACEMENT_SETTINGS * anywhere]
    body = step.request.body | {"index_settings": TEMPORARY, "ignore_index_settings": ignored}
    make = replace(
        step,
        summary=f"Restore a temporary copy of {some(what.indices)} from {ref}",
        request=replace(step.request, body=body),
        check=expect(restore.restored, ref=ref, names=copies, temporary=True),
        undo=remove,
    )
    tally = Step("Count the documents", None, expect(trial.counted, ref=ref, copies=what.new_names))
    return make, tally, remove


def snapshot_target(snapshot: Snapshot) -> Target:
    taken = f", taken {show_time(snapshot.started_at)}" if snapshot.started_at else ""
    note = f"{snapshot.state}, {count(len(snapshot.indices), 'index')}{taken}"
    return Target("snapshot", snapshot.ref, snapshot.uuid, note)
