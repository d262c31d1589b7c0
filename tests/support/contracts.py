"""Everything that a script can rely on, as a flat list. `python -m tests.support.contracts` pins what is new."""

import json
from dataclasses import fields, is_dataclass
from inspect import isclass, isfunction, signature
from pathlib import Path
from typing import get_args, get_type_hints

from pydantic import BaseModel

from eskit import api
from eskit.agent.events import Reason
from eskit.agent.tools.schema import tool_of
from eskit.base import errors
from eskit.changes import conditions
from eskit.changes.gate import Proposal
from eskit.changes.plan import Receipt
from eskit.cli.framework.commands import all_commands
from eskit.cli.framework.fleet import Answer
from eskit.config import Config
from eskit.health.catalog import finding_kinds
from eskit.registry.finding import all_operations

PINNED = Path(__file__).parent.parent / "project/contracts.json"


def keys_of(kind, within=()):
    """The dotted keys of a type's JSON or TOML form."""
    if kind in within:
        return
    if isclass(kind) and issubclass(kind, BaseModel):
        members = {name: field.annotation for name, field in kind.model_fields.items()}
    elif isclass(kind) and is_dataclass(kind) and kind.__name__ != "Secret":
        members = {
            field.name: get_type_hints(kind)[field.name] for field in fields(kind) if field.name[0] != "_"
        }
    else:
        yield from (key for inner in get_args(kind) for key in keys_of(inner, within))
        return
    for name, inner in members.items():
        yield name
        yield from (f"{name}.{key}" for key in keys_of(inner, (*within, kind)))


def public(name):
    thing = getattr(api, name)
    return list(signature(thing).parameters) if isfunction(thing) else list(keys_of(thing))


def current():
    found = {"config": list(keys_of(Config)), "findings": [kind.id for kind in finding_kinds()]}
    found["stop reasons"] = [str(reason) for reason in Reason]
    kinds = [kind for kind in vars(errors).values() if isclass(kind) and issubclass(kind, errors.EskitError)]
    found["exit codes"] = [f"{kind.__name__} {kind.exit_code}" for kind in kinds]
    for name, command in all_commands().items():
        own = command.own_parameters
        places = [f"{place} {p.name}" for place, p in enumerate(own) if p.positional]
        found[f"eskit {name}"] = places + [
            p.flag for p in (*own, *command.shared_parameters) if not p.positional
        ]
    for name, operation in all_operations().items():
        if operation.is_tool:
            tool = tool_of(operation).definition
            found[f"tool {tool['name']}"] = list(tool["input_schema"]["properties"])
        if not operation.plans:
            found[f"json {name}"] = list(keys_of(operation.returns))
    for name, kind in {
        "receipt": Receipt,
        "dry run": Proposal,
        "several hosts": Answer,
    }.items():
        found[f"json {name}"] = list(keys_of(kind))
    found["outcomes"] = [
        f"{id}({parameter})"
        for id, function in conditions.DECLARED.items()
        for parameter in list(signature(function).parameters)[1:]
    ]
    return found | {f"python {name}": public(name) for name in api.__all__}


def pinned():
    return json.loads(PINNED.read_text()) if PINNED.exists() else {}


if __name__ == "__main__":
    old, new = pinned(), current()
    merged = {name: sorted({*old.get(name, ()), *new.get(name, ())}) for name in sorted({*old, *new})}
    PINNED.write_text(
        "{\n" + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in merged.items()) + "\n}\n"
    )
