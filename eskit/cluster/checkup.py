"""Testing the way to a host stage by stage, through the connection that every command uses."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Literal
from urllib.parse import urlsplit

from eskit.cluster.connection import NoReply, NotConnected, TlsBroke
from eskit.cluster.identity import Identity, read_identity
from eskit.cluster.live import LiveReader
from eskit.cluster.replies import LoginRejected, Rejected
from eskit.config import Host
from eskit.errors import EskitError, NotAvailable, ServerError, UsageError

STAGES = ("config", "name", "connection", "TLS", "login", "version", "privileges")
SUPPORTED = {"Elasticsearch": ((7, 17), (10,)), "OpenSearch": ((2,), (4,))}
# A read of each kind that the health report makes, and the Elasticsearch privilege that it takes.
PROBES = {
    "health": ("cluster health", "cluster privilege monitor"),
    "node_stats": ("nodes", "cluster privilege monitor"),
    "indices": ("indices", "index privilege monitor"),
    "resolve": ("aliases", "index privilege view_index_metadata"),
    "repositories": ("repositories", "cluster privilege monitor_snapshot"),
}


@dataclass(frozen=True)
class Stage:
    stage: str
    status: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    remedy: str = ""


@dataclass
class Checkup:
    stages: list[Stage] = field(default_factory=list)
    identity: Identity | None = None
    error: EskitError | None = None  # of the stage that failed
    reached: bool = False  # whether the cluster itself answered a read

    def fail(self, stage: str, error: EskitError) -> "Checkup":
        self.error = error
        self.stages.append(Stage(stage, "failed", error.message, error.hint))
        self.stages += [Stage(later, "skipped", "") for later in STAGES[STAGES.index(stage) + 1 :]]
        return self


def check(host: Host) -> Checkup:
    """Stops at the first stage that fails. Only reads are sent, and nothing is saved."""
    reader, checkup = LiveReader(host), Checkup()
    try:
        checkup.identity = read_identity(reader)
    except EskitError as error:
        # An account that may not read `/` may still read other things.
        if not _is_denied(error):
            stage = _stage_of(error)
            checkup.stages += list(_way_in(host))[: STAGES.index(stage)]
            return checkup.fail(stage, error)
    checkup.reached = checkup.identity is not None
    checkup.stages += [*_way_in(host), _version(checkup.identity)]
    return _try_reads(reader, checkup)


def _is_denied(error: EskitError) -> bool:
    return isinstance(error, ServerError) and error.status == 403 and error.kind != "cluster_block_exception"


def _stage_of(error: EskitError) -> str:
    if isinstance(error, NotConnected):
        return error.stage
    if isinstance(error, TlsBroke):
        return "TLS"
    if isinstance(error, LoginRejected):
        return "login"
    if isinstance(error, UsageError):
        return "config"
    return "connection" if isinstance(error, Rejected | NoReply) else "version"


def _way_in(host: Host) -> Iterator[Stage]:
    """What there is to say of each stage before `version`, once a request has got past it."""
    url = urlsplit(host.url[0])
    secret = host.api_key or host.password
    yield Stage("config", "ok", f"the secret comes from {secret.origin}" if secret else "no secret is needed")
    yield Stage("name", "ok", url.hostname or "")
    yield Stage("connection", "ok", host.url[0])
    if url.scheme == "https":
        yield Stage("TLS", "ok", f"chain and name verified against {host.ca_file or 'the public CAs'}")
    elif host.ca_file:
        yield Stage("TLS", "warning", "ca_file has no effect on an http:// url.", "Use https://.")
    elif secret and not _is_loopback(url.hostname or ""):
        yield Stage("TLS", "warning", "The credentials travel unencrypted.", "Use an https:// url.")
    else:
        yield Stage("TLS", "skipped", "plain HTTP")
    login = "an API key" if host.api_key else f"user {host.username}" if host.username else "none is sent"
    yield Stage("login", "ok", login)


def _is_loopback(name: str) -> bool:
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def _version(identity: Identity | None) -> Stage:
    if identity is None:
        remedy = "Changes need the cluster's identity: grant the cluster privilege monitor."
        return Stage("version", "warning", "Unknown: the account may not read `/`.", remedy)
    found = f"{identity.product} {identity.version}, cluster {identity.name}"
    oldest, too_new = SUPPORTED[identity.product]
    if oldest <= tuple(int(part) for part in identity.version.split(".")[:2] if part.isdecimal()) < too_new:
        return Stage("version", "ok", found)
    remedy = "eskit is made for Elasticsearch 7.17 to 9, and OpenSearch 2 and 3."
    return Stage("version", "warning", f"{found}: some commands may fail on this version.", remedy)


def _try_reads(reader: LiveReader, checkup: Checkup) -> Checkup:
    def attempt(source: str) -> EskitError | None:
        try:
            reader.get(source)
        except EskitError as error:
            return error
        return None

    results = list(zip(PROBES.values(), reader.each(attempt, PROBES), strict=True))
    allowed = [what for (what, _), error in results if error is None]
    denied = {what: needs for (what, needs), error in results if error and _is_denied(error)}
    broken = [error for _, error in results if error and not isinstance(error, NotAvailable)]
    checkup.reached |= bool(allowed)
    if denied:
        message = f"The account of host {reader.host.name} may not read {', '.join(denied)} (HTTP 403)."
        hint = f"Grant its role the {' and the '.join(dict.fromkeys(denied.values()))}."
        return checkup.fail("privileges", EskitError(message, hint))
    if broken:
        return checkup.fail("privileges", broken[0])
    if not allowed:
        return checkup.fail("privileges", NotAvailable("None of the reads exists there.", "Check the url."))
    checkup.stages.append(Stage("privileges", "ok", f"may read {', '.join(allowed)}; changes are not tested"))
    return checkup
