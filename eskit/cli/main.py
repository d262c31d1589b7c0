"""The entry point, and the one place where errors become exit codes."""

import gc
import sys
from typing import NoReturn

import typer

from eskit import __version__
from eskit.cli import output
from eskit.cli.groups import Root
from eskit.errors import EskitError
from eskit.nouns import NOUNS
from eskit.secrets import mask_text, redact

INTERRUPTED = 130
_ANYWHERE = {"--host": 1, "--config": 1, "--bundle": 1, "--tag": 1} | dict.fromkeys(
    ("--json", "--csv", "--debug", "--cached", "--all-hosts"), 0
)


def _command_first(argv: list[str]) -> list[str]:
    """Move the options that work in any position behind the command's words, where they are declared."""
    words: list[str] = []
    options: list[str] = []
    rest = list(argv)
    while rest and len(words) < (2 if not words or words[0] not in NOUNS or NOUNS[words[0]].has_verbs else 1):
        name, equals, _ = rest[0].partition("=")
        if name in _ANYWHERE:
            taken = 1 if equals else 1 + _ANYWHERE[name]
            options += rest[:taken]
            del rest[:taken]
        elif rest[0].startswith("-"):
            return words + rest
        else:
            words.append(rest.pop(0))
    whole = len(words) == 2 or (words and words[0] in NOUNS and not NOUNS[words[0]].has_verbs)
    return words + options + rest if whole else words


def run(argv: list[str]) -> int:
    """Run one command line, and return its exit code."""
    argv = _command_first(argv)
    try:
        if argv == ["--version"]:
            output.say(f"eskit {__version__}")
            return 0
        code = Root().main(argv, prog_name="eskit", standalone_mode=False)
        sys.stdout.flush()
        return code if isinstance(code, int) else 0
    except EskitError as error:
        output.complain(error.message, error.hint)
        return error.exit_code
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        if type(error).__name__ == "NoArgsIsHelpError":
            output.tell(error.format_message())
        else:
            hint = f"Try `{context.command_path if context else 'eskit'} --help`."
            output.complain(mask_text(error.format_message().replace("Value error, ", "")), hint)
        return 2
    except (KeyboardInterrupt, typer.Abort):
        output.tell("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        output.discard_stdout()
        return 0
    except OSError as error:
        output.complain(f"{error.filename or 'Input or output failed'}: {error.strerror}.", "")
        return 1
    except Exception as error:
        return _report_bug(error, "--debug" in argv)


def _report_bug(error: Exception, debug: bool) -> int:
    import traceback

    if debug:
        output.tell(redact(traceback.format_exc()))
    hint = "This is a fault in eskit; --debug shows where. `eskit history` shows whether anything was sent."
    output.complain(redact(f"Unexpected {type(error).__name__}: {error}"), hint)
    return 1


def main() -> NoReturn:
    # Most commands are over before collecting garbage could pay. Those that wait turn it back on.
    gc.disable()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
