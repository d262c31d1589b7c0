"""`eskit repo verify`."""

from eskit.changes.plan import Plan, Risk
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.repos import RepoName, repo_target, verify_step
from eskit.commands.shared.snapshots.names import one_repo
from eskit.registry.declaration import operation


@operation("repo verify", Risk.MODIFY, example="eskit repo verify backups", agent=True, only_adds=True)
def repo_verify(cluster: Reader, name: RepoName) -> Plan:
    """Check that every node reaches a repository, and that its snapshots can be listed.

    The nodes write and remove a small test file. To test a backup itself, use `snapshot verify`.
    """
    return Plan(f"Verify repository {name}", [repo_target(one_repo(cluster, name))], [verify_step(name)])
