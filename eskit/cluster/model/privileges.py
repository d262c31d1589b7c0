"""What the account may do, asked before a job that could not stop halfway."""

from collections.abc import Sequence

from eskit.base.errors import EskitError
from eskit.cluster.model.identity import read_identity
from eskit.cluster.readers.reader import Reader, parser


def lacking_privileges(reader: Reader, index: str, privileges: Sequence[str]) -> list[str]:
    """Those that Elasticsearch says the account lacks. Where it cannot be asked, the request will tell."""
    if not (reader.live and reader.host.logs_in and read_identity(reader).is_elasticsearch()):
        return []
    try:
        return _read_lacking(reader, index, *privileges)
    except EskitError:
        return []  # the login may be a proxy's, before a cluster with no security


@parser
def _read_lacking(reader: Reader, index: str, *privileges: str) -> list[str]:
    granted = reader.get("privileges", index, *privileges)["index"][index]
    return [privilege for privilege in privileges if not granted[privilege]]
