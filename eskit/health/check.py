"""Declaring a check: a pure function from parsed data to findings."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, get_args

from eskit.cluster.readers.reader import Reader, optional
from eskit.health.finding import Finding

Read = Callable[[Reader], Any]


@dataclass(frozen=True)
class HealthCheck:
    """Each parameter's type is `Annotated[type, parser]`, as in `facts`. `| None = None` makes one optional."""

    name: str  # as reports and `health checks` give it
    function: Callable[..., Iterable[Finding]]
    kinds: dict[str, str]  # each id that it can report, with when it does

    @property
    def needs(self) -> list[tuple[Read, bool]]:
        """Each parser, with whether the check can do without it."""
        found = []
        for parameter in inspect.signature(self.function).parameters.values():
            is_optional = parameter.default is None
            annotated = get_args(parameter.annotation)[0] if is_optional else parameter.annotation
            found.append((get_args(annotated)[1], is_optional))
        return found

    def run(self, reader: Reader) -> list[Finding]:
        data = [optional(read, reader) if is_optional else read(reader) for read, is_optional in self.needs]
        return list(self.function(*data))


def check(name: str, kinds: dict[str, str]) -> Callable[[Callable[..., Iterable[Finding]]], HealthCheck]:
    return lambda function: HealthCheck(name, function, kinds)
