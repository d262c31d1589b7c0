"""A real Elasticsearch or OpenSearch server for tests.

`python -m tests.support.engine [N]` starts N nodes and waits, for trying things by hand.
"""

import asyncio
import json
import os
import pwd
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

import platformdirs
import urllib3
from filelock import FileLock

PROJECT = Path(__file__).resolve().parents[2]
IS_ROOT = os.geteuid() == 0
# Fixed at import, before tests move HOME. Root's home is closed to the user that runs the nodes.
CACHE = Path("/var/cache/eskit-tests") if IS_ROOT else platformdirs.user_cache_path("eskit-tests")
START_SECONDS = 240
SUCCESS = range(200, 300)

NODE_SETTINGS = {
    "network.host": "127.0.0.1",
    # The default percentages would block writes on a large disk that is nearly full.
    "cluster.routing.allocation.disk.watermark.low": "30mb",
    "cluster.routing.allocation.disk.watermark.high": "20mb",
    "cluster.routing.allocation.disk.watermark.flood_stage": "10mb",
    # Or a node that one test put past the high watermark counts as full for a minute, and blocks new indices.
    "cluster.routing.allocation.disk.reroute_interval": "0s",
}
JVM_OPTIONS = ["-Xms512m", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:-AlwaysPreTouch"]
# The pipe on stdin closes however the tests end, even by SIGKILL, and takes the node with it.
DIE_WITH_PARENT = 'exec 3<&0; (read _ <&3; kill -s KILL 0) & exec "$0" </dev/null 3<&-'


class Server:
    """A running server, reached without any of eskit's code."""

    def __init__(self, url, repo_root):
        self.url = url.rstrip("/")
        self.repo_root = str(repo_root)
        self._http = urllib3.PoolManager(retries=False, timeout=120, maxsize=8)

    @cached_property
    def node(self):
        return min(row["name"] for row in self.get("/_cat/nodes?format=json&h=name"))

    @cached_property
    def is_opensearch(self):
        return self.get("/")["version"].get("distribution") == "opensearch"

    def request(self, method, path, body=None, expect=SUCCESS):
        """Return the parsed reply. `expect` is a status, several, or None for any."""
        reply = self._send(method, path, body)
        text = reply.data.decode()
        allowed = [expect] if isinstance(expect, int) else expect
        assert allowed is None or reply.status in allowed, f"{method} {path}: {reply.status} {text[:2000]}"
        return json.loads(text) if text and "json" in reply.headers.get("content-type", "") else text

    def status(self, method, path, body=None):
        return self._send(method, path, body).status

    def exchange(self, method, path, body=None):
        """The status, and the reply as text."""
        reply = self._send(method, path, body)
        return reply.status, reply.data.decode()

    def get(self, path):
        return self.request("GET", path)

    def create_index(self, name, docs=0, replicas=0, settings=None):
        settings = {"number_of_shards": 1, "number_of_replicas": replicas, **(settings or {})}
        self.request("PUT", f"/{_escape(name)}", {"settings": settings})
        if docs:
            lines = "".join(f'{{"index":{{}}}}\n{{"n":{n}}}\n' for n in range(docs))
            assert not self.request("POST", f"/{_escape(name)}/_bulk?refresh=true", lines)["errors"]

    def create_repo(self, name):
        """Register a repository in a folder of its own, and return the folder."""
        location = f"{self.repo_root}/{uuid.uuid4().hex}"
        self.request("PUT", f"/_snapshot/{_escape(name)}", {"type": "fs", "settings": {"location": location}})
        return location

    def index_names(self):
        rows = self.get("/_cat/indices?format=json&h=index&expand_wildcards=all")
        return sorted(row["index"] for row in rows)

    def wipe(self):
        """Return to an empty cluster, whatever a test left behind."""
        self._reset_settings()
        self.status("DELETE", "/_search/scroll/_all")
        if self.is_opensearch:
            self.status("DELETE", "/_search/point_in_time/_all")
        # Snapshots go before indices, and repositories after: either is held by a job in progress.
        repos = [_escape(name) for name in self.get("/_snapshot")]
        for repo in repos:
            self.status("DELETE", f"/_snapshot/{repo}/*")
        self.status("DELETE", "/_data_stream/*" + ("" if self.is_opensearch else "?expand_wildcards=all"))
        names = self.index_names()
        for start in range(0, len(names), 15):  # the request line is limited to 4 KB
            batch = ",".join(map(_escape, names[start : start + 15]))
            self.status("DELETE", f"/{batch}?ignore_unavailable=true")
        for repo in repos:
            self.status("DELETE", f"/_snapshot/{repo}")
        self._delete_definitions()
        left = [name for name in self.index_names() if self.is_opensearch or not name.startswith(".")]
        left += self.get("/_snapshot")
        assert not left, f"could not wipe {left}"

    def wait_until_up(self, nodes=1, check=lambda: None):
        deadline = time.monotonic() + START_SECONDS
        path = f"/_cluster/health?wait_for_nodes=ge({nodes})&timeout=2s&master_timeout=2s"
        while time.monotonic() < deadline:
            check()
            with suppress(urllib3.exceptions.HTTPError):
                # A node answers before it has recovered its state, and is red until then.
                if self.status("GET", path) == 200 and self.status("GET", "/_snapshot") == 200:
                    return
            time.sleep(0.25)
        raise TimeoutError(f"{self.url} did not come up in {START_SECONDS} s")

    def _send(self, method, path, body):
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        url = f"{self.url}/{path.lstrip('/')}"
        headers = {"Content-Type": "application/json"}
        return self._http.request(method, url, body=text and text.encode(), headers=headers)

    def _reset_settings(self):
        # Under a block, the server accepts only a request that does nothing but lift it.
        settings = self.get("/_cluster/settings?flat_settings=true")
        for scope, values in settings.items():
            for key in values:
                if key.startswith("cluster.blocks."):
                    self.status("PUT", "/_cluster/settings", {scope: {key: None}})
        if any(settings.values()):
            self.request("PUT", "/_cluster/settings", {scope: {"*": None} for scope in settings})
        for name in self.get("/_cluster/state/blocks")["blocks"].get("indices", {}):
            for block in ("metadata", "read_only", "read_only_allow_delete"):
                self.status("PUT", f"/{_escape(name)}/_settings", {f"index.blocks.{block}": False})

    def _delete_definitions(self):
        for kind in ("index_template", "component_template"):
            self._delete_own(f"/_{kind}", {t["name"]: t[kind] for t in self.get(f"/_{kind}")[f"{kind}s"]})
        for path in ("/_template", "/_ingest/pipeline"):
            self._delete_own(path, self.request("GET", path, expect=(200, 404)))
        if not self.is_opensearch:
            for path in ("/_slm/policy", "/_ilm/policy"):
                self._delete_own(path, {name: found["policy"] for name, found in self.get(path).items()})

    def _delete_own(self, path, definitions):
        for name, definition in definitions.items():
            # Elasticsearch would only put its built-in ones back.
            if not name.startswith(".") and not definition.get("_meta", {}).get("managed"):
                self.status("DELETE", f"{path}/{_escape(name)}")


class Cluster(Server):
    """OpenSearch nodes on this machine. `url` is the first node's; `urls` has each by name."""

    def __init__(self, folder, node_settings):
        self._prefix = install_opensearch()
        self._folder = folder
        self._processes = {}
        self.nodes = [own.get("node.name", f"node-{n}") for n, own in enumerate(node_settings, 1)]
        ports = free_ports(2 * len(self.nodes))
        http, transport = ports[::2], ports[1::2]
        self.urls = {name: f"http://127.0.0.1:{port}" for name, port in zip(self.nodes, http, strict=True)}
        self.node = self.nodes[0]
        super().__init__(self.urls[self.node], folder / "repos")

        shared = {**NODE_SETTINGS, "cluster.name": "eskit-test", "path.repo": [self.repo_root]}
        shared["discovery.seed_hosts"] = [f"127.0.0.1:{port}" for port in transport]
        # One voter to start with makes the first eligible node the manager, every time.
        shared["cluster.initial_cluster_manager_nodes"] = [
            name for name, own in zip(self.nodes, node_settings, strict=True) if _can_manage(own)
        ][:1]
        for n, name in enumerate(self.nodes):
            ports = {"http.port": http[n], "transport.port": transport[n]}
            self._configure(name, {**shared, **ports, "node.name": name, **node_settings[n]})
        Path(self.repo_root).mkdir()
        if IS_ROOT:
            for path in [folder, *folder.rglob("*")]:
                os.chown(path, *_nobody())

    def start(self):
        for name in self.nodes:
            self._launch(name)
        self.wait_until_up(len(self.nodes), self._check_alive)

    def stop(self):
        for name in list(self._processes):
            self.stop_node(name)

    def start_node(self, name):
        """Start a stopped node and wait until it has joined."""
        self._launch(name)
        Server(self.urls[name], self.repo_root).wait_until_up(len(self._processes), self._check_alive)

    def stop_node(self, name):
        """Kill a node, as a crash would. The others take a moment to notice."""
        process = self._processes.pop(name)
        process.stdin.close()
        process.wait()

    def wipe(self):
        super().wipe()
        for path in Path(self.repo_root).iterdir():
            shutil.rmtree(path, ignore_errors=True)

    def _configure(self, name, settings):
        home = self._folder / name
        shutil.copytree(self._prefix / "libexec/opensearch/config", home / "config")
        for part in ("logs", "tmp"):
            (home / part).mkdir()
        settings = {"path.data": str(home / "data"), "path.logs": str(home / "logs"), **settings}
        lines = [f"{key}: {json.dumps(value)}\n" for key, value in settings.items()]
        (home / "config/opensearch.yml").write_text("".join(lines))
        # The stock paths are relative to the installation, which is shared and read-only.
        options = home / "config/jvm.options"
        stock = options.read_text().replace("logs/", f"{home}/logs/")
        options.write_text("\n".join([stock, *JVM_OPTIONS, ""]))

    def _launch(self, name):
        home = self._folder / name
        env = {
            "PATH": os.defpath,
            "LC_ALL": "C.UTF-8",  # snapshots put index names in file names
            "OPENSEARCH_JAVA_HOME": str(self._prefix / "lib/jvm"),
            "OPENSEARCH_PATH_CONF": str(home / "config"),
            "OPENSEARCH_TMPDIR": str(home / "tmp"),
        }
        # OpenSearch refuses to run as root.
        user = dict(zip(("user", "group"), _nobody(), strict=True), extra_groups=[]) if IS_ROOT else {}
        with (home / "output.log").open("w") as log:
            self._processes[name] = subprocess.Popen(
                ["sh", "-c", DIE_WITH_PARENT, self._prefix / "libexec/opensearch/bin/opensearch"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=home,
                env=env,
                start_new_session=True,
                **user,
            )

    def _check_alive(self):
        for name, process in self._processes.items():
            if process.poll() is not None:
                output = (self._folder / name / "output.log").read_text()
                raise RuntimeError(f"{name} exited:\n{output[-4000:]}")


@contextmanager
def start_cluster(node_settings=({},)):
    """Run one OpenSearch node for each dict of opensearch.yml settings."""
    with tempfile.TemporaryDirectory(prefix="eskit-engine-", ignore_cleanup_errors=True) as folder:
        cluster = Cluster(Path(folder), node_settings)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


@contextmanager
def start_server():
    """The server named by ESKIT_TEST_URL, else Elasticsearch in Docker, else OpenSearch."""
    if url := os.environ.get("ESKIT_TEST_URL"):
        yield Server(url, os.environ.get("ESKIT_TEST_REPO_ROOT", "/tmp/snapshots"))
    else:
        # Asking for a version is asking for that engine: never fall back to the other one.
        docker = os.environ.get("ES_VERSION") or (
            not os.environ.get("ESKIT_TEST_OPENSEARCH") and _has_docker()
        )
        with _start_compose() if docker else start_cluster() as server:
            yield server


def install_opensearch():
    version = os.environ.get("ESKIT_TEST_OPENSEARCH") or "3.5.0"
    prefix = CACHE / f"opensearch-{version}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{prefix.name}.lock"):
        if not (prefix / "complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            java = ["openjdk=21"] if version.startswith("2.") else []
            asyncio.run(_install([f"opensearch={version}", *java], prefix))
            for missing in ("plugins", "extensions"):
                (prefix / "libexec/opensearch" / missing).mkdir(exist_ok=True)
            (prefix / "complete").touch()
    return prefix


def free_ports(count):
    """Ports below the ephemeral range, so that no connection takes one while a node starts."""
    ports = set()
    while len(ports) < count:
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", random.SystemRandom().randrange(20000, 32000)))
            ports.add(probe.getsockname()[1])
    return sorted(ports)


async def _install(specs, prefix):
    import rattler

    gateway = rattler.Gateway(cache_dir=CACHE / "repodata")
    virtual = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=virtual)
    await rattler.install(records, prefix, cache_dir=CACHE / "packages", show_progress=False)


@contextmanager
def _start_compose():
    [port] = free_ports(1)
    compose = ["docker", "compose", "--project-name", f"eskit-test-{port}"]
    options = {"cwd": PROJECT, "env": {**os.environ, "ES_PORT": str(port)}, "check": True}
    try:
        subprocess.run([*compose, "up", "--detach"], **options)
        server = Server(f"http://127.0.0.1:{port}", "/tmp/snapshots")
        server.wait_until_up()
        yield server
    finally:
        subprocess.run([*compose, "down", "--volumes", "--timeout", "1"], **options)


def _has_docker():
    sockets = [Path("/var/run/docker.sock"), Path.home() / ".docker/run/docker.sock"]
    if not shutil.which("docker") or not (os.environ.get("DOCKER_HOST") or any(map(Path.exists, sockets))):
        return False
    return subprocess.run(["docker", "info"], capture_output=True, timeout=60).returncode == 0


def _can_manage(settings):
    return "cluster_manager" in settings.get("node.roles", ["cluster_manager"])


def _nobody():
    entry = pwd.getpwnam("nobody")
    return entry.pw_uid, entry.pw_gid


def _escape(name):
    return quote(name, safe="")


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), start_cluster([{}] * count) as cluster:
        print(f"ESKIT_TEST_URL={cluster.url} ESKIT_TEST_REPO_ROOT={cluster.repo_root}", flush=True)
        while True:
            signal.pause()


if __name__ == "__main__":
    main()
