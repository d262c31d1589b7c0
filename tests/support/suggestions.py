"""Following advice as a person would: every `eskit …` line in a text is run, and has to work."""

import re
import shlex

from eskit.changes.plan import Risk
from eskit.cli.framework.commands import all_commands

COMMANDS = all_commands()


def suggested(text):
    return re.findall(r"`(eskit [^`]+)`", " ".join(text.split()))


def command_of(line):
    return COMMANDS[max((name for name in COMMANDS if f"{line} ".startswith(f"eskit {name} ")), key=len)]


def changes(line):
    return command_of(line).risk is not Risk.READ


def follow(cli, line, how="--dry-run", fill=None):
    """Run a suggested line. `fill` has the words for its placeholders, and under `+` what it leaves out."""
    fill = fill or {}
    command = command_of(line)
    given = shlex.split(line.removeprefix(f"eskit {command.name}"))
    words = [*shlex.split(fill.get(f"+{command.name}", "")), *(fill.get(word, word) for word in given)]
    if changes(line) and "--yes" not in words:
        words.insert(0, how)
    result = cli(*command.name.split(), *words)
    assert result.code == 0, f"The suggested `{line}` does not work:\n{result.out}{result.err}"
    return result


def follow_findings(cli, findings, root="/nowhere"):
    """Plan the first step of each fix, and try all the advice. Nothing is changed."""
    lines = {}
    for finding in findings:
        fill = dict.fromkeys(("NAME", "INDEX", "ID"), next(iter(finding["resources"]), ""))
        fill["+repo create"] = f"spare --type fs --location {root}/spare"
        for line in [*finding["fix"][:1], *suggested(f"{finding['cause']} {finding['advice']}")]:
            lines.setdefault(line, fill)
    for line, fill in lines.items():
        follow(cli, line, fill=fill)
