"""`eskit index set`."""

from typing import Any

from eskit.base.errors import Refused, UsageError
from eskit.base.text import some
from eskit.changes.plan import Plan, Risk
from eskit.cluster.model.settings import read_cluster_settings, read_states
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.assignments import Assignments, Resets
from eskit.commands.shared.filters import ALL, Filters
from eskit.commands.shared.index_settings import (
    EXPAND,
    REPLICAS,
    Replicas,
    describe_values,
    given_settings,
    settings_steps,
)
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.selection import Names, named, nothing_selected, select_to_change, target_of
from eskit.registry.declaration import operation


@operation(
    "index set", Risk.MODIFY, example="eskit index set 'logs-*' --setting refresh_interval=30s", agent=True
)
def index_set(
    cluster: Reader,
    names: Names,
    *,
    replicas: Replicas = None,
    setting: Assignments = (),
    reset: Resets = (),
    filters: Filters = ALL,
) -> Plan:
    """Change or reset index settings, such as the replica count or a block.

    Going to 0 replicas is destructive. On a lone node, auto_expand_replicas=0-1 cures yellow better.
    """
    at_least(0, replicas=replicas)
    values = given_settings(setting, reset, replicas=replicas)
    if not values:
        raise UsageError("No setting is given.", "Add --replicas N, --setting KEY=VALUE or --reset KEY.")
    chosen = select_to_change(cluster, names, filters)
    if not chosen:
        return nothing_selected(chosen)
    if REPLICAS in values:
        values[REPLICAS] = _replica_count(cluster, values[REPLICAS])
    states = read_states(cluster, [index.name for index in chosen])
    if REPLICAS in values and EXPAND not in values:
        expanding = [name for name, state in states.items() if state.settings.get(EXPAND, "false") != "false"]
        if expanding:
            message = f"{EXPAND} is set on {some(expanding)}, and would overrule the replica count."
            raise Refused(message, "Add --reset auto_expand_replicas.")
    steps = settings_steps(cluster, chosen, values)
    if not steps:
        return Plan(f"Already so on {named(chosen)}.")
    differing = {name for step in steps for name in step.check.arguments["names"]}
    changed = [index for index in chosen if index.name in differing]
    targets = [target_of(index) for index in changed]
    return Plan(f"{describe_values(values)} on {named(changed)}", targets, steps, chosen.notes)


def _replica_count(cluster: Reader, given: Any) -> str:
    """As a plain number, so that the plan knows when it is 0, and the result can be checked."""
    if given is None:
        return str(read_cluster_settings(cluster).get("cluster.default_number_of_replicas", "1").value)
    if not str(given).isdecimal():
        raise UsageError(f"'{given}' is not a number of replicas.", "Give 0 or more.")
    return str(int(given))
