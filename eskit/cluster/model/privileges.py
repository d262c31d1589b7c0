"""What the account may do, asked before a job that could not stop halfway."""

from collections.abc import Sequence
from typing import Any

from eskit.base.errors import EskitError
from eskit.base.text import matcher
from eskit.cluster.model.identity import read_identity
from eskit.cluster.readers.reader import Reader, parser


def _can_ask(reader: Reader) -> bool:
    return bool(reader.live and reader.host.logs_in and read_identity(reader).is_elasticsearch())


def lacking_privileges(reader: Reader, index: str, privileges: Sequence[str]) -> list[str]:
    """Those that Elasticsearch says the account lacks. Where it cannot be asked, the request will tell."""
    if not _can_ask(reader):
        return []
    try:
        return _read_lacking(reader, index, *privileges)
    except EskitError:
        return []  # the login may be a proxy's, before a cluster with no security


@parser
def _read_lacking(reader: Reader, index: str, *privileges: str) -> list[str]:
    granted = reader.get("privileges", index, *privileges)["index"][index]
    return [privilege for privilege in privileges if not granted[privilege]]


def sees_only_part(reader: Reader, index: str) -> bool:
    """Whether Elasticsearch says that a role hides documents or fields of the index from the account."""
    if not _can_ask(reader):
        return False
    try:
        grants = _read_grants(reader)
    except EskitError:
        return False
    is_limited = False
    for grant in grants:
        is_named = bool(matcher(grant["names"]).fullmatch(index))
        if grant.get("query") or grant.get("field_security") not in (None, [], [{"grant": ["*"]}]):
            is_limited |= is_named or any(name.startswith("/") for name in grant["names"])  # a Lucene pattern
        elif is_named and {"all", "read"} & set(grant["privileges"]):
            return False
    return is_limited


@parser
def _read_grants(reader: Reader) -> list[dict[str, Any]]:
    return list(reader.get("own_privileges")["indices"])
