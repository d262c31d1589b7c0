"""Users and roles of a secured node. 7.17's test build has no API for them, and reads them from files."""

import base64
import hashlib
import json
import os

ADMIN, PASSWORD = "admin", "loopback-only"
# Even a superuser may not delete a system index, so the wipe has an account of its own.
JANITOR = "janitor"
EVERYTHING = {
    "cluster": ["all"],
    "indices": [{"names": ["*"], "privileges": ["all"], "allow_restricted_indices": True}],
}
ROLES = {JANITOR: EVERYTHING}
USERS = {ADMIN: "superuser", JANITOR: JANITOR}


def create_over_api(server):
    for name, role in ROLES.items():
        server.request("PUT", f"/_security/role/{name}", role)
    for name, role in USERS.items():
        server.request("PUT", f"/_security/user/{name}", {"password": PASSWORD, "roles": [role]})


def write_files(config, more):
    """Write the standing accounts, and for each name in `more` a user with that role."""
    users = USERS | {name: name for name in more}
    files = {
        "roles.yml": [f"{name}: {json.dumps(role)}" for name, role in (ROLES | more).items()],
        "users_roles": [f"{role}:{name}" for name, role in users.items()],
        "users": [f"{name}:{_hashed(PASSWORD)}" for name in users],
    }
    for name, lines in files.items():
        draft = config.parent / name  # a running node must never read half a file
        draft.write_text("\n".join(lines) + "\n")
        draft.replace(config / name)


def _hashed(password):
    salt = os.urandom(32)
    key = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, 1000, 32)
    return f"{{PBKDF2}}1000${base64.b64encode(salt).decode()}${base64.b64encode(key).decode()}"
