"""Parsing one command's words more strictly than typer does, and listing its arguments in help."""

from itertools import pairwise
from typing import Any

from typer.core import TyperArgument, TyperCommand

from eskit.base.errors import UsageError


class StrictCommand(TyperCommand):
    def _arguments(self) -> list[tuple[str, str]]:
        """The name and help of each positional argument. typer's own list would show Python types."""
        rows = []
        for parameter in self.params:
            if not isinstance(parameter, TyperArgument):
                continue
            name = str(parameter.name).upper()
            if parameter.nargs != 1:
                name += "..."
            if not parameter.required:
                name = f"[{name}]"
            rows.append((name, parameter.help or ""))
        return rows

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(name for name, _ in self._arguments())]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        if arguments := self._arguments():
            with formatter.section("Arguments"):
                formatter.write_dl(arguments)
        super().format_options(ctx, formatter)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # as it is during shell completion
            words = args[: args.index("--")] if "--" in args else args
            self._refuse_missing_values(words)
            self._refuse_repeats(words)
        return super().parse_args(ctx, args)

    def _options_with_values(self) -> dict[str, Any]:
        """By flag."""
        options = [option for option in self.params if not getattr(option, "is_flag", True)]
        return {flag: option for option in options for flag in option.opts}

    def _refuse_missing_values(self, words: list[str]) -> None:
        """With an unset variable, `--exclude $KEEP --dry-run` must not take --dry-run for the value."""
        options = self._options_with_values()
        for flag, value in pairwise(words):
            if flag in options and (value.startswith("--") or not value.strip()):
                hint = f"Check for an unset shell variable. For a value with dashes, write {flag}=VALUE."
                raise UsageError(f"{flag} has no value.", hint)

    def _refuse_repeats(self, words: list[str]) -> None:
        """Of an option that takes one value, click would keep the last and say nothing."""
        options = self._options_with_values()
        values: dict[str, str] = {}
        rest = iter(words)
        for word in rest:
            flag, equals, value = word.partition("=")
            if flag not in options:
                continue
            if not equals:
                value = next(rest, "")
            if not options[flag].multiple and values.setdefault(flag, value) != value:
                hint = "A read takes several hosts as --host a,b." if flag == "--host" else "Keep one."
                raise UsageError(f"{flag} takes one value, and is given twice with different ones.", hint)
