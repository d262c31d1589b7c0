import io
import json
import os
import signal
import sys
from dataclasses import dataclass

import pexpect
import platformdirs
import pytest

from tests.support.engine import PROJECT
from tests.support.fake_model import FakeModel
from tests.support.proxy import Proxy

pytest_plugins = [
    "tests.support.placement",
    "tests.support.stage",
    "tests.support.backups",
    "tests.support.gateways",
]

# A background job starts with Ctrl-C ignored, and would pass that on to every eskit that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

FOREIGN_PREFIXES = ("ANTHROPIC_", "AWS_", "GOOGLE_", "XDG_")
FOREIGN_NAMES = {"ESKIT_HOST", "ESKIT_CONFIG", "NO_COLOR", "FORCE_COLOR", "COLUMNS", "LINES"}

HOSTS = """\
default_host = "test"

[hosts.prod]
url = "{url}"

[hosts.test]
url = "{url}"
protected = false
"""


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory):
    """Keep the developer's credentials, config and proxies out of every test."""
    for name in list(os.environ):
        if name.startswith(FOREIGN_PREFIXES) or name in FOREIGN_NAMES or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    for kind in ("config", "cache", "data", "state"):
        monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(home / kind))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return home


@pytest.fixture(autouse=True)
def brief_samples(monkeypatch):
    """Once a test has tripped a breaker, each report on that node would wait a second to see it rise."""
    monkeypatch.setattr("eskit.cluster.model.counters.SAMPLE_SECONDS", 0.02)


@pytest.fixture
def proxy(live):
    with Proxy(live.url) as running:
        yield running


@pytest.fixture
def model():
    with FakeModel() as running:
        yield running
    assert not running.problems, "\n".join(running.problems)


@pytest.fixture
def configure():
    def write(text):
        path = platformdirs.user_config_path("eskit") / "config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        path.chmod(0o600)
        return path

    return write


@pytest.fixture
def hosts(configure, proxy):
    """Hosts "test" (the default, writable) and "prod" (protected), both behind the proxy."""

    def write(extra=""):
        return configure(HOSTS.format(url=proxy.url) + extra + "\n")

    write()
    return write


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run eskit in this process, as a script would: stdin is not a terminal."""

    def invoke(*args, stdin=""):
        from eskit.cli.main import run

        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), encoding="utf-8"))
        capsys.readouterr()
        code = run([str(arg) for arg in args])
        return Result(code, *capsys.readouterr())

    return invoke


class Terminal(pexpect.spawn):
    def __init__(self, args, columns):
        super().__init__(
            sys.executable,
            ["-m", "eskit", *map(str, args)],
            env={**os.environ, "TERM": "xterm-256color"},
            dimensions=(50, columns),
            encoding="utf-8",
            timeout=60,
        )
        self.logfile_read = io.StringIO()

    @property
    def text(self):
        """Everything read so far, escape codes included."""
        return self.logfile_read.getvalue().replace("\r\n", "\n")

    def finish(self):
        self.expect(pexpect.EOF)
        self.wait()
        return self.exitstatus if self.signalstatus is None else 128 + self.signalstatus


@pytest.fixture
def terminal():
    """Run eskit in a pseudo-terminal, as a person would."""
    started = []

    def spawn(*args, columns=80):
        started.append(Terminal(args, columns))
        return started[-1]

    yield spawn
    for child in started:
        child.close(force=True)


@pytest.fixture
def reply():
    """The path of a reply recorded from a real Elasticsearch, kept beside the repository."""

    def find(path):
        found = PROJECT.parent / "shared/replies" / path
        if not found.exists():
            pytest.skip(f"no recorded reply {path}")
        return found

    return find
