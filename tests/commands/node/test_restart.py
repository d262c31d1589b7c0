"""Rolling restarts: of three live nodes, and of one node whose start time is constructed."""

import itertools
import json
import os
import random
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
import urllib3

from eskit.base import files
from eskit.base.errors import EskitError, Refused
from eskit.changes import gate, journal
from eskit.changes.journal import Entry, Origin
from eskit.cluster.model.nodes import Node
from eskit.cluster.model.shards import Shard
from eskit.commands.node.restart import conditions
from eskit.commands.node.restart.plan import in_safe_order
from eskit.commands.node.restart.shell_line import with_name
from eskit.config.loading import load_config
from eskit.registry import running
from eskit.registry.caller import Caller
from eskit.registry.finding import find
from tests.support.engine.server import Server
from tests.support.fake_model import call, say
from tests.support.invocations import BLOCKED, change, reset_cluster
from tests.support.pretender import Pretender
from tests.support.workload import in_background


def restarts_by_file(proxy, path):
    """The node's start time moves on whenever the file grows."""
    forward = proxy._forward

    def answer(request, body):
        reply = forward(request, body)
        if not (reply and reply[0] == 200 and "/_nodes/settings" in request.path and path.exists()):
            return reply
        info = json.loads(reply[2])
        for node in info["nodes"].values():
            node["jvm"]["start_time_in_millis"] += path.stat().st_size
        return *reply[:2], json.dumps(info).encode()

    proxy._forward = answer


def restartable(stage):
    reset_cluster(stage)
    restarts_by_file(stage, Path(os.environ["HOME"], "restarts"))


INVOCATION = change(
    "{node} --exec 'echo {{name}} >> {home}/restarts' --allow-downtime", restartable, reset_cluster
)


def overrides(server):
    layers = server.get("/_cluster/settings?flat_settings=true")
    return {layer: values for layer, values in layers.items() if values}


def said(result):
    return " ".join((result.out + result.err).split())


HOSTILE = [
    "a b",
    "it's",
    'a"b',
    "$(touch pwned)",
    "`touch pwned`",
    "a;touch pwned",
    "*",
    "a\nb",
    "a\\",
    "{name}",
    "é",
]
SPELLINGS = {
    "{name}": "%s",
    "'{name}'": "%s",
    '"{name}"': "%s",
    "'x {name} y'": "x %s y",
    '"it\'s {name}"': "it's %s",
    "\\'{name}": "'%s",
    '"$(printf %s {name})"': "%s",
    "\"$(printf %s '{name}')\"": "%s",
    "$unset{name}": "%s",
    "${name}{name}": "%s",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_name_reaches_the_command_as_one_word(spelling, tmp_path):
    for name in ["node-1.example.com", *HOSTILE]:
        line = with_name(f"printf '[%s]' {spelling}", name)

        printed = subprocess.run(
            ["/bin/sh", "-c", line], capture_output=True, text=True, cwd=tmp_path, env={}
        )

        assert printed.stdout == f"[{SPELLINGS[spelling] % name}]" and not (tmp_path / "pwned").exists()


@pytest.mark.parametrize(
    "command",
    [
        "ssh {name} reboot",
        "/usr/bin/ssh jump restart '{name}'",
        "sh -c 'restart {name}'",
        'bash -lc "x {name}"',
    ],
)
def test_only_a_plain_name_goes_to_a_second_shell(command):
    assert with_name(command, "node-1") == command.replace("{name}", "node-1")
    with pytest.raises(Refused, match="second shell"):
        with_name(command, "a;b")


def test_a_name_is_never_an_option_but_may_be_a_scripts_argument():
    assert with_name("""sh -c 'restart "$1"' _ {name}""", "a;b")
    with pytest.raises(Refused, match="mere name"):
        with_name("restart {name}", "-oProxyCommand=x")


def test_cold_tiers_go_first_and_the_elected_master_last():
    order = [["data_frozen"], ["data_cold"], ["data_warm", "data_hot"], ["data_hot"], ["data"], ["ingest"]]
    order += [["master", "data"], ["master"], ["master", "data_cold"]]
    nodes = [
        Node(str(9 - n), str(9 - n), None, None, roles, {}, None, {}, 0, 0, {})
        for n, roles in enumerate(order)
    ]

    assert in_safe_order(nodes[::-1], master=nodes[-1].id) == nodes


def test_a_wait_names_its_node_first_as_the_progress_bar_cuts_the_rest(monkeypatch):
    def unreachable(reader):
        raise EskitError("Connection refused.")

    starting = Shard("orders", 0, False, "INITIALIZING", None, None, "node-2", None, None)
    monkeypatch.setattr(conditions, "read_start_times", lambda reader: {"node-2": 1})
    monkeypatch.setattr(conditions, "read_shards", lambda reader: [starting])
    waits = [conditions.recovered(None, None, "node-2")]
    for formed in (unreachable, lambda reader: None):
        monkeypatch.setattr(conditions, "read_formed_cluster", formed)
        waits.append(conditions.restarted(None, None, "node-2", None))

    assert all(wait.state == "working" and wait.detail.startswith("After node-2: ") for wait in waits)


class Killed(BaseException):
    pass


class TestOneNode:
    @pytest.fixture
    def log(self, live, configure, model, tmp_path):
        with Pretender(live) as proxy:
            self.proxy = proxy
            restarts_by_file(proxy, tmp_path / "log")
            configure(f'[hosts.test]\nurl = "{proxy.url}"\nprotected = false\n{model.config}')
            yield tmp_path / "log"

    @pytest.fixture
    def restart(self, cli, log):
        def run(command=f"echo {{name}} >> {log}", *more):
            return cli("node", "restart", "--exec", command, "--allow-downtime", "--yes", *more)

        return run

    @pytest.fixture
    def killed_at(self, monkeypatch, restart):
        def run(moment, after):
            """Ends eskit just before or after that line of its journal. False if the job is shorter."""
            note, lines = Entry.note, itertools.count()

            def dying(entry, *event):
                is_due = next(lines) == moment
                if after or not is_due:
                    note(entry, *event)
                if is_due:
                    raise Killed

            with monkeypatch.context() as patch:
                patch.setattr(Entry, "note", dying)
                try:
                    restart()
                except Killed:
                    return True
            return False

        return run

    @pytest.mark.parametrize(
        "before",
        [
            {},
            {"persistent": {BLOCKED: "all"}},
            {"persistent": {BLOCKED: "none"}, "transient": {BLOCKED: "all"}},
        ],
    )
    def test_allocation_is_limited_meanwhile_and_then_exactly_as_it_was(
        self, live, log, restart, cli, before
    ):
        if before:
            live.request("PUT", "/_cluster/settings", before)
        live.create_index("yellow", docs=1, replicas=1)
        url = f"{live.url}/_cluster/settings?flat_settings=true"
        look = f"import urllib.request as r; print(r.urlopen('{url}').read().decode())"

        result = restart(f"{shlex.join([sys.executable, '-c', look])} >> {log}")

        assert result.code == 0 and overrides(live) == before
        assert json.loads(log.read_text()) == {"persistent": {BLOCKED: "primaries"}, "transient": {}}
        assert {request.path for request in self.proxy.writes} == {"/_cluster/settings"}
        assert "no reverse for: Restart" in cli("undo", "--yes").err

    def test_the_plan_says_which_copies_are_missing_already(self, live, restart):
        assert "already short" not in said(restart("true", "--dry-run"))
        live.create_index("yellow", replicas=1)

        plan = said(restart("true", "--dry-run"))

        assert "already short of 1 shard copy, and may stay so: yellow." in plan and "node left" not in plan

    def test_downtime_needs_its_flag(self, live, cli, log):
        live.create_index("orders", docs=1)

        result = cli("node", "restart", "--exec", f"echo >> {log}", "--yes")

        assert result.code == 3 and "orders" in result.err and "--allow-downtime" in result.err
        assert not log.exists() and not self.proxy.writes

    @pytest.mark.parametrize(
        ("command", "words"),
        [("echo no route >&2; exit 7", ["exited with 7", "| no route"]), ("true", ["did not restart"])],
    )
    def test_a_command_that_does_not_restart_stops_the_job(self, live, restart, command, words):
        result = restart(command, "--timeout", "1s")

        assert result.code == 1 and overrides(live) == {}
        for word in [*words, f"Not restarted: {live.node}.", "Allocation is not limited"]:
            assert word in said(result)

    def test_a_command_that_hangs_is_left_running_and_is_not_run_again(self, live, log, restart, cli):
        go = log.with_name("go")
        try:
            result = restart(f"until [ -e {go} ]; do sleep 0.1; done; echo x >> {log}", "--timeout", "0.5s")
        finally:
            go.touch()

        assert result.code == 1 and "still runs" in said(result) and "Allocation is limited" in said(result)
        assert cli("resume", "--yes").code == 0 and log.read_text() == "x\n" and overrides(live) == {}

    def test_a_value_that_somebody_set_meanwhile_is_kept(self, live, log, killed_at, cli):
        killed_at(5, after=True)
        live.request("PUT", "/_cluster/settings", {"persistent": {BLOCKED: "none"}})

        assert cli("resume", "--yes").code == 1 and overrides(live) == {"persistent": {BLOCKED: "none"}}

    def test_the_commands_words_and_output_stay_out_of_the_history(self, log, restart, cli):
        failed = restart("echo sesame | tee /dev/stderr >/dev/null; false sesame")
        assert restart(f"echo x >> {log} # sesame").code == 0

        stored = "".join(path.read_text() for path in (files.state_dir() / "history").iterdir())
        assert "| sesame" in said(failed) and "sesame" not in stored + cli("history", "--json").out

    @pytest.mark.parametrize("remedy", ["resume", "undo"])
    def test_a_kill_at_any_line_of_the_journal(self, live, log, killed_at, cli, remedy):
        before = {"transient": {BLOCKED: "all"}}
        live.request("PUT", "/_cluster/settings", before)
        for moment, after in itertools.product(range(99), (False, True)):
            log.write_text("")
            if not killed_at(moment, after):
                break
            entry = next(journal.entries())
            if entry.is_unfinished:
                result = cli(remedy, entry.intent.id, "--yes")
                assert result.code == 0 or (remedy == "undo" and "no reverse" in result.err), said(result)
            assert overrides(live) == before, (moment, after)
            assert log.read_text().split() in ([[live.node]] if remedy == "resume" else [[live.node], []])
        assert moment > 10

    def test_a_command_whose_record_a_power_cut_emptied_is_not_run_again(self, live, log, killed_at, cli):
        killed_at(6, after=False)
        (record,) = (files.state_dir() / "commands").glob("*.status")
        record.write_text("")

        assert cli("resume", "--yes").code == 0 and log.read_text().split() == [live.node]

    def test_no_model_gets_it_as_a_tool(self, log, cli, model):
        arguments = {"exec": f"echo >> {log}", "allow_downtime": True}
        model.script(
            call("node_restart", **arguments)
            + call("command_run", command="node restart", arguments=arguments),
            say("No."),
        )

        cli("ai", "restart")

        assert all(result["is_error"] for result in model.results()) and model.results()
        assert not log.exists() and not self.proxy.writes
        assert not find("node restart").is_tool

    @pytest.mark.parametrize("name", ["node restart", "resume"])
    def test_the_gate_refuses_it_from_anyone_but_a_person(self, log, killed_at, name):
        killed_at(0, after=True)
        given = {} if name == "resume" else {"exec": f"echo >> {log}", "allow_downtime": True}
        person = Caller("cli", "test", load_config().host, None, None, print, direct=True)

        with pytest.raises(Refused, match="only a person"):
            running.propose(find(name), replace(person, direct=False), given)
        proposal = running.propose(find(name), person, given)
        for origin in (
            Origin("ai", "call"),
            Origin("mcp"),
            Origin("python", "call"),
            Origin("cli", finding="x"),
        ):
            with pytest.raises(Refused, match="only a person"):
                gate.commit(proposal, origin)
        assert not log.exists() and not self.proxy.writes


class Writer:
    """Indexes and deletes through any node. `possible` has what each id may hold: one value, once acknowledged."""

    def __init__(self, cluster, seed):
        self.servers = [Server(url, cluster.repo_root) for url in cluster.urls.values()]
        self.random, self.possible, self.acknowledged = random.Random(seed), {}, 0
        self.numbers = itertools.count()

    def write(self):
        id, server = str(self.random.randrange(1500)), self.random.choice(self.servers)
        value = next(self.numbers) if self.random.random() < 0.8 else None
        request = (
            ("DELETE", f"/orders/_doc/{id}") if value is None else ("PUT", f"/orders/_doc/{id}", {"n": value})
        )
        self.possible.setdefault(id, {None}).add(value)
        try:
            status = server.status(*request)
        except urllib3.exceptions.HTTPError:
            return
        if status in (200, 201):
            self.possible[id] = {value}
            self.acknowledged += 1


def test_three_nodes_restart_once_each_through_kills_and_lose_no_write(nodes, configure, cli, tmp_path):
    cluster = nodes([{}, {}, {}])
    configure(f'[hosts.test]\nurl = "{cluster.urls["node-2"]}"\nprotected = false\n')
    cluster.create_index("orders", replicas=1, settings={"number_of_shards": 3})
    cluster.get("/_cluster/health?wait_for_status=green")
    wanted, restarted, writer = tmp_path / "wanted", [], Writer(cluster, seed=1)
    command = (
        f"echo '{{name}}' > {wanted}.new; mv {wanted}.new {wanted}; while [ -e {wanted} ]; do sleep 0.1; done"
    )

    def serve():
        if wanted.exists():
            restarted.append(wanted.read_text().strip())
            cluster.stop_node(restarted[-1])
            cluster._launch(restarted[-1])
            wanted.unlink()

    def killed_when(is_due, *words):
        with subprocess.Popen(
            [sys.executable, "-m", "eskit", *words, "--yes"], stderr=subprocess.PIPE
        ) as process:
            while not is_due():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.01)
            process.send_signal(signal.SIGKILL)

    def has(step):
        return lambda: step in next(journal.entries()).results

    with in_background(writer.write), in_background(serve):
        # eskit talks to node-2 alone, and waits for it. It is killed in the recovery, and in the next command.
        killed_when(lambda: restarted and has("3")(), "node", "restart", "--exec", command)
        killed_when(lambda: len(restarted) == 2, "resume")
        result = cli("resume", "--yes")

    assert result.code == 0, said(result)
    assert restarted == ["node-2", "node-3", "node-1"] and overrides(cluster) == {}
    assert cluster.get("/_cluster/health")["status"] == "green" and writer.acknowledged > 100
    cluster.request("POST", "/orders/_refresh")
    for node in cluster.nodes:
        hits = cluster.get(f"/orders/_search?size=2000&preference=_prefer_nodes:{node}")["hits"]["hits"]
        found = {hit["_id"]: hit["_source"]["n"] for hit in hits}
        assert {id: values for id, values in writer.possible.items() if found.get(id) not in values} == {}
