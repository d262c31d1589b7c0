"""What stands before a cluster: a real sshd and a real nginx, and a forward proxy. All on loopback."""

import getpass
import os
import select
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager
from hashlib import sha256
from urllib.parse import urlsplit

import pytest
import urllib3

from tests.support import Exchange, Loopback

NAME = "localhost"  # the only name in the server's certificate
PASSPHRASE = "MARKER-passphrase"


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(command, port):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: process.poll() is not None or listens(port))
            assert process.poll() is None, f"{command[0]} did not start"
            yield
        finally:
            process.terminate()


def make_certificates(folder):
    """`ca` has no key-usage extension, like the one that Elasticsearch generates."""

    def make(name, *options):
        request = "req -x509 -config empty.cnf -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        openssl(f"{request} -keyout {name}.key -out {name}.crt -subj /CN=test-{name} {' '.join(options)}")

    def openssl(line):
        subprocess.run([program("openssl"), *line.split()], cwd=folder, check=True, capture_output=True)

    (folder / "empty.cnf").write_text("[req]\ndistinguished_name = dn\n[dn]\n")
    named, signed = f"-addext subjectAltName=DNS:{NAME}", "-CA ca.crt -CAkey ca.key"
    make("ca", "-addext basicConstraints=critical,CA:TRUE")
    make("server", named, signed)
    make("client", signed, "-addext extendedKeyUsage=clientAuth")
    make("stranger", named)
    openssl(f"pkey -in client.key -out locked.key -aes256 -passout pass:{PASSPHRASE}")
    for name in ("server", "stranger"):
        chain = [(folder / f"{part}.crt").read_text() for part in (name, "ca")]
        (folder / f"{name}.chain").write_text("".join(chain))
    return folder


def fingerprint(path):
    return sha256(ssl.PEM_cert_to_DER_cert(path.read_text())).hexdigest()


@contextmanager
def nginx(folder, certificates, upstream, own="server", lines=""):
    """Gives the https url. The cluster is also under /es, and `sni.log` has the name that each request gave."""
    port = free_port()
    temp = "".join(
        f"{kind}_temp_path {folder}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
        http {{
            {temp} log_format sni '$ssl_server_name'; access_log {folder}/sni.log sni;
            server {{
                listen 127.0.0.1:{port} ssl; ssl_protocols TLSv1.2 TLSv1.3;
                ssl_certificate {certificates}/{own}.chain; ssl_certificate_key {certificates}/{own}.key;
                ssl_client_certificate {certificates}/ca.crt; proxy_buffering off; {lines}
                location / {{ proxy_pass {upstream}; }}
                location /es/ {{ proxy_pass {upstream}/; }}
            }}
        }}""")
    with serving([program("nginx"), "-e", folder / "nginx.log", "-c", folder / "nginx.conf"], port):
        yield f"https://{NAME}:{port}"


class Sshd:
    """Known as `bastion` to the `ssh` in `folder/bin`, which reads only the config here."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        for key in ("host", "user", "other"):
            command = [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
            subprocess.run(command, check=True)
        self.authorize()
        self.know("host")
        self.configure()
        (folder / "bin").mkdir()
        (folder / "bin/ssh").write_text(f'#!/bin/sh\nexec {program("ssh")} -F {folder}/ssh_config "$@"\n')
        (folder / "bin/ssh").chmod(0o755)

    def authorize(self, key="user", options=""):
        (self.folder / "authorized").write_text(f"{options} {(self.folder / f'{key}.pub').read_text()}")

    def know(self, key):
        line = f"[127.0.0.1]:{self.port} {(self.folder / f'{key}.pub').read_text()}" if key else ""
        (self.folder / "known_hosts").write_text(line)

    def configure(self, lines=""):
        (self.folder / "ssh_config").write_text(f"""{lines}
            Host *
                HostName 127.0.0.1
                Port {self.port}
                User {getpass.getuser()}
                IdentityFile {self.folder}/user
                IdentityAgent none
                UserKnownHostsFile {self.folder}/known_hosts
                GlobalKnownHostsFile /dev/null
            """)

    @property
    def logins(self):
        return (self.folder / "sshd.log").read_text().count("Accepted publickey")

    def running(self):
        (self.folder / "sshd_config").write_text(f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey {self.folder}/host
            AuthorizedKeysFile {self.folder}/authorized
            PidFile none
            StrictModes no
            PasswordAuthentication no
            KbdInteractiveAuthentication no
            MaxSessions 0
            """)  # forwarding only, as on many bastions
        command = [program("sshd"), "-D", "-f", self.folder / "sshd_config", "-E", self.folder / "sshd.log"]
        return serving(command, self.port)


class Connecting(Exchange):
    def do_CONNECT(self):
        self.server.answer(self, b"")


class ForwardProxy(Loopback):
    """Whatever name is asked for, it goes to that port on loopback."""

    def __init__(self, wants=None):
        super().__init__()
        self.RequestHandlerClass, self.wants, self.asked = Connecting, wants, []

    def answer(self, exchange, body):
        self.asked.append((exchange.command, exchange.path, exchange.headers.get("Authorization")))
        if exchange.headers.get("Proxy-Authorization") != self.wants:
            exchange.reply(407, {}, b"")
        elif exchange.command == "CONNECT":
            self._join(exchange, int(exchange.path.rpartition(":")[2]))
        else:
            url = urlsplit(exchange.path)
            headers = {name: value for name, value in exchange.headers.items() if "proxy" not in name.lower()}
            with urllib3.HTTPConnectionPool("127.0.0.1", url.port) as pool:
                reply = pool.urlopen(
                    exchange.command, f"{url.path}?{url.query}", body or None, headers, retries=False
                )
            exchange.reply(reply.status, {}, reply.data)

    def _join(self, exchange, port):
        exchange.close_connection = True
        if not listens(port):
            exchange.reply(503, {}, b"")
            return
        with socket.create_connection(("127.0.0.1", port)) as far:
            exchange.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            other = {far: exchange.connection, exchange.connection: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def sshd(tmp_path_factory, monkeypatch):
    from eskit.cluster.transport import ssh

    server = Sshd(tmp_path_factory.mktemp("ssh"))
    monkeypatch.setenv("PATH", f"{server.folder}/bin:{os.environ['PATH']}")
    with server.running():
        yield server
        ssh.close_all()


@pytest.fixture
def lab(configure):
    """Configure one writable host with these keys."""

    def write(**keys):
        import tomli_w

        keys = {key: str(value) if isinstance(value, os.PathLike) else value for key, value in keys.items()}
        configure(tomli_w.dumps({"hosts": {"lab": {"protected": False, **keys}}}))

    return write


def failed_stage(result):
    return next((stage["stage"] for stage in result.json["stages"] if stage["status"] == "failed"), None)
