"""Testing the way to a host stage by stage, through the connection that every command uses."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from ipaddress import ip_address
from typing import Literal
from urllib.parse import urlsplit

from eskit.base.errors import EskitError, NotAvailable, ServerError, UsageError
from eskit.base.parallel import in_parallel
from eskit.cluster.model.identity import Identity, read_identity
from eskit.cluster.readers.live import LiveReader
from eskit.cluster.transport.connection import NoReply, TlsFailed
from eskit.cluster.transport.replies import LoginRejected, NotConnected, Rejected
from eskit.cluster.transport.route import Route, address_of
from eskit.config import Host

STAGES = ("config", "SSH", "name", "connection", "TLS", "login", "version", "privileges")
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
        self.stages += [
            Stage(later, "skipped", "") for later in STAGES[STAGES.index(stage) + 1 :] if later != "SSH"
        ]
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
            checkup.stages += [s for s in _way_in(host) if STAGES.index(s.stage) < STAGES.index(stage)]
            return checkup.fail(stage, error)
    checkup.reached = checkup.identity is not None
    checkup.stages += [*_way_in(host), _version(checkup.identity)]
    if len(host.url) > 1:
        checkup.stages = [_each_url(host) if s.stage == "connection" else s for s in checkup.stages]
    return _try_reads(reader, checkup)


def _each_url(host: Host) -> Stage:
    """Try every url, so that a broken spare is found before a failover needs it."""

    def ask(url: str) -> Identity | EskitError:
        try:
            return read_identity(LiveReader(host.model_copy(update={"url": [url]})))
        except EskitError as error:
            return error

    answers = dict(zip(host.url, in_parallel(ask, host.url), strict=True))
    uuids = [answer.uuid for answer in answers.values() if isinstance(answer, Identity) and answer.uuid]
    problems = []
    for url, answer in answers.items():
        if isinstance(answer, EskitError):
            if not _is_denied(answer):
                problems.append(f"{url}: {answer.message}")
        elif answer.uuid and answer.uuid != uuids[0]:
            problems.append(f"{url} leads to another cluster, {answer.name}.")
    if problems:
        return Stage("connection", "warning", " ".join(problems), "Correct it, or take it out of url.")
    return Stage("connection", "ok", ", ".join(host.url))


def fingerprint_to_pin(host: Host) -> tuple[str, str] | None:
    """Of the first url whose only fault is that no known CA signed its certificate. No request is sent."""
    from eskit.cluster.transport.tls import UnknownSigner

    route = Route(host)
    for url in host.url:
        try:
            route.open(url).close()
        except UnknownSigner:
            assert route.tls
            return route.tls.fingerprint_to_pin(partial(route.dial, url), address_of(url)[0])
        except NotConnected:
            continue
    return None


def _is_denied(error: EskitError) -> bool:
    return isinstance(error, ServerError) and error.status == 403 and error.kind != "cluster_block_exception"


def _stage_of(error: EskitError) -> str:
    if isinstance(error, NotConnected):
        return error.stage
    if isinstance(error, TlsFailed):
        return "TLS"
    if isinstance(error, LoginRejected):
        return "login"
    if isinstance(error, UsageError):
        return "config"
    return "connection" if isinstance(error, Rejected | NoReply) else "version"


def _way_in(host: Host) -> Iterator[Stage]:
    """What there is to say of each stage before `version`, once a request has got past it."""
    origins = " and ".join(dict.fromkeys(secret.origin for secret in host.secrets))
    yield Stage("config", "ok", f"the secret comes from {origins}" if origins else "it names no secret")
    if host.ssh:
        yield Stage("SSH", "ok", host.ssh)
    yield Stage("name", "ok", ", ".join(dict.fromkeys(urlsplit(url).hostname or "" for url in host.url)))
    yield Stage("connection", "ok", ", ".join(host.url) + (f" through {host.proxy}" if host.proxy else ""))
    yield _tls(host)
    logins = {
        "an API key": host.api_key,
        "a bearer token": host.bearer_token,
        "an AWS signature": host.aws,
        f"user {host.username}": host.username,
        "a client certificate": host.client_cert,
    }
    yield Stage("login", "ok", " and ".join(kind for kind, used in logins.items() if used) or "none is sent")


def _tls(host: Host) -> Stage:
    plain = [urlsplit(url).hostname or "" for url in host.url if url.startswith("http:")]
    if plain:
        for key in ("ca_file", "fingerprint", "client_cert"):
            if getattr(host, key):
                return Stage("TLS", "warning", f"{key} has no effect on an http:// url.", "Use https://.")
        logs_in = host.api_key or host.password or host.bearer_token or host.aws
        if logs_in and (host.proxy or not all(map(_is_loopback, plain))):
            return Stage("TLS", "warning", "The credentials travel unencrypted.", "Use an https:// url.")
        return Stage("TLS", "skipped", "plain HTTP")
    if not host.verify_tls:
        remedy = "Replace verify_tls = false with ca_file or fingerprint."
        return Stage("TLS", "warning", "The server's certificate is not verified.", remedy)
    if host.fingerprint:
        return Stage("TLS", "ok", "verified against the pinned fingerprint")
    return Stage("TLS", "ok", f"chain and name verified against {host.ca_file or 'the public CAs'}")


def _is_loopback(name: str) -> bool:
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def _version(identity: Identity | None) -> Stage:
    if identity is None:
        remedy = "Changes need the cluster's identity: grant the cluster privilege monitor."
        return Stage("version", "warning", "Unknown: the account may not read `/`.", remedy)
    if identity.serverless:  # the version that it claims means nothing
        return Stage("version", "ok", f"Elasticsearch Serverless, project {identity.name}")
    found = f"{identity.product} {identity.version}, cluster {identity.name}"
    oldest, too_new = SUPPORTED[identity.product]
    if oldest <= identity.numbers < too_new:
        return Stage("version", "ok", found)
    remedy = "eskit is made for Elasticsearch 7.17 to 9, and OpenSearch 2 and 3."
    return Stage("version", "warning", f"{found}: some commands may fail on this version.", remedy)


def _try_reads(reader: LiveReader, checkup: Checkup) -> Checkup:
    errors = reader.each(lambda source: reader.error_of((source,)), PROBES)
    results = list(zip(PROBES.values(), errors, strict=True))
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
    lacking = ", ".join(what for (what, _), error in results if error)
    details = [f"may read {', '.join(allowed)}"]
    if lacking:
        details.append(f"not available there: {lacking}")
    details.append("changes are not tested")
    checkup.stages.append(Stage("privileges", "ok", "; ".join(details)))
    return checkup
