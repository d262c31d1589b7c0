"""The actions that take, restore and delete snapshots."""

import re

from eskit.base.errors import EskitError, NotFound, Refused
from eskit.base.text import some
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.indices import read_indices
from eskit.cluster.model.mounts import read_mounts
from eskit.cluster.model.snapshots import Snapshot, read_snapshots
from eskit.commands.curator.run.work import EmptyList, Work, call, with_body
from eskit.commands.shared.snapshots.names import one_repo, one_snapshot
from eskit.curator.lists import expand, select_snapshots
from eskit.curator.new_names import dated_name
from eskit.curator.values import Values


def snapshot(work: Work) -> None:
    names = work.listed()
    if not names:
        raise EmptyList("The filters leave no index.")
    indices = read_indices(work.cluster)
    why = {
        name: "it is red, so its copy would lack shards" for name in names if indices[name].health == "red"
    }
    if read_identity(work.cluster).is_elasticsearch(8):
        why |= {
            name: "it is a system index, saved only with its feature"
            for name in names
            if indices[name].system
        }
    ref = f"{work.options['repository']}/{dated_name(work.options['name'], work.cluster.now)}"
    if names := work.refusing(names, why):
        global_state = work.options["include_global_state"]
        work.changes.append(call("snapshot create", snapshot=ref, index=names, global_state=global_state))


def _listed(work: Work) -> list[Snapshot]:
    repo = one_repo(work.cluster, work.options["repository"]).name
    names = set(work.take(select_snapshots(work.cluster, repo, work.action.lists["filters"])))
    if not names:
        raise EmptyList("The filters leave no snapshot.")
    return [one for one in read_snapshots(work.cluster, repo) if one.name in names]


def delete_snapshots(work: Work) -> None:
    chosen = _listed(work)
    mounted = {mount.snapshot_uuid: mount.index for mount in read_mounts(work.cluster)}
    why = {
        one.name: f"the index {mounted[one.uuid]} is mounted from it" for one in chosen if one.uuid in mounted
    }
    if names := work.refusing([one.name for one in chosen], why):
        work.changes.append(call("snapshot delete", names=[f"{chosen[0].repo}/{name}" for name in names]))


def restore(work: Work) -> None:
    """From the named snapshot, or else from the newest that the filters leave."""
    options = work.options
    found = _listed(work)[-1]
    if options["name"]:
        found = one_snapshot(work.cluster, f"{found.repo}/{options['name']}")
    work.outcome.targets = [found.name]
    if found.state != "SUCCESS" and not options["partial"]:
        raise EskitError(f"{found.ref} is {found.state}.", "Add a state filter, or partial: true.")
    names = _indices_to_restore(work, found)
    if not names:
        return
    arguments: Values = {"snapshot": found.ref, "keep_lifecycle": True}
    arguments["aliases" if options["include_aliases"] else "no_aliases"] = True
    global_state = options["include_global_state"] and found.global_state is not False
    for part in _renamings(work, names):
        change = call("snapshot restore", **arguments, **part, global_state=global_state)
        work.changes.append(with_body(change, options["extra_settings"]))
        global_state = False


def _indices_to_restore(work: Work, found: Snapshot) -> list[str]:
    members = found.stream_of
    streams = {stream: [name for name in members if members[name] == stream] for stream in found.streams}
    patterns = work.options["indices"] or ["*"]
    try:
        names = expand(patterns, found.indices, streams, must_exist=not work.options["ignore_unavailable"])
    except NotFound as error:
        raise NotFound(f"In {found.ref}: {error.message}", "See ignore_unavailable.") from None
    if not names:
        raise NotFound(f"Nothing in {found.ref} matches the option indices.")
    why = dict.fromkeys(names - set(found.complete_indices), "the snapshot lacks some of its shards")
    system = names & found.feature_of.keys()
    return work.refusing(
        sorted(names), why | dict.fromkeys(system, "it comes back only with its feature state")
    )


def _renamings(work: Work, names: list[str]) -> list[Values]:
    """The arguments of each restore. The new names are worked out here, so that the plan has them exactly."""
    pattern, replacement = work.options["rename_pattern"], work.options["rename_replacement"]
    renamed = {name: _renamed(name, pattern, replacement) if pattern else name for name in names}
    if len(set(renamed.values())) < len(names):
        raise EskitError("rename_pattern gives several indices the same name.", "Change it.")
    by_prefix: dict[str, list[str]] = {}
    parts: list[Values] = []
    for name, new in renamed.items():
        if new.endswith(name):
            by_prefix.setdefault(new.removesuffix(name), []).append(name)
        else:
            parts.append({"index": [name], "into": new})
    taken = _to_replace(work, renamed)
    for prefix, group in by_prefix.items():
        parts.append({"index": group, "prefix": prefix, "replace": not taken.isdisjoint(group)})
    return parts


def _to_replace(work: Work, renamed: dict[str, str]) -> set[str]:
    """The server restores over a closed index, and Curator's files rely on that."""
    existing = read_indices(work.cluster)
    taken = {name: new for name, new in renamed.items() if new in existing}
    if opened := [new for new in taken.values() if existing[new].status != "close"]:
        hint = "Close it in an earlier action to replace it, or give another name with rename_pattern."
        raise Refused(f"There is already an open index named {some(opened)}.", hint)
    if stuck := [
        new for name, new in taken.items() if work.options["extra_settings"] or not new.endswith(name)
    ]:
        message = f"Will not replace {some(stuck)} with extra_settings, or by a renaming that is no prefix."
        raise Refused(message, "Delete it in an earlier action, or restore under a free name.")
    return set(taken)


def _renamed(name: str, pattern: re.Pattern[str], replacement: str) -> str:
    """The replacement is in Java's form, with $1 for a group."""

    def fill(found: re.Match[str]) -> str:
        return re.sub(r"\\(.)|\$(\d)", lambda part: part[1] or found[int(part[2])] or "", replacement)

    return pattern.sub(fill, name)
