import pytest


@pytest.fixture
def templates(live, hosts):
    base = {"settings": {"number_of_replicas": 2, "refresh_interval": "5s"}, "aliases": {"everything": {}}}
    live.request("PUT", "/_component_template/base", {"template": base})
    logs = {"index_patterns": ["app-*"], "priority": 9, "composed_of": ["base"]}
    live.request("PUT", "/_index_template/app", logs | {"template": {"settings": {"number_of_replicas": 1}}})
    live.request("PUT", "/_template/app", {"index_patterns": ["old-*"], "order": 3})
