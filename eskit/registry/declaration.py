"""The operations, each declared once. Commands, tools and the reference derive from them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, TypeVar

from eskit.base.data import Listing
from eskit.base.errors import UsageError, did_you_mean
from eskit.base.text import shell_word
from eskit.changes.plan import Call, Risk
from eskit.cluster.readers.opening import greet
from eskit.cluster.readers.reader import Reader
from eskit.registry.nouns import NOUNS
from eskit.registry.parameters import Parameter, gather, parameters_of

F = TypeVar("F", bound=Callable[..., Any])
_declared: dict[str, "Operation"] = {}


@dataclass(frozen=True)
class Operation:
    name: str  # `index list`
    function: Callable[..., Any]
    risk: Risk
    example: str
    agent: bool  # on the default allow-list
    columns: tuple[str, ...]  # the fields of a row that a table shows; all, if empty
    cacheable: bool  # a read that the cache can answer
    local: bool  # concerns eskit's own files, and needs no connection

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def lists(self) -> bool:
        """Whether the result is rows."""
        return getattr(self.function.__annotations__["return"], "__origin__", None) is Listing

    @cached_property
    def parameters(self) -> list[Parameter]:
        return parameters_of(self.function)

    def run(self, reader: Reader, arguments: Mapping[str, Any]) -> Any:
        """The result of a read, or the Plan of a change."""
        if self.risk is Risk.READ and not self.local:
            greet(reader)
        return self.function(reader, **gather(self.function, arguments))


def operation(
    risk: Risk,
    *,
    example: str,
    agent: bool = False,
    columns: str = "",
    cacheable: bool = True,
    local: bool = False,
) -> Callable[[F], F]:
    """Declare `def noun_verb(cluster, positional…, *, options…)`, each one `Annotated[type, "help"]`."""

    def declare(function: F) -> F:
        name = function.__name__.replace("_", " ", 1).replace("_", "-")
        cached = cacheable and risk is Risk.READ and not local
        _declared[name] = Operation(
            name, function, risk, example, agent, tuple(columns.split()), cached, local
        )
        return function

    return declare


def operations_of(noun: str) -> dict[str, Operation]:
    """Load one noun's operations, and no others."""
    for module in NOUNS[noun].operations if noun in NOUNS else ():
        import_module(f"{__name__}.{module}")
    own = [found for name, found in _declared.items() if name.startswith(f"{noun} ")]
    return {found.name: found for found in sorted(own, key=lambda found: NOUNS[noun].place(found.function))}


def all_operations() -> dict[str, Operation]:
    return {name: found for noun in NOUNS for name, found in operations_of(noun).items()}


def lookup(name: str) -> Operation | None:
    """Load no more of the noun's modules than it takes to find this one."""
    noun = NOUNS.get(name.partition(" ")[0])
    for module in noun.operations if noun else ():
        if name not in _declared:
            import_module(f"{__name__}.{module}")
    return _declared.get(name)


def find(name: str) -> Operation:
    if found := lookup(name):
        return found
    hint = did_you_mean(name, all_operations(), "`eskit --help` lists the commands.")
    raise UsageError(f"There is no operation named '{name}'.", hint)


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
