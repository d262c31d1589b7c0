"""Error types. Each carries one line, a hint and the exit code that scripts see."""

from collections.abc import Iterable

INTERRUPTED = 130  # the exit code after Ctrl-C


class EskitError(Exception):
    """Something failed, or its outcome is unknown."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class UsageError(EskitError):
    """The command line, a tool's arguments or the config is wrong."""

    exit_code = 2


class Refused(EskitError):
    """A change was not made: the host is protected, a person declined, or it is unsafe."""

    exit_code = 3


class NobodyToAsk(Refused):
    """A confirmation or an answer is needed, and there is no terminal."""


class Unreachable(EskitError):
    """The host or the model gave no usable answer, or rejected the credentials."""

    exit_code = 4


class Oversized(Unreachable):
    """A reply is over a limit of size or nesting. The next one would be, too."""


class NotFound(EskitError):
    """A name or a pattern matches nothing."""


class NotAvailable(EskitError):
    """This kind or version of server has no such API."""


class ServerError(EskitError):
    """The server understood a request and answered with an error of its own."""

    def __init__(self, message: str, hint: str = "", *, status: int, kind: str) -> None:
        super().__init__(message, hint)
        self.status = status
        self.kind = kind


def require_extra(extra: str, module: str) -> None:
    """Import a library that only an extra brings. eskit is not on PyPI, so the hint never names it bare."""
    from importlib import import_module

    try:
        import_module(module)
    except ImportError:
        hint = f"In eskit's checkout, run: pipx install --force '.[{extra}]' (or pip install '.[{extra}]')."
        raise UsageError(f"This needs the {extra} extra: {module} is not installed.", hint) from None


def did_you_mean(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """A hint with the nearest of the known words, or `otherwise` when none is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(word, list(known), n=1)
    return f"Did you mean {nearest[0]}?" if nearest else otherwise
