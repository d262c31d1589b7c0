"""Restoring system indices, as feature states."""

from collections.abc import Sequence

from eskit.base.errors import Refused
from eskit.base.text import some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.keep_list import refuse_kept
from eskit.changes.plan import Effect, Impact, Step, Target
from eskit.cluster.model.settings import read_states
from eskit.cluster.model.snapshots import Snapshot
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import NO_INDEX, Request, path
from eskit.commands.shared.selection import split_names
from eskit.commands.shared.snapshots.features import matching_features
from eskit.commands.shared.snapshots.restoring import GLOBAL_STATE, indices_restored


def features_to_restore(snapshot: Snapshot, features: Sequence[str], indices: Sequence[str]) -> list[str]:
    """Those that are named, and those of the system indices that are."""
    held = sorted(set(snapshot.feature_of.values()))
    by_index = [snapshot.feature_of[name] for name in indices if name in snapshot.feature_of]
    return matching_features([*split_names(features), *by_index], held, f"{snapshot.ref} holds")


def restore_features(
    cluster: Reader, snapshot: Snapshot, features: Sequence[str], replace: bool, global_state: bool
) -> tuple[list[Target], Step]:
    """The server deletes every present index of the features, also one that the snapshot lacks."""
    names = sorted(name for name, feature in snapshot.feature_of.items() if feature in features)
    if broken := sorted(set(names) - set(snapshot.complete_indices)):
        message = f"{snapshot.ref} is {snapshot.state}, and lacks shards of {some(broken)}."
        raise Refused(message, "Use another snapshot.")
    present = read_states(cluster, names)
    refuse_kept(cluster, present, "replace")
    if present and not replace:
        message = f"There is already a system index named {some(present)}, and no copy can stand beside it."
        raise Refused(message, "--replace overwrites it.")
    uuids = {name: present[name].uuid if name in present else None for name in names}
    what = f"feature state {some(features, 20)}"
    loses = [f"Every present system index of {what}, with each write since the snapshot."]
    if "security" in features:
        loses.append(
            "Users, roles and API keys go back too, and the account that eskit uses may be among them."
        )
    if global_state:
        loses.append(GLOBAL_STATE)
    body = {"indices": NO_INDEX, "feature_states": list(features), "include_global_state": global_state}
    step = Step(
        f"Restore {what} from {snapshot.ref}",
        Request("POST", path("/_snapshot/{}/{}/_restore", snapshot.repo, snapshot.name), body),
        expect(features_restored, ref=snapshot.ref, uuids=uuids),
        guard=expect(as_planned, uuids=uuids),
        loses=" ".join(loses),
        long=True,
        impacts=[Impact(Effect.OVERWRITTEN, list(present))],
    )
    targets = [
        Target("index", name, uuid, f"system index, of feature state {snapshot.feature_of[name]}")
        for name, uuid in uuids.items()
    ]
    return targets, step


@condition("restore.as_planned")
def as_planned(reader: Reader, reply: Reply, uuids: dict[str, str | None]) -> Verdict:
    """Each name stands for the same index as in the plan, or still for none."""
    found = {name: state.uuid for name, state in read_states(reader, uuids).items()}
    if others := [name for name, uuid in uuids.items() if found.get(name) != uuid]:
        return Verdict("failed", f"Deleted or made since the plan: {some(others)}.")
    return Verdict("done")


@condition("restore.features_restored")
def features_restored(reader: Reader, reply: Reply, ref: str, uuids: dict[str, str | None]) -> Verdict:
    """The system indices that had these UUIDs have given way to the snapshot's."""
    if old := [name for name, state in read_states(reader, uuids).items() if state.uuid == uuids[name]]:
        return Verdict("absent", f"Not replaced: {some(old)}.")
    return indices_restored(reader, reply, ref, list(uuids))
