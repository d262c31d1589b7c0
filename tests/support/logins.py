"""A server that asks for a login, for the tests of the host commands."""

import json
from base64 import b64encode

from tests.support import Loopback

SECRET = "MARKER-s3cr3t"
ENCODED = b64encode(f"id:{SECRET}".encode()).decode()


class Guarded(Loopback):
    """A server that records each login it is sent. Its replies are constructed."""

    def __init__(self):
        super().__init__()
        self.wants, self.logins, self.replies = None, [], {}
        self.uuid, self.version = "first", "8.19.0"

    def answer(self, exchange, body):
        self.logins.append(exchange.headers.get("Authorization"))
        path = exchange.path.partition("?")[0]
        info = {"cluster_name": "lab", "cluster_uuid": self.uuid, "version": {"number": self.version}}
        status, reply = self.replies.get(path, (200, {"/": info, "/_cat/indices": []}.get(path, {})))
        if self.wants not in (None, self.logins[-1]):
            status, reply = 401, {"error": {"type": "security_exception", "reason": self.logins[-1]}}
        exchange.reply(status, {}, (reply if isinstance(reply, str) else json.dumps(reply)).encode())
