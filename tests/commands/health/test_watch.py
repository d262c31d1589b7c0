import configparser
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
from base64 import b64encode

import pytest

from eskit.base import files
from tests.support.engine.machine import free_ports
from tests.support.troubles import red_index
from tests.support.watching import (
    Receiver,
    documented,
    prometheus,
    promtool,
    running,
    samples,
    scrape,
    until,
    watching,
)

ID = "allocation.too-few-nodes"
ON_DEMO = ("health", "watch", "--host", "demo", "--every", "10ms")


def told(events, id):
    return [event["event"] for event in events if event["finding"]["id"] == id]


def test_the_documented_service_tells_prometheus_and_a_webhook_of_an_incident(
    cli, live, proxy, configure, tmp_path
):
    configure(f'[hosts.test]\nurl = "{proxy.url}"\n')
    live.create_index("orders", docs=1)
    unit = configparser.ConfigParser()
    unit.read_string(documented("eskit-watch.service"))
    [port] = free_ports(1)
    words = shlex.split(unit["Service"]["ExecStart"].replace("9114", str(port)))[3:]

    def fires():
        return any(labels["alertname"] == "EskitFinding" and labels["id"] == ID for labels in firing())

    with (
        Receiver() as receiver,
        watching(*words, "--every", "1s", ESKIT_WEBHOOK=receiver.address) as watch,
        prometheus(tmp_path, port) as firing,
    ):
        until(firing)  # for the missing backups
        assert not fires()
        live.request("PUT", "/orders/_settings", {"number_of_replicas": 1})
        until(fires)
        promtool("check", "metrics", stdin=scrape(port))
        live.request("PUT", "/orders/_settings", {"number_of_replicas": 0})
        until(lambda: not fires() and len(receiver.about(ID)) > 1)
        watch.terminate()
        assert watch.wait() == 0

    start, cure = receiver.about(ID)
    assert told(receiver.messages, ID) == told(watch.events, ID) == ["raised", "cleared"]
    assert "number_of_replicas = 1" in start["text"] and "Fix: eskit index set orders" in start["text"]
    assert cure["text"].startswith("CLEARED on test") and proxy.writes == []
    events = cli("health", "diff", "--since", "1h", "--json").json["events"]
    assert [event["event"] for event in events if event["id"] == ID] == ["raised", "cleared"]


def test_a_silent_host_holds_up_neither_the_others_nor_the_end_and_a_scrape_sends_nothing(live, hosts, proxy):
    red_index(live, "lost")
    [port] = free_ports(1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hosts(f'[hosts.silent]\nurl = "http://127.0.0.1:{silent.getsockname()[1]}"\ntimeout = 600')
        with watching("--host", "silent,test", "--every", "1h", "--listen", f":{port}") as watch:
            until(lambda: told(watch.events, "allocation.filter"))
            proxy.clear()
            found = samples(scrape(port))
            watch.send_signal(signal.SIGINT)

            assert watch.wait(60) == 130 and "Traceback" not in watch.stderr.read()

    assert (found["eskit_stale", "test"], found["eskit_stale", "silent"]) == (0, 1) and proxy.requests == []


def test_cron_sees_a_standing_finding_at_once_and_is_not_alerted_twice(cli, live, hosts):
    def run():
        result = cli("health", "watch", "--count", "1", "--json")
        assert result.code == 0
        return told(map(json.loads, result.out.splitlines()), "allocation.filter"), result.err

    red_index(live, "lost")
    assert run()[0] == ["raised"]
    events, said = run()
    assert events == [] and "critical allocation.filter" in said
    live.request("DELETE", "/lost")
    assert [run()[0], run()[0]] == [[], ["cleared"]]


@pytest.fixture
def post(cli, configure, monkeypatch):
    """One round of a host that is down, which is one message."""
    configure(f'[hosts.dead]\nurl = "http://127.0.0.1:{free_ports(1)[0]}"\n')
    monkeypatch.setattr("eskit.cluster.readers.live.RETRY_PAUSES", ())
    monkeypatch.setattr("eskit.watch.webhook.FIRST_PAUSE", 0.01)
    monkeypatch.setattr("eskit.watch.webhook.ENDING_SECONDS", 0.1)

    def run(address, count=1, variable="HOOK", wait=60):
        monkeypatch.setenv("HOOK", address)
        monkeypatch.setattr("eskit.watch.running.LAST_DELIVERY_SECONDS", wait)
        result = cli(
            "health", "watch", "--count", count, "--every", "10ms", "--webhook-env", variable, "--debug"
        )
        stored = [path.read_text() for path in files.state_dir().rglob("*") if path.is_file()]
        assert "hush" not in "".join([result.out, result.err, *stored]).lower()
        return result

    return run


def test_a_delivery_is_tried_again_and_no_redirect_is_followed(post):
    with Receiver(500, 302, 307, 429) as receiver:
        result = post(receiver.address)

    assert told(receiver.messages, "host.unreachable") == ["raised"] and "a redirect" in result.err
    assert [request.command for request in receiver.requests if "hush" in request.path] == ["POST"] * 5
    assert len(receiver.requests) == 5


def test_a_message_that_is_refused_for_good_is_dropped_with_a_warning(post):
    with Receiver(400, 400, 400) as receiver:
        assert "It is dropped" in post(receiver.address).err and not receiver.messages


def test_a_receiver_that_hangs_stalls_no_round_and_the_next_watch_delivers(post):
    with Receiver(None) as silent:
        result = post(silent.address, count=3, wait=0.2)
    assert result.code == 0 and "1 message of host dead could not be delivered" in result.err

    with Receiver() as receiver:
        assert post(receiver.address.replace("//", "//me:hush%21@")).out == ""
        post(receiver.address)

    [request] = receiver.requests
    assert request.headers["Authorization"] == f"Basic {b64encode(b'me:hush!').decode()}"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_failing_connection_does_not_show_the_address(post, scheme):
    with Receiver() as receiver:
        if scheme == "http":
            receiver.close()
        result = post(receiver.address.replace("http", scheme), wait=0.5)

    assert "could not be delivered" in result.err and str(receiver.server_port) not in result.err


@pytest.mark.parametrize(
    "address",
    ["", "hush", "file:///hush", "http://127.0.0.1:hush/", "http://[hush/", "http://127.0.0.1:1/hush é"],
)
def test_a_wrong_address_is_refused_and_not_shown(post, address):
    assert post(address).code == 2


def test_an_address_in_the_place_of_the_name_is_not_shown(post):
    assert post("", variable="http://127.0.0.1:1/hush").code == 2


@pytest.mark.parametrize(
    "words",
    ["--every 0s", "--every 30", "--every 2d", "--count 0", "--top -1", "--listen x", "--listen 70000"],
)
def test_a_wrong_option_is_refused(cli, words):
    assert cli(*ON_DEMO, "--count", "1", *words.split()).code == 2


def test_a_port_in_use_is_a_clear_error(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli(*ON_DEMO, "--count", "1", "--listen", taken.getsockname()[1])

    assert result.code == 1 and "already in use" in result.err and result.out == ""


@pytest.mark.slow
def test_it_ends_when_its_reader_has_left():
    reading, writing = os.pipe()
    os.close(reading)
    with running(sys.executable, "-m", "eskit", *ON_DEMO, stdout=writing, stderr=subprocess.DEVNULL) as watch:
        os.close(writing)
        assert watch.wait(60) == 0


def test_the_screen_shows_rates_and_gives_the_terminal_back(terminal, live, hosts):
    live.create_index("orders", docs=1)
    screen = terminal("health", "watch", "--every", "200ms")
    screen.expect("OPEN FINDINGS")
    live.get("/orders/_search")

    screen.expect("orders.*█")
    screen.sendintr()

    assert screen.finish() == 130
    assert live.node in screen.text.rpartition("\x1b[?1049l")[2]
