"""The changes that were begun through eskit on this cluster, and stopped midway."""

from eskit.changes import journal
from eskit.changes.journal import Entry
from eskit.cluster.model.identity import read_identity
from eskit.cluster.readers.reader import Reader, parser


@parser
def read_unfinished(reader: Reader) -> list[Entry]:
    """Newest first, with those that another eskit is still working on. A capture knows of none."""
    uuid = read_identity(reader).uuid if reader.live else None
    if not uuid:
        return []
    found = journal.open_entries(cluster_uuid=uuid)
    return [entry for entry in found if entry.is_unfinished and entry.standing and not entry.undone_by]
