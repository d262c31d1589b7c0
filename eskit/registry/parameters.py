"""Reading a function's signature as the arguments of a command or a tool."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, get_args

REQUIRED: Any = inspect.Parameter.empty
# As a third part of `Annotated`: the argument names a file of this machine, so no tool takes it.
LOCAL_FILE = "local file"
# Beside that: a model may give it after all, but only a path that the person has typed.
GIVEN_PATH = "given path"
# Likewise: the argument is a list, and a lone string stands for a list of one.
ONE_OR_MORE = "one or more"
# Likewise: the argument may hold a secret anywhere, so the history and a proposal have *** for it.
PRIVATE = "private"


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Any  # str, int, float, bool, list[str] or a Literal; some of them `| None`
    help: str
    default: Any
    positional: bool
    local_file: bool = False
    one_or_more: bool = False
    group: str | None = None  # the parameter of which it is a field, such as `filters`
    private: bool = False
    given_path: bool = False

    @property
    def flag(self) -> str:
        return "--" + self.name.rstrip("_").replace("_", "-")  # as in continue_


def parameters_of(function: Callable[..., Any]) -> list[Parameter]:
    """All but the first. A dataclass, such as the filters, stands for its fields."""
    found = []
    for declared in list(inspect.signature(function).parameters.values())[1:]:
        if _is_group(declared):
            members = inspect.signature(declared.annotation).parameters.values()
            found += [replace(describe(member, positional=False), group=declared.name) for member in members]
        else:
            found.append(describe(declared, positional=declared.kind is not declared.KEYWORD_ONLY))
    return found


def with_lists(parameters: Sequence[Parameter], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, with a list for each lone string that may stand for one."""
    given = dict(arguments)
    for parameter in parameters:
        value = given.get(parameter.name)
        if parameter.one_or_more and isinstance(value, str):
            given[parameter.name] = [value] if value else []
    return given


def gather(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments as the function takes them, with the fields of each dataclass put back together."""
    given = {name: value for name, value in arguments.items() if value is not None}
    given = with_lists(parameters_of(function), given)
    for declared in list(inspect.signature(function).parameters.values())[1:]:
        if _is_group(declared):
            members = [name for name in declared.annotation.__dataclass_fields__ if name in given]
            given[declared.name] = declared.annotation(**{name: given.pop(name) for name in members})
    return given


def _is_group(declared: inspect.Parameter) -> bool:
    return is_dataclass(declared.annotation)


def describe(declared: inspect.Parameter, positional: bool) -> Parameter:
    kind, help, *marks = get_args(declared.annotation)
    kind = list[str] if kind == Sequence[str] else kind
    return Parameter(
        declared.name,
        kind,
        help,
        declared.default,
        positional,
        local_file=LOCAL_FILE in marks,
        one_or_more=ONE_OR_MORE in marks,
        private=PRIVATE in marks,
        given_path=GIVEN_PATH in marks,
    )
