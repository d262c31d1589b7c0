"""The docs are current, and their examples run."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from eskit.cli.framework.advice import invalid_commands
from eskit.cli.framework.commands import all_commands
from eskit.config.loading import parse_config
from scripts import docs, picture

CONTRIBUTING = docs.DOCS.parent / "CONTRIBUTING.md"
PAGES = [docs.DOCS.parent / "README.md", CONTRIBUTING, *sorted(docs.DOCS.glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize("name", docs.PAGES)
def test_a_generated_page_is_current(name):
    assert (docs.DOCS / name).read_text(encoding="utf-8") == docs.PAGES[name](), "run make docs"


def test_the_order_of_commands_does_not_depend_on_what_was_loaded_first():
    code = """
from eskit.cli.framework.commands import all_commands, find_command
for name in ("index retire", "host use", "health fix"):
    find_command(name)
print(*all_commands(), sep="\\n")
"""
    listed = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()

    assert listed == re.findall(r"^### eskit (.+)", docs.PAGES["commands.md"](), re.MULTILINE)


def test_the_picture_shows_what_eskit_prints():
    def words(svg):
        return re.findall(r">([^<>]+)</text>", svg)

    assert words(picture.PICTURE.read_text(encoding="utf-8")) == words(picture.draw()), "run make docs"


@each_page
def test_every_command_line_parses(page):
    code = re.findall(r"^```.*?^```|`[^`]+`", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)

    text = "\n\n".join(piece if piece[:3] == "```" else " ".join(piece.split()) for piece in code)

    worked_examples = ("eskit index empty", "eskit index seal") if page == CONTRIBUTING else ()
    assert [line for line in invalid_commands(text) if not line.startswith(worked_examples)] == []


@each_page
def test_every_link_leads_somewhere_and_the_readme_lists_the_page(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))

    assert [link for link in links if not (page.parent / link).exists()] == []
    assert page == PAGES[0] or f"{page.name})" in PAGES[0].read_text(encoding="utf-8")


@each_page
def test_every_config_example_loads(page):
    for text in blocks(page, "toml"):
        if not re.search(r"^\[", text, re.MULTILINE):  # some keys of a host
            text = "[hosts.a]\n" + ("" if "url =" in text else 'url = "http://localhost"\n') + text
        assert parse_config(text, Path("config.toml")).model_fields_set


def test_the_recipes_run(cli, live, hosts):
    live.create_repo("backups")
    for name in ("logs-2020.01.01", "logs-audit-1", "orders"):
        live.create_index(name, docs=2)
    live.request("PUT", "/_snapshot/backups/nightly-2026.03.01?wait_for_completion=true")
    lines = [line for block in blocks(docs.DOCS / "recipes.md", "sh") for line in block.splitlines()]
    commands = all_commands()

    for words in (
        shlex.split(line.replace("node-2", live.node), comments=True)[1:]
        for line in lines
        if line.startswith("eskit")
    ):
        command = commands.get(" ".join(words[:2])) or commands[words[0]]
        result = cli(*words, *["--yes"] * ("yes" in command.shared))
        # The only node of a cluster is never safe to stop.
        assert result.code == (3 if command.name == "node restart" else 0), (words, result.err)

    assert live.index_names() == ["logs-audit-1", "orders"]


@pytest.fixture
def with_examples(tmp_path):
    """Runs Python on a copy of the package to which only the files on the contributing page were added."""
    shutil.copytree(docs.DOCS.parent / "eskit", tmp_path / "eskit")
    for code in blocks(CONTRIBUTING, "python"):
        name = code.splitlines()[0].removeprefix("# ")
        if name.startswith("eskit/"):
            (tmp_path / name).write_text(code, encoding="utf-8")
    with (tmp_path / "eskit/health/catalog.py").open("a", encoding="utf-8") as catalog:
        catalog.write("from eskit.health.checks.leftovers import leftovers\nCHECKS += (leftovers,)\n")

    def python(*words):
        environment = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{docs.DOCS.parent}"}
        done = subprocess.run([sys.executable, *words], cwd=tmp_path, env=environment, capture_output=True)
        return SimpleNamespace(code=done.returncode, out=done.stdout.decode(), err=done.stderr.decode())

    return python


def test_the_worked_read_and_check_run(with_examples):
    empty = with_examples("-m", "eskit", "index", "empty", "--under", "10", "--host", "demo", "--json")
    report = with_examples("-m", "eskit", "health", "report", "--host", "demo", "--json")

    [finding] = [one for one in json.loads(report.out)["findings"] if one["id"] == "shape.leftovers"]
    assert [index["name"] for index in json.loads(empty.out)] == finding["resources"] == ["test-index-99"]


def test_the_worked_change_passes_its_test_and_is_in_the_reference_and_the_api(with_examples, live, hosts):
    defined = {}
    exec(blocks(CONTRIBUTING, "python")[-1], defined)
    [its_test] = [value for name, value in defined.items() if name.startswith("test_")]
    by_api = (
        "from eskit.api import run; print(run('index seal', names='orders', approve=lambda _: True).status)"
    )

    its_test(lambda *words: with_examples("-m", "eskit", *words), live, hosts)

    assert with_examples("-c", by_api).out == "done\n"
    assert (
        "### eskit index seal"
        in with_examples("-c", "from scripts.docs import *; print(command_reference())").out
    )


def test_the_architecture_page_names_every_part_of_the_package():
    layout = (
        (docs.DOCS / "architecture.md")
        .read_text(encoding="utf-8")
        .partition("## Layout")[2]
        .partition("\n## ")[0]
    )
    named = {
        name
        for row in layout.splitlines()
        if row[:3] == "| `"
        for name in re.findall("`(.+?)`", row.split("|")[1])
    }
    parts = [path for path in (docs.DOCS.parent / "eskit").iterdir() if path.name[0] != "_"]

    assert named == {path.name + "/" * path.is_dir() for path in parts if path.name != "py.typed"}
