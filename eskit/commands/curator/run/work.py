"""What an action's planner fills in: its targets, what eskit refuses of them, and the changes to make."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from eskit.base.errors import EskitError
from eskit.base.text import some
from eskit.changes.keep_list import kept_among
from eskit.changes.plan import Change, Plan, Step
from eskit.cluster.inference.unseen import unseen_note
from eskit.cluster.model.indices import read_indices, read_write_indices
from eskit.cluster.readers.reader import Reader
from eskit.curator.action_file import Action
from eskit.curator.lists import Selection, select_indices
from eskit.curator.results import Outcome, Refusal
from eskit.curator.values import Values
from eskit.registry.finding import find


class EmptyList(EskitError):
    """The filters leave nothing."""


@dataclass
class Work:
    cluster: Reader
    action: Action
    outcome: Outcome
    is_preview: bool
    being_copied: dict[
        str, str
    ]  # by a reindex or a shrink that may still be running; each with words for that
    changes: list[Change] = field(default_factory=list)
    weighed: set[str] = field(default_factory=set)

    @property
    def options(self) -> Values:
        return self.action.options

    def take(self, selection: Selection) -> list[str]:
        self.weighed |= selection.weighed
        self.outcome.notes += selection.notes
        self.outcome.targets = list(dict.fromkeys([*self.outcome.targets, *selection.names]))
        return selection.names

    def listed(self, part: str = "filters") -> list[str]:
        """The indices that Curator would select."""
        if self.cluster.host.logs_in:
            patterns = self.options["search_pattern"].split(",")
            self.outcome.notes += filter(
                None, [unseen_note(self.cluster, patterns, self.options["include_hidden"])]
            )
        # Curator leaves managed indices out of `filters` only, and not of an alias's two lists.
        options = self.options if part == "filters" else self.options | {"allow_ilm_indices": True}
        return self.take(select_indices(self.cluster, options, self.action.lists[part]))

    def indices(
        self, *, only_open: bool = False, stops_writes: bool = False, destroys: bool = False
    ) -> list[str]:
        """Those of the selected indices that the action may change."""
        names = self.listed()
        if not names:
            raise EmptyList("The filters leave no index.")
        if only_open:
            names = self.without_closed(names)
        names = self.without_system(names)
        if destroys:
            names = self.refusing(names, dict(kept_among(self.cluster, names)))
            names = self.refusing(names, self.being_copied)
        if destroys or stops_writes:
            writers = read_write_indices(self.cluster, set(names))
            why = {name: f"it is the current write index of {front}" for name, front in writers.items()}
            names = self.refusing(names, why)
        return names

    def without_closed(self, names: list[str]) -> list[str]:
        indices = read_indices(self.cluster)
        opened = [name for name in names if indices[name].status != "close"]
        if closed := [name for name in names if indices[name].status == "close"]:
            self.outcome.notes.append(f"Closed, so passed over as by Curator: {some(closed)}.")
        if not opened:
            raise EmptyList("The filters leave only closed indices.")
        return opened

    def without_system(self, names: list[str]) -> list[str]:
        """Unless the file asks for them."""
        indices = read_indices(self.cluster)
        system = [name for name in names if indices[name].system]
        asked = {
            name: self.options["include_kibana" if name.startswith(".kibana") else "include_system"]
            for name in system
        }
        return self.refusing(names, {name: "it is a system index" for name in system if not asked[name]})

    def refusing(self, names: Sequence[str], reasons: Mapping[str, str]) -> list[str]:
        """The names for which there is no reason to refuse. The outcome gets the others."""
        self.outcome.refused += [Refusal(name, reasons[name]) for name in names if name in reasons]
        return [name for name in names if name not in reasons]


def call(operation: str, **arguments: Any) -> Change:
    """One of eskit's own commands, as a person would have given it."""
    return find(operation).change(arguments)


def amended(change: Change, amend: Callable[[Reader, Plan], Plan]) -> Change:
    return replace(change, planner=lambda cluster: amend(cluster, change.planner(cluster)))


def with_body(change: Change, more: Values) -> Change:
    """With keys for its first request that the command has no flags for."""

    def amend(cluster: Reader, plan: Plan) -> Plan:
        if not (plan.steps and more):
            return plan
        first, *rest = plan.steps
        assert first.request
        body = dict(first.request.body or {})
        for key, value in more.items():
            body[key] = body.get(key, []) + value if isinstance(value, list) else value
        return replace(plan, steps=[replace(first, request=replace(first.request, body=body)), *rest])

    return amended(change, amend)


def followed_by(change: Change, step: Step) -> Change:
    return amended(
        change, lambda cluster, plan: replace(plan, steps=[*plan.steps, step]) if plan.steps else plan
    )
