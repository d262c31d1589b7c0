"""`eskit repo create`."""

import posixpath
import re
from dataclasses import replace
from typing import Annotated, Literal

from eskit.base.errors import Refused, UsageError
from eskit.changes.conditions import expect
from eskit.changes.plan import Plan, Risk, Step
from eskit.cluster.model.allocation import entries
from eskit.cluster.model.settings import Setting, read_node_files
from eskit.cluster.model.snapshots import Repository, read_repositories, read_snapshots
from eskit.cluster.readers.reader import Reader, optional
from eskit.cluster.requests import Request, path
from eskit.commands.shared.assignments import Assignments, parse_assignments
from eskit.commands.shared.repos import (
    RepoName,
    repo_registered,
    repo_target,
    repo_unregistered,
    unregister_step,
    verify_step,
)
from eskit.registry.declaration import operation

_PLACE = {"fs": "location", "s3": "bucket", "gcs": "bucket", "azure": "container"}


@operation(
    "repo create",
    Risk.MODIFY,
    example="eskit repo create backups --type s3 --bucket es-backups --base-path prod",
)
def repo_create(
    cluster: Reader,
    name: RepoName,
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
        same_place = _storage(cluster, other) == _storage(cluster, wanted)
        if same_place and not (other.read_only or wanted.read_only):
            message = f"Repository {other.name} already writes to {other.location}; two writers corrupt it."
            raise Refused(message, "Choose another place, or add --readonly.")
    # Left to verify by itself, the server keeps a repository that fails. Here it is taken back.
    register = Step(
        f"Register {name}",
        Request("PUT", path("/_snapshot/{}?verify=false", name), {"type": type, "settings": wanted.settings}),
        expect(repo_registered, name=name, type=type, settings=wanted.settings),
        guard=expect(repo_unregistered, name=name),
    )
    steps = [replace(register, undo=unregister_step(wanted)), verify_step(name)]
    return Plan(f"Create repository {name}", [repo_target(wanted)], steps, rollback=True)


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
