"""When Elasticsearch's licence and certificates run out."""

from dataclasses import dataclass
from datetime import datetime

from eskit.base.errors import ServerError
from eskit.base.units import from_millis
from eskit.cluster.model.identity import require_elasticsearch
from eskit.cluster.readers.reader import Reader, parser


@dataclass(frozen=True)
class ExpiryDate:
    name: str
    at: datetime


@parser
def read_licence(reader: Reader) -> list[ExpiryDate]:
    """Nothing, for one that never expires."""
    require_elasticsearch(reader)
    licence = reader.get("license")["license"]
    at = from_millis(licence.get("expiry_date_in_millis"))
    return [ExpiryDate(licence["type"], at)] if at else []


@parser
def read_certificates(reader: Reader) -> list[ExpiryDate]:
    """Those of the node that answers."""
    require_elasticsearch(reader)
    try:
        found = reader.get("certificates")
    except ServerError as error:
        if error.status != 400:
            raise
        return []  # security is off
    # A trust store that the Java runtime brings is full of other people's old certificates.
    own = [entry for entry in found if entry.get("has_private_key") or entry.get("format") == "PEM"]
    return list(dict.fromkeys(ExpiryDate(e["subject_dn"], datetime.fromisoformat(e["expiry"])) for e in own))
