"""What the server would delete under a changed policy."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from eskit.base.errors import EskitError
from eskit.base.text import count, some
from eskit.cluster.inference.coverage import backup_note, read_covers
from eskit.cluster.inference.expiry import expiry_under
from eskit.cluster.inference.unseen import unseen_note
from eskit.cluster.model.definitions import ILM_POLICY, SLM_POLICY
from eskit.cluster.model.indices import Index, read_indices
from eskit.cluster.model.lifecycle import read_under_policies
from eskit.cluster.model.snapshot_policies import parse_slm
from eskit.cluster.model.snapshots import read_repositories, read_snapshots
from eskit.cluster.readers.reader import Reader, parsing
from eskit.commands.shared.definitions.forms import comparable
from eskit.commands.shared.selection import contents

MOST_NAMED = 20


@dataclass
class Outlook:
    due: list[str] = field(default_factory=list)  # deleted at the server's next run
    newly_due: list[str] = field(default_factory=list)  # those of them that the present policy keeps for now
    indices: list[Index] = field(default_factory=list)  # the due ones, unless they are snapshots
    loses: str = ""
    notes: list[str] = field(default_factory=list)


def outlook(cluster: Reader, kind: str, name: str, before: Any, after: Any) -> Outlook:
    """Raises if what the policy governs cannot be read."""
    with parsing(cluster, f"what the {kind} {name} governs"):
        if kind == ILM_POLICY and after:
            return _of_indices(cluster, name, before, after)
        if kind == SLM_POLICY and after and after.get("retention"):
            return _of_snapshots(cluster, name, before, after)
    return Outlook()


def _of_indices(cluster: Reader, name: str, before: Any, after: Any) -> Outlook:
    policy = comparable(ILM_POLICY, after)["policy"]
    if "delete" not in policy["phases"].get("delete", {}).get("actions", {}):
        return Outlook(notes=[f"The lifecycle policy {name} deletes no index."])
    managed, indices = read_under_policies(cluster), read_indices(cluster)
    if managed.gaps:
        raise EskitError(managed.gaps[0])
    found = Outlook()
    sooner: list[tuple[datetime, str]] = []
    undated = []
    for one in managed.indices.values():
        if one.policy != name:
            continue
        new = expiry_under(cluster, one, policy)
        old = expiry_under(cluster, one, before["policy"]).at if before else None
        if new.unknown or one.index not in indices:
            raise EskitError(f"For {one.index}, {new.note or 'the account may not see it'}.")
        if new.at and new.at <= cluster.now:
            found.due.append(one.index)
            if not old or old > cluster.now:
                found.newly_due.append(one.index)
        elif new.at and (not old or new.at < old):
            sooner.append((new.at, one.index))
        elif not new.at and not new.never:
            undated.append(f"{one.index} ({new.note})")
    found.indices = [indices[index] for index in found.due]
    if found.due:
        found.loses = _loss(cluster, name, found.indices)
    else:
        found.notes.append(f"The lifecycle policy {name} deletes no index at once.")
    for at, index in sorted(sooner)[:MOST_NAMED]:
        found.notes.append(
            f"{name} would delete {index} sooner, from {at:%Y-%m-%d}: {backup_note(cluster, index)}."
        )
    if len(sooner) > MOST_NAMED:
        found.notes.append(f"{name} would delete {len(sooner) - MOST_NAMED:,} more sooner, after those.")
    if undated:
        found.notes.append(f"Under {name}, there is no date yet for {some(undated)}.")
    found.notes += filter(None, [unseen_note(cluster, ["*"], hidden=True)])
    return found


def _loss(cluster: Reader, policy: str, due: list[Index]) -> str:
    covers = read_covers(cluster)
    unsaved = [index.name for index in due if not covers[index.name].backed_up]
    backups = f"Not known to be backed up: {some(unsaved, 10)}." if unsaved else "A snapshot holds each."
    names = some((index.name for index in due), 10)
    return f"{contents(due)}, once ILM next runs {policy} and deletes {names}. {backups}"


def _of_snapshots(cluster: Reader, name: str, before: Any, after: Any) -> Outlook:
    def expired(body: Any) -> list[str]:
        if not body or body["repository"] not in read_repositories(cluster):
            return []
        policy = parse_slm(name, {"policy": comparable(SLM_POLICY, body)})
        return [one.ref for one in policy.expired(read_snapshots(cluster, policy.repo), cluster.now)]

    already = set(expired(before))
    due = [ref for ref in expired(after) if ref not in already]
    loses = f"{count(len(due), 'snapshot')}, once SLM next applies the retention of {name}: {some(due, 10)}."
    return Outlook(due, due, loses=loses if due else "")
