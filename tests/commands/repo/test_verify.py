import pytest

from tests.support.backups import take
from tests.support.invocations import change

INVOCATION = change("{backups}", only_the_reply_tells=True)


@pytest.mark.needs("opensearch")  # Elasticsearch notices the damage by itself
def test_a_repository_is_verified_on_the_nodes_and_by_a_listing(eskit, live, repo):
    take(live)
    assert "Verified on 1 node. It holds 1 snapshot." in eskit("repo verify b --yes").text
    for generation in repo.glob("index-*"):
        generation.write_text("damaged")
    live.request("DELETE", "/_snapshot/b")
    live.request("PUT", "/_snapshot/b", {"type": "fs", "settings": {"location": str(repo)}})
    assert live.status("POST", "/_snapshot/b/_verify") == 200  # the server's own test does not list it
    result = eskit("repo verify b --yes")
    assert result.code == 1 and "cannot be listed" in result.text
