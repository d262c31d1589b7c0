"""What this machine offers to nodes: folders, ports and a user."""

import os
import pwd
import random
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

PROJECT = Path(__file__).resolve().parents[3]
IS_ROOT = os.geteuid() == 0
# Both are fixed at import, before tests move HOME and clear the proxies that a download may need.
ENVIRONMENT = dict(os.environ)
# Root's home is closed to the user that runs the nodes.
CACHE = Path(
    ENVIRONMENT.get("ESKIT_TEST_CACHE")
    or ("/var/cache/eskit-tests" if IS_ROOT else platformdirs.user_cache_path("eskit-tests"))
).absolute()
MEMORY = Path("/dev/shm")


def free_ports(count):
    """Ports below the ephemeral range, so that no connection takes one while a node starts."""
    ports = set()
    while len(ports) < count:
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", random.SystemRandom().randrange(20000, 32000)))
            ports.add(probe.getsockname()[1])
    return sorted(ports)


@contextmanager
def at_exit(*command, **options):
    """Run a command when the block ends, or when this process does, even by SIGKILL."""
    waiting = ["sh", "-c", 'read _; exec "$@"', "sh", *command]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE, start_new_session=True, **options):
        yield


@contextmanager
def scratch(in_memory=False):
    """A temporary folder. In memory, where there is room, a node's many fsyncs cost nothing."""
    roomy = in_memory and os.access(MEMORY, os.W_OK) and shutil.disk_usage(MEMORY).free > 2**31
    folder = tempfile.mkdtemp(prefix="eskit-engine-", dir=MEMORY if roomy else None)
    with at_exit("sh", "-c", 'rm -rf "$0" 2>/dev/null || { sleep 2; rm -rf "$0"; }', folder):
        yield Path(folder)


def node_user():
    """Arguments for Popen. Neither engine runs as root."""
    if not IS_ROOT:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def hand_over(folder):
    """Give a folder to the user that runs the nodes."""
    if user := node_user():
        for path in [folder, *folder.rglob("*")]:
            os.chown(path, user["user"], user["group"])
