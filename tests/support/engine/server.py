"""A client for setting the scene and looking at the result."""

import json
import time
import uuid
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import urllib3

from tests.support.engine import accounts
from tests.support.engine.wipe import escape, wipe

START_SECONDS = 400
SUCCESS = range(200, 300)


class Server:
    """A running server, reached without any of eskit's code."""

    def __init__(self, url, repo_root, username=None, password=None, api_key=None):
        self.url = url.rstrip("/")
        self.repo_root = str(repo_root)
        self.username, self.password, self.api_key = username, password, api_key
        self.api_key_id = None
        self.account_folders = []  # where users and roles are files, as there is no API for them
        self._file_roles = {}
        self.scene = None  # a name for what it holds, for tests that share one; a wipe forgets it
        self._http = urllib3.PoolManager(retries=False, timeout=120, maxsize=8)

    @cached_property
    def node(self):
        return min(row["name"] for row in self.get("/_cat/nodes?format=json&h=name"))

    @cached_property
    def is_opensearch(self):
        return self.get("/")["version"].get("distribution") == "opensearch"

    def login(self, username, password=accounts.PASSWORD):
        """The same server, as another user."""
        return Server(self.url, self.repo_root, username, password)

    def request(self, method, path, body=None, expect=SUCCESS):
        """Return the parsed reply. `expect` is a status, several, or None for any."""
        reply = self._send(method, path, body)
        text = reply.data.decode()
        allowed = [expect] if isinstance(expect, int) else expect
        assert allowed is None or reply.status in allowed, f"{method} {path}: {reply.status} {text[:2000]}"
        return json.loads(text) if text and "json" in reply.headers.get("content-type", "") else text

    def status(self, method, path, body=None):
        return self._send(method, path, body).status

    def exchange(self, method, path, body=None):
        """The status, and the reply as text."""
        reply = self._send(method, path, body)
        return reply.status, reply.data.decode()

    def get(self, path):
        return self.request("GET", path)

    def create_index(self, name, docs=0, replicas=0, settings=None):
        settings = {"number_of_shards": 1, "number_of_replicas": replicas, **(settings or {})}
        self.request("PUT", f"/{escape(name)}", {"settings": settings})
        if docs:
            lines = "".join(f'{{"index":{{}}}}\n{{"n":{n}}}\n' for n in range(docs))
            assert not self.request("POST", f"/{escape(name)}/_bulk?refresh=true", lines)["errors"]

    def create_repo(self, name):
        """Register a repository in a folder of its own, and return the folder."""
        location = f"{self.repo_root}/{uuid.uuid4().hex}"
        self.request("PUT", f"/_snapshot/{escape(name)}", {"type": "fs", "settings": {"location": location}})
        return location

    def index_names(self):
        rows = self.get("/_cat/indices?format=json&h=index&expand_wildcards=all")
        return sorted(row["index"] for row in rows)

    def create_user(self, name, role):
        """Make a user with a role of the same name, and return the server as that user."""
        user = self.login(name)
        if not self.account_folders:
            self.request("PUT", f"/_security/role/{name}", role)
            self.request("PUT", f"/_security/user/{name}", {"password": user.password, "roles": [name]})
            return user
        self._write_accounts(self._file_roles | {name: role})
        return user

    def create_api_key(self, name, role=None, expiration=None):
        """Make a key of this user, limited to `role` if given, and return the server as that key."""
        body = {"name": name, "role_descriptors": {name: role} if role else {}, "expiration": expiration}
        made = self.request("POST", "/_security/api_key", {key: one for key, one in body.items() if one})
        holder = Server(self.url, self.repo_root, api_key=made["encoded"])
        holder.api_key_id = made["id"]
        return holder

    def withdraw_api_key(self, holder):
        reply = self.request("DELETE", "/_security/api_key", {"ids": [holder.api_key_id]})
        assert reply["invalidated_api_keys"] == [holder.api_key_id], reply

    def wipe(self):
        """Return to an empty cluster, whatever a test left behind."""
        self.scene = None
        janitor = self.login(accounts.JANITOR) if self.username else self
        wipe(janitor, has_account_api=not self.account_folders)
        if self._file_roles:
            self._write_accounts({})

    def wait_until_up(self, nodes=1, check=lambda: None):
        deadline = time.monotonic() + START_SECONDS
        path = f"/_cluster/health?wait_for_nodes=ge({nodes})&timeout=2s&master_timeout=2s"
        while time.monotonic() < deadline:
            check()
            with suppress(urllib3.exceptions.HTTPError):
                # A node answers before it has recovered its state, and is red until then.
                if self.status("GET", path) == 200 and self.status("GET", "/_snapshot") == 200:
                    return
            time.sleep(0.1)
        raise TimeoutError(f"{self.url} did not come up in {START_SECONDS} s")

    def _send(self, method, path, body):
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        url = f"{self.url}/{path.lstrip('/')}"
        headers = {"Content-Type": "application/json"}
        if self.username:
            headers |= urllib3.make_headers(basic_auth=f"{self.username}:{self.password}")
        if self.api_key:
            headers["Authorization"] = f"ApiKey {self.api_key}"
        return self._http.request(method, url, body=text and text.encode(), headers=headers)

    def _write_accounts(self, roles):
        """The node reads each file again in its own time, so wait for a user that needs all three.

        A node that is asked between two files may remember the role as missing, so each try has a new user.
        """
        self._file_roles = roles
        for _ in range(20):
            last = f"last-{uuid.uuid4().hex}"
            for folder in self.account_folders:
                accounts.write_files(Path(folder), roles | {last: {"cluster": ["monitor"]}})
            deadline = time.monotonic() + 3
            while time.monotonic() < deadline:
                if self.login(last).status("GET", "/") == 200:
                    return
                time.sleep(0.05)
        raise TimeoutError("the node did not take the new accounts")
