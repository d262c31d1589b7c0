"""What the repo commands share: the row of a listing, and the steps that unregister and verify."""

from dataclasses import dataclass
from typing import Annotated, Any

from eskit.base.errors import ServerError
from eskit.base.text import count, some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Step, Target
from eskit.cluster.model.mounts import mounted_from
from eskit.cluster.model.snapshots import Repository, read_repositories, read_snapshots
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, path

RepoName = Annotated[str, "The repository."]


@dataclass(frozen=True)
class RepoRow:
    name: str
    type: str
    location: str
    read_only: bool


def repo_row(repo: Repository) -> RepoRow:
    return RepoRow(repo.name, repo.type, repo.location, repo.read_only)


def unregister_step(repo: Repository) -> Step:
    return Step(
        f"Unregister {repo.name}",
        Request("DELETE", path("/_snapshot/{}", repo.name)),
        expect(repo_unregistered, name=repo.name),
        guard=expect(repo_removable, name=repo.name, type=repo.type, settings=repo.settings),
        previous={"type": repo.type, **repo.settings},
    )


def verify_step(name: str) -> Step:
    request = Request("POST", path("/_snapshot/{}/_verify", name))
    return Step(f"Verify {name} on every node", request, expect(repo_verified, name=name), repeatable=True)


def repo_target(repo: Repository) -> Target:
    # No UUID: the server fills that in at the first listing, so it can appear between two plans.
    return Target("repository", repo.name, note=f"{repo.type}, {repo.location}")


@condition("repos.unregistered")
def repo_unregistered(reader: Reader, reply: Reply, name: str) -> Verdict:
    if name in read_repositories(reader):
        return Verdict("absent", f"A repository named {name} is registered.")
    return Verdict("done")


@condition("repos.registered")
def repo_registered(reader: Reader, reply: Reply, name: str, type: str, settings: dict[str, Any]) -> Verdict:
    found = read_repositories(reader).get(name)
    if not found:
        return Verdict("absent", f"There is no repository named {name}.")
    if (found.type, found.settings) != (type, settings):
        return Verdict("failed", f"Repository {name} is registered with other settings.")
    return Verdict("done")


@condition("repos.removable")
def repo_removable(reader: Reader, reply: Reply, name: str, type: str, settings: dict[str, Any]) -> Verdict:
    """It is still the same repository, and no index lives in it."""
    verdict = repo_registered(reader, reply, name, type, settings)
    if verdict.state != "done":
        return verdict
    if mounted := mounted_from(reader, read_repositories(reader)[name]):
        return Verdict("failed", f"Mounted from {name}: {some(mounted)}.")
    return Verdict("done")


@condition("repos.verified")
def repo_verified(reader: Reader, reply: Reply, name: str) -> Verdict:
    # A disabled repository passes the server's own test, and fails a listing.
    try:
        holds = count(len(read_snapshots(reader, name)), "snapshot")
    except ServerError as error:
        return Verdict("failed", f"Its snapshots cannot be listed. {error.message}")
    if not reply or not reply.get("nodes"):
        return Verdict("unknown", "It can be listed, but only the reply tells whether every node reaches it.")
    return Verdict("done", f"Verified on {count(len(reply['nodes']), 'node')}. It holds {holds}.")
