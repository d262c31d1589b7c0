"""An operation, declared once. Its command, tool and reference entry derive from that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from eskit.base.data import Listing
from eskit.changes.plan import Risk
from eskit.cluster.readers.opening import verify_cluster_identity
from eskit.cluster.readers.reader import Reader
from eskit.registry.parameters import Parameter, gather, parameters_of

F = TypeVar("F", bound=Callable[..., Any])
declared: dict[str, "Operation"] = {}


@dataclass(frozen=True)
class Operation:
    name: str  # `index list`
    function: Callable[..., Any]
    risk: Risk
    example: str
    agent: bool  # on the default allow-list
    columns: tuple[str, ...]  # the fields of a row that a table shows; all, if empty
    cacheable: bool  # a read that the cache can answer
    local: bool  # concerns eskit's own files, and needs no connection

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def lists(self) -> bool:
        """Whether the result is rows."""
        return getattr(self.function.__annotations__["return"], "__origin__", None) is Listing

    @cached_property
    def parameters(self) -> list[Parameter]:
        return parameters_of(self.function)

    def run(self, reader: Reader, arguments: Mapping[str, Any]) -> Any:
        """The result of a read, or the Plan of a change."""
        if self.risk is Risk.READ and not self.local:
            verify_cluster_identity(reader)
        return self.function(reader, **gather(self.function, arguments))


def operation(
    risk: Risk,
    *,
    example: str,
    agent: bool = False,
    columns: str = "",
    cacheable: bool = True,
    local: bool = False,
) -> Callable[[F], F]:
    """Declare `def noun_verb(cluster, positional…, *, options…)`, each one `Annotated[type, "help"]`."""

    def declare(function: F) -> F:
        name = function.__name__.replace("_", " ", 1).replace("_", "-")
        cached = cacheable and risk is Risk.READ and not local
        declared[name] = Operation(
            name, function, risk, example, agent, tuple(columns.split()), cached, local
        )
        return function

    return declare
