"""Keeping addresses and credentials out of what a model reads."""

import ipaddress
import os
import re
from typing import Any
from urllib.parse import urlsplit

from eskit.base.errors import UsageError
from eskit.base.secrets import MASK, mask_pasted, redact, remember
from eskit.config import Config
from eskit.config.addresses import ssh_parts

_PORT = r"(?::\d{1,5})"
_IPV4 = r"(?:\d{1,3}\.){3}\d{1,3}"
_IPV6 = r"(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}(?:%\w+)?"
# Not as part of a longer word, so that an index called agent-7.1.0.2 keeps its name.
_ALONE = r"(?<![\w.-])(?:{})(?![\w-]|\.\w)"
# Java writes a socket as name/10.0.0.1:9300, and a node as {name}{id}{id}{host}{10.0.0.1:9300}.
_SOCKET = rf"(?:(?<![\w.-])[\w.-]{{1,253}}/|(?<=\{{)[\w.-]{{1,253}}\}}\{{)?(?:{_IPV4}|\[{_IPV6}\]){_PORT}"
# A range, and the name that AWS makes from an address.
_SPELLED = rf"{_IPV4}-(?:{_IPV4}|\d{{1,3}})|(?:ip|ec2)(?:-\d{{1,3}}){{4}}(?:\.[\w-]+)*{_PORT}?"
LABEL = re.compile(r"\[address-(\d{1,9})\]")
_LOGIN = re.compile(r"(?<=\buser \[)[^\]]{1,256}")


class Masker:
    """Turns each address into a label of its own, so that a model can still tell two apart."""

    def __init__(self, config: Config) -> None:
        hosts = config.hosts.values()
        for secret in (config.ai.api_key, *(s for host in hosts for s in host.secrets)):
            # A secret that a command gives is remembered when it is first used.
            if not secret:
                continue
            if value := secret.value or os.environ.get(secret.env or ""):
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
        addresses = "|".join([*known, _SPELLED, f"(?P<ip>{_IPV4}|{_IPV6})"])
        self._addresses = re.compile(f"{_SOCKET}|{_ALONE.format(addresses)}", re.IGNORECASE)
        self._labels: dict[str, str] = {}
        self.labels_taken = 0  # by an earlier run of the same conversation

    def __call__(self, text: str) -> str:
        return self._addresses.sub(self._label, _LOGIN.sub(MASK, redact(text)))

    def pasted(self, text: str) -> str:
        # Bytes of the command line that are not UTF-8 cannot be sent as they are.
        return self(mask_pasted(text.encode(errors="replace").decode()))

    def restore(self, value: Any) -> Any:
        """A model's arguments with each label turned back into its address, so that no label reaches a cluster."""
        if isinstance(value, dict):
            return {self.restore(key): self.restore(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.restore(item) for item in value]
        if not isinstance(value, str) or not LABEL.search(value):
            return value
        addresses = {label: address for address, label in self._labels.copy().items()}
        restored = LABEL.sub(lambda label: addresses.get(label[0], ""), value)
        # Inside a longer word, an address would come back unmasked in the next result.
        if self(restored) != value:
            message = f"'{value}' holds a label that does not stand for an address here, so nothing ran."
            raise UsageError(message, "Read the value again, and use its label as a word of its own.")
        return restored

    def _label(self, found: re.Match[str]) -> str:
        if found["ip"]:
            try:
                ipaddress.ip_address(found["ip"])
            except ValueError:
                return found[0]  # a time of day, or a version
        return self._labels.setdefault(found[0], f"[address-{self.labels_taken + len(self._labels) + 1}]")
