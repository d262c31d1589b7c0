"""The command tree. A command's code is imported only when it is named."""

from functools import cache
from typing import Any

import typer
from typer.core import TyperGroup

from eskit.base.errors import UsageError, did_you_mean
from eskit.registry.nouns import NOUNS

COMPLETE = "_ESKIT_COMPLETE"  # set by the shell when it asks for completions
ABOUT = """An ops assistant for Elasticsearch and OpenSearch clusters.

Each command is marked read-only, modifying or destructive. A change shows its plan and asks first, and a
host is protected from all changes unless its config says otherwise."""

EPILOG = """\b
--host, --config and --json work in any position. --version shows the version.
To look around:
  eskit health report --host demo"""

# What people try first, and no spelling suggestion would correct.
_MEANT = {
    "help": "{} --help",
    "version": "eskit --version",
    "health": "eskit health report",
    "status": "eskit health report",
}
# The options that work in any position, each with the number of values that it takes.
_ANYWHERE = {
    "--host": 1,
    "--config": 1,
    "--bundle": 1,
    "--tag": 1,
    "--json": 0,
    "--csv": 0,
    "--debug": 0,
    "--cached": 0,
    "--all-hosts": 0,
}


class NoCommandGiven(Exception):
    """`eskit`, or a noun, was typed with no command after it."""

    def __init__(self, help: str) -> None:
        super().__init__(help)
        self.help = help


def command_first(argv: list[str]) -> list[str]:
    """Move the options that work in any position behind the command's words, where they are declared."""
    words: list[str] = []
    options: list[str] = []
    rest = list(argv)
    while rest and not _is_whole_command(words):
        name, equals, _ = rest[0].partition("=")
        if name in _ANYWHERE:
            taken = 1 if equals else 1 + _ANYWHERE[name]
            options += rest[:taken]
            del rest[:taken]
        elif rest[0].startswith("-"):
            return words + rest
        else:
            words.append(rest.pop(0))
    return words + options + rest if _is_whole_command(words) else words


def _is_whole_command(words: list[str]) -> bool:
    """A noun and a verb, or a noun that takes no verb."""
    if len(words) == 1:
        return words[0] in NOUNS and not NOUNS[words[0]].has_verbs
    return len(words) == 2


def _completions(choices: list[Any], ctx: Any, incomplete: str) -> list[Any]:
    """The choices that start as typed, each a name or a name with its help.

    typer does not export the class of a completion, so an argument that offers these choices makes them.
    """
    app = typer.Typer(add_completion=False)

    @app.command()
    def offer(word: str = typer.Argument(autocompletion=lambda: choices)) -> None:
        pass

    [argument] = typer.main.get_command(app).params
    return argument.shell_complete(ctx, incomplete)


class _Group(TyperGroup):
    def __init__(self, name: str, **settings: Any) -> None:
        super().__init__(name=name, rich_markup_mode=None, **settings)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args and not ctx.resilient_parsing:
            raise NoCommandGiven(ctx.get_help())
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if not (self.get_command(ctx, args[0]) or args[0].startswith("-") or ctx.resilient_parsing):
            hint = did_you_mean(args[0], self.list_commands(ctx), f"Try `{ctx.command_path} --help`.")
            if meant := _MEANT.get(args[0]):
                hint = f"Try `{meant.format(ctx.command_path)}`."
            raise UsageError(f"`{ctx.command_path} {args[0]}` is not a command.", hint)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(self.summaries())

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for name, _ in self.summaries()]

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        if ctx.meta.get("last_word") == ["--host"]:
            from eskit.cli.framework.completion import complete

            return _completions(complete("host", ctx, incomplete), ctx, incomplete)
        return _completions(self.summaries(), ctx, incomplete)

    def summaries(self) -> list[tuple[str, str]]:
        raise NotImplementedError


class Root(_Group):
    def __init__(self) -> None:
        settings = {"help_option_names": ["--help", "-h"], "max_content_width": 100}
        super().__init__("eskit", help=ABOUT, epilog=EPILOG, context_settings=settings)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["last_word"] = args[-1:]
        return super().parse_args(ctx, command_first(args))

    def summaries(self) -> list[tuple[str, str]]:
        return [(name, noun.summary) for name, noun in NOUNS.items()]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in NOUNS:
            return None
        if NOUNS[cmd_name].has_verbs:
            return _Noun(cmd_name, help=NOUNS[cmd_name].summary)
        return _build(cmd_name)


class _Noun(_Group):
    def summaries(self) -> list[tuple[str, str]]:
        from eskit.cli.framework.commands import commands_of

        commands = commands_of(self.name or "").values()
        return [(command.name.split()[1], f"[{command.risk}] {command.summary}") for command in commands]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return _build(f"{self.name} {cmd_name}")


@cache
def _build(name: str) -> Any:
    from eskit.cli.framework.commands import find_command

    command = find_command(name)
    return command.build() if command else None
