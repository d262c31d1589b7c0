"""A call as a command line."""

from eskit.base.text import shell_word
from eskit.changes.plan import Call
from eskit.registry.finding import find


def command_line(call: Call, host: str | None = None) -> str:
    """The call as a person would type it, safe to paste into a shell."""
    positional: list[str] = []
    options: list[str] = []
    for parameter in find(call.operation).parameters:
        value = call.arguments.get(parameter.name, parameter.default)
        if value == parameter.default or value in (None, []):
            continue
        for item in value if isinstance(value, list | tuple) else [value]:
            if parameter.positional:
                positional.append(str(item))
            elif item is True:
                options.append(parameter.flag)
            else:
                dashed = str(item).startswith("-")
                options += [f"{parameter.flag}={item}"] if dashed else [parameter.flag, str(item)]
    options += ["--host", host] if host else []
    dashed = any(word.startswith("-") for word in positional)
    words = [*options, "--", *positional] if dashed else [*positional, *options]
    return " ".join(map(shell_word, ["eskit", *call.operation.split(), *words]))
