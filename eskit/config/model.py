"""What the config holds: hosts, their protection, and the model."""

import os
import re
from typing import Annotated, Any, Literal, Self, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    model_validator,
)

from eskit.base.errors import UsageError, did_you_mean
from eskit.base.secrets import Secret, mask_text
from eskit.base.units import parse_duration
from eskit.config.addresses import cloud_url, sha256_fingerprint, split_proxy, split_url, ssh_target

FORMAT = 1
DEMO = "demo"
PROVIDER_KEYS: dict[str, tuple[str, ...]] = {
    "anthropic": (),
    "bedrock": ("region", "model"),
    "vertex": ("region", "project"),
    "foundry": ("resource",),
}
NEEDS = (
    ("client_key", "client_cert"),
    ("client_key_passphrase", "client_cert"),
    ("proxy_username", "proxy"),
    ("proxy_username", "proxy_password"),
    ("proxy_password", "proxy_username"),
)

SecretKey = Annotated[Secret | None, PlainValidator(Secret.parse)]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Effort = Literal["low", "medium", "high", "xhigh", "max"]


def _seconds(written: Any) -> Any:
    try:
        return parse_duration(written).total_seconds() if isinstance(written, str) else written
    except UsageError:
        raise ValueError('must be seconds without quotes, or have a unit, as in "90s" or "2m"') from None


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


class Ignored(Table):
    """A finding that a host's reports leave out: by its id alone, or for some resources."""

    id: str
    resource: str = "*"

    @model_validator(mode="before")
    @classmethod
    def _from_id(cls, written: Any) -> Any:
        return {"id": written} if isinstance(written, str) else written


class Aws(Table):
    """How requests are signed. With no key of its own, the credentials are those that AWS's tools find."""

    region: str = Field(pattern=r"^[a-z0-9-]+$")
    service: Literal["es", "aoss"] = "es"
    profile: str | None = None
    access_key_id: SecretKey = None
    secret_access_key: SecretKey = None
    session_token: SecretKey = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        keys = (self.access_key_id, self.secret_access_key)
        if any((*keys, self.session_token)) and not all(keys):
            raise ValueError("needs both access_key_id and secret_access_key, or no key at all")
        if self.profile and self.access_key_id:
            raise ValueError("has both profile and access_key_id; keep one")
        return self


class Host(Table):
    """One `[hosts.NAME]` table."""

    name: str
    url: list[str] = []
    bundle: str | None = None
    username: str | None = None
    password: SecretKey = None
    api_key: SecretKey = None
    bearer_token: SecretKey = None
    aws: Aws | None = None
    cloud_id: str | None = None
    ssh: Annotated[str, AfterValidator(ssh_target)] | None = None
    proxy: str | None = None
    proxy_username: str | None = None
    proxy_password: SecretKey = None
    ca_file: str | None = None
    fingerprint: Annotated[str, AfterValidator(sha256_fingerprint)] | None = None
    verify_tls: bool = True
    client_cert: str | None = None
    client_key: str | None = None
    client_key_passphrase: SecretKey = None
    timeout: Annotated[float, BeforeValidator(_seconds)] = Field(default=30, gt=0, le=3600)
    protected: bool = True
    allow: list[str] = []
    keep: list[str] = []
    tags: list[str] = []
    ai: bool = True
    ai_sees_values: bool = False
    ignore: list[Ignored] = []

    @model_validator(mode="before")
    @classmethod
    def _tidy_urls(cls, table: Any) -> Any:
        """Accept one URL or several, and move a login out of them, where it would be shown."""
        if isinstance(table, dict) and "cloud_id" in table:
            if "url" in table:
                raise ValueError("has both url and cloud_id; keep one")
            table = table | {"url": cloud_url(table["cloud_id"])}
        if isinstance(table, dict) and "proxy" in table:
            beside = split_proxy(table["proxy"])
            if (beside.keys() - {"proxy"}) & table.keys():
                raise ValueError("has one login in its proxy and another beside it; keep one")
            table = table | beside
        if not isinstance(table, dict) or "url" not in table:
            return table
        written = table["url"] if isinstance(table["url"], list) else [table["url"]]
        table = table | {"url": []}
        for url in written:
            address, login = split_url(url)
            table["url"].append(address)
            if any(table.setdefault(key, value) != value for key, value in login.items()):
                raise ValueError("has one login in its url and another beside it; keep one")
        return table

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.bundle and self.url:
            raise ValueError("has both url and bundle; keep one")
        if not (self.url or self.bundle) and self.name != DEMO:
            raise ValueError('needs url = "https://…:9200"')
        if (self.username is None) != (self.password is None):
            raise ValueError("needs both username and password, or neither")
        if ":" in (self.username or ""):
            raise ValueError("has a colon in its username, which basic auth cannot carry")
        for rivals in (
            ("api_key", "password", "bearer_token", "aws"),
            ("ca_file", "fingerprint"),
        ):
            given = [key for key in rivals if getattr(self, key)]
            if len(given) > 1:
                raise ValueError(f"has both {given[0]} and {given[1]}; keep one")
        if not self.verify_tls and (self.ca_file or self.fingerprint):
            raise ValueError("has verify_tls = false beside a ca_file or fingerprint; keep one")
        for key, needed in NEEDS:
            if getattr(self, key) and not getattr(self, needed):
                raise ValueError(f"has {key} but no {needed}")
        return self

    @property
    def secrets(self) -> list[Secret]:
        return [value for _, value in (*self, *(self.aws or ())) if isinstance(value, Secret)]

    @property
    def logs_in(self) -> bool:
        return bool(self.api_key or self.password or self.bearer_token or self.aws or self.client_cert)

    @property
    def is_capture(self) -> bool:
        """Whether this host is a set of files rather than a server."""
        return not self.url


class Price(Table):
    """US dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cache_write: Dollars | None = None
    cache_read: Dollars | None = None

    @model_validator(mode="before")
    @classmethod
    def _check(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            raise ValueError("must be a table, such as { input = 2, output = 10 }")
        return written


def _thinking(written: Any) -> str | int:
    if isinstance(written, bool):
        return "adaptive" if written else "disabled"
    if written in ("adaptive", "between_tools", "disabled") or (isinstance(written, int) and written >= 1024):
        return cast(str | int, written)
    raise ValueError('must be "adaptive", "between_tools", "disabled", or a budget of 1024 tokens or more')


class Ai(Table):
    """The `[ai]` table."""

    provider: Literal["anthropic", "bedrock", "vertex", "foundry"] = "anthropic"
    model: str = "claude-sonnet-5-6"
    region: str | None = None
    project: str | None = None
    resource: str | None = None
    base_url: str | None = None
    api_key: SecretKey = None
    allow: list[str] | None = None
    thinking: Annotated[str | int | None, PlainValidator(_thinking)] = None
    effort: Effort | None = None
    price: Price | None = None
    max_steps: int = Field(default=20, gt=0)
    max_tokens: int = Field(default=1_000_000, gt=0)
    max_cost: float | None = Field(default=None, gt=0)
    max_time: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.base_url is not None and split_url(self.base_url)[1]:
            raise ValueError("has a login in its base_url; put the key in api_key")
        needed = PROVIDER_KEYS[self.provider]
        if self.provider == "foundry" and self.base_url:
            needed = ()  # it stands in for the resource
        for key in needed:
            if key not in self.model_fields_set:
                raise ValueError(f"needs {key} for provider {self.provider}")
        for key in sorted(self.model_fields_set & {"region", "project", "resource"}):
            if key not in needed:
                beside = " beside base_url" if key in PROVIDER_KEYS[self.provider] else ""
                raise ValueError(f"has {key}, which provider {self.provider} does not take{beside}")
            # These become part of an address. Only a project's id may hold a domain.
            pattern = r"\w[\w.:-]*" if key == "project" else r"[\w-]+"
            if not re.fullmatch(pattern, getattr(self, key), re.ASCII):
                raise ValueError(f"needs a bare name for {key}; an address goes in base_url")
        return self


class Config(Table):
    version: int = FORMAT
    default_host: str | None = None
    hosts: dict[str, Host] = {}
    ai: Ai = Field(default_factory=Ai)

    @property
    def default(self) -> str | None:
        """The name of the default host, or of the only one."""
        if self.default_host:
            return self.default_host
        return next(iter(self.hosts)) if len(self.hosts) == 1 else None

    def host(self, name: str | None = None) -> Host:
        """The named host; else that of ESKIT_HOST, the default one, or the only one."""
        if name is None:
            name = os.environ.get("ESKIT_HOST") or self.default
        if name in self.hosts:
            return self.hosts[name]
        if name == DEMO:
            return Host(name=DEMO)
        add = "Add one with `eskit host add`, or try --host demo."
        choose = f"Name one with --host, or run `eskit host use NAME`. Hosts: {', '.join(self.hosts)}."
        hint = choose if self.hosts else add
        if name is None:
            raise UsageError("No host is chosen.", hint)
        raise UsageError(
            f"There is no host named '{mask_text(name)}'.", did_you_mean(name, [*self.hosts, DEMO], hint)
        )
