"""`eskit repo list`."""

from eskit.base.data import Listing
from eskit.changes.plan import Risk
from eskit.cluster.model.snapshots import read_repositories
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.repos import RepoRow, repo_row
from eskit.registry.declaration import operation


@operation(
    "repo list", Risk.READ, example="eskit repo list", agent=True, columns="name type read_only location"
)
def repo_list(cluster: Reader) -> Listing[RepoRow]:
    """List the snapshot repositories, and where each keeps its files."""
    rows = [repo_row(repo) for repo in read_repositories(cluster).values()]
    note = "" if rows else "No repository is registered. `eskit repo create` adds one."
    return Listing(rows, [note], {"repositories": len(rows)})
