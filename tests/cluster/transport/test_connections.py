import hmac
import json
import re
import subprocess
import sys
from base64 import b64encode
from hashlib import sha256
from urllib.parse import parse_qsl, quote

import pytest

from eskit.agent.tools.masking import Masker
from eskit.base.errors import EskitError
from eskit.cluster.readers import live as live_reading
from eskit.cluster.readers.live import LiveReader
from eskit.config.loading import load_config
from tests.support import Loopback
from tests.support.gateways import ForwardProxy, failed_stage, fingerprint, free_port, nginx
from tests.support.proxy import Proxy

SECRET = "MARKER-s3cr3t"
PROXY_LOGIN = "Basic " + b64encode(f"ops:{SECRET}".encode()).decode()
CREATE = ("index", "create", "a", "--replicas", "0", "--yes")
AWS = {
    "region": "eu-west-1",
    "access_key_id": "AKIDDUMMY",
    "secret_access_key": SECRET,
    "session_token": "MARKER-t",
}


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(live_reading, "RETRY_PAUSES", (0, 0))


@pytest.fixture
def spare(live):
    with Proxy(live.url) as running:
        yield running


def cloud_id(inside):
    return "shop:" + b64encode(inside.encode()).decode()


@pytest.mark.parametrize(
    ("inside", "url"),
    [
        ("example.test$es$kb", "https://es.example.test"),
        ("example.test:9243$es$kb", "https://es.example.test:9243"),
        ("example.test:443$es:9200$kb:5601", "https://es.example.test:9200"),
        ("example.test$es", "https://es.example.test"),
    ],
)
def test_a_cloud_id_stands_for_a_url(lab, inside, url):
    lab(cloud_id=cloud_id(inside).rstrip("="))
    assert load_config().host().url == [url]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"cloud_id": cloud_id("example.test$es")}, "both url and cloud_id"),
        ({"api_key": SECRET, "bearer_token": SECRET}, "both api_key and bearer_token"),
        ({"fingerprint": "ab:cd"}, "64 hex digits"),
        ({"fingerprint": "a" * 64, "verify_tls": False}, "keep one"),
        ({"client_key": "key.pem"}, "no client_cert"),
        ({"proxy": f"socks5://ops:{SECRET}@127.0.0.1:1"}, "http://name:3128"),
        ({"aws": {"region": "eu-west-1", "secret_access_key": SECRET}}, "needs both"),
        ({"aws": {"region": "eu-west-1", "profle": "a"}}, "Did you mean profile?"),
    ],
)
def test_keys_that_cannot_work_are_refused(cli, lab, keys, said):
    lab(url="http://127.0.0.1:1", **keys)
    result = cli("host", "show")
    assert result.code == 2
    assert said in result.err
    assert SECRET not in result.err


def test_a_cloud_host_with_a_token_behind_a_proxy(cli, proxy, certificates, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "MARKER-token")
    monkeypatch.setenv("PASS", SECRET)
    with nginx(tmp_path, certificates, proxy.url) as url, ForwardProxy(PROXY_LOGIN) as gateway:
        port = url.rpartition(":")[2]
        line = f"""host add lab --debug --cloud-id {cloud_id(f"localhost:{port}$es$kb")} --bearer-token-env TOKEN
            --fingerprint {fingerprint(certificates / "server.crt")} --proxy {gateway.url}"""
        assert "proxy_password" in cli(*line.split()).err
        result = cli(*line.split(), "--proxy-username", "ops", "--proxy-password-env", "PASS")
    assert result.code == 0
    assert set(gateway.asked) == {("CONNECT", f"es.localhost:{port}", None)}
    sent = {(r.headers["Authorization"], r.headers["Proxy-Authorization"]) for r in proxy.requests}
    assert sent == {("Bearer MARKER-token", None)}
    assert result.err.count(" GET /") == len(proxy.requests)
    assert "MARKER" not in result.out + result.err + cli("host", "show").out


def test_plain_http_through_a_proxy(cli, lab, proxy):
    with ForwardProxy(PROXY_LOGIN) as gateway:
        lab(url=proxy.url, proxy=gateway.url)
        assert "HTTP 407" in cli("index", "list").err
        lab(url=proxy.url, proxy=gateway.url.replace("//", f"//ops:{SECRET}@"))
        assert cli(*CREATE).code == 0
        assert all(target.startswith(f"{proxy.url}/") for _, target, _ in gateway.asked)
        assert SECRET not in cli("host", "show", "--json").out
    assert "the proxy of host lab" in cli("index", "list").err


@pytest.mark.parametrize("fault", ["drop", "stall", "login", 502])
def test_a_change_goes_to_the_url_that_answers(cli, lab, proxy, spare, fault):
    lab(url=[f"http://127.0.0.1:{free_port()}", proxy.url, spare.url], timeout=2)
    proxy.fault(fault)
    assert cli(*CREATE).code == 0
    assert (len(proxy.writes), len(spare.writes)) == (0, 1)


@pytest.mark.parametrize("fault", ["drop", "stall", 502])
def test_reads_move_on_when_a_url_fails_midway(lab, proxy, spare, fault):
    lab(url=[proxy.url, spare.url], timeout=2)
    reader = LiveReader(load_config().host())
    reader.get("info")
    assert not spare.requests
    proxy.fault(fault)
    assert reader.get("health")["status"] == "green"


def test_a_write_that_may_have_left_goes_to_no_other_url(cli, lab, proxy, spare):
    lab(url=[proxy.url, spare.url])
    proxy.fault("drop", method="PUT", forward=True)
    cli(*CREATE)
    assert (len(proxy.writes), len(spare.writes)) == (1, 0)


def test_a_spare_url_of_another_cluster_is_never_used(cli, lab, proxy, spare):
    lab(url=[proxy.url, spare.url])
    spare.fault((200, {"cluster_name": "other", "cluster_uuid": "other", "version": {"number": "9.1.0"}}))
    assert "another cluster" in cli("host", "check").out
    spare.clear()
    reader = LiveReader(load_config().host())
    reader.get("info")
    proxy.fault("drop")
    with pytest.raises(EskitError, match="same cluster"):
        reader.connection.send("PUT", "/a", None, 5)
    with pytest.raises(EskitError, match="same cluster"):
        reader.get("health")
    assert {request.path for request in spare.requests} == {"/"}


@pytest.mark.parametrize("urls", [1, 2])
@pytest.mark.parametrize("fault", ["stall", 429, (504, "<html>")])
def test_a_costly_read_is_not_repeated(lab, proxy, fault, urls):
    lab(url=[proxy.url] * urls, timeout=1)
    hit = proxy.fault(fault, path="_cat/indices")
    with pytest.raises(EskitError):
        LiveReader(load_config().host()).get("indices")
    assert hit.hits == 1


@pytest.mark.parametrize("fault", ["drop", 429, 502])
def test_other_reads_are_tried_three_times(lab, proxy, fault):
    lab(url=proxy.url)
    hit = proxy.fault(fault)
    with pytest.raises(EskitError):
        LiveReader(load_config().host()).get("health")
    assert hit.hits == 3


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_credentials_follow_no_redirect(cli, lab, proxy, status):
    class Redirecting(Loopback):
        def answer(self, exchange, body):
            exchange.reply(status, {"Location": proxy.url + exchange.path}, b"")

    with Redirecting() as server:
        lab(url=server.url, bearer_token=SECRET)
        assert (cli("index", "list").code, proxy.requests) == (4, [])


@pytest.mark.parametrize("urls", [1, 2])
def test_an_account_that_may_not_read_the_root_gets_its_reads(cli, lab, proxy, urls):
    lab(url=[proxy.url] * urls)
    cli(*CREATE)
    proxy.fault(403, path="^/$")
    assert [index["name"] for index in cli("index", "list", "--json").json] == ["a"]
    assert cli("health", "report", "--json").json["cluster_status"] == "green"
    for line in ("index show a", "shard list", "node list", "alias list", "repo list", "host check"):
        assert cli(*line.split()).code == 0, line


def signature(request, secret):
    """SigV4 as AWS describes it, from what arrived."""
    scope, names = re.search(
        r"Credential=\w+/(\S+), SignedHeaders=(\S+),", request.headers["Authorization"]
    ).groups()
    path, _, query = request.path.partition("?")
    pairs = sorted((quote(key, safe=""), quote(value, safe="")) for key, value in parse_qsl(query))
    body = b"" if request.body is None else json.dumps(request.body).encode()
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
    parts = [
        request.method,
        quote(path),
        "&".join(map("=".join, pairs)),
        headers,
        names,
        sha256(body).hexdigest(),
    ]
    digest = sha256("\n".join(parts).encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    for text in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{request.headers['X-Amz-Date']}\n{scope}\n{digest}"):
        key = hmac.digest(key, text.encode(), "sha256")
    return key.hex()


@pytest.mark.parametrize("source", ["keys", "profile"])
def test_every_request_is_signed_for_aws(cli, lab, proxy, isolated, source):
    (isolated / ".aws").mkdir()
    lines = [f"aws_{key} = {value}" for key, value in AWS.items() if key != "region"]
    (isolated / ".aws/credentials").write_text("\n".join(["[ops]", *lines]))
    lab(url=proxy.url, aws=AWS if source == "keys" else {"region": "eu-west-1", "profile": "ops"})
    results = [
        cli("index", "create", "é+a", "--yes", "--debug"),
        cli("health", "report"),
        cli("host", "show"),
    ]
    assert len(proxy.writes) == 1
    for request in proxy.requests:
        assert request.headers["Authorization"].endswith(f"Signature={signature(request, SECRET)}"), (
            request.path
        )
        assert "/eu-west-1/es/aws4_request" in request.headers["Authorization"]
        assert request.headers["X-Amz-Security-Token"] == "MARKER-t"
    assert not any("MARKER" in result.out + result.err for result in results)


def test_aws_failures_are_explained(cli, lab, proxy):
    lab(url=proxy.url, aws={"region": "eu-west-1", "profile": "missing"})
    assert failed_stage(cli("host", "check", "--json")) == "config"
    lab(url=proxy.url, aws=AWS)
    proxy.fault((403, {"message": "The security token included in the request is invalid."}))
    assert failed_stage(cli("host", "check", "--json")) == "login"


@pytest.fixture
def serverless(lab, proxy):
    """Constructed: the engine, less the APIs that Elastic's specification does not give Serverless."""
    version = {"number": "8.11.0", "build_flavor": "serverless"}
    proxy.fault((200, {"cluster_name": "abc", "cluster_uuid": "abc", "version": version}), path="^/$")
    proxy.fault((200, {"data_streams": []}), path="^/_data_stream")
    proxy.fault((200, {"indices": {}}), path="/_lifecycle/explain")
    lacking = "cluster|nodes|snapshot|ilm|slm|health_report|ssl|template|cat/shards|recovery|stats|segments"
    gone = {"error": {"type": "api_not_available_exception", "reason": "not available in serverless mode"}}
    proxy.fault((410, gone), path=rf"/_({lacking}|open|close|forcemerge)\b|^/_tasks\?")
    lab(url=proxy.url)


def test_serverless_gives_what_it_has_and_names_what_it_lacks(cli, live, serverless):
    live.create_index("a")
    assert [index["name"] for index in cli("index", "list", "--json").json] == ["a"]
    checked = cli("host", "check")
    assert checked.code == 0
    assert "Serverless" in checked.out
    assert "not available" in checked.out
    report = cli("health", "report")
    assert report.code == 0
    assert "Not available on this server: " in report.out
    for line in ("node list", "shard list", "repo list", "index close a --yes"):
        result = cli(*line.split())
        assert result.code == 1, line
        assert "not available" in result.out + result.err, line


def test_changes_that_serverless_has_are_made_and_verified(cli, live, proxy, serverless):
    for line in (
        "index create a",
        "alias set x a",
        "index set a --setting refresh_interval=9s",
        "index refresh a",
        "index delete a",
    ):
        result = cli(*line.split(), "--yes")
        assert result.code == 0, result.err
    assert (len(proxy.writes), list(live.index_names())) == (5, [])


def test_the_model_sees_no_way_in_and_no_secret(lab):
    cloud = cloud_id("cloud.test$abc123$kb")
    secrets = {"client_key_passphrase": "MARKER-phrase", "bearer_token": "MARKER-bearer"}
    lab(
        cloud_id=cloud,
        ssh="ops@jump.test",
        proxy="http://me:MARKER-proxy@gate.test:3128",
        client_cert="c",
        **secrets,
    )
    text = f"{cloud} abc123.cloud.test ops@jump.test jump.test gate.test MARKER-proxy {' '.join(secrets.values())}"
    assert re.fullmatch(r"(\[address-\d\] ){5}\*\*\* \*\*\* \*\*\*", Masker(load_config())(text))


def test_a_plain_host_loads_none_of_this(lab, live):
    lab(url=live.url)
    script = """import ssl, sys
ssl.SSLContext.load_verify_locations = ssl.SSLContext.load_default_certs = None
from eskit.cli.main import run
assert run(["index", "list"]) == 0
assert not {"botocore", *(f"eskit.cluster.{name}" for name in ("ssh", "tls", "proxy", "aws"))} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)
