"""`eskit cache export`. It writes a file of the person's choosing, so it is no tool for a model."""

import zipfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated

from eskit.base.errors import Refused, Unreachable
from eskit.base.files import expanded
from eskit.changes.plan import Risk
from eskit.cluster.readers import cache, capture
from eskit.cluster.readers.opening import verify_cluster_identity
from eskit.commands.shared.captures import fetch_everything
from eskit.registry.caller import Caller
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class Export:
    host: str
    file: str
    captured_at: datetime
    size_bytes: int


@operation(
    "cache export",
    Risk.READ,
    example="eskit cache export incident.zip",
    is_tool=False,
    options=["cached", "bundle"],
)
def cache_export(caller: Caller, file: Annotated[str, "The zip to write."]) -> Export:
    """Write the cluster's state to a bundle, from which a colleague gets the same report with --bundle.

    It holds no credentials and no documents, but it does hold names, settings and node addresses.
    """
    path, host = expanded(file), caller.find_host(caller.host)
    if path.exists() and not _is_export(path):
        raise Refused(f"{path} exists, and is not an earlier export.", "Choose another name.")
    try:
        reader = caller.open_reader()
        verify_cluster_identity(reader)
    except Unreachable as error:
        if not cache.path_of(host).exists():
            raise
        caller.warn(f"{error.message} Exporting the cache instead.")
        reader = cache.load(host)
    fetch_everything(reader)
    capture.save(reader, path)
    caller.pass_on_notices(reader)
    return Export(host.name, str(path), reader.now, path.stat().st_size)


def _is_export(path: Path) -> bool:
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return path.is_file() and path.stat().st_size == 0
    with zipfile.ZipFile(path) as archive:
        return capture.MANIFEST in archive.namelist()
