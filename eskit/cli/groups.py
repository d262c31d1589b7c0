"""The command tree. A command's code is imported only when it is named."""

from typing import Any

from typer.core import TyperGroup

from eskit.errors import UsageError, did_you_mean
from eskit.nouns import NOUNS

COMPLETE = "_ESKIT_COMPLETE"  # set by the shell when it asks for completions
ABOUT = """An ops assistant for Elasticsearch and OpenSearch clusters.

Each command is marked read-only, modifying or destructive. A change shows its plan and asks first, and a
host is protected from all changes unless its config says otherwise."""

EPILOG = """\b
--host, --config and --json work in any position. --version shows the version.
To look around:
  eskit health report --host demo"""

_ANYWHERE = {"--host": 1, "--config": 1, "--bundle": 1, "--tag": 1} | dict.fromkeys(
    ("--json", "--csv", "--debug", "--cached", "--all-hosts"), 0
)


def command_first(argv: list[str]) -> list[str]:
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


class _Group(TyperGroup):
    def __init__(self, name: str, **settings: Any) -> None:
        super().__init__(name=name, no_args_is_help=True, rich_markup_mode=None, **settings)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        known = self.list_commands(ctx)
        if args[0] not in known and not args[0].startswith("-") and not ctx.resilient_parsing:
            hint = did_you_mean(args[0], known, f"Try `{ctx.command_path} --help`.")
            raise UsageError(f"`{ctx.command_path} {args[0]}` is not a command.", hint)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(self.summaries())

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for name, _ in self.summaries()]

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        from typer._click.shell_completion import CompletionItem

        return [
            CompletionItem(name, help=text) for name, text in self.summaries() if name.startswith(incomplete)
        ]

    def summaries(self) -> list[tuple[str, str]]:
        raise NotImplementedError


class Root(_Group):
    def __init__(self) -> None:
        settings = {"help_option_names": ["--help", "-h"], "max_content_width": 100}
        super().__init__("eskit", help=ABOUT, epilog=EPILOG, context_settings=settings)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, command_first(args))

    def summaries(self) -> list[tuple[str, str]]:
        return [(name, noun.summary) for name, noun in NOUNS.items()]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in NOUNS:
            return None
        if NOUNS[cmd_name].has_verbs:
            return _Noun(cmd_name, help=NOUNS[cmd_name].summary)
        from eskit.cli.commands import commands_of

        return commands_of(cmd_name)[cmd_name].build()


class _Noun(_Group):
    def _verbs(self) -> dict[str, Any]:
        from eskit.cli.commands import commands_of

        return {name.partition(" ")[2]: command for name, command in commands_of(self.name or "").items()}

    def summaries(self) -> list[tuple[str, str]]:
        return [(verb, f"[{command.risk}] {command.summary}") for verb, command in self._verbs().items()]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        command = self._verbs().get(cmd_name)
        return command.build() if command else None
