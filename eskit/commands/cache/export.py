"""`cache export`. It writes a file of the person's choosing, so it is no tool for a model."""

import zipfile
from pathlib import Path
from typing import Annotated

from eskit.base.errors import Refused, Unreachable
from eskit.base.files import expanded
from eskit.changes.plan import Risk
from eskit.cli.framework import reading
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import Options
from eskit.cli.render import output
from eskit.cluster.readers import cache, capture
from eskit.cluster.readers.opening import open_reader, verify_cluster_identity
from eskit.commands.shared.captures import fetch_everything


@command("cache export", Risk.READ, example="eskit cache export incident.zip", shared=("cached", "bundle"))
def export(options: Options, file: Annotated[str, "The zip to write."]) -> None:
    """Write the cluster's state to a bundle, from which a colleague gets the same report with --bundle.

    It holds no credentials and no documents, but it does hold names, settings and node addresses.
    """
    path, host = expanded(file), options.one_host()
    if path.exists() and not _is_export(path):
        raise Refused(f"{path} exists, and is not an earlier export.", "Choose another name.")
    try:
        verify_cluster_identity(reader := open_reader(host, options.cached))
    except Unreachable as error:
        if not cache.path_of(host).exists():
            raise
        output.remark(f"{error.message} Exporting the cache instead.", "yellow")
        reader = cache.load(host)
    fetch_everything(reader)
    capture.save(reader, path)
    for notice in (*reader.notices, *reader.gaps):
        output.remark(notice, "yellow")
    result = {
        "host": host.name,
        "file": str(path),
        "captured_at": reader.now,
        "size_bytes": path.stat().st_size,
    }
    reading.show(result, options)


def _is_export(path: Path) -> bool:
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return path.is_file() and path.stat().st_size == 0
    with zipfile.ZipFile(path) as archive:
        return capture.MANIFEST in archive.namelist()
