"""The indices that belong to the server or to Elastic's products. Most reads of one log a deprecation warning."""

import re

from eskit.cluster.readers.reader import Reader, parser

# Before version 8, the server does not say which they are.
_KNOWN = re.compile(
    r"\.(tasks|security(-.*)?|kibana(_.*)?|async-search|apm-(agent-configuration|custom-link)|fleet-.*"
    r"|geoip_databases|watches(-.*)?|triggered_watches(-.*)?|transform-internal-.*|ml-(config|meta|inference-.*)"
    r"|logstash|enrich-.*|reporting-.*|snapshot-blob-cache)"
)


@parser
def read_system_indices(reader: Reader) -> list[str]:
    return sorted(
        index["name"]
        for index in reader.get("resolve")["indices"]
        if "system" in index["attributes"] or _KNOWN.fullmatch(index["name"])
    )
