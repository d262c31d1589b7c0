import ssl
import subprocess

import pytest

from tests.support.logins import Guarded


@pytest.fixture
def guarded():
    with Guarded() as running:
        yield running


@pytest.fixture
def behind_tls(tmp_path):
    """The same behind TLS, with a self-signed certificate for 127.0.0.1 in `ca_file`."""
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem"
    names = "-subj /CN=lab -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"openssl {request} {names}".split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    server = Guarded()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url, server.ca_file = server.url.replace("http", "https"), tmp_path / "ca.pem"
    with server:
        yield server
