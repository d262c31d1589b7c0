"""The indicators of Elasticsearch's own health report."""

from dataclasses import dataclass

from eskit.cluster.model.identity import require_elasticsearch
from eskit.cluster.readers.reader import Reader, parser


@dataclass(frozen=True)
class Indicator:
    name: str
    status: str
    symptom: str


@parser
def read_indicators(reader: Reader) -> list[Indicator]:
    require_elasticsearch(reader, 8, 7)
    indicators = reader.get("health_report")["indicators"].items()
    return [Indicator(name, entry["status"], entry.get("symptom", "")) for name, entry in indicators]
