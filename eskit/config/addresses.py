"""The ways in which people write where a cluster is. Errors finish a sentence that starts with the key."""

import re
from base64 import b64decode
from contextlib import suppress
from urllib.parse import unquote, urlsplit

# No word may start with a dash, or hold what ssh would hand to a shell in a ProxyCommand.
_SSH = re.compile(r"(?:ssh://)?(\w[\w.+@-]*@)?(\w[\w.-]*|\[[0-9a-fA-F:]+\])(?::(\d{1,5}))?", re.ASCII)
_CLOUD = re.compile(r"([\w.-]+)(:\d{1,5})?\$([\w-]+)(:\d{1,5})?(?:\$.*)?", re.ASCII)


def split_url(url: object) -> tuple[str, dict[str, str]]:
    """A URL without its login or trailing slash, and that login. Errors never repeat the URL."""
    if not isinstance(url, str) or not re.match(r"\s*https?://", url, re.IGNORECASE):
        raise ValueError("needs a url that starts with https:// or http://; eskit does not guess which")
    try:
        parts = urlsplit(url.strip())
        usable = parts.hostname and parts.port != 0 and not re.search(r"\s", parts.netloc + parts.path)
    except ValueError:
        usable = False
    if not usable or parts.query or parts.fragment or "@" in parts.path:
        raise ValueError("needs a url like https://name:9200; put a login in username and password")
    login = {"username": parts.username, "password": parts.password}
    address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    return address, {key: unquote(value) for key, value in login.items() if value}


def split_proxy(url: object) -> dict[str, str]:
    """The keys that a proxy's URL stands for."""
    with suppress(ValueError):
        address, login = split_url(url)
        if re.fullmatch(r"http://[^/]+", address):
            return {"proxy": address} | {f"proxy_{key}": value for key, value in login.items()}
    raise ValueError("needs a proxy like http://name:3128; https:// and SOCKS proxies are not supported")


def cloud_url(cloud_id: object) -> str:
    """A cloud id is a label, a colon, and `domain$cluster$kibana` in base64."""
    try:
        encoded = str(cloud_id).strip().rpartition(":")[2]
        found = _CLOUD.fullmatch(b64decode(encoded + "==").decode().strip())
    except ValueError:
        found = None
    if not found:
        raise ValueError("has a cloud_id that is cut short or mistyped; copy it whole from Elastic Cloud")
    domain, port, cluster, own_port = found.groups("")
    return f"https://{cluster}.{domain}{own_port or port}"


def ssh_parts(target: str) -> tuple[str, str, str]:
    """The user with its @, the name and the port. The first and the last may be empty."""
    found = _SSH.fullmatch(target)
    if not found or not 0 < int(found[3] or 22) < 65536:
        raise ValueError("must be NAME, USER@NAME or USER@NAME:PORT; options of ssh go in ~/.ssh/config")
    return found[1] or "", found[2].strip("[]"), found[3] or ""


def ssh_target(target: str) -> str:
    ssh_parts(target)
    return target


def sha256_fingerprint(written: str) -> str:
    """As Elasticsearch prints it, from that form or OpenSSL's."""
    digits = re.sub(r"^sha-?256( fingerprint)?[=:]|[:\s]", "", written.strip().lower())
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise ValueError("must be a certificate's SHA-256: 64 hex digits, with or without colons")
    return digits
