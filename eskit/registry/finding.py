"""Finding an operation by its name, which is also the path of its module."""

from importlib import import_module

from eskit.base.errors import UsageError, did_you_mean
from eskit.registry.declaration import Operation, declared
from eskit.registry.nouns import NOUNS


def operations_of(noun: str) -> dict[str, Operation]:
    """Load one noun's operations, and no others."""
    for module in NOUNS[noun].operations if noun in NOUNS else ():
        import_module(f"{__name__}.{module}")
    own = [found for name, found in declared.items() if name.startswith(f"{noun} ")]
    return {found.name: found for found in sorted(own, key=lambda found: NOUNS[noun].place(found.function))}


def all_operations() -> dict[str, Operation]:
    return {name: found for noun in NOUNS for name, found in operations_of(noun).items()}


def lookup(name: str) -> Operation | None:
    """Load no more of the noun's modules than it takes to find this one."""
    noun = NOUNS.get(name.partition(" ")[0])
    for module in noun.operations if noun else ():
        if name not in declared:
            import_module(f"{__name__}.{module}")
    return declared.get(name)


def find(name: str) -> Operation:
    if found := lookup(name):
        return found
    hint = did_you_mean(name, all_operations(), "`eskit --help` lists the commands.")
    raise UsageError(f"There is no operation named '{name}'.", hint)
