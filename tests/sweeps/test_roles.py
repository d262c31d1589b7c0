"""Each role in docs/connections.md, with each command that it is said to allow."""

import json
import re

import pytest

from tests.support.engine import PROJECT
from tests.support.invocations import (
    all_invocations,
    change,
    changing_commands,
    each,
    fresh_index,
    old_member,
    remote_commands,
)
from tests.support.stage import staged

INVOCATIONS = all_invocations()
CHANGES = changing_commands()
REMOTE = remote_commands()
PAGE = (
    (PROJECT / "docs/connections.md").read_text(encoding="utf-8").partition("## Roles")[2].partition("###")[0]
)
READ_ROLE = json.loads(re.search(r"eskit_read\n(.*?)```", PAGE, re.DOTALL)[1])
# What the invocations change. No name of a trial copy is among them.
NAMES = ["orders", "work", "shop", "spare", "roll-*", "new*"]
VARIANTS = {
    "snapshot restore --replace": change("{backups}/{nightly} --replace"),
    "index retire --verify": change("{work} --repo {backups} --snapshot {new} --verify", fresh_index),
    "disk free --repo": change("1b --only roll-* --repo {backups} --snapshot {new}", old_member),
}
REPEATS = ("health fix", "curator run", "undo", "resume")  # here, each makes a `cluster set`
UNLISTED = (["manage"], ["manage"], [])  # what the page says of a change that has no row


def granted():
    """By command: its privileges on the cluster, on the indices that it changes, and on trial copies."""
    rows = [line.split("|")[1:-1] for line in PAGE.splitlines() if line.startswith("| `")]
    quoted = [[re.findall("`(.+?)`", cell) for cell in row] for row in rows]
    return {command: privileges for commands, *privileges in quoted for command in commands}


def role_for(command):
    cluster, own, copies = granted().get("cluster set" if command in REPEATS else command, UNLISTED)
    more = [
        {"names": names, "privileges": given}
        for names, given in ((NAMES, own), (["eskit-*"], copies))
        if given
    ]
    return {"cluster": READ_ROLE["cluster"] + cluster, "indices": READ_ROLE["indices"] + more}


@pytest.fixture
def play(secured, cli, model, configure, hurried, monkeypatch):
    """The scene is set as a superuser, and the command runs with the role."""

    def run(name, role):
        command = name.partition(" --")[0]
        if name in VARIANTS:
            monkeypatch.setitem(INVOCATIONS, command, VARIANTS[name])

        def log_in(text):
            account = user if "# with the role" in text else secured
            login = f'username = "{account.username}"\npassword = "{account.password}"\n'
            return configure(text.replace("protected = false\n", f"protected = false\n{login}"))

        with staged(secured, "roles") as stage, stage.playing(command, cli, model, log_in) as playing:
            user = secured.create_user("operator", role)
            return playing(host="# with the role")

    return run


def test_every_row_of_the_table_is_a_change():
    assert VARIANTS.keys() <= granted().keys() <= {*CHANGES, *VARIANTS} - set(REPEATS)


@each([name for name in REMOTE if name not in CHANGES and name != "host add"])
def test_the_read_role_allows_every_read(play, name):
    documents = [{"names": NAMES, "privileges": ["read"]}] if INVOCATIONS[name].reads_documents else []

    result = play(name, READ_ROLE | {"indices": READ_ROLE["indices"] + documents})

    said = result.out + result.err
    assert result.code == INVOCATIONS[name].code and "403" not in re.findall(r"HTTP (\d+)", said), said
    assert "may not see" not in said


@each([*CHANGES, *VARIANTS])
def test_each_change_works_with_the_privileges_of_its_row(play, name):
    result = play(name, role_for(name))

    assert result.code == 0 and "HTTP 403" not in result.out + result.err, result.out + result.err


@each(["index delete", "index set", "snapshot create", "cluster set"])
def test_the_read_role_changes_nothing(play, name):
    result = play(name, READ_ROLE)

    assert result.code == 1 and "403" in result.err
