"""Making typer commands from operations, and from the few functions that are for people alone."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import typer

from eskit.changes.plan import Risk
from eskit.cli.framework.completion import completer
from eskit.cli.framework.invocation import Invocation
from eskit.cli.framework.options import EVERYWHERE, Options
from eskit.cli.framework.parsing import StrictCommand
from eskit.registry.declaration import Operation
from eskit.registry.finding import lookup, names_under
from eskit.registry.nouns import NOUNS
from eskit.registry.parameters import Parameter, describe, gather, parameters_of

F = TypeVar("F", bound=Callable[..., Any])
_written: dict[str, "Command"] = {}


@dataclass(frozen=True)
class Command:
    name: str
    risk: Risk
    example: str
    description: str
    own_parameters: list[Parameter]
    shared: Sequence[str]  # the fields of Options that it takes
    run: Callable[[Options, dict[str, Any]], int | None]

    @property
    def summary(self) -> str:
        return " ".join(self.description.partition("\n\n")[0].split())

    @property
    def shared_parameters(self) -> list[Parameter]:
        declared = inspect.signature(Options).parameters
        return [describe(declared[name], positional=False) for name in self.shared]

    def build(self) -> Any:
        def call(**given: Any) -> int:
            options = Options(**{name: given.pop(name) for name in self.shared})
            arguments = {name: value for name, value in given.items() if value is not None}
            return self.run(options, arguments) or 0

        parameters = [
            _for_typer(self.name, parameter) for parameter in (*self.own_parameters, *self.shared_parameters)
        ]
        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app = typer.Typer(add_completion=False, rich_markup_mode=None)
        help = f"[{self.risk}] {self.description}"
        epilog = f"\b\nExample:\n  {self.example}"
        app.command(self.name.split()[-1], cls=StrictCommand, help=help, epilog=epilog)(call)
        return typer.main.get_command(app)


def metavar(parameter: Parameter) -> str | None:
    """What stands for the value in help."""
    kinds = (parameter.kind, *get_args(parameter.kind))
    if parameter.positional or parameter.kind is bool or any(get_origin(kind) is Literal for kind in kinds):
        return None
    return "N" if int in kinds or float in kinds else "TEXT"


def _for_typer(command: str, parameter: Parameter) -> inspect.Parameter:
    kind, default = parameter.kind, parameter.default
    if default == ():
        kind, default = kind | None, None
    how = (
        partial(typer.Argument, hidden=True)
        if parameter.positional
        else partial(typer.Option, parameter.flag)
    )
    names = completer(command, parameter.name)
    info = how(
        help=parameter.help, show_default=bool(default), metavar=metavar(parameter), autocompletion=names
    )
    annotation = Annotated[kind, info]  # type: ignore[valid-type]
    return inspect.Parameter(
        parameter.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def command(name: str, risk: Risk, *, example: str, shared: Sequence[str] = ()) -> Callable[[F], F]:
    """Declare `def f(options, positional…, *, options…)`, which prints, and may return an exit code.

    This is for what only a person does, such as adding a host. All else is an operation.
    """

    def declare(function: F) -> F:
        def run(options: Options, arguments: dict[str, Any]) -> int | None:
            code: int | None = function(options, **gather(function, arguments))
            return code

        description, parameters = inspect.getdoc(function) or "", parameters_of(function)
        _written[name] = Command(name, risk, example, description, parameters, (*shared, *EVERYWHERE), run)
        return function

    return declare


def _derive(operation: Operation) -> Command:
    """A view may add options of its own, which say how the result is shown."""
    view_options = parameters_of(_view_of(operation)) if operation.view else []

    def run(options: Options, given: dict[str, Any]) -> int:
        for_view = {one.name: given.pop(one.name) for one in view_options if one.name in given}
        return _view_of(operation)(Invocation(operation, options, given), **for_view)

    return Command(
        operation.name,
        operation.risk,
        operation.example,
        inspect.getdoc(operation.function) or "",
        [*operation.parameters, *view_options],
        operation.options + EVERYWHERE,
        run,
    )


def _view_of(operation: Operation) -> Callable[..., int]:
    module = operation.view or ("changes" if operation.plans else "results")
    view: Callable[..., int] = import_module(f"eskit.cli.render.{module}").view
    return view


def find_command(name: str) -> Command | None:
    operation = lookup(name)
    return _derive(operation) if operation else _written.get(name)


def commands_of(noun: str) -> dict[str, Command]:
    commands = (find_command(name) for name in names_under(noun))
    return {found.name: found for found in commands if found}


def all_commands() -> dict[str, Command]:
    return {name: found for noun in NOUNS for name, found in commands_of(noun).items()}
