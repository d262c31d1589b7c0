"""Running the actions of a Curator file in turn."""

import gc
import time
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from eskit.base.errors import INTERRUPTED, EskitError, NobodyToAsk, Refused, Unreachable
from eskit.changes import gate
from eskit.changes.job import Declined, Job, why_unfinished
from eskit.changes.journal import Origin
from eskit.changes.plan import Change, Plan, Risk
from eskit.changes.waiting import WaitOptions
from eskit.cluster.readers.opening import verify_cluster_identity
from eskit.cluster.readers.reader import Reader
from eskit.commands.curator.run.catalog import PLANNERS, operations_of
from eskit.commands.curator.run.work import EmptyList, Work, amended
from eskit.curator.action_file import Action, read_actions
from eskit.curator.dependence import Previewed, may_change
from eskit.curator.results import FileOutcome, Outcome, Selected
from eskit.registry.caller import Caller
from eskit.registry.declaration import operation
from eskit.registry.parameters import LOCAL_FILE

# A later action may delete what these were to copy, so an index that they leave out counts as a failure.
_COPYING = ("snapshot", "shrink", "restore", "reindex", "cold2frozen")


@operation(
    "curator run",
    Risk.DESTROY,
    example="eskit curator run actions.yml --dry-run",
    is_tool=False,
    view="curator",
    options=["dry_run", "yes", "timeout"],
)
def curator_run(caller: Caller, file: Annotated[str, "The action file, in YAML.", LOCAL_FILE]) -> FileOutcome:
    """Run a Curator action file, selecting what Curator would.

    The whole file is checked first. Each action then selects after the one before has run, and its
    changes are confirmed, verified and recorded like any other.
    """
    actions = read_actions(Path(file))
    reader = caller.open_reader()
    _check_allowed(caller, reader, actions)
    verify_cluster_identity(reader)
    outcomes = [Outcome(action.id, action.kind, action.description) for action in actions]
    with nullcontext(WaitOptions()) if caller.dry_run else caller.waiting() as wait_options:
        run = _Run(caller, reader, Path(file).name, wait_options, Job(caller.approve, caller.announce))
        for action, outcome in zip(actions, outcomes, strict=True):
            goes_on = run.one(action, outcome)
            caller.announce(outcome)
            if not goes_on:
                break
    codes = {outcome.exit_code for outcome in outcomes}
    code = next((code for code in (INTERRUPTED, 1, 4, 3) if code in codes), 0)
    if code == Refused.exit_code and run.job.receipts:
        code = 1  # partly done
    return FileOutcome(reader.host.name, caller.dry_run, outcomes, code)


def _check_allowed(caller: Caller, reader: Reader, actions: list[Action]) -> None:
    """The gate checks each change too, but by then the actions before it have run."""
    needs = [(action, operations_of(action)) for action in actions if not action.disabled]
    for action, names in needs:
        for name in names:
            try:
                gate.check_allowed(reader.host, name)
            except Refused as error:
                message = f"Action {action.id} ({action.kind}) cannot run, so none does. {error.message}"
                others = {one for _, more in needs for one in more} - {name, *reader.host.allow}
                if others and not reader.host.is_capture:
                    message += f" The file also needs: {', '.join(sorted(others))}."
                if not caller.dry_run:
                    raise Refused(message, error.hint) from None
                caller.warn(f"Without --dry-run: {message}")
                return


@dataclass
class _Run:
    caller: Caller
    reader: Reader
    file_name: str
    wait_options: WaitOptions
    job: Job
    previewed: list[Previewed] = field(default_factory=list)
    being_copied: dict[str, str] = field(default_factory=dict)

    def one(self, action: Action, outcome: Outcome) -> bool:
        """Whether the run goes on."""
        if action.disabled:
            outcome.status = "disabled"
            return True
        cluster = self.reader if self.caller.dry_run else self.reader.again()
        work = Work(cluster, action, outcome, self.caller.dry_run, self.being_copied)
        try:
            self._select(work)
            if self.caller.dry_run:
                self._preview(work)
            else:
                self._make(work)
        except NobodyToAsk:
            raise
        except EmptyList as error:
            outcome.status, outcome.detail = "empty", error.message
            if action.options["ignore_empty_list"] or outcome.may_change_after:
                return True
            outcome.detail += " Without ignore_empty_list: true, that ends the run."
            outcome.exit_code = 1
            return False
        except EskitError as error:
            outcome.detail = f"{error.message} {error.hint}".strip()
            if outcome.may_change_after and not isinstance(error, Unreachable):
                outcome.status, outcome.detail = "planned", f"It cannot be planned yet. {error.message}"
                return True
            outcome.status = "refused" if isinstance(error, Refused) else "failed"
            outcome.exit_code = error.exit_code if isinstance(error, Refused | Unreachable) else 1
            if isinstance(error, Declined):
                return False
        if outcome.exit_code:
            return action.options["continue_if_exception"] and outcome.exit_code != INTERRUPTED
        return self._after_refusals(action, outcome)

    def _select(self, work: Work) -> None:
        try:
            PLANNERS[work.action.kind](work)
        finally:
            if self.caller.dry_run:
                self._note_dependence(work)
            self.caller.announce(Selected(work.outcome))

    def _note_dependence(self, work: Work) -> None:
        outcome = work.outcome
        this = Previewed(
            work.action, set(outcome.targets) - {one.name for one in outcome.refused}, work.weighed
        )
        outcome.may_change_after = [one.action.id for one in self.previewed if may_change(one, this)]
        if work.changes or outcome.may_change_after:
            self.previewed.append(this)

    def _after_refusals(self, action: Action, outcome: Outcome) -> bool:
        if not outcome.refused:
            return True
        if not self.caller.dry_run:
            outcome.exit_code = Refused.exit_code
            outcome.status = outcome.status if outcome.changes else "refused"
        if action.kind not in _COPYING or action.options["continue_if_exception"]:
            return True
        outcome.detail = "It leaves indices out, so without continue_if_exception: true, the run ends here."
        return False

    def _prepare(self, work: Work, change: Change) -> gate.Proposal:
        def labelled(cluster: Reader, plan: Plan) -> Plan:
            label = f" ({self.file_name}, action {work.action.id})" if plan.steps else ""
            return replace(plan, summary=plan.summary + label)

        propose = gate.preview if self.caller.dry_run else gate.prepare
        proposal = propose(self.reader, amended(change, labelled))
        if not proposal.plan.steps:
            work.outcome.notes += [proposal.plan.summary, *proposal.plan.notes]
        return proposal

    def _preview(self, work: Work) -> None:
        proposals = (self._prepare(work, change) for change in work.changes)
        work.outcome.plans += (proposal for proposal in proposals if proposal.plan.steps)
        work.outcome.status = "planned" if work.outcome.plans else "unchanged"

    def _make(self, work: Work) -> None:
        gc.enable()
        outcome, options = work.outcome, work.action.options
        outcome.status = "unchanged"
        for change in work.changes:
            if outcome.changes:
                time.sleep(options.get("delay", 0))
            proposal = self._prepare(work, change)
            if not proposal.plan.steps:
                continue
            receipt = self.job.make(proposal, Origin(self.caller.front_end), self._wait_options(work.action))
            outcome.changes.append(receipt)
            if receipt.status in ("running", "unknown") and work.action.kind in ("reindex", "shrink"):
                why = f"action {outcome.id} did not wait for its copy, which may not be complete"
                self.being_copied |= {target.name: why for target in proposal.plan.targets}
            if receipt.exit_code:
                outcome.status, outcome.detail = "failed", why_unfinished(receipt)
                outcome.exit_code = receipt.exit_code if receipt.exit_code in (INTERRUPTED, 4) else 1
                return
            if outcome.status != "running":
                outcome.status = "running" if receipt.status == "running" else "done"

    def _wait_options(self, action: Action) -> WaitOptions:
        seconds = self.wait_options.seconds
        if seconds is None and action.options.get("max_wait", -1) > 0:
            seconds = action.options["max_wait"]
        # The others have steps after their long one, or wait in a step that is planned only if asked for.
        leaves = (
            action.kind in ("snapshot", "restore", "reindex") and not action.options["wait_for_completion"]
        )
        return replace(self.wait_options, seconds=seconds, wait=not leaves)
