"""The harness's use of Docker, against a stand-in for its command. No image runs here."""

import json
import re
import shlex
import sys

import pytest

from tests.support.engine import PROJECT, accounts, catalog
from tests.support.engine.cluster import NODE_SETTINGS
from tests.support.engine.docker import start_image
from tests.support.engine.machine import ENVIRONMENT
from tests.support.gateways import eventually, listens

COMPOSE = (PROJECT / "docker-compose.yml").read_text()


@pytest.fixture
def docker(tmp_path, monkeypatch):
    """`docker(target)` puts the stand-in first on the path, and gives a function that lists its calls."""

    def install(target="", host="stand-in://running"):
        command = shlex.join([sys.executable, str(PROJECT / "tests/support/stand_in_docker.py")])
        (tmp_path / "docker").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (tmp_path / "docker").chmod(0o755)
        for name in [name for name in ENVIRONMENT if name.startswith(("ES_", "ESKIT_TEST_"))]:
            monkeypatch.delitem(ENVIRONMENT, name)
        own = {"PATH": f"{tmp_path}:{ENVIRONMENT['PATH']}", "DOCKER_HOST": host}
        for name, value in (own | {"STAND_IN_FOLDER": str(tmp_path), "STAND_IN_TARGET": target}).items():
            monkeypatch.setitem(ENVIRONMENT, name, value)
        return lambda: [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]

    return install


@pytest.mark.parametrize(("state", "source"), [("running", "image"), ("stopped", "test build")])
def test_images_are_used_only_where_an_engine_answers(docker, state, source):
    docker(host=f"stand-in://{state}")

    found = [(name, engine.source) for name, engine in catalog.engines.__wrapped__().items()]

    assert found == [("8", source), ("7", source), ("opensearch", "conda-forge")]


def test_a_version_named_in_the_environment_is_the_default(docker, monkeypatch):
    docker()
    monkeypatch.setitem(ENVIRONMENT, "ES_VERSION", "9.5.2")

    first, *others = catalog.engines.__wrapped__().values()

    assert str(first) == "Elasticsearch 9.5.2 (image)" and {"ilm", "slm", "data_streams"} <= first.features
    assert [engine.name for engine in others] == ["8", "7", "opensearch"]


def test_an_image_gets_every_variable_of_the_file_and_is_taken_down(docker, live):
    calls = docker(live.url)
    live.create_index("behind")

    with start_image("8.19.21") as server:
        assert server.index_names() == ["behind"]

    up, *_, down = calls()
    assert (up["words"][3], down["words"][3]) == ("up", "down") and up["words"][:3] == down["words"][:3]
    assert up["cwd"] == str(PROJECT) and up["variables"].keys() == set(re.findall(r"\$\{(\w+)", COMPOSE))
    assert up["variables"]["ES_REPO_ROOT"] == server.repo_root and up["variables"]["ES_SECURE"] == "false"
    eventually(lambda: not listens(int(up["variables"]["ES_PORT"])))


@pytest.mark.needs("security_api")
def test_a_secured_image_gets_the_standing_accounts(docker, secured):
    calls = docker(secured.url)
    secured.request("PUT", "/_security/user/elastic/_password", {"password": accounts.PASSWORD})

    with start_image("8.19.21", secure=True) as server:
        assert server.get("/_security/_authenticate")["roles"] == ["superuser"]
        assert server.get("/_security/user").keys() >= accounts.USERS.keys()

    assert calls()[0]["variables"]["ES_SECURE"] == "true"


def test_a_container_that_exits_is_reported_with_its_log(docker):
    calls = docker()

    with pytest.raises(RuntimeError, match="unknown setting"), start_image("8.19.21"):
        pytest.fail("it came up")

    assert "down" in calls()[-1]["words"]


def test_an_image_has_the_settings_of_the_other_nodes():
    missing = [key for key, value in NODE_SETTINGS.items() if f"{key}: {value}\n" not in COMPOSE]

    assert missing == ["network.host"]  # the published port is what keeps it to loopback
