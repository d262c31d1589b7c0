"""What only Elasticsearch has: a licence, a list of its certificates, and its own health report."""

from dataclasses import dataclass
from datetime import datetime

from eskit.base.errors import NotAvailable, ServerError
from eskit.base.units import from_millis
from eskit.cluster.model.identity import read_identity
from eskit.cluster.readers.reader import Reader, parser


@dataclass(frozen=True)
class Expiry:
    name: str
    at: datetime


@dataclass(frozen=True)
class Indicator:
    name: str
    status: str
    symptom: str


def _require(reader: Reader, *version: int) -> None:
    if not read_identity(reader).is_elasticsearch(*version):
        raise NotAvailable(f"This is not available on host {reader.host.name}: the server has no such API.")


@parser
def read_licence(reader: Reader) -> list[Expiry]:
    """Nothing, for one that never expires."""
    _require(reader)
    licence = reader.get("license")["license"]
    at = from_millis(licence.get("expiry_date_in_millis"))
    return [Expiry(licence["type"], at)] if at else []


@parser
def read_certificates(reader: Reader) -> list[Expiry]:
    """Those of the node that answers."""
    _require(reader)
    try:
        found = reader.get("certificates")
    except ServerError as error:
        if error.status != 400:
            raise
        return []  # security is off
    # A trust store that the Java runtime brings is full of other people's old certificates.
    own = [entry for entry in found if entry.get("has_private_key") or entry.get("format") == "PEM"]
    return list(dict.fromkeys(Expiry(e["subject_dn"], datetime.fromisoformat(e["expiry"])) for e in own))


@parser
def read_indicators(reader: Reader) -> list[Indicator]:
    _require(reader, 8, 7)
    indicators = reader.get("health_report")["indicators"].items()
    return [Indicator(name, entry["status"], entry.get("symptom", "")) for name, entry in indicators]
