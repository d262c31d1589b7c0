"""The config file: hosts, their protection, and the model."""

import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from shlex import quote
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import unquote, urlsplit

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)

from eskit.addresses import cloud_url, sha256_fingerprint, ssh_target
from eskit.errors import UsageError, did_you_mean
from eskit.files import check_format, read_user_file
from eskit.secrets import Secret, mask_text

FORMAT = 1
DEMO = "demo"
HOST_NAME = re.compile(r"\w[\w.-]{0,63}")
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
    timeout: float = Field(default=30, gt=0, le=3600)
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
            if len(given := [key for key in rivals if getattr(self, key)]) > 1:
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
    def is_capture(self) -> bool:
        """Whether this host is a set of files rather than a server."""
        return not self.url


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
            if not re.fullmatch(
                r"\w[\w.:-]*" if key == "project" else r"[\w-]+", getattr(self, key), re.ASCII
            ):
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
        return self.default_host or (next(iter(self.hosts)) if len(self.hosts) == 1 else None)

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


def config_path(given: str | Path | None = None) -> Path:
    named = given or os.environ.get("ESKIT_CONFIG")
    return Path(named).expanduser() if named else platformdirs.user_config_path("eskit") / "config.toml"


def load_config(given: str | Path | None = None) -> Config:
    """Read the config. Having none is fine, unless a file was named."""
    path = config_path(given)
    if not (given or os.environ.get("ESKIT_CONFIG") or path.exists()):
        return Config()
    return parse_config(read_user_file(path), path)


def exposure(config: Config, path: Path) -> str:
    """A warning if the file holds a secret that other users can read."""
    values = (config.ai.api_key, *(secret for host in config.hosts.values() for secret in host.secrets))
    holds_one = any(isinstance(value, Secret) and value.value for value in values)
    if holds_one and os.name == "posix" and path.stat().st_mode & 0o044:
        return f"Warning: {path} holds a secret and is readable by others. Run: chmod 600 {quote(str(path))}"
    return ""


def parse_config(text: str, path: Path) -> Config:
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # The parser quotes the character that it stumbled on, which may be part of a secret.
        cause = re.sub(r"(?<=character) ['\"].*['\"]", "", str(error))
        if "end of document" in cause:
            cause = cause.replace("at end of document", f"from line {_first_unfinished_line(text)}")
        hint = "Put text in straight quotes; single quotes keep backslashes as they are."
        raise UsageError(f"{path} is not valid TOML: {cause}.", hint) from None
    return validate(tables, path)


def _first_unfinished_line(text: str) -> int:
    """Where the quote or bracket opened that the parser followed to the end of the file."""
    lines = text.split("\n")
    while lines:
        lines.pop()
        with suppress(tomllib.TOMLDecodeError):
            tomllib.loads("\n".join([*lines, ""]))
            break
    return len(lines) + 1


def check_host_name(name: str, where: str = "") -> None:
    if not HOST_NAME.fullmatch(name):
        hint = "Use up to 64 letters, digits, dots, dashes and underscores. The address goes in url."
        raise UsageError(f"{where}'{mask_text(name)}' cannot be the name of a host.", hint)


def validate(tables: dict[str, Any], path: Path) -> Config:
    """The config that these tables stand for, were they in the file at `path`."""
    tables = deepcopy(tables)
    if isinstance(tables.get("version"), int):
        check_format(path, tables["version"], FORMAT)
    hosts = tables.get("hosts")
    for name, table in hosts.items() if isinstance(hosts, dict) else ():
        check_host_name(name, f"{path}: ")
        if not isinstance(table, dict):
            raise UsageError(f"{path}: hosts.{name} is not a host.", "Give each host a title: [hosts.NAME]")
        if "name" in table:
            raise UsageError(f"{path}: unknown key hosts.{name}.name.", "The table's title is its name.")
        _find_files(table, path.parent)
        table["name"] = name
    try:
        return Config.model_validate(tables)
    except ValidationError as error:
        raise _explain(error.errors(include_input=False)[0], path) from None


def _find_files(table: dict[str, Any], folder: Path) -> None:
    """A relative path counts from the config's folder, so that it works from anywhere."""
    for key in ("bundle", "ca_file", "client_cert", "client_key"):
        if isinstance(table.get(key), str):
            table[key] = str(folder / Path(table[key]).expanduser())


def _explain(problem: Mapping[str, Any], path: Path) -> UsageError:
    where = ".".join(map(str, problem["loc"]))
    hint = "config.example.toml shows every key."
    if problem["type"] == "extra_forbidden":
        *parents, key = problem["loc"]
        # A key is easily put under the wrong title, so the keys of other tables are worth naming.
        if key in Config.model_fields:
            hint = f"{key} belongs at the top of the file, above every [table]."
        elif key in Host.model_fields:
            hint = f"{key} belongs under a [hosts.NAME] title."
        return UsageError(f"{path}: unknown key {where}.", did_you_mean(key, _keys_at(parents), hint))
    cause = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return UsageError(f"{path}: {where} {cause[0].lower()}{cause[1:]}.", hint)


def _keys_at(parents: list[str | int]) -> list[str]:
    table: type[BaseModel] = Config
    for key in parents:
        if field := table.model_fields.get(str(key)):
            kinds = (field.annotation, *get_args(field.annotation))
            table = next((k for k in kinds if isinstance(k, type) and issubclass(k, BaseModel)), table)
    return [key for key in table.model_fields if key != "name"]
