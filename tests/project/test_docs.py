"""The docs are current, and their examples run."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from eskit.cli.framework.advice import invalid_commands
from eskit.cli.framework.commands import all_commands
from eskit.config.loading import parse_config
from eskit.health import diagnosis
from eskit.registry import declaration
from scripts import docs, picture

PAGES = [docs.DOCS.parent / "README.md", *sorted(docs.DOCS.glob("*.md"))]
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

    # The architecture page adds `index empty` as its worked example.
    assert [line for line in invalid_commands(text) if "index empty" not in line] == []


@each_page
def test_every_link_leads_somewhere_and_the_readme_lists_the_page(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))

    assert [link for link in links if not (page.parent / link).exists()] == []
    assert page == PAGES[0] or f"docs/{page.name}" in PAGES[0].read_text(encoding="utf-8")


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
        assert result.code == (3 if command.name == "node check" else 0), (words, result.err)

    assert live.index_names() == ["logs-audit-1", "orders"]


def test_the_worked_examples_add_a_command_and_a_check(cli, monkeypatch):
    all_commands()
    monkeypatch.setattr(declaration, "_declared", dict(declaration.declared))
    defined = {"__name__": __name__}
    for code in blocks(docs.DOCS / "architecture.md", "python"):
        exec(code, defined)
    monkeypatch.setattr(diagnosis, "CHECKS", (*diagnosis.CHECKS, defined["leftovers"]))

    empty = cli("index", "empty", "--under", "10", "--host", "demo", "--json").json
    last = cli("health", "report", "--host", "demo", "--json").json["findings"][-1]

    assert [index["name"] for index in empty] == last["resources"] == ["test-index-99"]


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
