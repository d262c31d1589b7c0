"""An operation as a tool: its schema, and the check of its arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from eskit.base.errors import UsageError
from eskit.base.text import some
from eskit.changes.plan import Risk
from eskit.registry.declaration import Operation
from eskit.registry.parameters import REQUIRED, Parameter, with_lists


def argument(name: str, kind: Any, help: str = "", default: Any = REQUIRED) -> Parameter:
    return Parameter(name, kind, help, default, positional=False)


# The system prompt explains host and the shaping once, which is cheaper than in every tool.
HOST = argument("host", str, default=None)
CACHED = argument("cached", bool, "Old data. Only if the person asks for it.", default=False)
_WITH_ROWS = (
    "report",
    "log_digest",
    "upgrade",
)  # the views of results that are no listing, and have long lists
SHAPING = (
    argument("group_by", str, default=None),
    argument("columns", list[str], default=None),
    argument("offset", int, default=None),
)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Sequence[Parameter]

    @cached_property
    def _model(self) -> type[BaseModel]:
        # Going by alias lets an argument have a name that pydantic keeps for itself, such as `copy`.
        fields: dict[str, Any] = {f"field_{p.name}": (p.kind, _field(p)) for p in self.parameters}
        return create_model(self.name, __config__=ConfigDict(extra="forbid", strict=True), **fields)

    @cached_property
    def definition(self) -> dict[str, Any]:
        """The tool as the Messages API takes it."""
        schema = self._model.model_json_schema()
        del schema["title"]
        schema["properties"] = {name: _brief(part) for name, part in schema["properties"].items()}
        return {"name": self.name, "description": self.description, "input_schema": schema}

    def check(self, arguments: object) -> dict[str, Any]:
        """The arguments that were given, provided that all are right.

        A null counts as not given, and so does an empty option: small models fill in every one.
        """
        names = [parameter.name for parameter in self.parameters]
        if isinstance(arguments, dict):
            blank = {p.name: (None, "") if p.default is None else (None,) for p in self.parameters}
            arguments = {k: v for k, v in arguments.items() if v not in blank.get(k, ())}
            arguments = with_lists(self.parameters, arguments)
        try:
            return self._model.model_validate(arguments).model_dump(by_alias=True, exclude_unset=True)
        except ValidationError as error:
            problems = (
                f"{'.'.join(map(str, problem['loc'])) or 'arguments'} ({problem['msg']})"
                for problem in error.errors()
            )
            message = f"Wrong arguments for {self.name}, so nothing ran: {some(problems, 5)}."
            raise UsageError(message, f"It takes only: {', '.join(names)}.") from None


def _field(parameter: Parameter) -> Any:
    required = parameter.default is REQUIRED
    return Field(
        ... if required else parameter.default,
        alias=parameter.name,
        description=parameter.help.removesuffix(" May be repeated.") or None,
        min_length=1 if required and parameter.kind in (str, list[str]) else None,
    )


def _brief(schema: dict[str, Any]) -> dict[str, Any]:
    """Without what tells a model nothing: titles, empty defaults, and that an option may be null."""
    kinds = [kind for kind in schema.get("anyOf", ()) if kind != {"type": "null"}]
    if len(kinds) == 1:
        schema = kinds[0] | {key: value for key, value in schema.items() if key != "anyOf"}
    noise = {"title", "minLength", "minItems", *(() if schema.get("default") else ("default",))}
    return {key: value for key, value in schema.items() if key not in noise}


def tool_name(command: str) -> str:
    """`index_delete` for `index delete`."""
    return "_".join(command.replace("-", " ").split())


def tool_of(operation: Operation, with_paths: bool = False) -> Tool:
    """`with_paths`: there is a person's message, in which they may have named logs."""
    mark = "" if operation.risk is Risk.READ else f"[{operation.risk}] "
    shared = [HOST, CACHED] if operation.cacheable else [HOST]
    own = [
        parameter
        for parameter in operation.parameters
        if not parameter.local_file or (with_paths and parameter.given_path)
    ]
    if operation.risk is Risk.READ and (operation.lists or operation.view in _WITH_ROWS):
        shared += SHAPING
    return Tool(tool_name(operation.name), mark + operation.description, [*own, *shared])
