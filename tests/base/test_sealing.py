"""`undo` restores the very value or refuses, and that value is never shown or stored in the clear."""

import re

import pytest

from eskit.base import files
from eskit.base.sealing import is_only_masked, seal, unseal

URL = "https://wiki.example/page?id=42"
FILTER = "index.routing.allocation.exclude.wiki"
EXCLUDE = "cluster.routing.allocation.exclude._name"


def stored():
    return b"".join(path.read_bytes() for path in files.state_dir().rglob("*") if path.is_file())


def on_cluster(live):
    return live.get("/_cluster/settings?flat_settings=true")["persistent"]


def on_index(live, name):
    return live.get(f"/{name}/_settings?flat_settings=true")[name]["settings"].get(FILTER)


def run_all(cli, *commands):
    """Each must succeed, and keep the hidden part of the value to itself."""
    for command in commands:
        result = cli(*command.split())
        assert result.code == 0 and "id=4" not in result.out + result.err, result.err
    assert b"id=4" not in stored()


@pytest.mark.parametrize(
    "key, value", [("cluster.metadata.wiki", URL), ("cluster.metadata.password.a", "id=4")]
)
def test_a_cluster_setting_comes_back_as_it_was(cli, live, hosts, key, value):
    live.request("PUT", "/_cluster/settings", {"persistent": {key: value}})

    run_all(cli, f"cluster set --reset {key} --yes", "undo --dry-run --json", "undo --yes", "history --json")

    assert on_cluster(live)[key] == value


def test_index_settings_that_mask_alike_each_come_back(cli, live, hosts):
    live.create_index("a", settings={FILTER: URL})
    live.create_index("b", settings={FILTER: URL + "7"})

    run_all(cli, f"index set a b --setting {FILTER}=none --yes", "undo --yes", "history")

    assert (on_index(live, "a"), on_index(live, "b")) == (URL, URL + "7")


def test_undrain_keeps_the_other_entries_of_the_list(cli, live, hosts):
    live.request("PUT", "/_cluster/settings", {"persistent": {EXCLUDE: f"{URL},gone"}})

    run_all(cli, "node undrain gone --yes")
    assert on_cluster(live)[EXCLUDE] == URL
    run_all(cli, "undo --yes")
    assert on_cluster(live)[EXCLUDE] == f"{URL},gone"


def test_an_alias_comes_back_with_its_filter(cli, live, hosts):
    live.create_index("a")
    live.request("PUT", "/a/_alias/wiki", {"filter": {"terms": {"token": [URL, "***"]}}})
    before = live.get("/_alias/wiki")

    assert cli("alias", "remove", "wiki", "--yes").code == cli("undo", "--yes").code == 0
    assert live.get("/_alias/wiki") == before


@pytest.mark.parametrize("loss", ["key", "seals"])
@pytest.mark.parametrize(
    "change", [f"index set a --reset {FILTER}", "cluster set --reset cluster.metadata.wiki"]
)
def test_undo_refuses_when_only_the_masked_value_is_left(cli, live, hosts, proxy, change, loss):
    live.create_index("a", settings={FILTER: URL})
    live.request("PUT", "/_cluster/settings", {"persistent": {"cluster.metadata.wiki": URL}})
    run_all(cli, f"{change} --yes")
    if loss == "key":
        (files.state_dir() / "sealing.key").unlink()
    else:  # as version 0.1 wrote it
        (journal,) = files.state_dir().rglob("history/*.jsonl")
        journal.write_text(re.sub(r" \[sealed:.*?\]", "", journal.read_text()))

    result = cli("undo", "--yes")

    assert result.code == 3 and "***" in result.err and len(proxy.writes) == 1


@pytest.mark.parametrize(
    "value", [URL, "***", "a?***", f"x [sealed:{'A' * 24}]", "https://é:\ud800@b", [URL, "c"]]
)
def test_any_value_seals_the_same_way_twice_and_opens(value):
    sealed = seal({"key.of.it": value})

    assert sealed == seal({"key.of.it": value}) and not is_only_masked(sealed)
    assert unseal(sealed) == {"key.of.it": value} != sealed
