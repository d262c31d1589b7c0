"""Finding a command by its name, which is also the path of its module."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from eskit.base.errors import UsageError, did_you_mean
from eskit.registry.declaration import DECLARED, Operation
from eskit.registry.nouns import NOUNS

COMMANDS = Path(__file__).parent.parent / "commands"


def names_under(noun: str) -> list[str]:
    """The commands that begin with this word, in the order of the help. Nothing is imported."""
    if noun not in NOUNS:
        return []
    if not NOUNS[noun].has_verbs:
        return [noun]
    verbs = [module.name.replace("_", "-") for module in iter_modules([str(COMMANDS / noun)])]
    return [f"{noun} {verb}" for verb in dict.fromkeys([*NOUNS[noun].order.split(), *verbs])]


def load(name: str) -> None:
    """Import the module that declares this command, if there is one."""
    if name in names_under(name.partition(" ")[0]):
        import_module("eskit.commands." + name.replace(" ", ".").replace("-", "_"))


def lookup(name: str) -> Operation | None:
    load(name)
    return DECLARED.get(name)


def find(name: str) -> Operation:
    if found := lookup(name):
        return found
    if name in names_under(name.partition(" ")[0]):
        raise UsageError(f"'{name}' is no operation.", f"Run `eskit {name}` at the command line.")
    hint = did_you_mean(name, all_operations(), "`eskit --help` lists the commands.")
    raise UsageError(f"There is no operation named '{name}'.", hint)


def all_operations() -> dict[str, Operation]:
    nouns = (name for name, noun in NOUNS.items() if not noun.at_terminal)
    names = (name for noun in nouns for name in names_under(noun))
    return {name: _declared_by_its_module(name) for name in names}


def _declared_by_its_module(name: str) -> Operation:
    if found := lookup(name):
        return found
    raise LookupError(f'The module of `eskit {name}` lacks @operation("{name}", …).')
