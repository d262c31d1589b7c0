import zipfile

from tests.support.invocations import Invocation

INVOCATION = Invocation("{backups}")


def test_repository_secrets_reach_neither_the_screen_nor_the_disk(eskit, live, repo, isolated):
    secrets = {"secret_key": "hunter2-a", "sas_token": "hunter2-b", "endpoint": "https://u:hunter2-c@store"}
    live.request("PUT", "/_snapshot/b", {"type": "fs", "settings": {"location": str(repo), **secrets}})
    assert str(live.get("/_snapshot")).count("hunter2") == 3
    lines = ["cache refresh", "repo list", "repo show b", "repo show b --cached", "health report"]
    lines += ["repo verify b --yes", "repo delete b --dry-run"]
    lines = [line + form for line in lines for form in ("", " --json")]
    for line in [*lines, "repo delete b --yes", "history --json"]:
        result = eskit(line)
        assert result.code == 0 and "hunter2" not in result.text, line
    written = [path.read_bytes() for path in isolated.rglob("*") if path.is_file()]
    with zipfile.ZipFile(next(isolated.rglob("test.zip"))) as cache:
        written += map(cache.read, cache.namelist())
    assert sum(b"secret_key" in text for text in written) >= 2  # the cache and the history
    assert not any(b"hunter2" in text for text in written)
