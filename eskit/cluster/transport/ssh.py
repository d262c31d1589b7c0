"""A tunnel through the system's ssh. Its local ends are sockets in a folder that only this user can enter."""

import atexit
import logging
import math
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from eskit.base.text import one_line
from eskit.cluster.transport.replies import NotConnected
from eskit.config import Host
from eskit.config.addresses import ssh_parts

Address = tuple[str, int]

# The shell becomes ssh, and leaves a watcher on our pipe, which closes however eskit ends. A remote command
# could do the watching, but accounts that are only for forwarding may run none.
WATCHED = """trap '' INT; exec 3<&0
{ trap '' HUP TERM; read -r _ <&3; kill $$; rm -rf "$0"; } >/dev/null 2>&1 &
exec "$@" </dev/null 3<&-"""
OPTIONS = (
    "ClearAllForwardings=no",  # it would clear ours too, and we would wait for a socket that never comes
    "ControlPath=none",  # a shared master would keep the forwarding after we are gone
    "ExitOnForwardFailure=no",  # the user's own LocalForward may be taken by another session
    "LogLevel=INFO",  # the level at which ssh says why a forwarding failed
    "ServerAliveInterval=15",
)
# What ssh says, our words for it, and the remedy. Its own would give addresses that the model must not see.
FAILURES = (
    (
        "Could not resolve hostname",
        "the SSH server's name does not resolve",
        "Check `ssh` in the config, and your DNS or VPN.",
    ),
    (
        "IDENTIFICATION HAS CHANGED|REVOKED HOST KEY",
        "the SSH server's host key has changed, or is revoked",
        "Someone may be in between. If its admin confirms the new key, `{ssh}` shows how to replace the old.",
    ),
    (
        "Host key verification failed",
        "the SSH server's host key is not known",
        "Run `{ssh}` once, and check the key that it shows.",
    ),
    (
        r"Permission denied \(|Too many authentication failures",
        "the SSH server denied the login",
        "Check the user, and load your key with ssh-add: with no terminal, nothing can be asked. Try `{ssh}`.",
    ),
    (
        "administratively prohibited",
        "the jump host forbids forwarding",
        "Its admin can set AllowTcpForwarding and PermitOpen.",
    ),
    (
        "Connection refused",
        "the SSH server refused the connection",
        "Check that sshd runs there, and its port.",
    ),
    (
        "timed out|No route to host|is unreachable",
        "the SSH server did not answer",
        "Check your VPN, and any firewall.",
    ),
    (
        "Bad configuration option|Bad owner or permissions|bad configuration",
        "ssh cannot use its own config",
        "`{ssh}` shows why.",
    ),
    (
        "Connection (closed|reset)",
        "the SSH server closed the connection",
        "Check its port and its log. Try `{ssh}`.",
    ),
)
log = logging.getLogger("eskit")
_tunnels: dict[object, "Tunnel"] = {}
_locks: dict[object, threading.Lock] = {}


class Tunnel:
    def __init__(self, host: Host, addresses: Sequence[Address]) -> None:
        if not shutil.which("ssh"):
            message = f"Host {host.name} is reached through SSH, and there is no ssh program on the PATH."
            raise NotConnected("SSH", message, "Install OpenSSH's client (openssh-client).")
        self._host = host
        attended = bool(sys.stdin and sys.stdin.isatty())
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (it lives as long as the tunnel)
        folder = _folder_for_sockets()
        self._ends = {address: folder / str(place) for place, address in enumerate(addresses)}
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", WATCHED, folder, *self._command(attended)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self._log,
            # BatchMode does not reach the ssh of a jump host, so leave that nowhere to ask.
            start_new_session=not attended,
            env=None if attended else {**os.environ, "SSH_ASKPASS_REQUIRE": "never"},
        )
        try:
            self._wait(math.inf if attended else time.monotonic() + host.timeout + 1)
        except BaseException:
            self.close()
            raise

    def _command(self, attended: bool) -> list[str]:
        user, name, port = ssh_parts(self._host.ssh or "")
        port_option = ["-p", port] if port else []
        target = [*port_option, "--", user + name]
        options = [*OPTIONS, f"ConnectTimeout={math.ceil(self._host.timeout)}"]
        if not attended:
            options.append("BatchMode=yes")
        # In the background it would escape the watcher. Before OpenSSH 8.7, naming this option is an error.
        settings = subprocess.run(["ssh", "-NG", *target], stdin=subprocess.DEVNULL, capture_output=True)
        if b"forkafterauthentication yes" in settings.stdout:
            options.append("ForkAfterAuthentication=no")
        forwards = [f"-L{end}:[{far}]:{far_port}" for (far, far_port), end in self._ends.items()]
        return ["ssh", "-NTax", *(f"-o{option}" for option in options), *forwards, *target]

    def _wait(self, deadline: float) -> None:
        """ssh makes the sockets once it has logged in."""
        while not all(end.exists() for end in self._ends.values()):
            if not self.is_open:
                raise self._failure(self._said(0))
            if time.monotonic() > deadline:
                raise self._failure("timed out")
            time.sleep(0.005)
        time.sleep(0.005)  # from making a socket to listening on it
        log.debug("%s: SSH tunnel open", self._host.name)

    def _failure(self, said: str) -> NotConnected:
        for line in said.splitlines():
            log.debug("%s ssh: %s", self._host.name, one_line(line))
        why, hint = next(
            ((why, hint) for pattern, why, hint in FAILURES if re.search(pattern, said)),
            ("ssh ended before the tunnel was open", "--debug shows what it said. Try `{ssh}`."),
        )
        user, name, port = ssh_parts(self._host.ssh or "")
        by_hand = f"ssh {user}{name}" + (f" -p {port}" if port else "")
        return NotConnected("SSH", f"Cannot reach host {self._host.name}: {why}.", hint.format(ssh=by_hand))

    @property
    def is_open(self) -> bool:
        return self._process.poll() is None

    @property
    def mark(self) -> int:
        """How much ssh has said so far."""
        return os.fstat(self._log.fileno()).st_size

    def _said(self, since: int) -> str:
        return os.pread(self._log.fileno(), self.mark - since, since).decode(errors="replace")

    def connect(self, address: Address, timeout: float) -> socket.socket:
        end = socket.socket(socket.AF_UNIX)
        end.settimeout(timeout)
        try:
            end.connect(str(self._ends[address]))
        except OSError:
            end.close()
            raise self._failure("Connection closed") from None
        return end

    def refusal(self, name: str, since: int) -> NotConnected | None:
        """Why forwarding failed. ssh accepts every local connection, and only then logs a refusal."""
        found = re.search(r"channel \d+: open failed: (.*)", self._said(since))
        if not found:
            return None
        failed = f"Cannot connect to host {name}: the SSH server"
        if "prohibited" in found[1]:
            hint = "Its admin can allow it: AllowTcpForwarding and PermitOpen, or the key's own options."
            return NotConnected("SSH", f"{failed} forbids forwarding to it.", hint)
        hint = "The url is as seen from the SSH server: check its name and port, and that the cluster is up."
        if re.search("not known|resolution|No address", found[1]):
            return NotConnected("name", f"{failed} cannot resolve the name in its url.", hint)
        why = one_line(found[1].rpartition(": ")[2].strip())
        return NotConnected("connection", f"{failed} cannot reach its port ({why}).", hint)

    def close(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        try:
            self._process.wait(2)
        except subprocess.TimeoutExpired:
            self._process.kill()


def _folder_for_sockets() -> Path:
    """A socket's path has about 100 bytes, and ssh gives `:`, `%` and `$` in it a meaning."""
    fits = re.fullmatch(r"[\w/ .+-]{1,70}", tempfile.gettempdir(), re.ASCII)
    return Path(tempfile.mkdtemp(prefix="eskit-ssh-", dir=None if fits else "/tmp"))


def tunnel_to(host: Host, addresses: Sequence[Address]) -> Tunnel:
    """The run's one tunnel for these addresses, opened again only if it has died."""
    key = (host.ssh, *addresses)
    with _locks.setdefault(key, threading.Lock()):
        if key in _tunnels and not _tunnels[key].is_open:
            _tunnels.pop(key).close()
        if key not in _tunnels:
            _tunnels[key] = Tunnel(host, addresses)
        return _tunnels[key]


@atexit.register
def close_all() -> None:
    while _tunnels:
        _tunnels.popitem()[1].close()
