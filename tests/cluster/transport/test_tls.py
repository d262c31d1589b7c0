import ssl
from contextlib import ExitStack, suppress
from http.client import HTTPSConnection

import pytest

from eskit.config.loading import load_config
from tests.support import Loopback
from tests.support.gateways import NAME, PASSPHRASE, failed_stage, fingerprint, nginx


@pytest.fixture
def front(tmp_path, certificates, proxy):
    with ExitStack() as stack:
        yield lambda **how: stack.enter_context(nginx(tmp_path, certificates, proxy.url, **how))


@pytest.fixture
def strict(monkeypatch):
    """Python 3.13's defaults, on any Python."""
    create = ssl.create_default_context

    def as_in_3_13(*args, **kwargs):
        context = create(*args, **kwargs)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_3_13)


@pytest.mark.parametrize("key", ["ca_file", "fingerprint"])
def test_a_ca_like_elasticsearchs_works_with_the_name_still_checked(
    cli, lab, front, certificates, strict, key
):
    url, ca = front(), certificates / "ca.crt"
    trust = {key: ca if key == "ca_file" else fingerprint(ca)}
    lab(url=url, **trust)
    assert cli("index", "create", "a", "--replicas", "0", "--yes").code == 0
    lab(url=url.replace(NAME, "127.0.0.1"), **trust)
    result = cli("index", "list")
    assert result.code == 4
    assert "for another name" in result.err


def test_that_ca_is_one_that_strict_checks_reject(front, certificates, strict):
    context = ssl.create_default_context(cafile=certificates / "ca.crt")
    with pytest.raises(ssl.SSLError, match="key usage"):
        connection = HTTPSConnection(front().removeprefix("https://"), context=context)
        connection.connect()


@pytest.mark.parametrize("pinned", ["ca.crt", "server.crt", None])
def test_a_stranger_who_sends_the_real_ca_along_gets_no_request(cli, lab, front, certificates, proxy, pinned):
    trust = (
        {"fingerprint": fingerprint(certificates / pinned)}
        if pinned
        else {"ca_file": certificates / "ca.crt"}
    )
    lab(url=front(own="stranger"), **trust)
    result = cli("host", "check", "--json")
    assert (result.code, failed_stage(result), proxy.requests) == (4, "TLS", [])


def test_a_servers_own_fingerprint_works_as_openssl_prints_it(cli, lab, front, certificates):
    digits = bytes.fromhex(fingerprint(certificates / "server.crt")).hex(":").upper()
    lab(url=front().replace(NAME, "127.0.0.1") + "/es/", fingerprint=f"sha256 Fingerprint={digits}")
    assert cli("host", "check").code == 0


def test_no_verification_warns_on_reads_and_changes(cli, front):
    assert cli("host", "add", "lab", "--url", front(own="stranger"), "--no-verify-tls").code == 0
    for line in ("index list --json", "index create a --dry-run", "host check"):
        result = cli(*line.split())
        assert (result.code, result.err.count("Warning: host lab has verify_tls = false")) == (0, 1)


@pytest.mark.parametrize(("own", "pinned"), [("server", "ca.crt"), ("stranger", "stranger.crt")])
def test_add_shows_the_fingerprint_and_only_a_person_pins_it(
    cli, terminal, front, certificates, proxy, own, pinned
):
    url, expected = front(own=own), fingerprint(certificates / pinned)
    result = cli("host", "add", "lab", "--url", url)
    assert (result.code, load_config().hosts, proxy.requests) == (4, {}, [])
    assert f"--fingerprint {expected}" in result.err
    session = terminal("host", "add", "lab", "--url", url)
    session.expect(expected)
    session.expect("y/N")
    session.sendline("y")
    assert session.finish() == 0
    assert load_config().host().fingerprint == expected


def test_client_certificates(cli, lab, front, certificates):
    way = {"url": front(lines="ssl_verify_client on;"), "ca_file": certificates / "ca.crt"}
    for cert, key, passphrase, stage, said in [
        (None, None, None, "TLS", "wants a client certificate"),
        ("stranger.crt", "stranger.key", None, "TLS", "rejected the client certificate"),
        ("client.crt", "stranger.key", None, "config", "another certificate"),
        ("client.crt", "missing.key", None, "config", "No such file"),
        ("client.crt", "locked.key", None, "config", "client_key_passphrase"),
        ("client.crt", "locked.key", "MARKER-wrong", "config", "passphrase is wrong"),
        ("client.crt", "locked.key", PASSPHRASE, None, ""),
        ("client.crt", "client.key", None, None, ""),
    ]:
        keys = {"client_cert": certificates / cert, "client_key": certificates / key} if cert else {}
        lab(**way, **keys, **({"client_key_passphrase": passphrase} if passphrase else {}))
        result = cli("host", "check", "--json", "--debug")
        assert failed_stage(result) == stage
        assert said in result.err
        assert "MARKER" not in result.out + result.err


def test_a_server_that_asks_for_a_client_certificate_in_the_handshake(cli, lab, certificates):
    """As Elasticsearch does. In TLS 1.3 the client hears of it only when it reads."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates / "server.chain", certificates / "server.key")
    context.verify_mode = ssl.CERT_REQUIRED

    class Demanding(Loopback):
        def finish_request(self, request, _):
            with context.wrap_socket(
                request.dup(), server_side=True, do_handshake_on_connect=False
            ) as stream:
                with suppress(ssl.SSLError):
                    stream.do_handshake()
                self.closing.wait()

    with Demanding() as server:
        lab(url=f"https://{NAME}:{server.server_port}", ca_file=certificates / "ca.crt")
        result = cli("host", "check", "--json")
    assert failed_stage(result) == "TLS"
    assert "wants a client certificate" in result.err


def test_plain_http_to_a_tls_port_is_explained(cli, lab, front):
    lab(url=front().replace("https", "http"))
    assert "Use https://" in cli("index", "list").err
