"""pyproject.toml declares what eskit imports, and nothing more."""

import ast
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DISTRIBUTIONS = {
    "google": "google_auth",
    "yaml": "pyyaml",
}  # where the name to install is not the name to import


def names(requirements):
    return {re.match(r"[\w-]+", requirement)[0].replace("-", "_") for requirement in requirements}


def imported_modules():
    for file in (ROOT / "eskit").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_libraries_that_are_imported_are_those_declared():
    tops = {module.partition(".")[0] for module in imported_modules()}
    libraries = {DISTRIBUTIONS.get(top, top) for top in tops - {"eskit", *sys.stdlib_module_names}}
    declared = names(PROJECT["dependencies"])
    for extra, requirements in PROJECT["optional-dependencies"].items():
        if extra != "dev":
            declared |= names(requirements)
    assert libraries == declared


def test_no_private_name_of_a_library_is_imported():
    foreign = [module for module in imported_modules() if not module.startswith("eskit.")]
    assert [module for module in foreign if re.search(r"\._(?!_)", module)] == []
