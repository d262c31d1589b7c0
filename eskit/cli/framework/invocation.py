"""One operation as the command line runs it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from eskit.cli.framework.options import Options
from eskit.cli.render import output
from eskit.config import Host
from eskit.registry import running
from eskit.registry.caller import Caller
from eskit.registry.declaration import Operation

if TYPE_CHECKING:  # a read starts faster without these
    from eskit.changes.gate import Decision, Proposal
    from eskit.changes.waiting import WaitOptions


@dataclass(frozen=True)
class Invocation:
    """What a view gets: a module of `cli/render` with `def view(invocation, *, options…) -> exit code`."""

    operation: Operation
    options: Options
    arguments: dict[str, Any]

    def run(self, announce: Callable[[Any], None] = lambda event: None) -> Any:
        caller = Caller(
            front_end="cli",
            direct=True,
            host=self.options.host,
            find_host=self._find_host,
            find_hosts=self.options.hosts if self.options.many_hosts else None,
            approve=self._approve,
            waiting=self._waiting,
            warn=lambda text: output.remark(text, "yellow"),
            announce=announce,
            cached=self.options.cached,
            dry_run=self.options.dry_run,
            unattended=self.options.yes,
        )
        return running.run(self.operation, caller, self.arguments)

    def _find_host(self, name: str | None) -> Host:
        return self.options.one_host() if name == self.options.host else self.options.settings.host(name)

    def _approve(self, proposal: "Proposal") -> "Decision":
        from eskit.cli.interactive import prompts

        return prompts.agree(proposal) if self.options.yes else prompts.ask(proposal)

    def _waiting(self) -> "AbstractContextManager[WaitOptions]":
        from eskit.cli.render.progress import waiting

        return waiting(self.options.timeout, self.options.no_wait)
