"""The changes that were begun through eskit on this cluster, and stopped midway."""

from eskit import history
from eskit.cluster.identity import read_identity
from eskit.cluster.reader import Reader, parser
from eskit.history import Entry


@parser
def read_unfinished(reader: Reader) -> list[Entry]:
    """Newest first, with those that another eskit is still working on. A capture knows of none."""
    if not (reader.live and (uuid := read_identity(reader).uuid)):
        return []
    found = history.open_entries(cluster_uuid=uuid)
    return [entry for entry in found if entry.is_unfinished and entry.standing and not entry.undone_by]
