"""Keeping addresses and credentials out of what a model reads."""

import ipaddress
import os
import re
from urllib.parse import urlsplit

from eskit.config import Config
from eskit.config.addresses import ssh_parts
from eskit.secrets import MASK, redact, remember

_PORT = r"(?::\d{1,5})"
_IPV4 = r"(?:\d{1,3}\.){3}\d{1,3}"
_IPV6 = r"(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}(?:%\w+)?"
# Not as part of a longer word, so that an index called agent-7.1.0.2 keeps its name.
_ALONE = r"(?<![\w.-])(?:{})(?![\w-]|\.\w)"
# Java writes a socket as name/10.0.0.1:9300, and a node as {name}{id}{id}{host}{10.0.0.1:9300}.
_SOCKET = rf"(?:(?<![\w.-])[\w.-]{{1,253}}/|(?<=\{{)[\w.-]{{1,253}}\}}\{{)?(?:{_IPV4}|\[{_IPV6}\]){_PORT}"
_LOGIN = re.compile(r"(?<=\buser \[)[^\]]{1,256}")


class Masker:
    """Turns each address into a label of its own, so that a model can still tell two apart."""

    def __init__(self, config: Config) -> None:
        hosts = config.hosts.values()
        for secret in (config.ai.api_key, *(s for host in hosts for s in host.secrets)):
            # A secret that a command gives is remembered when it is first used.
            if secret and (value := secret.value or os.environ.get(secret.env or "")):
                remember(value)
        urls = sorted(
            {url for host in hosts for url in (*host.url, host.proxy) if url}, key=len, reverse=True
        )
        targets = sorted({host.ssh for host in hosts if host.ssh}, key=len, reverse=True)
        clouds = [
            id for host in hosts if host.cloud_id for id in (host.cloud_id, host.cloud_id.rpartition(":")[2])
        ]
        known = [re.escape(address) for address in (*urls, *clouds)]
        known += [("" if "@" in target else "(?<=ssh )") + re.escape(target) for target in targets]
        names = [*(urlsplit(url).hostname for url in urls), *(ssh_parts(target)[1] for target in targets)]
        for name in filter(None, names):
            # A bare word such as `elasticsearch` is an address only when a port follows.
            is_word = "." not in name or (name in config.hosts and config.hosts[name].ai)
            known.append(re.escape(name) + _PORT + ("" if is_word else "?"))
        addresses = "|".join([*known, f"(?P<ip>{_IPV4}|{_IPV6})"])
        self._addresses = re.compile(f"{_SOCKET}|{_ALONE.format(addresses)}", re.IGNORECASE)
        self._labels: dict[str, str] = {}
        self.labels_taken = 0  # by an earlier run of the same conversation

    def __call__(self, text: str) -> str:
        return self._addresses.sub(self._label, _LOGIN.sub(MASK, redact(text)))

    def _label(self, found: re.Match[str]) -> str:
        if found["ip"]:
            try:
                ipaddress.ip_address(found["ip"])
            except ValueError:
                return found[0]  # a time of day, or a version
        return self._labels.setdefault(found[0], f"[address-{self.labels_taken + len(self._labels) + 1}]")
