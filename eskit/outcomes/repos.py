"""Whether repositories are registered, and work."""

from typing import Any

from eskit.base.errors import ServerError
from eskit.base.text import count, some
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.model.mounts import mounted_from
from eskit.cluster.model.snapshots import read_repositories, read_snapshots
from eskit.cluster.readers.reader import Reader


@condition("repos.unregistered")
def unregistered(reader: Reader, reply: Reply, name: str) -> Verdict:
    if name in read_repositories(reader):
        return Verdict("absent", f"A repository named {name} is registered.")
    return Verdict("done")


@condition("repos.registered")
def registered(reader: Reader, reply: Reply, name: str, type: str, settings: dict[str, Any]) -> Verdict:
    if not (found := read_repositories(reader).get(name)):
        return Verdict("absent", f"There is no repository named {name}.")
    if (found.type, found.settings) != (type, settings):
        return Verdict("failed", f"Repository {name} is registered with other settings.")
    return Verdict("done")


@condition("repos.removable")
def removable(reader: Reader, reply: Reply, name: str, type: str, settings: dict[str, Any]) -> Verdict:
    """It is still the same repository, and no index lives in it."""
    if (verdict := registered(reader, reply, name, type, settings)).state != "done":
        return verdict
    if mounted := mounted_from(reader, read_repositories(reader)[name]):
        return Verdict("failed", f"Mounted from {name}: {some(mounted)}.")
    return Verdict("done")


@condition("repos.verified")
def verified(reader: Reader, reply: Reply, name: str) -> Verdict:
    # A disabled repository passes the server's own test, and fails a listing.
    try:
        holds = count(len(read_snapshots(reader, name)), "snapshot")
    except ServerError as error:
        return Verdict("failed", f"Its snapshots cannot be listed. {error.message}")
    if not reply or not reply.get("nodes"):
        return Verdict("unknown", "It can be listed, but only the reply tells whether every node reaches it.")
    return Verdict("done", f"Verified on {count(len(reply['nodes']), 'node')}. It holds {holds}.")
