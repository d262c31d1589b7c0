"""From the flags of `host add`, and a person's answers, to a `[hosts.NAME]` table."""

import getpass
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from eskit.cli import output
from eskit.config import split_url
from eskit.errors import UsageError

SECRETS = {"password": "Password", "api_key": "API key"}
SOURCES = ("env", "command", "stdin")


@dataclass(frozen=True)
class Setup:
    """Each field is a flag. None takes a secret, which would show in `ps` and in the shell's history."""

    url: Annotated[str | None, "The cluster's address, such as https://es.example.com:9200."] = None
    username: Annotated[str | None, "The user, for basic auth."] = None
    password_env: Annotated[str | None, "The variable that holds the password."] = None
    password_command: Annotated[str | None, "A command that prints the password."] = None
    password_stdin: Annotated[bool, "Read the password from stdin, and save it in the config."] = False
    api_key_env: Annotated[str | None, "The variable that holds the API key, encoded or as id:key."] = None
    api_key_command: Annotated[str | None, "A command that prints the API key."] = None
    api_key_stdin: Annotated[bool, "Read the API key from stdin, and save it in the config."] = False
    ca_file: Annotated[str | None, "The PEM file of the CA that signed the server's certificate."] = None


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
    if setup.ca_file:
        table["ca_file"] = _absolute(setup.ca_file)
    return table


def after_failure(stage: str, table: dict[str, Any]) -> dict[str, Any]:
    """What a person can add to get past the stage that failed. Nothing, if it was already given."""
    if not sys.stdin.isatty():
        return {}
    if stage == "TLS" and "ca_file" not in table:
        typed = _read("CA file that signed the server's certificate (Enter to give up): ")
        return {"ca_file": _absolute(typed)} if typed else {}
    if stage == "login" and not table.keys() & SECRETS:
        return _ask_login()
    return {}


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


def _address(setup: Setup) -> dict[str, Any]:
    try:
        url, login = split_url(setup.url or ask("The URL", "Give --url https://NAME:9200."))
    except ValueError as error:
        if not setup.url:
            output.remark(f"A host {error}.", "yellow")
            return _address(setup)
        raise UsageError(f"A host {error}.", "For example: --url https://es.example.com:9200") from None
    if setup.url and "password" in login:
        output.remark("The password in --url may now be in your shell's history.", "yellow")
    return {"url": url, **login}


def _login(setup: Setup, in_url: dict[str, Any]) -> dict[str, Any]:
    given = [(key, source) for key in SECRETS for source in SOURCES if _flag(setup, key, source) is not None]
    username = setup.username or in_url.get("username")
    by_key = any(key == "api_key" for key, _ in given)
    two_users = in_url.get("username", username) != username
    if len(given) + ("password" in in_url) > 1 or (by_key and username) or two_users:
        raise UsageError("More than one login is given.", "Give one user and password, or one API key.")
    if not (given or username or "password" in in_url):
        # With a URL among the flags, the server's answer shows whether a login is missing.
        return {} if setup.url else _ask_login()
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
        choice = _read("Log in with a [p]assword, an [a]PI key, or [n]othing? ").lower()[:1]
        if choice == "p":
            return {"username": ask("The username", "Give --username."), "password": _ask_secret("password")}
        if choice == "a":
            return {"api_key": _ask_secret("api_key")}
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
    if line := sys.stdin.readline().rstrip("\r\n"):
        return line
    raise UsageError(f"{flag} found nothing on stdin.", "Pipe the secret in, on one line.")
