from tests.support.backups import add_red_index, take
from tests.support.invocations import Invocation

INVOCATION = Invocation(may_be_empty=True)


def test_list_is_newest_first_and_delete_names_a_last_backup(run, live, proxy):
    live.create_index("gone", docs=1)
    take(live, "a-1")
    live.request("DELETE", "/gone")
    take(live, "a-2")
    take(live, "keep")
    assert [row["snapshot"] for row in run("list --json").json] == ["b/keep", "b/a-2", "b/a-1"]
    assert [row["name"] for row in run("list b/a-* --index go* --json").json] == ["a-1"]
    result = run("delete b/a-* --yes")
    assert "lost for good: gone." in result.text
    assert [request[:2] for request in proxy.writes] == [("DELETE", f"/_snapshot/b/a-{n}") for n in (1, 2)]
    assert [row["name"] for row in run("list b --json").json] == ["keep"]


def test_a_listing_pages_through_thousands(run, proxy, reply):
    proxy.fault((200, reply("eskit-demo/root.json").read_text()), "GET", "^/$")
    # Constructed from the specification: each page gives the `after` of the next, and the last gives none.
    for page in range(7):
        entries = [
            {"snapshot": f"s-{n}", "uuid": f"u{n}", "state": "SUCCESS", "start_time_in_millis": n + 1}
            for n in range(page * 500, page * 500 + 500)
        ]
        more = {"next": f"p+{page + 1}="} if page < 6 else {}
        proxy.fault(
            (200, {"snapshots": entries, **more}), "GET", f"after=p%2B{page}%3D$" if page else "size=500$"
        )
    assert [row["name"] for row in run("list b --json").json] == [f"s-{n}" for n in reversed(range(3500))]
    assert len([request for request in proxy.requests if "/_all" in request.path]) == 7


def test_a_partial_snapshot_is_not_judged_by_its_status(run, live, proxy):
    add_red_index(live)
    take(live, partial=True)
    assert [row["state"] for row in run("list b --json").json] == ["PARTIAL"]
    assert not [request for request in proxy.requests if "_status" in request.path]
    assert "lacks shards of broken" in run("verify b/s --yes").text
