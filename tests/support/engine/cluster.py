"""Nodes that run as processes of this machine."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.engine import accounts, catalog
from tests.support.engine.builds import install
from tests.support.engine.machine import free_ports, hand_over, node_user, scratch
from tests.support.engine.server import Server

# docker-compose.yml has the same.
NODE_SETTINGS = {
    "cluster.name": "eskit-test",
    "network.host": "127.0.0.1",
    # The default percentages would block writes on a large disk that is nearly full.
    "cluster.routing.allocation.disk.watermark.low": "30mb",
    "cluster.routing.allocation.disk.watermark.high": "20mb",
    "cluster.routing.allocation.disk.watermark.flood_stage": "10mb",
    # Or a node that one test put past the high watermark counts as full for a minute, and blocks new indices.
    "cluster.routing.allocation.disk.reroute_interval": "0s",
}
SECURITY = {"xpack.security.authc.api_key.enabled": True, "resource.reload.interval.high": "100ms"}
JVM_OPTIONS = ["-Xms512m", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:-AlwaysPreTouch"]
# The pipe on stdin closes however the tests end, even by SIGKILL, and takes the node with it.
DIE_WITH_PARENT = 'exec 3<&0; (read _ <&3; kill -s KILL 0) & exec "$0" </dev/null 3<&-'


class Cluster(Server):
    """`url` is the first node's; `urls` has each by name."""

    def __init__(self, engine, folder, data, node_settings, secure):
        self._program = "opensearch" if engine.is_opensearch else "elasticsearch"
        self._home, self._java = install(engine)
        self._folder = folder
        self._processes = {}
        self.nodes = [own.get("node.name", f"node-{n}") for n, own in enumerate(node_settings, 1)]
        ports = free_ports(2 * len(self.nodes))
        http, transport = ports[::2], ports[1::2]
        self.urls = {name: f"http://127.0.0.1:{port}" for name, port in zip(self.nodes, http, strict=True)}
        self.node = self.nodes[0]
        super().__init__(self.urls[self.node], data / "repos", *[accounts.ADMIN, accounts.PASSWORD] * secure)
        if secure and engine.major == 7:
            self.account_folders = [str(folder / name / "config") for name in self.nodes]

        shared = {**NODE_SETTINGS, "path.repo": [self.repo_root]}
        shared["discovery.seed_hosts"] = [f"127.0.0.1:{port}" for port in transport]
        # One voter to start with makes the first eligible node the master, every time.
        master = "cluster_manager" if engine.is_opensearch else "master"
        roles = [own.get("node.roles", [master]) for own in node_settings]
        eligible = [name for name, own in zip(self.nodes, roles, strict=True) if master in own]
        shared[f"cluster.initial_{master}_nodes"] = eligible[:1]
        if not engine.is_opensearch:
            shared |= {"xpack.security.enabled": secure, **(SECURITY if secure else {})}
        for n, name in enumerate(self.nodes):
            own = {"http.port": http[n], "transport.port": transport[n], "path.data": str(data / name)}
            self._configure(name, {**shared, **own, "node.name": name, **node_settings[n]})
        Path(self.repo_root).mkdir()
        hand_over(folder)
        hand_over(data)

    def start(self):
        for name in self.nodes:
            self._launch(name)
        self.wait_until_up(len(self.nodes), self._check_alive)
        if self.username and not self.account_folders:
            # The first role makes `.security`. No test should depend on whether another ran before it.
            self.request("PUT", "/_security/role/first", {})
            self.request("DELETE", "/_security/role/first")

    def stop(self):
        for name in list(self._processes):
            self.stop_node(name)

    def start_node(self, name):
        """Start a stopped node and wait until it has joined."""
        self._launch(name)
        node = Server(self.urls[name], self.repo_root, self.username, self.password)
        node.wait_until_up(len(self._processes), self._check_alive)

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
        shutil.copytree(self._home / "config", home / "config")
        for part in ("logs", "tmp"):
            (home / part).mkdir()
        settings = {"path.logs": str(home / "logs"), **settings}
        lines = [f"{key}: {json.dumps(value)}\n" for key, value in settings.items()]
        (home / f"config/{self._program}.yml").write_text("".join(lines))
        # The stock paths are relative to the installation, which is shared and read-only.
        options = home / "config/jvm.options"
        options.write_text(options.read_text().replace("logs/", f"{home}/logs/"))
        if self.username:
            accounts.write_files(home / "config", {})

    def _launch(self, name):
        home = self._folder / name
        own = {"JAVA_HOME": self._java, "PATH_CONF": home / "config", "TMPDIR": home / "tmp"}
        own["JAVA_OPTS"] = " ".join(JVM_OPTIONS)
        prefix = "OPENSEARCH" if self._program == "opensearch" else "ES"
        env = {"PATH": os.defpath, "LC_ALL": "C.UTF-8"}  # snapshots put index names in file names
        with (home / "output.log").open("w") as log:
            self._processes[name] = subprocess.Popen(
                ["sh", "-c", DIE_WITH_PARENT, self._home / "bin" / self._program],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=home,
                env=env | {f"{prefix}_{key}": str(value) for key, value in own.items()},
                start_new_session=True,
                **node_user(),
            )

    def _check_alive(self):
        for name, process in self._processes.items():
            if process.poll() is not None:
                output = (self._folder / name / "output.log").read_text()
                raise RuntimeError(f"{name} exited:\n{output[-4000:]}")


@contextmanager
def start_cluster(node_settings=({},), engine=None, secure=False):
    """Run one node for each dict of settings. `engine` is one of `catalog.LOCAL`."""
    engine = engine or catalog.local_engines()[0]
    with scratch() as folder, scratch(in_memory=True) as data:
        cluster = Cluster(engine, folder, data, node_settings, secure)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()
