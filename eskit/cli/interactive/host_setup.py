"""From the flags of `host add`, and a person's answers, to a `[hosts.NAME]` table."""

import getpass
import re
import shlex
import sys
from dataclasses import dataclass
from typing import Annotated, Any

from eskit.base import limits
from eskit.base.errors import EskitError, UsageError
from eskit.base.files import expanded
from eskit.cli.render import output
from eskit.config import Host
from eskit.config.addresses import split_proxy, split_url

SECRETS = {"password": "Password", "api_key": "API key", "bearer_token": "Bearer token"}
SOURCES = ("env", "command", "stdin")
FILES = ("ca_file", "client_cert", "client_key")


@dataclass(frozen=True)
class Setup:
    """Each field is a flag. None takes a secret, which would show in `ps` and in the shell's history."""

    url: Annotated[
        list[str] | None, "The address, such as https://es.example.com:9200. Repeat it for spares."
    ] = None
    cloud_id: Annotated[str | None, "The id of an Elastic Cloud deployment, in place of --url."] = None
    ssh: Annotated[
        str | None, "Go through this SSH server, such as ops@bastion. --url is as seen from there."
    ] = None
    username: Annotated[str | None, "The user, for basic auth."] = None
    password_env: Annotated[str | None, "The variable that holds the password."] = None
    password_command: Annotated[str | None, "A command that prints the password."] = None
    password_stdin: Annotated[bool, "Read the password from stdin, and save it in the config."] = False
    api_key_env: Annotated[str | None, "The variable that holds the API key, encoded or as id:key."] = None
    api_key_command: Annotated[str | None, "A command that prints the API key."] = None
    api_key_stdin: Annotated[bool, "Read the API key from stdin, and save it in the config."] = False
    bearer_token_env: Annotated[str | None, "The variable that holds a bearer token."] = None
    bearer_token_command: Annotated[str | None, "A command that prints a bearer token."] = None
    bearer_token_stdin: Annotated[bool, "Read a bearer token from stdin, and save it in the config."] = False
    aws_region: Annotated[str | None, "Sign requests with AWS SigV4, for this region."] = None
    aws_service: Annotated[str | None, "The service to sign for: es (the default) or aoss."] = None
    aws_profile: Annotated[str | None, "The AWS profile whose credentials sign."] = None
    ca_file: Annotated[str | None, "The PEM file of the CA that signed the server's certificate."] = None
    fingerprint: Annotated[str | None, "Trust the certificate or CA with this SHA-256."] = None
    no_verify_tls: Annotated[bool, "Trust any certificate. Every run then warns."] = False
    client_cert: Annotated[str | None, "The PEM file of your own certificate."] = None
    client_key: Annotated[str | None, "The PEM file of its key, if that is a file of its own."] = None
    client_key_passphrase_env: Annotated[str | None, "The variable that holds the key's passphrase."] = None
    client_key_passphrase_command: Annotated[str | None, "A command that prints that passphrase."] = None
    proxy: Annotated[str | None, "An HTTP proxy, such as http://proxy:3128."] = None
    proxy_username: Annotated[str | None, "The user at the proxy."] = None
    proxy_password_env: Annotated[str | None, "The variable that holds the proxy's password."] = None
    proxy_password_command: Annotated[str | None, "A command that prints the proxy's password."] = None


def ask(question: str, otherwise: str, hidden: bool = False) -> str:
    """A person's answer. `otherwise` says how to give it where there is no terminal."""
    if not sys.stdin.isatty():
        raise UsageError(f"{question} is missing, and there is no terminal to ask at.", otherwise)
    if answer := _read(f"{question}: ", hidden):
        return answer
    raise UsageError(f"{question} is empty, so no host was added.", otherwise)


def _read(prompt: str, hidden: bool = False) -> str:
    try:
        if hidden:
            return getpass.getpass(prompt, sys.stderr)
        print(prompt, end="", file=sys.stderr, flush=True)
        return input().strip()
    except EOFError:
        raise KeyboardInterrupt from None


def table_for(setup: Setup) -> dict[str, Any]:
    table = _address(setup)
    table |= _login(setup, table)
    if setup.proxy is not None:
        table |= _proxy(setup.proxy)
    for key in ("ssh", "proxy_username", "fingerprint", "ca_file", "client_cert", "client_key"):
        value = getattr(setup, key)
        if value is not None:
            table[key] = _absolute(value) if key in FILES else value
    for key in ("client_key_passphrase", "proxy_password"):
        for source in ("env", "command"):
            value = _flag(setup, key, source)
            if value is None:
                continue
            if key in table:
                raise UsageError(f"More than one {key} is given.", "Give one.")
            table[key] = _secret(key, source, value)
    if setup.no_verify_tls:
        table["verify_tls"] = False
    if aws := _aws(setup):
        table["aws"] = aws
    return table


def _aws(setup: Setup) -> dict[str, str]:
    flags = {"region": setup.aws_region, "service": setup.aws_service, "profile": setup.aws_profile}
    given = {key: value for key, value in flags.items() if value}
    if given and "region" not in given:
        raise UsageError("A signature needs a region.", "Give --aws-region.")
    return given


def _proxy(url: str) -> dict[str, str]:
    try:
        keys = split_proxy(url)
    except ValueError as error:
        raise UsageError(f"A host {error}.", "Correct --proxy.") from None
    if "proxy_password" in keys:
        output.remark("The password in --proxy may now be in your shell's history.", "yellow")
    return keys


def after_failure(host: Host, stage: str, error: EskitError, table: dict[str, Any]) -> dict[str, Any]:
    """What a person can add to get past the stage that failed. Nothing, if it was already given."""
    if stage == "TLS" and not table.keys() & {"ca_file", "fingerprint"}:
        return _ask_trust(host, error)
    if stage == "login" and sys.stdin.isatty() and not table.keys() & {*SECRETS, "aws"}:
        return _ask_login()
    return {}


def _ask_trust(host: Host, error: EskitError) -> dict[str, Any]:
    """Show the fingerprint of a server that no known CA vouches for. Only a person's yes pins it."""
    from eskit.cluster.checkup import fingerprint_to_pin

    found = fingerprint_to_pin(host)
    if not found:
        return {}
    kind, fingerprint = found
    output.tell(f"No known CA vouches for this server. The SHA-256 fingerprint of its {kind} is")
    output.tell(f"  {fingerprint}")
    output.remark("Compare it on the server: openssl x509 -noout -fingerprint -sha256 -in FILE")
    if not sys.stdin.isatty():
        error.hint += f" Or, if the fingerprint is right, add --fingerprint {fingerprint}."
        return {}
    if _read("Pin it, and trust this server? [y/N] ").lower() in ("y", "yes"):
        return {"fingerprint": fingerprint}
    typed = _read("CA file that signed the server's certificate (Enter to give up): ")
    return {"ca_file": _absolute(typed)} if typed else {}


def _absolute(path: str) -> str:
    return str(expanded(path).absolute())


def _address(setup: Setup) -> dict[str, Any]:
    if setup.cloud_id is not None:
        if setup.url:
            raise UsageError("Both --url and --cloud-id are given.", "Give one.")
        return {"cloud_id": setup.cloud_id}
    try:
        given = setup.url or [ask("The URL", "Give --url https://NAME:9200.")]
        split = [split_url(url) for url in given]
    except ValueError as error:
        if not setup.url:
            output.remark(f"A host {error}.", "yellow")
            return _address(setup)
        raise UsageError(f"A host {error}.", "For example: --url https://es.example.com:9200") from None
    urls = [url for url, _ in split]
    login = next((login for _, login in split if login), {})
    if any(other not in ({}, login) for _, other in split):
        raise UsageError("More than one login is given.", "The urls of a host share one.")
    if setup.url and "password" in login:
        output.remark("The password in --url may now be in your shell's history.", "yellow")
    return {"url": urls if len(urls) > 1 else urls[0], **login}


def _login(setup: Setup, in_url: dict[str, Any]) -> dict[str, Any]:
    given = [(key, source) for key in SECRETS for source in SOURCES if _flag(setup, key, source) is not None]
    username = setup.username or in_url.get("username")
    by_key = any(key != "password" for key, _ in given)
    two_users = in_url.get("username", username) != username
    two_secrets = len(given) > 1 or (bool(given) and "password" in in_url)
    if two_secrets or (by_key and username) or two_users:
        raise UsageError(
            "More than one login is given.", "Give one user and password, one API key, or one token."
        )
    if not (given or username or "password" in in_url):
        # With a URL among the flags, the server's answer shows whether a login is missing.
        return {} if setup.url or setup.cloud_id or setup.aws_region else _ask_login()
    login = {} if by_key else {"username": username or ask("The username", "Give --username.")}
    if given:
        [(key, source)] = given
        return login | {key: _secret(key, source, _flag(setup, key, source))}
    return login | {"password": in_url.get("password") or _ask_secret("password")}


def _flag(setup: Setup, key: str, source: str) -> Any:
    value = getattr(setup, f"{key}_{source}")
    return None if value is False else value


def _ask_login() -> dict[str, Any]:
    while True:
        choice = _read("Log in with a [p]assword, an [a]PI key, a [t]oken, or [n]othing? ").lower()[:1]
        if choice == "p":
            return {"username": ask("The username", "Give --username."), "password": _ask_secret("password")}
        if choice == "a":
            return {"api_key": _ask_secret("api_key")}
        if choice == "t":
            return {"bearer_token": _ask_secret("bearer_token")}
        if choice == "n":
            return {}


def _ask_secret(key: str) -> str:
    flag = "--" + key.replace("_", "-")
    return ask(SECRETS[key], f"Give {flag}-env, {flag}-command or {flag}-stdin.", hidden=True)


def _secret(key: str, source: str, value: Any) -> Any:
    """The secret as the config writes it. No error repeats `value`, which may be the secret by mistake."""
    flag = f"--{key}-{source}".replace("_", "-")
    if source == "env":
        if not re.fullmatch(r"[A-Za-z_]\w*", value):
            raise UsageError(f"{flag} takes the name of a variable.", "Write it without the $.")
        return {"env": value}
    if source == "command":
        try:
            program, *arguments = shlex.split(value)
        except ValueError:
            raise UsageError(
                f"{flag} is empty or has an open quote.", "For example: 'pass es/prod'"
            ) from None
        # No shell runs it later, and eskit may then be in another folder.
        return {"command": [_absolute(program) if "/" in program else program, *arguments]}
    if sys.stdin.isatty():
        return _ask_secret(key)
    if line := sys.stdin.readline(limits.SECRET.size + 1).rstrip("\r\n"):
        limits.SECRET.check_size(len(line), f"The line for {flag}")
        return line
    raise UsageError(f"{flag} found nothing on stdin.", "Pipe the secret in, on one line.")
