"""Remembering which cluster each host name stood for, to notice when it stands for another."""

import json
from contextlib import suppress
from pathlib import Path

from eskit.base import files
from eskit.base.errors import EskitError, Refused
from eskit.cluster.model.identity import Identity
from eskit.config import Host

FORMAT = 1


def _path(host: Host) -> Path:
    return files.state_dir() / "clusters" / f"{host.name}.json"


def _load(host: Host) -> dict[str, str]:
    """`trusted` is the UUID of the cluster that may be changed, and `seen` that of the last to answer."""
    try:
        with _path(host).open("rb") as file:
            record: dict[str, str] = files.read_stored(file, _path(host))
        version = record["version"]
    except OSError:
        return {}
    except (ValueError, KeyError, TypeError, EskitError):
        return {"damaged": f"{_path(host)} is damaged, so host {host.name} may point at another cluster."}
    files.check_format(_path(host), version, FORMAT)
    return record


def _save(host: Host, trusted: str | None, seen: str | None) -> None:
    with files.replacing(_path(host)) as file:
        file.write(json.dumps({"version": FORMAT, "trusted": trusted, "seen": seen}).encode())


def trust(host: Host, identity: Identity) -> None:
    _save(host, identity.uuid, identity.uuid)


def forget(host: Host) -> None:
    _path(host).unlink(missing_ok=True)


def last_seen(host: Host) -> str | None:
    return _load(host).get("seen")


def notice(host: Host, identity: Identity) -> str:
    """Note the cluster that answered. Returns a warning if it is not the one that was there first."""
    record = _load(host)
    if "damaged" in record:
        return record["damaged"]
    trusted = record.get("trusted") or identity.uuid
    if identity.uuid and identity.uuid != record.get("seen"):
        with suppress(EskitError):  # reads still work when the home folder cannot be written
            _save(host, trusted, identity.uuid)
    if identity.uuid in (trusted, None):
        return ""
    return (
        f"Host {host.name} now points at another cluster: {identity.name} ({identity.uuid}, was {trusted})."
    )


def require_same(host: Host, identity: Identity) -> None:
    if warning := notice(host, identity):
        raise Refused(warning, f"If that is meant, run `eskit host trust {host.name}`, and try again.")
