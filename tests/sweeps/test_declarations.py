"""What holds for every command, whichever are added."""

import ast
import re
import shlex
import socket
from pathlib import Path

import pytest

import eskit
from eskit.changes.plan import Plan
from eskit.cli.framework.commands import all_commands
from eskit.registry.finding import all_operations
from eskit.registry.nouns import NOUNS

COMMANDS = all_commands()
OPERATIONS = all_operations()
CHANGES = [name for name, operation in OPERATIONS.items() if operation.returns is Plan]


@pytest.mark.parametrize("name", CHANGES)
def test_a_protected_host_refuses_every_change_before_any_request(cli, configure, name):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        configure(f'[hosts.prod]\nurl = "http://127.0.0.1:{nobody.getsockname()[1]}"\n')

    result = cli("--host", "prod", *shlex.split(OPERATIONS[name].example)[1:], "--yes")

    assert result.code == 3 and f'allow = ["{name}"]' in result.err


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_the_mark_an_example_and_json(cli, name):
    command = COMMANDS[name]

    shown = cli(*name.split(), "--help")

    assert shown.code == 0 and f"[{command.risk}]" in shown.out and "--json" in shown.out
    assert f"eskit {name}" in command.example and command.example in shown.out


@pytest.mark.parametrize("name", OPERATIONS)
def test_no_operation_has_an_argument_that_is_for_people_alone(name):
    assert not {"yes", "force", "json", "dry_run", "host"} & {p.name for p in OPERATIONS[name].parameters}


def source_nodes():
    for path in Path(eskit.__file__).parent.rglob("*.py"):
        yield from ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def test_every_command_that_a_message_names_exists():
    texts = [
        node.value
        for node in source_nodes()
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    named = {found for text in texts for found in re.findall(r"`eskit ([a-z]+)( [a-z][a-z-]*)?", text)}

    missing = {noun + verb for noun, verb in named if noun not in NOUNS or (NOUNS[noun].has_verbs and verb)}

    assert len(named) > 10 and missing - COMMANDS.keys() == set()


def test_every_fix_is_a_change_that_exists():
    calls = [
        node
        for node in source_nodes()
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Call"
    ]
    named = {call.args[0].value for call in calls if call.args and isinstance(call.args[0], ast.Constant)}

    assert len(named) > 3 and named <= set(CHANGES)
