import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.invocations import local

INVOCATION = local("bash")


def completions(line):
    """What bash offers for the last word, by the script that `eskit completion bash` prints."""
    script = (
        'eval "$(eskit completion bash)"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _eskit_completion eskit'
    )
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", "-c", script + '; echo "${COMPREPLY[@]}"', "-", *line.split(" ")]
    done = subprocess.run(command, env=os.environ | path, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return done.stdout.split()


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("eskit sn", ["snapshot"]),
        ("eskit index cl", ["close"]),
        ("eskit index list --so", ["--sort"]),
        ("eskit index list --health y", ["yellow"]),
        ("eskit index list --host d", ["demo"]),
        ("eskit --host demo index show test", ["test-index-99"]),
        ("eskit snapshot show --host demo backups/daily-2026.03.22", ["backups/daily-2026.03.22"]),
        ("eskit --host d", ["demo"]),
        ("eskit index list --host prod,d", ["prod,demo"]),
        ("eskit index show x", []),
        ("eskit alias set --host demo shop test", ["test-index-99"]),
        ("eskit node drain --host demo s", ["sample-node-1"]),
        ("eskit health fix allocation.fi", ["allocation.filter"]),
        ("eskit host add d", []),
        ("eskit snapshot create --host demo b", []),
    ],
)
def test_commands_options_hosts_and_names_are_completed(line, offered):
    assert completions(line) == offered


def test_names_come_from_the_cache_and_none_that_a_shell_would_run_is_offered(cli, live, hosts, proxy):
    for name in ("logs-1", "logs-$(reboot)"):
        live.create_index(name)
    live.request("PUT", "/logs-1/_alias/logs")
    cli("cache", "refresh")
    proxy.clear()

    assert completions("eskit index rollover lo") == completions("eskit alias remove lo") == ["logs"]
    assert completions("eskit index delete lo") == ["logs-1"] and proxy.requests == []
