"""Finding repositories, snapshots and snapshot policies by name."""

import re
from collections.abc import Sequence
from typing import Annotated

from eskit.base.errors import EskitError, NotFound, Refused, UsageError, did_you_mean
from eskit.base.text import count
from eskit.base.units import show_time
from eskit.changes.plan import Target
from eskit.cluster.model.snapshot_policies import SnapshotPolicy, read_odd_policies, read_snapshot_policies
from eskit.cluster.model.snapshots import (
    Repository,
    Snapshot,
    read_repositories,
    read_snapshot,
    read_snapshots,
)
from eskit.cluster.readers.reader import Reader

Ref = Annotated[str, "The snapshot, as REPO/NAME."]
Included = Annotated[Sequence[str], "An index, data stream or pattern. Default: all but the hidden."]
Excluded = Annotated[Sequence[str], "Leave out these names, patterns or aliases."]
_NAME = re.compile(r'[^ \\/*?"<>|,#_][^ \\/*?"<>|,#]*')
NAMED = 20  # how many names a note spells out


def split_ref(ref: str) -> tuple[str, str]:
    repo, _, name = ref.partition("/")
    if not (repo and name):
        raise UsageError(
            f"'{ref}' is not of the form REPO/NAME.", "`eskit repo list` shows the repositories."
        )
    return repo, name


def one_repo(cluster: Reader, name: str) -> Repository:
    if found := read_repositories(cluster).get(name):
        return found
    hint = did_you_mean(name, read_repositories(cluster), "`eskit repo list` shows what exists.")
    raise NotFound(f"There is no repository named '{name}'.", hint)


def writable_repo(cluster: Reader, name: str) -> Repository:
    repo = one_repo(cluster, name)
    if repo.read_only:
        raise Refused(f"Repository {name} is read-only.", "`eskit repo list` shows which are writable.")
    return repo


def one_snapshot(cluster: Reader, ref: str) -> Snapshot:
    repo, name = split_ref(ref)
    one_repo(cluster, repo)
    # The server would read other names, such as _all, as something else.
    is_valid = _NAME.fullmatch(name) and name.strip(".")
    found = read_snapshot(cluster, repo, name) if is_valid else None
    if found:
        return found
    known = (snapshot.ref for snapshot in read_snapshots(cluster, repo))
    hint = did_you_mean(ref, known, "`eskit snapshot list` shows what exists.")
    raise NotFound(f"There is no snapshot named '{ref}'.", hint)


def new_snapshot_name(cluster: Reader, repo: str, template: str) -> str:
    """The name with `{date}` and `{time}` filled in, provided that it is valid and free."""
    name = template.replace("{date}", f"{cluster.now:%Y.%m.%d}").replace("{time}", f"{cluster.now:%H%M%S}")
    if "{" in name or "}" in name:
        raise UsageError(f"'{template}' has an unknown placeholder.", "Use {date} or {time}.")
    if not _NAME.fullmatch(name) or re.search(r"\s", name) or name != name.lower() or name[0] in "-.":
        hint = (
            'Use lower case, no space and none of \\ / * ? " < > | , #, and do not start with _, - or a dot.'
        )
        raise UsageError(f"'{name}' cannot be the name of a snapshot.", hint)
    if read_snapshot(cluster, writable_repo(cluster, repo).name, name):
        hint = "Choose another name; {date} and {time} in it are filled in."
        raise Refused(f"There is already a snapshot named {repo}/{name}.", hint)
    return name


def snapshot_target(snapshot: Snapshot) -> Target:
    taken = f", taken {show_time(snapshot.started_at)}" if snapshot.started_at else ""
    note = f"{snapshot.state}, {count(len(snapshot.indices), 'index')}{taken}"
    return Target("snapshot", snapshot.ref, snapshot.uuid, note)


def one_policy(cluster: Reader, name: str) -> SnapshotPolicy:
    policies = {policy.name: policy for policy in read_snapshot_policies(cluster)}
    if name in read_odd_policies(cluster):
        raise EskitError(f"The server's entry for snapshot policy {name} has an unexpected form.")
    if name not in policies:
        hint = did_you_mean(name, policies, "`eskit snapshot policies` shows what exists.")
        raise NotFound(f"There is no snapshot policy named '{name}'.", hint)
    return policies[name]
