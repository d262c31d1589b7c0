"""`command_help`: what the commands are, also those that only the person can run."""

from collections.abc import Container, Mapping
from difflib import SequenceMatcher

from eskit.agent.tools.results import Draft
from eskit.agent.tools.schema import Tool, tool_name
from eskit.base.text import count
from eskit.registry.finding import all_operations, names_under
from eskit.registry.nouns import NOUNS

NEAREST = 5
_OF_NO_USE = ("ai", "mcp", "completion", "transcript", "config")  # for a question about a cluster


def only_for_people(allowed: Container[str]) -> list[str]:
    """As they are typed."""
    names = (name for noun in NOUNS if noun not in _OF_NO_USE for name in names_under(noun))
    return [name for name in names if tool_name(name) not in allowed]


def look_up(word: str, commands: Mapping[str, Tool]) -> Draft:
    if tool := commands.get(word):
        return Draft(tool.definition, own_words=True, from_cluster=False)
    theirs = {tool_name(name): name for name in only_for_people(commands)}
    if word in theirs:
        return Draft(_for_the_person(theirs[word]), own_words=True, from_cluster=False)
    about = {name: tool.description for name, tool in commands.items()}
    names = [name for name, text in about.items() if word in tool_name(f"{name} {text}".lower())]
    body: dict[str, list[str]] = {}
    if not names:
        names = sorted(about, key=lambda name: _nearness(word, name, about[name]), reverse=True)[:NEAREST]
        body["notes"] = [f"No allowed command matches '{word}'. These are the nearest."]
    body["commands"] = [f"{name}: {about[name].partition('. ')[0]}" for name in names]
    if others := [f"eskit {name}" for key, name in theirs.items() if word and word in key]:
        body["only_the_person_can_run"] = others
    return Draft(
        dict(body), [f"{count(len(names), 'command')}."], "Call again with a word, such as snapshot."
    )


def _nearness(word: str, name: str, description: str) -> float:
    parts = [part for part in word.split("_") if len(part) > 2]
    shared = sum(2 if part in name else part in description.lower() for part in parts)
    return shared / 2 + SequenceMatcher(None, word[:100], name).ratio()


def _for_the_person(name: str) -> dict[str, object]:
    about: dict[str, object] = {"only_the_person_can_run": f"eskit {name}"}
    if operation := all_operations().get(name):
        arguments = {
            one.name.upper() if one.positional else one.flag: one.help for one in operation.parameters
        }
        about |= {"description": operation.description, "example": operation.example, "arguments": arguments}
    return about
