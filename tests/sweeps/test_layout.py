"""The path is the command, in the source and in the tests."""

import ast
import inspect
from pathlib import Path

import pytest

from eskit.cli.framework.commands import all_commands
from eskit.registry.finding import lookup
from tests.support.engine import PROJECT
from tests.support.invocations import NOT_SWEPT, all_invocations, file_of

HOW_TO_DECLARE = """
Write one working line of the command there, for the sweeps. For a change:

    from tests.support.invocations import change, work_index

    INVOCATION = change("{work}", work_index)

For a read, it is `Invocation("{orders}")`, and `local()` if it sends no request. See "Sweeps" in docs/testing.md.
"""


def test_every_command_has_an_invocation():
    missing = sorted(all_commands().keys() - all_invocations().keys() - NOT_SWEPT)

    if missing:
        lines = [f"`eskit {name}` has no INVOCATION in {file_of(name)}." for name in missing]
        pytest.fail("\n".join(lines) + HOW_TO_DECLARE, pytrace=False)


def function_of(command):
    """A command that is no operation keeps its function only inside `run`."""
    if operation := lookup(command.name):
        return operation.function
    return inspect.getclosurevars(command.run).nonlocals["function"]


def test_the_path_is_the_command():
    for name, command in all_commands().items():
        source = Path(inspect.getfile(function_of(command)))
        home = PROJECT.joinpath("eskit/commands", *name.replace("-", "_").split())

        assert source == home.with_suffix(".py") or home in source.parents, f"`eskit {name}` is in {source}"
        assert (PROJECT / file_of(name)).exists(), f"`eskit {name}` has no {file_of(name)}"


def is_re_export(statement):
    if isinstance(statement, ast.Assign):
        return ast.unparse(statement.targets[0]) in ("__all__", "__version__")
    return isinstance(statement, ast.Import | ast.ImportFrom)


def test_an_init_file_holds_only_a_docstring_and_re_exports():
    for path in (PROJECT / "eskit").rglob("__init__.py"):
        module = ast.parse(path.read_text(encoding="utf-8"))

        assert ast.get_docstring(module), f"{path} has no docstring"
        assert not [ast.unparse(one) for one in module.body[1:] if not is_re_export(one)], path
