"""Asking a person to confirm a change."""

import sys

from eskit.base.errors import NobodyToAsk
from eskit.base.text import inline
from eskit.changes.gate import Decision, Proposal
from eskit.changes.plan import Risk
from eskit.cli.render import output
from eskit.cli.render.plans import show_plan


def at_terminal() -> bool:
    """Whether a person can both see a question and answer it."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def require_terminal(hint: str) -> None:
    if not at_terminal():
        raise NobodyToAsk("Nothing was changed: there is no terminal to confirm at.", hint)


def read_line(prompt: str) -> str:
    """What the person types. The end of input counts as an empty line."""
    print(inline(prompt), end="", file=sys.stderr, flush=True)
    try:
        typed = sys.stdin.readline()
    except KeyboardInterrupt:
        output.tell("\nInterrupted: this was not confirmed.")
        raise
    if not typed.endswith("\n"):
        output.tell()
        return ""
    return typed.strip()


def ask(proposal: Proposal) -> Decision:
    """The approver at a terminal. Text that is neither yes nor no declines, and is kept as instructions."""
    if sys.stdin.isatty() and sys.platform != "win32":
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed before the plan is no answer to it
    show_plan(proposal, sys.stderr)
    require_terminal("Run it at a terminal, or add --yes. Piped input never confirms.")
    prompt = "Apply this change? [y/N] "
    if proposal.risk is Risk.DESTROY:
        several = len(proposal.plan.targets) > 1
        what = "the number of targets" if several else f"the name of the {proposal.plan.targets[0].kind}"
        prompt = f"Type {what} ({proposal.confirmation}) to confirm: "
    typed = read_line(prompt)
    if proposal.is_confirmed_by(typed):
        return Decision(True)
    return Decision(False, "" if typed.lower() in ("", "n", "no", "y", "yes") else typed)


def agree(proposal: Proposal) -> Decision:
    """The approver behind the person's own --yes."""
    show_plan(proposal, sys.stderr, brief=True)
    return Decision(True)
