import pytest

from tests.support.invocations import change, no_spare

INVOCATION = change("{spare} --type fs --location {root}/spare", no_spare, no_spare, may_be_empty=True)
pytestmark = pytest.mark.usefixtures("hosts")


def sent(proxy):
    return [request[:3] for request in proxy.writes]


def test_a_repository_is_created_listed_shown_and_deleted(cli, live, proxy):
    place = f"{live.repo_root}/one"
    assert cli("repo", "create", "one", "--location", place, "--setting", "compress=true", "--yes").code == 0
    assert cli("repo", "list", "--json").json == [
        {"name": "one", "type": "fs", "location": place, "read_only": False}
    ]
    assert cli("repo", "show", "one", "--json").json["snapshots"] == 0
    assert cli("repo", "delete", "one", "--yes").code == 0
    assert sent(proxy) == [
        (
            "PUT",
            "/_snapshot/one?verify=false",
            {"type": "fs", "settings": {"location": place, "compress": "true"}},
        ),
        ("POST", "/_snapshot/one/_verify", None),
        ("DELETE", "/_snapshot/one", None),
    ]
    assert live.get("/_snapshot") == {}


@pytest.mark.parametrize("type, place", [("s3", "bucket"), ("gcs", "bucket"), ("azure", "container")])
def test_cloud_settings_are_planned(cli, type, place):
    options = ["--type", type, f"--{place}", "b", "--base-path", "prod", "--client", "eu", "--readonly"]
    step = cli("repo", "create", "r", *options, "--dry-run", "--json").json["plan"]["steps"][0]
    settings = {place: "b", "base_path": "prod", "client": "eu", "readonly": "true"}
    assert step["request"]["body"] == {"type": type, "settings": settings}


@pytest.mark.parametrize(
    "arguments, said",
    [
        ("r", "needs --location"),
        ("r --bucket b", "takes no --bucket"),
        ("r --type s3 --bucket s3://b", "bare name"),
        ("r --type s3 --bucket b --setting secret_key=hunter2", "looks like a secret"),
        ("r* --location x", "cannot be the name"),
        ("_all --location x", "cannot be the name"),
    ],
)
def test_bad_input_sends_nothing(cli, proxy, arguments, said):
    result = cli("repo", "create", *arguments.split(), "--yes")
    assert (result.code, proxy.writes) == (2, [])
    assert said in result.err
    assert "hunter2" not in result.err + result.out


def test_a_repository_is_never_replaced_nor_given_a_second_writer(cli, live, proxy):
    place = live.create_repo("one")
    assert cli("repo", "create", "one", "--location", place, "--yes", "--json").json["status"] == "unchanged"
    assert cli("repo", "create", "one", "--location", f"{place}-2", "--yes").code == 3
    assert cli("repo", "create", "two", "--location", place, "--yes").code == 3
    assert proxy.writes == []
    assert cli("repo", "create", "two", "--location", place, "--readonly", "--yes").code == 0


def test_a_place_outside_path_repo_fails_with_the_reason(cli, live, tmp_path):
    result = cli("repo", "create", "one", "--location", tmp_path, "--yes")
    assert (result.code, live.get("/_snapshot")) == (1, {})
    assert "locations specified by path.repo" in " ".join(result.err.split())
    assert "eskit cluster settings path.repo" in result.err


def test_a_repository_that_fails_verification_is_taken_back(cli, live, proxy):
    error = {"type": "repository_verification_exception", "reason": "not shared with node-2"}
    proxy.fault((500, {"error": error}), "POST", "_verify")
    result = cli("repo", "create", "one", "--location", f"{live.repo_root}/one", "--yes")
    assert (result.code, live.get("/_snapshot")) == (1, {})
    assert "node-2" in result.out + result.err


@pytest.mark.parametrize("method, verb", [("PUT", "create"), ("DELETE", "delete")])
def test_a_lost_reply_is_settled_by_looking(cli, live, proxy, method, verb):
    options = ["--location", f"{live.repo_root}/one"] if verb == "create" else []
    if verb == "delete":
        live.create_repo("one")
    proxy.fault("drop", method, forward=True)
    assert cli("repo", verb, "one", *options, "--yes").code == 0
    assert [request.method for request in proxy.writes].count(method) == 1
