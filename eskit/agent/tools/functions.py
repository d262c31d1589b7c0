"""A program's own functions as tools, beside eskit's."""

import inspect
import re
from collections.abc import Callable, Iterable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic_core import to_jsonable_python

from eskit.agent.tools import results
from eskit.agent.tools.offer import ASK_USER, COMMAND_RUN, COMMON
from eskit.agent.tools.results import Draft, Result
from eskit.agent.tools.schema import Tool, argument
from eskit.agent.tools.toolbox import Toolbox, ToolCall
from eskit.base.errors import UsageError
from eskit.registry.parameters import Parameter

Function = Callable[..., Any]
_HOW = (
    "A tool is a plain `def` with a docstring, whose arguments are typed as str, int, float, bool, "
    "Literal, list or dict."
)


class WithFunctions(Toolbox):
    def __init__(self, functions: Iterable[Function], *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._functions: dict[str, Function] = {}
        taken = {*COMMON, ASK_USER.name, COMMAND_RUN.name, "command_help"}
        for function in functions:
            tool = _tool_of(function)
            if tool.name in taken or tool.name in self._functions:
                raise UsageError(f"There is already a tool named {tool.name}.", "Rename the function.")
            # It takes the place of any other command, so that a new one of eskit's breaks no program.
            self.operations.pop(tool.name, None)
            self._commands.pop(tool.name, None)
            self.tools[tool.name], self._functions[tool.name] = tool, function

    def call(self, call: ToolCall, *args: Any, **options: Any) -> Result:
        if call.name in self._functions:
            return self.attempt(call, lambda: self._run(call))
        return super().call(call, *args, **options)

    def _run(self, call: ToolCall) -> Draft:
        tool = self.tools[call.name]
        # A null counts as not given, so an argument that may be None needs no default.
        nulls = {p.name: None for p in tool.parameters if p.default is None}
        arguments = nulls | tool.check(call.arguments)
        try:
            value = to_jsonable_python(self._functions[call.name](**arguments), fallback=str)
        except Exception as error:
            return results.of_error(f"{call.name} raised {type(error).__name__}: {error}")
        return Draft({"result": value}, from_cluster=False)


def _tool_of(function: Function) -> Tool:
    name = getattr(function, "__name__", repr(function))
    is_plain = inspect.isroutine(function) and not inspect.iscoroutinefunction(function)
    if not is_plain or not re.fullmatch(r"[A-Za-z0-9_]{1,64}", name):
        raise UsageError(f"{name} cannot be a tool.", _HOW)
    description = inspect.getdoc(function)
    if not description:
        raise UsageError(f"The tool {name} has no docstring, which is all that the model knows of it.", _HOW)
    try:
        hints = get_type_hints(function, include_extras=True)
    except NameError as error:
        raise UsageError(f"The types of the tool {name} cannot be read: {error}.", _HOW) from None
    declared = inspect.signature(function).parameters.values()
    return Tool(name, description, [_parameter(name, each, hints.get(each.name)) for each in declared])


def _parameter(tool: str, declared: inspect.Parameter, hint: Any) -> Parameter:
    kind, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    if declared.kind not in (declared.POSITIONAL_OR_KEYWORD, declared.KEYWORD_ONLY) or not _is_json(kind):
        raise UsageError(f"A model cannot give the argument {declared.name} of the tool {tool}.", _HOW)
    may_be_none = declared.default is declared.empty and NoneType in get_args(kind)
    help = " ".join(note for note in notes if isinstance(note, str))
    return argument(declared.name, kind, help, None if may_be_none else declared.default)


def _is_json(kind: Any) -> bool:
    if get_origin(kind) in (list, dict, Union, UnionType):
        return all(map(_is_json, get_args(kind)))
    return get_origin(kind) is Literal or kind in (str, int, float, bool, list, dict, NoneType, Any)
