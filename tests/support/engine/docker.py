"""One node of an official image, from docker-compose.yml."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.engine import accounts
from tests.support.engine.machine import (
    ENVIRONMENT,
    PROJECT,
    at_exit,
    free_ports,
    hand_over,
    node_user,
    scratch,
)
from tests.support.engine.server import Server


def has_docker():
    """Whether an engine answers, and its client has Compose."""
    sockets = [Path("/var/run/docker.sock"), Path(ENVIRONMENT.get("HOME", "/")) / ".docker/run/docker.sock"]
    if not (ENVIRONMENT.get("DOCKER_HOST") or any(map(Path.exists, sockets))):
        return False
    try:
        for words in (["compose", "version"], ["info"]):
            subprocess.run(["docker", *words], check=True, capture_output=True, timeout=60, env=ENVIRONMENT)
    except (OSError, subprocess.SubprocessError):
        return False
    return True


@contextmanager
def start_image(version, secure=False):
    [port] = free_ports(1)
    compose = ["docker", "compose", "--project-name", f"eskit-test-{port}"]
    with scratch() as repos:
        hand_over(repos)
        chosen = {"VERSION": version, "PORT": port, "SECURE": str(secure).lower(), "REPO_ROOT": repos}
        chosen |= {"PASSWORD": accounts.PASSWORD, "UID": node_user().get("user", os.getuid())}
        options = {
            "cwd": PROJECT,
            "env": ENVIRONMENT | {f"ES_{key}": str(one) for key, one in chosen.items()},
        }

        def ask(*words):
            return subprocess.check_output([*compose, *words], text=True, **options)

        def check_alive():
            if ask("ps", "--status", "exited", "--quiet").strip():
                raise RuntimeError(f"Elasticsearch {version} exited:\n{ask('logs')[-4000:]}")

        with at_exit(*compose, "down", "--volumes", "--timeout", "1", **options):
            ask("up", "--detach")
            server = Server(f"http://127.0.0.1:{port}", repos)
            first = server.login("elastic") if secure else server
            first.wait_until_up(check=check_alive)
            if secure:
                accounts.create_over_api(first)
            yield server.login(accounts.ADMIN) if secure else server
