"""An operation, declared once. Its command, tool and reference entry derive from that."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, get_origin

from eskit.base.data import Listing
from eskit.base.secrets import MASK
from eskit.changes.plan import Call, Change, Plan, Risk
from eskit.cluster.readers.opening import verify_cluster_identity
from eskit.cluster.readers.reader import Reader
from eskit.registry.caller import Caller
from eskit.registry.parameters import Parameter, gather, parameters_of

F = TypeVar("F", bound=Callable[..., Any])
DECLARED: dict[str, "Operation"] = {}

# The options that operations share. `cli/framework/options.py` describes them.
MANY_HOSTS = ("all_hosts", "tag")
READING = ("cached", "bundle", *MANY_HOSTS)
CHANGING = ("dry_run", "yes", "timeout", "no_wait")


@dataclass(frozen=True)
class Operation:
    name: str  # `index list`, as the history stores it
    function: Callable[..., Any]
    risk: Risk
    example: str
    agent: bool  # on the default allow-list
    only_adds: bool  # a change that replaces, removes and stops nothing, whatever its arguments
    columns: tuple[str, ...]  # the fields of a row that a table shows; all, if empty
    cacheable: bool  # a read that the cache can answer
    local: bool  # concerns eskit's own files, and needs no connection
    is_tool: bool  # whether `[ai] allow` may name it
    view: str | None  # the module of `cli/render` that shows the result, where a table will not do
    own_options: tuple[str, ...] | None  # the shared options that it takes, where the usual ones do not fit

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def returns(self) -> Any:
        return self.function.__annotations__["return"]

    @property
    def lists(self) -> bool:
        return get_origin(self.returns) is Listing

    @property
    def plans(self) -> bool:
        return self.returns in (Plan, Change)

    @property
    def takes_caller(self) -> bool:
        return _takes_caller(self.function)

    @cached_property
    def parameters(self) -> list[Parameter]:
        return parameters_of(self.function)

    @property
    def options(self) -> tuple[str, ...]:
        if self.own_options is not None:
            return self.own_options
        if self.risk is not Risk.READ:
            return CHANGING
        hosts = READING if self.cacheable else MANY_HOSTS
        return (*hosts, "csv") if self.lists else hosts

    def call(self, first: Reader | Caller, arguments: Mapping[str, Any]) -> Any:
        if isinstance(first, Reader) and self.risk is Risk.READ and not self.local:
            verify_cluster_identity(first)
        return self.function(first, **gather(self.function, arguments))

    def change(self, arguments: dict[str, Any]) -> Change:
        """What the gate needs of an operation that returns a Plan."""
        shown = arguments | {one.name: MASK for one in self.parameters if one.private}
        return Change(Call(self.name, shown), self.risk, lambda cluster: self.call(cluster, arguments))


def operation(
    name: str,
    risk: Risk,
    *,
    example: str,
    agent: bool = False,
    only_adds: bool = False,
    columns: str = "",
    cacheable: bool = True,
    local: bool = False,
    is_tool: bool = True,
    view: str | None = None,
    options: Sequence[str] | None = None,
) -> Callable[[F], F]:
    """Declare `def f(cluster: Reader, positional…, *, options…)`, each one `Annotated[type, "help"]`.

    One that needs more than a look at one cluster, such as the history or a wait, takes `caller: Caller`.
    """

    def declare(function: F) -> F:
        DECLARED[name] = Operation(
            name=name,
            function=function,
            risk=risk,
            example=example,
            agent=agent,
            only_adds=only_adds,
            columns=tuple(columns.split()),
            cacheable=cacheable and risk is Risk.READ and not local and not _takes_caller(function),
            local=local,
            is_tool=is_tool,
            view=view,
            own_options=None if options is None else tuple(options),
        )
        return function

    return declare


def _takes_caller(function: Callable[..., Any]) -> bool:
    first, *_ = inspect.signature(function).parameters.values()
    return first.annotation is Caller
