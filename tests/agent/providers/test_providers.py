"""Bedrock, Vertex and Foundry through the SDK's own clients.

The fakes are constructed from what those clients send and parse. Nothing here was recorded from a service.
"""

import base64
import json
import socket
import struct
import sys
from zlib import crc32

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from eskit.agent import loop
from tests.support.fake_model import FakeModel, Turn, call, http_error, say, stream_error

KEYS = {
    "bedrock": 'region = "eu-west-1"\nmodel = "eu.anthropic.claude-test"',
    "vertex": 'region = "global"\nproject = "shop"\nmodel = "claude-test"',
    "foundry": 'model = "claude-test"',
}
PATHS = {
    "bedrock": "/model/eu.anthropic.claude-test/invoke-with-response-stream",
    "vertex": "/projects/shop/locations/global/publishers/anthropic/models/claude-test:streamRawPredict",
    "foundry": "/v1/messages",
}
KEY = 'api_key = "dummy-cloud-key"'
JSON = {"Content-Type": "application/json"}
every = pytest.mark.parametrize("provider", KEYS)


def aws_frame(event):
    """A Messages API event in AWS's binary event stream."""
    fields = {":message-type": "event", ":event-type": "chunk"}
    payload = {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}
    if event["type"] == "error":
        fields = {":message-type": "exception", ":exception-type": event["error"]["type"]}
        payload = {"message": event["error"]["message"]}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    rest = headers + json.dumps(payload).encode()
    frame = struct.pack(">II", len(rest) + 16, len(headers))
    frame += struct.pack(">I", crc32(frame)) + rest
    return frame + struct.pack(">I", crc32(frame))


class Cloud(FakeModel):
    """The strict fake behind each cloud's path and framing, and Google's token endpoint."""

    token = (200, {"access_token": "dummy-google-token", "expires_in": 3600})
    asked_at = None

    def answer(self, exchange, raw):
        if exchange.path == "/token":
            return exchange.reply(self.token[0], JSON, json.dumps(self.token[1]).encode())
        self.asked_at, exchange.path = exchange.path, "/v1/messages"

        def reframe(status, headers, body, length=None):
            if status == 200 and self.asked_at == PATHS["bedrock"]:
                events = [json.loads(line[6:]) for line in body.splitlines() if line.startswith(b"data: ")]
                headers = {"Content-Type": "application/vnd.amazon.eventstream"}
                body = b"".join(map(aws_frame, events))
            type(exchange).reply(exchange, status, headers, body)

        exchange.reply = reframe
        return super().answer(exchange, json.dumps({"model": "m", "stream": True} | json.loads(raw)).encode())


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Metadata look-ups are off, and no other name or address resolves."""
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setattr("google.auth._default._get_gce_credentials", lambda *args, **options: (None, None))
    monkeypatch.delenv("CLOUDSDK_CONFIG", raising=False)
    resolve, others = socket.getaddrinfo, []

    def guarded(host, *args, **options):
        if host != "127.0.0.1":
            others.append(host)
            raise socket.gaierror(f"{host} is not loopback")
        return resolve(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert others == []


@pytest.fixture
def cloud():
    with Cloud() as running:
        yield running
    assert not running.problems


@pytest.fixture
def ask(cli, configure, cloud, monkeypatch):
    monkeypatch.setattr(loop, "RETRY_PAUSES", (0.001,) * 3)

    def run(provider, extra=""):
        configure(f'[ai]\nprovider = "{provider}"\nbase_url = "{cloud.url}"\n{KEYS[provider]}\n{extra}')
        result = cli("ai", "look", "--host", "demo")
        result.err = " ".join(result.err.split())
        return result

    return run


@every
def test_a_run_with_a_tool_call_and_no_credential_of_another_provider(ask, cloud, monkeypatch, provider):
    for name in ("API_KEY", "AUTH_TOKEN"):
        monkeypatch.setenv(f"ANTHROPIC_{name}", "dummy-for-elsewhere")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway: dummy-for-elsewhere")
    cloud.script(call("index_list", limit=1), say("Yellow."))

    result = ask(provider, KEY)

    assert (result.code, result.out, cloud.asked_at) == (0, "Yellow.\n", PATHS[provider])
    assert json.loads(cloud.results()[0]["content"])["host"] == "demo"
    assert "dummy-cloud-key" in str(cloud.headers[-1]) and "elsewhere" not in str(cloud.headers[-1])
    assert [raw.count(b"cache_control") for raw in cloud.raw] == [3, 3]
    assert all(
        one["system"][-1]["cache_control"] and one["tools"][-1]["cache_control"] for one in cloud.requests
    )


def test_bedrock_signs_with_the_aws_login_and_retries_when_throttled(ask, cloud, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "DUMMYID")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    cloud.script(stream_error("throttlingException"), say("Yellow."))

    assert ask("bedrock").out == "Yellow.\n"
    signature = cloud.headers[-1]["Authorization"]
    assert "Credential=DUMMYID/" in signature and "/eu-west-1/bedrock/" in signature


def test_vertex_gets_a_token_with_the_google_login(ask, cloud, monkeypatch, tmp_path):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "project_id": "shop", "client_email": "dummy@example.test"}
    login = tmp_path / "login.json"
    login.write_text(json.dumps(account | {"private_key": key.decode(), "token_uri": f"{cloud.url}/token"}))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(login))
    cloud.script(say("Yellow."))

    assert ask("vertex").code == 0 and cloud.headers[-1]["Authorization"] == "Bearer dummy-google-token"
    cloud.token = (400, {"error": "invalid_grant", "error_description": "Account is disabled"})
    rejected = ask("vertex")
    assert rejected.code == 4 and "Account is disabled" in rejected.err and "gcloud auth" in rejected.err


@pytest.mark.parametrize(
    ("provider", "remedy"),
    [("bedrock", "AWS_PROFILE"), ("vertex", "gcloud auth"), ("foundry", "ANTHROPIC_FOUNDRY_API_KEY")],
)
def test_missing_credentials_are_a_wrong_config(ask, cloud, provider, remedy):
    result = ask(provider)

    assert (result.code, cloud.requests) == (2, []) and remedy in result.err and len(result.err) < 500


def test_an_aws_profile_that_does_not_exist_is_named(ask, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "typo")

    result = ask("bedrock")

    assert result.code == 2 and "typo" in result.err


@every
def test_rejected_credentials_are_not_tried_again_or_shown(ask, cloud, provider):
    said = {"message": "Expired: dummy-cloud-key"}
    cloud.script(Turn(http=(403, JSON, json.dumps(said if provider == "bedrock" else {"error": said}))))

    result = ask(provider, KEY)

    assert (result.code, len(cloud.requests)) == (4, 1) and "Expired: ***" in result.err


@every
def test_an_unknown_model_is_a_wrong_config(ask, cloud, provider):
    cloud.script(http_error(404))

    result = ask(provider, KEY)

    assert result.code == 2 and f"the name that {provider} gives it" in result.err


@pytest.mark.parametrize(("provider", "module"), [("bedrock", "boto3"), ("vertex", "google.auth")])
def test_a_missing_extra_names_an_install_line(ask, monkeypatch, provider, module):
    monkeypatch.setitem(sys.modules, module, None)

    result = ask(provider, KEY)

    assert result.code == 2 and f"'.[{provider}]'" in result.err and "eskit[" not in result.err


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('provider = "azure"', "'foundry'"),
        ('provider = "bedrock"\nregion = "eu-west-1"', "needs model"),
        ('provider = "vertex"\nregion = "global"', "needs project"),
        ('provider = "foundry"', "needs resource"),
        ('provider = "foundry"\nresource = "https://shop.example.test"', "bare name"),
        ('provider = "foundry"\nresource = "shop"\nbase_url = "http://127.0.0.1:9"', "beside base_url"),
        ('region = "eu-west-1"', "provider anthropic does not take"),
    ],
)
def test_keys_that_do_not_fit_the_provider_are_named(cli, configure, keys, cause):
    configure(f"[ai]\n{keys}")

    result = cli("host", "list")

    assert result.code == 2 and cause in " ".join(result.err.split())
