"""Real incidents to replay on a live node. The causes and keywords in incidents.json are model-labelled."""

import json
import time
import uuid
from pathlib import Path

INCIDENTS = {
    incident["id"]: incident
    for incident in json.loads(Path(__file__).with_name("incidents.json").read_text())
}
RUN = uuid.uuid4().hex  # a broken repository leaves its files on a server that is used again


def passes(server, request):
    text = (
        json.dumps(request).replace("{node}", server.node).replace("{repo_root}", f"{server.repo_root}/{RUN}")
    )
    request = json.loads(text)
    status, reply = server.exchange(request["method"], request["path"], request.get("body"))
    expected = request.get("expect_status", range(200, 300))
    return (
        status in ([expected] if isinstance(expected, int) else expected)
        and request.get("contains", "") in reply
        and not ("lacks" in request and request["lacks"] in reply)
    )


def cause(server, incident):
    for request in incident["setup"]:
        if server.is_opensearch or not request.get("only_opensearch"):
            assert passes(server, request), request
    if settle := incident.get("settle"):
        probe = {"method": "GET", "path": settle["path"], "contains": settle["until_contains"]}
        assert any(passes(server, probe) or time.sleep(0.2) for _ in range(300))
