"""The entry point, and the one place where errors become exit codes."""

import gc
import os
import sys
from typing import NoReturn

import typer

from eskit import __version__
from eskit.base.errors import INTERRUPTED, EskitError, UsageError
from eskit.base.secrets import mask_text, redact
from eskit.cli.framework.groups import COMPLETE, NoCommandGiven, Root
from eskit.cli.render import output


def run(argv: list[str]) -> int:
    """Run one command line, and return its exit code."""
    if COMPLETE in os.environ:
        # typer registers the shells only for an app that has its --install-completion, which eskit lacks.
        from typer.completion import completion_init  # type: ignore[attr-defined]

        completion_init()
    try:
        if set(argv) == {"--version", "--json"}:
            output.say_json({"version": __version__})
            return 0
        if argv[:1] == ["--version"]:
            output.say(f"eskit {__version__}")
            return 0
        code = Root().main(argv, prog_name="eskit", standalone_mode=False)
        sys.stdout.flush()
        return code if isinstance(code, int) else 0
    except EskitError as error:
        output.complain(error.message, error.hint)
        return error.exit_code
    except NoCommandGiven as error:
        output.tell(error.help)
        return UsageError.exit_code
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "eskit"
        message = error.format_message().replace("Value error, ", "")
        output.complain(mask_text(message), f"Try `{command} --help`.")
        return UsageError.exit_code
    except (KeyboardInterrupt, typer.Abort):
        output.tell("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        output.discard_stdout()
        return 0
    except OSError as error:
        output.complain(f"{error.filename or 'Input or output failed'}: {error.strerror}.", "")
        return 1
    except MemoryError:
        hint = (
            "Allow it more, or name fewer indices or hosts. `eskit history` shows whether anything was sent."
        )
        output.complain("eskit ran out of memory.", hint)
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
    # Looking for pydantic's plugins reads every installed package's metadata, and a plugin would see secrets.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        sys.exit(run(sys.argv[1:]))
    finally:
        gc.freeze()  # or Python collects once more on its way out
