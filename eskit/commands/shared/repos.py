"""Looking at repositories, registering them and unregistering them."""

import posixpath
import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Any, Literal

from eskit.base.data import Listing, fields_of
from eskit.base.errors import EskitError, Refused, UsageError
from eskit.base.text import count, some
from eskit.changes.conditions import expect
from eskit.changes.plan import Plan, Request, Risk, Step, Target, path
from eskit.cluster.model.allocation import entries
from eskit.cluster.model.mounts import mounted_from
from eskit.cluster.model.settings import Setting, read_node_files
from eskit.cluster.model.snapshots import Repository, read_repositories, read_snapshots
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.assignments import Assignments, parse_assignments
from eskit.commands.shared.snapshots.names import one_repo
from eskit.outcomes import repos
from eskit.registry.declaration import operation

Name = Annotated[str, "The repository."]
_PLACE = {"fs": "location", "s3": "bucket", "gcs": "bucket", "azure": "container"}


@dataclass(frozen=True)
class RepoRow:
    name: str
    type: str
    location: str
    read_only: bool


@dataclass(frozen=True)
class RepoDetail(RepoRow):
    uuid: str | None
    snapshots: int | None
    newest_complete: str | None
    newest_complete_at: datetime | None
    problem: str | None  # why its snapshots cannot be listed
    settings: dict[str, Any]


def _row(repo: Repository) -> RepoRow:
    return RepoRow(repo.name, repo.type, repo.location, repo.read_only)


@operation(Risk.READ, example="eskit repo list", agent=True, columns="name type read_only location")
def repo_list(cluster: Reader) -> Listing[RepoRow]:
    """List the snapshot repositories, and where each keeps its files."""
    rows = [_row(repo) for repo in read_repositories(cluster).values()]
    note = "" if rows else "No repository is registered. `eskit repo create` adds one."
    return Listing(rows, [note], {"repositories": len(rows)})


@operation(Risk.READ, example="eskit repo show backups", agent=True)
def repo_show(cluster: Reader, name: Name) -> RepoDetail:
    """Show one repository: its settings, whether it can be read, and its newest complete snapshot."""
    repo = one_repo(cluster, name)
    try:
        snapshots, problem = read_snapshots(cluster, name), None
    except EskitError as error:
        snapshots, problem = [], error.message
    newest = next((found for found in reversed(snapshots) if found.state == "SUCCESS"), None)
    return RepoDetail(
        **fields_of(_row(repo)),
        uuid=repo.uuid,
        snapshots=None if problem else len(snapshots),
        newest_complete=newest.name if newest else None,
        newest_complete_at=newest.started_at if newest else None,
        problem=problem,
        settings=dict(sorted(repo.settings.items())),
    )


@operation(Risk.MODIFY, example="eskit repo create backups --type s3 --bucket es-backups --base-path prod")
def repo_create(
    cluster: Reader,
    name: Name,
    *,
    type: Annotated[Literal["fs", "s3", "gcs", "azure"], "The kind of storage."] = "fs",
    location: Annotated[str | None, "fs: a folder under path.repo, shared by every node."] = None,
    bucket: Annotated[str | None, "s3 and gcs: the bucket."] = None,
    container: Annotated[str | None, "azure: the container."] = None,
    base_path: Annotated[str | None, "The path within the bucket or container."] = None,
    client: Annotated[str | None, "The client whose credentials are in the nodes' keystores."] = None,
    readonly: Annotated[bool, "Only restore from it, as when another cluster writes to it."] = False,
    setting: Assignments = (),
) -> Plan:
    """Register a snapshot repository, and verify that every node reaches it.

    An existing one is never replaced. Credentials belong in the nodes' keystores, not in a setting.
    """
    if not re.fullmatch(r'[^\s\\/*?"<>|,#_-][^\s\\/*?"<>|,#]*', name):
        hint = 'Use no space and none of \\ / * ? " < > | , #, and do not start with _ or -.'
        raise UsageError(f"'{name}' cannot be the name of a repository.", hint)
    named = {"location": location, "bucket": bucket, "container": container, "base_path": base_path}
    named |= {"client": client, "readonly": "true" if readonly else None}
    given = [f"{key}={value}" for key, value in named.items() if value is not None]
    values = parse_assignments([*given, *setting])
    wanted = Repository(name, type, None, {key: value for key, value in values.items() if value is not None})
    _check_settings(wanted)
    if existing := read_repositories(cluster).get(name):
        if (existing.type, existing.settings) != (type, wanted.settings):
            message = (
                f"There is already a repository named {name}, with other settings ({existing.location})."
            )
            raise Refused(message, "Choose another name, or unregister it first with `eskit repo delete`.")
        read_snapshots(cluster, name)  # a broken one must not pass for done
        return Plan(f"Repository {name} is already registered with these settings.")
    for other in read_repositories(cluster).values():
        if _storage(cluster, other) == _storage(cluster, wanted) and not (
            other.read_only or wanted.read_only
        ):
            message = f"Repository {other.name} already writes to {other.location}; two writers corrupt it."
            raise Refused(message, "Choose another place, or add --readonly.")
    # Left to verify by itself, the server keeps a repository that fails. Here it is taken back.
    register = Step(
        f"Register {name}",
        Request("PUT", path("/_snapshot/{}?verify=false", name), {"type": type, "settings": wanted.settings}),
        expect(repos.registered, name=name, type=type, settings=wanted.settings),
        guard=expect(repos.unregistered, name=name),
    )
    steps = [replace(register, undo=unregister_step(wanted)), verify_step(name)]
    return Plan(f"Create repository {name}", [_target(wanted)], steps, rollback=True)


def _check_settings(repo: Repository) -> None:
    place = _PLACE[repo.type]
    foreign = set(_PLACE.values()) - {place} | ({"base_path", "client"} if repo.type == "fs" else set())
    if wrong := sorted(foreign & repo.settings.keys()):
        message = f"A repository of type {repo.type} takes no --{wrong[0].replace('_', '-')}."
        raise UsageError(message, f"Give --{place}, or another --type.")
    if not repo.settings.get(place):
        raise UsageError(f"A repository of type {repo.type} needs --{place}.", f"Add --{place}.")
    if repo.type != "fs" and "/" in repo.settings[place]:
        raise UsageError(f"--{place} takes a bare name, not a URL or a path.", "Put the path in --base-path.")


def _storage(cluster: Reader, repo: Repository) -> tuple[object, ...]:
    if repo.type == "fs":
        # A relative location counts from the first folder of path.repo.
        roots = Setting("path.repo", (optional(read_node_files, cluster) or {}).get("path.repo"), "node file")
        return repo.type, posixpath.normpath(posixpath.join(*entries(roots)[:1], repo.settings["location"]))
    return repo.type, repo.location, repo.settings.get("client", "default"), repo.settings.get("endpoint")


@operation(Risk.MODIFY, example="eskit repo verify backups", agent=True)
def repo_verify(cluster: Reader, name: Name) -> Plan:
    """Check that every node reaches a repository, and that its snapshots can be listed.

    The nodes write and remove a small test file. To test a backup itself, use `snapshot verify`.
    """
    return Plan(f"Verify repository {name}", [_target(one_repo(cluster, name))], [verify_step(name)])


@operation(Risk.DESTROY, example="eskit repo delete old-backups")
def repo_delete(cluster: Reader, name: Name) -> Plan:
    """Unregister a repository. Its files stay in the storage, out of this cluster's reach."""
    repo = one_repo(cluster, name)
    if mounted := mounted_from(cluster, repo):
        message = f"Will not delete repository {name}: it backs the searchable snapshot {some(mounted)}."
        raise Refused(message, "Delete the mounted indices first.")
    snapshots = optional(read_snapshots, cluster, name)
    if running := [found.ref for found in snapshots or () if found.state == "IN_PROGRESS"]:
        raise Refused(f"Snapshot {some(running)} is still being taken.", "Wait for it, or delete it first.")
    held = "its snapshots, which cannot be listed" if snapshots is None else count(len(snapshots), "snapshot")
    step = replace(unregister_step(repo), loses=f"Access to {held}, in {name}.")
    note = "No file is deleted: registering the same place again brings the snapshots back."
    return Plan(f"Delete repository {name}", [_target(repo)], [step], [note])


def unregister_step(repo: Repository) -> Step:
    return Step(
        f"Unregister {repo.name}",
        Request("DELETE", path("/_snapshot/{}", repo.name)),
        expect(repos.unregistered, name=repo.name),
        guard=expect(repos.removable, name=repo.name, type=repo.type, settings=repo.settings),
        previous={"type": repo.type, **repo.settings},
    )


def verify_step(name: str) -> Step:
    request = Request("POST", path("/_snapshot/{}/_verify", name))
    return Step(f"Verify {name} on every node", request, expect(repos.verified, name=name), repeatable=True)


def _target(repo: Repository) -> Target:
    # No UUID: the server fills that in at the first listing, so it can appear between two plans.
    return Target("repository", repo.name, note=f"{repo.type}, {repo.location}")
