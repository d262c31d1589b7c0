"""System indices in snapshots. Elasticsearch saves and restores them by feature, never by name."""

from collections.abc import Sequence
from typing import Annotated

from eskit.base.errors import NotAvailable, NotFound, Refused, did_you_mean
from eskit.base.text import matcher, some
from eskit.changes.conditions import expect
from eskit.changes.plan import NO_INDEX, Effect, Impact, Request, Step, Target, path
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.settings import read_states
from eskit.cluster.model.snapshots import Snapshot, read_features
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.selection import refuse_kept, split_names
from eskit.commands.shared.snapshots.restoring import GLOBAL_STATE
from eskit.outcomes import restore

Features = Annotated[Sequence[str], "The system indices of a feature, such as security; or a pattern."]


def features_to_save(cluster: Reader, names: Sequence[str]) -> list[str]:
    if not (names := split_names(names)):
        return []
    if not read_identity(cluster).is_elasticsearch(7, 12):
        raise NotAvailable("This server has no feature states.", "Save its system indices with --hidden.")
    # Listing them takes the privilege manage, and taking a snapshot does not.
    has_pattern = any("*" in name for name in names)
    known = read_features(cluster) if has_pattern else optional(read_features, cluster)
    return sorted(names) if known is None else _matching(names, known, "The server has")


def features_to_restore(snapshot: Snapshot, features: Sequence[str], indices: Sequence[str]) -> list[str]:
    """Those that are named, and those of the system indices that are."""
    held = sorted(set(snapshot.feature_of.values()))
    by_index = [snapshot.feature_of[name] for name in indices if name in snapshot.feature_of]
    return _matching([*split_names(features), *by_index], held, f"{snapshot.ref} holds")


def _matching(patterns: Sequence[str], known: Sequence[str], holder: str) -> list[str]:
    for pattern in patterns:
        if not any(map(matcher([pattern]).match, known)):
            hint = did_you_mean(pattern, known, f"{holder}: {some(known, 30) or 'none'}.")
            raise NotFound(f"{holder} no feature state '{pattern}'.", hint)
    return list(filter(matcher(patterns).match, known))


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
        expect(restore.features_restored, ref=snapshot.ref, uuids=uuids),
        guard=expect(restore.as_planned, uuids=uuids),
        loses=" ".join(loses),
        long=True,
        impacts=[Impact(Effect.OVERWRITTEN, list(present))],
    )
    targets = [
        Target("index", name, uuid, f"system index, of feature state {snapshot.feature_of[name]}")
        for name, uuid in uuids.items()
    ]
    return targets, step
