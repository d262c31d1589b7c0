"""One node of an official image, from docker-compose.yml."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.engine import accounts
from tests.support.engine.machine import ENVIRONMENT, PROJECT, at_exit, free_ports
from tests.support.engine.server import Server


def has_docker():
    sockets = [Path("/var/run/docker.sock"), Path(ENVIRONMENT.get("HOME", "/")) / ".docker/run/docker.sock"]
    if not shutil.which("docker") or not (ENVIRONMENT.get("DOCKER_HOST") or any(map(Path.exists, sockets))):
        return False
    asked = subprocess.run(["docker", "info"], capture_output=True, timeout=60, env=ENVIRONMENT)
    return asked.returncode == 0


@contextmanager
def start_image(version, secure=False):
    [port] = free_ports(1)
    compose = ["docker", "compose", "--project-name", f"eskit-test-{port}"]
    chosen = {"ES_VERSION": version, "ES_PORT": str(port), "ES_SECURE": str(secure).lower()}
    options = {"cwd": PROJECT, "env": {**ENVIRONMENT, **chosen, "ES_PASSWORD": accounts.PASSWORD}}
    with at_exit(*compose, "down", "--volumes", "--timeout", "1", **options):
        subprocess.run([*compose, "up", "--detach"], check=True, **options)
        server = Server(f"http://127.0.0.1:{port}", "/tmp/snapshots")
        first = server.login("elastic", accounts.PASSWORD) if secure else server
        first.wait_until_up()
        if secure:
            accounts.create_over_api(first)
        yield server.login(accounts.ADMIN, accounts.PASSWORD) if secure else server
