import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.gateways import NAME, eventually, failed_stage, free_port, nginx


def command_lines(word):
    lines = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):  # it has just ended
            lines.append(path.read_text(errors="replace").replace("\0", " "))
    return [line for line in lines if str(word) in line]


def test_the_health_report_is_the_same_by_every_way(cli, lab, live, sshd, certificates, tmp_path):
    lab(url=live.url)
    cli("index", "create", "lonely", "--replicas", "1", "--yes")
    with nginx(tmp_path, certificates, live.url) as secure:
        tls, ssh = {"url": secure, "ca_file": certificates / "ca.crt"}, {"ssh": "bastion"}
        reports = []
        for way in ({}, ssh, tls, tls | ssh):
            lab(**{"url": live.url} | way)
            report = cli("health", "report", "--json").json
            # Evidence holds measurements, which move.
            findings = [{**finding, "evidence": None} for finding in report["findings"]]
            reports.append((report["status"], report["cluster_status"], findings))
        assert reports[0][1] == "yellow"
        assert reports[0][2]
        assert reports[1:] == reports[:1] * 3
        assert set((tmp_path / "sni.log").read_text().split()) == {NAME}
        lab(**tls | ssh | {"url": secure.replace(NAME, "127.0.0.1")})
        assert "for another name" in cli("index", "list").err


def test_one_login_serves_a_run_with_a_change_and_a_spare_url(cli, lab, proxy, sshd):
    lab(url=[f"http://127.0.0.1:{free_port()}", proxy.url], ssh="bastion")
    assert cli("index", "create", "a", "--replicas", "0", "--yes").code == 0
    assert (sshd.logins, len(proxy.writes)) == (1, 1)


def test_jump_hosts_apply_and_the_way_is_saved(cli, live, sshd):
    sshd.configure("Host inner\nProxyJump bastion")
    assert cli("host", "add", "lab", "--url", live.url, "--ssh", f"inner:{sshd.port}").code == 0
    assert sshd.logins == 2
    assert cli("host", "show", "--json").json["ssh"] == f"inner:{sshd.port}"


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT, None])
def test_nothing_is_left_behind(lab, proxy, sshd, ending):
    sshd.configure(
        f"ControlMaster auto\nControlPersist 60\nControlPath {sshd.folder}/m\nForkAfterAuthentication yes"
    )
    lab(url=proxy.url, ssh="bastion")
    proxy.fault("stall", times=1)
    with subprocess.Popen([sys.executable, "-m", "eskit", "index", "list"]) as run:
        eventually(lambda: proxy.requests)
        [line] = command_lines(sshd.folder / "ssh_config")
        folder = Path(line.partition(" -L")[2].partition(":")[0]).parent
        assert folder.stat().st_mode & 0o777 == 0o700
        run.send_signal(ending) if ending else proxy.heal()
    eventually(lambda: not command_lines(sshd.folder / "ssh_config") and not command_lines(folder))
    assert not folder.exists()


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        # Too long a label for DNS, so the resolver asks nobody.
        (lambda sshd: sshd.configure(f"HostName {'x' * 70}"), "name does not resolve"),
        (lambda sshd: sshd.configure(f"Port {free_port()}"), "refused the connection"),
        (lambda sshd: sshd.configure("NoSuchOption yes"), "its own config"),
        (lambda sshd: sshd.know(None), "host key is not known"),
        (
            lambda sshd: (sshd.know(None), sshd.configure("Host bastion\nProxyJump jump")),
            "host key is not known",
        ),
        (lambda sshd: sshd.know("other"), "host key has changed"),
        (lambda sshd: sshd.authorize("other"), "denied the login"),
        (lambda sshd: sshd.authorize(options="no-port-forwarding"), "forbids forwarding"),
    ],
)
def test_each_failure_has_its_own_message(cli, lab, sshd, spoil, said):
    lab(url=f"http://127.0.0.1:{free_port()}", ssh="bastion")
    spoil(sshd)
    result = cli("host", "check", "--json")
    assert (result.code, failed_stage(result)) == (4, "SSH")
    assert said in result.err
    assert "127.0.0.1" not in result.err


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_closed_port_behind_the_tunnel(cli, lab, sshd, scheme):
    lab(url=f"{scheme}://127.0.0.1:{free_port()}", ssh="bastion")
    result = cli("host", "check", "--json")
    assert (result.code, failed_stage(result)) == (4, "connection")
    assert "the SSH server cannot reach its port (Connection refused)" in result.err


def test_a_silent_ssh_server_is_given_up_on(cli, lab, sshd):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        lab(url="http://127.0.0.1:1", ssh=f"bastion:{silent.getsockname()[1]}", timeout=1)
        assert "SSH server did not answer" in cli("index", "list").err


def test_a_config_that_clears_forwardings_leaves_ours(cli, lab, live, sshd):
    sshd.configure("ClearAllForwardings yes")
    lab(url=live.url, ssh="bastion", timeout=10)
    assert cli("index", "list").code == 0


@pytest.mark.parametrize("name", ["a:b", "a%d", "x" * 100])
def test_any_temporary_folder_will_do(cli, lab, live, sshd, monkeypatch, tmp_path, name):
    (tmp_path / name).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / name))
    lab(url=live.url, ssh="bastion", timeout=10)
    assert cli("index", "list").code == 0


def test_no_ssh_program(cli, lab, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    lab(url="http://127.0.0.1:1", ssh="bastion")
    result = cli("index", "list")
    assert result.code == 4
    assert "no ssh program" in result.err


def test_at_a_terminal_ssh_can_ask(terminal, lab, live, sshd):
    sshd.know(None)
    lab(url=live.url, ssh="bastion")
    session = terminal("host", "check")
    session.expect("continue connecting")
    session.sendline("yes")
    assert session.finish() == 0


@pytest.mark.parametrize(
    "target", ["-oProxyCommand=true", "ops@-v", "a b", "a;b", "$(a)@b", "a\n", "a:99999", ""]
)
def test_the_target_is_never_an_option_or_a_command(cli, lab, sshd, target):
    lab(url="http://127.0.0.1:1", ssh=target)
    result = cli("index", "list")
    assert result.code == 2
    assert "USER@NAME" in result.err


def test_a_cache_belongs_to_its_ssh_server(cli, lab, live, sshd):
    lab(url=live.url, ssh="bastion")
    assert cli("cache", "refresh").code == cli("index", "list", "--cached").code == 0
    lab(url=live.url, ssh="elsewhere")
    assert "another address" in cli("index", "list", "--cached").err
