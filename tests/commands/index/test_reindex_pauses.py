"""What may happen to the source and the copy while a reindex is unfinished, or before its undo."""

import json

import pytest

from eskit.base import files
from eskit.cluster.transport.connection import Connection
from tests.support.backups import before, documents, take

pytestmark = pytest.mark.needs("reindex")
COPY = "index reindex orders copy --yes"
SWAP = f"{COPY} --swap-alias shop"


class Killed(BaseException):
    """Nothing in eskit catches this, so its journal ends as after a kill."""


@pytest.fixture
def killed(eskit, live, monkeypatch, capsys):
    """Run a command, and kill it just before a request leaves or just after it has taken effect."""
    send = Connection.send

    def run(line, when, start):
        def send_or_die(connection, method, path, *rest):
            if not f"{method} {path}".startswith(start):
                return send(connection, method, path, *rest)
            if when == "after":
                send(connection, method, path, *rest)
            raise Killed

        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(Connection, "send", send_or_die)
            eskit(line)
        capsys.readouterr()
        wait_for_copying(live)

    return run


def wait_for_copying(live):
    while live.get("/_tasks?actions=*reindex")["nodes"]:
        pass


def behind_shop(live):
    return list(live.get("/_alias/shop"))


def remake_copy(live, docs):
    live.request("DELETE", "/copy")
    live.create_index("copy", docs=docs)


def forget_what_was_seen():
    """As the first release, which recorded no copy."""
    path = max((files.state_dir() / "history").glob("*.jsonl"))
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if json.loads(line).get("event") != "seen"))


def restore_and_write_as_often(live):
    """`orders` ends with as many writes and documents as it had, but without the value 'newer'."""
    live.request("POST", "/orders/_close")
    live.request("POST", "/_snapshot/b/s/_restore?wait_for_completion=true", {"indices": "orders"})
    live.request("PUT", "/orders/_doc/known?refresh=true", {"word": "other"})


@pytest.fixture
def updated_since_snapshot(live, repo):
    live.request("PUT", "/orders/_doc/known", {"word": "older"})
    take(live)
    live.request("PUT", "/orders/_doc/known?refresh=true", {"word": "newer"})


@pytest.mark.parametrize("is_recorded", [True, False])
def test_undo_keeps_an_index_that_took_the_name_of_the_copy(eskit, live, is_recorded):
    assert eskit(COPY).code == 0
    if not is_recorded:
        forget_what_was_seen()
    remake_copy(live, 10)

    result = eskit("undo --yes")

    assert result.code == 3 and "no longer the job's copy" in result.text
    assert len(documents(live, "copy")) == 10


@pytest.mark.parametrize("how", ["update", "delete and add"])
def test_a_copy_that_somebody_wrote_to_does_not_get_the_alias(eskit, live, killed, how):
    killed(SWAP, "before", "GET /_tasks/")
    id = min(documents(live, "copy"))
    if how == "update":
        live.request("PUT", f"/copy/_doc/{id}?refresh=true", {"n": -1})
    else:
        live.request("DELETE", f"/copy/_doc/{id}")
        live.request("PUT", "/copy/_doc/other?refresh=true", {"n": -1})

    result = eskit("resume --yes")

    assert result.code == 1 and "beyond the job's own" in result.text and behind_shop(live) == ["orders"]


def test_nor_does_an_index_that_took_its_name(eskit, live, killed):
    killed(SWAP, "after", "POST /_reindex")
    remake_copy(live, 20)

    result = eskit("resume --yes")

    assert result.code == 1 and "no longer the job's copy" in result.text and behind_shop(live) == ["orders"]
    assert eskit("undo --yes").code == 3 and len(documents(live, "copy")) == 20


def test_nor_a_copy_that_somebody_else_filled(eskit, live, killed):
    killed(SWAP, "before", "POST /_reindex")
    for number in range(20):
        live.request("PUT", f"/copy/_doc/other-{number}?refresh=true", {"n": -1})

    result = eskit("resume --yes")

    assert result.code == 1 and "not those of orders" in result.text and behind_shop(live) == ["orders"]
    assert eskit("undo --yes").code == 3 and len(documents(live, "copy")) == 20


def test_an_index_that_somebody_else_made_is_neither_filled_nor_deleted(eskit, live, killed):
    killed(SWAP, "before", "PUT /copy")
    live.request("PUT", "/copy", {"mappings": {"properties": {"n": {"type": "keyword"}}}})

    result = eskit("resume --yes")

    assert result.code == 1 and "somebody else may have made it" in result.text
    assert eskit("undo --yes").code == 3
    assert documents(live, "copy") == {} and behind_shop(live) == ["orders"]


@pytest.mark.parametrize(
    ("index", "at"),
    [("orders", "POST /_reindex"), ("orders", "PUT /copy"), ("copy", "POST /orders/_refresh")],
)
def test_a_mapping_that_changed_meanwhile_stops_the_job(eskit, live, killed, index, at):
    killed(SWAP, "after", at)
    live.request("PUT", f"/{index}/_mapping", {"properties": {"added": {"type": "keyword"}}})

    result = eskit("resume --yes")

    assert result.code == 1 and f"The mapping of {index} has changed" in result.text
    assert behind_shop(live) == ["orders"]


def test_undo_keeps_the_copy_of_a_source_that_was_restored(eskit, live, updated_since_snapshot):
    assert eskit(COPY).code == 0
    restore_and_write_as_often(live)

    assert eskit("undo --yes").code == 3 and documents(live, "copy")["known"] == {"word": "newer"}


def test_resume_notices_that_the_source_was_restored(eskit, live, killed, updated_since_snapshot):
    killed(SWAP, "after", "POST /_reindex")
    restore_and_write_as_often(live)

    assert eskit("resume --yes").code == 1 and behind_shop(live) == ["orders"]


@pytest.mark.parametrize(
    ("when", "at"),
    [
        ("after", "PUT /copy"),
        ("after", "POST /_reindex"),
        ("before", "POST /_aliases"),
        ("after", "POST /_aliases"),
    ],
)
def test_a_job_that_nobody_disturbed_is_finished_with_one_alias_move(eskit, live, proxy, killed, when, at):
    killed(SWAP, when, at)

    assert eskit("resume --yes").code == 0 and behind_shop(live) == ["copy"]
    assert documents(live, "copy") == documents(live, "orders")
    assert [write.path for write in proxy.writes].count("/_aliases") == 1


def test_a_job_that_cannot_go_on_is_to_be_undone_and_run_again(eskit, live, killed):
    killed(SWAP, "before", "POST /_reindex")

    result = eskit("resume --yes")
    findings = eskit("health report --json").json["findings"]

    [job] = [one for one in findings if one["id"] == "jobs.unfinished"]
    for advice in (result.text, job["advice"]):
        assert f"Roll it back first, with `eskit undo {job['evidence']['change']}`" in advice
        assert "`eskit resume" not in advice
    assert (eskit("undo --yes").code, eskit(SWAP).code, behind_shop(live)) == (0, 0, ["copy"])


def test_no_write_slips_into_the_copy_between_the_last_check_and_the_delete(eskit, live, proxy, monkeypatch):
    assert eskit(SWAP).code == 0
    late = []
    before(
        proxy, monkeypatch, "DELETE", "^/copy", lambda: late.append(live.status("PUT", "/copy/_doc/late", {}))
    )

    assert eskit("undo --yes").code == 0 and late == [403]


def test_a_write_just_before_the_block_keeps_the_copy_and_it_stays_writable(eskit, live, proxy, monkeypatch):
    assert eskit(SWAP).code == 0
    before(proxy, monkeypatch, "PUT", "_block", lambda: live.request("PUT", "/copy/_doc/late", {}))

    assert eskit("undo --yes").code == 1 and behind_shop(live) == ["orders"]

    assert "late" in documents(live, "copy") and live.status("PUT", "/copy/_doc/later", {}) == 201
