import time

import pytest

from tests.conftest import HOSTS
from tests.support.lifecycles import ILM_POLICIES, ism_policy
from tests.support.pretender import Pretender
from tests.support.troubles import REFRESH


@pytest.fixture
def backed_up(live, engine, hosts):
    if "data_streams" in engine.features:
        live.request("PUT", "/_index_template/events", {"index_patterns": ["events"], "data_stream": {}})
        live.request("PUT", "/_data_stream/events")
    for name in ("saved", "reborn"):
        live.create_index(name, docs=1)
    live.create_repo("repo")
    time.sleep(0.3)  # the server dates snapshots by a clock that ticks five times a second
    live.request("PUT", "/_snapshot/repo/first?wait_for_completion=true")
    live.request("DELETE", "/reborn")
    for name in ("reborn", "bare", ".secret"):
        live.create_index(name, docs=1)


@pytest.fixture
def pretender(live, configure):
    """The hosts of `hosts`, behind a proxy that gives constructed replies."""
    with Pretender(live) as running:
        configure(HOSTS.format(url=running.url))
        yield running


@pytest.fixture
def elastic(pretender):
    pretender.replies = {
        "/": {"cluster_name": "c", "cluster_uuid": "u", "version": {"number": "8.19.4"}},
        "/_data_stream": {"data_streams": []},
        "/_ilm/status": {"operation_mode": "RUNNING"},
        "/_ilm/policy": ILM_POLICIES,
        "/*/_ilm/explain": {"indices": {}},
        "/_slm/status": {"operation_mode": "RUNNING"},
        "/_slm/policy": {},
    }
    return pretender


@pytest.fixture
def plugin(pretender):
    rollover = [{"rollover": {}}]
    policies = [
        ism_policy("age", rollover, min_index_age="30d"),
        ism_policy("rolled", rollover, min_rollover_age="4d"),
        ism_policy("state", min_state_age="7d"),
        ism_policy("size", min_size="50gb"),
    ]
    pretender.replies = {
        "/": {"cluster_name": "c", "version": {"number": "3.5.0", "distribution": "opensearch"}},
        "/_plugins/_ism/policies": {"policies": policies},
        "/_plugins/_ism/explain": {"total_managed_indices": 0},
    }
    return pretender


@pytest.fixture
def logs(live, hosts):
    live.create_index("logs", replicas=1)
    live.create_index("other", settings={REFRESH: "5s"})
