"""`eskit shard accept-loss`."""

from typing import Annotated

from eskit.base.errors import Refused, UsageError
from eskit.changes.conditions import expect
from eskit.changes.keep_list import refuse_kept
from eskit.changes.plan import Effect, Impact, Plan, Risk, Step
from eskit.cluster.model.shards import read_explanation
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, exact
from eskit.commands.shared.index_steps import still_the_same
from eskit.commands.shared.nodes import one_node
from eskit.commands.shared.selection import one_index, target_of
from eskit.commands.shared.shards import shards_assigned
from eskit.registry.declaration import operation


@operation("shard accept-loss", Risk.DESTROY, example="eskit shard accept-loss orders 0")
def shard_accept_loss(
    cluster: Reader,
    name: Annotated[str, "The index."],
    shard: Annotated[int, "The number of the shard."],
    *,
    empty_on: Annotated[str | None, "If no copy is left: the node on which to start the shard empty."] = None,
) -> Plan:
    """Start a lost primary shard from a stale copy, or empty.

    The last resort, when the node will not come back and no snapshot helps.
    """
    index = one_index(cluster, name)
    refuse_kept(cluster, [name], "give up data of")
    found = read_explanation(cluster, name, shard, True)
    if found.decision != "no_valid_shard_copy":
        raise Refused(f"Shard {shard} of {name} is not lost.", "`eskit health report` says what holds it up.")
    stores = {n["node_name"]: n.get("store", {}) for n in found._raw.get("node_allocation_decisions", [])}
    stale = sorted(
        node for node, store in stores.items() if "allocation_id" in store and "store_exception" not in store
    )
    if stale and empty_on:
        raise Refused(f"{stale[0]} has a stale copy, which loses less.", "Leave out --empty-on.")
    node = stale[0] if stale else empty_on
    if not node:
        raise UsageError(
            f"No node has a copy of shard {shard} of {name}.", "Add --empty-on NODE to start it empty."
        )
    node = one_node(cluster, node).name
    kind = "stale" if stale else "empty"
    command = {"index": exact(name)[0], "shard": shard, "node": node, "accept_data_loss": True}
    lost = "Every write that the stale copy missed" if stale else "Every document"
    step = Step(
        f"Start shard {shard} of {name} on {node}, {kind}",
        Request(
            "POST",
            "/_cluster/reroute?filter_path=acknowledged",
            {"commands": [{f"allocate_{kind}_primary": command}]},
        ),
        expect(shards_assigned, copies=[(name, shard, True)]),
        guard=still_the_same([index]),
        loses=f"{lost} in shard {shard} of {name}, even if the lost node comes back.",
        impacts=[Impact(Effect.OVERWRITTEN, [name])],
    )
    return Plan(f"Accept the loss of data in {name}", [target_of(index)], [step])
