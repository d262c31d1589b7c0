"""A node whose processors or searches are far from its peers'."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from eskit.base.text import some
from eskit.cluster.model.load import Activity
from eskit.cluster.model.shard_counts import Counts, added
from eskit.health import facts
from eskit.health.check import check
from eskit.health.checks.workload.presence import WHEN, present_then_past, sight
from eskit.health.finding import Finding

BUSY_PERCENT, CPU_RATIO = 75, 2.5
SLOW_MS, SLOW_RATIO, LEAST_SEARCHES = 100, 5, 50


@check(
    "node processors",
    {
        "load.node-cpu": f"A data node's machine is {BUSY_PERCENT}% busy, and {CPU_RATIO} times as busy as the "
        "median of the other machines with its roles."
    },
)
def node_processors(nodes: facts.Nodes) -> Iterator[Finding]:
    percents = {node.name: node.cpu_percent("os") or 0 for node in nodes}
    measured = [node for node in nodes if node.holds_data and node.cpu_percent("os") is not None]
    for node in measured:
        peers = [one.name for one in measured if one.host != node.host and set(one.roles) == set(node.roles)]
        if percents[node.name] < BUSY_PERCENT or not peers:
            continue
        usual = median(percents[name] for name in peers)
        if percents[node.name] < CPU_RATIO * usual:
            continue
        own = node.cpu_percent("process")
        is_other_program = own is not None and 2 * own < percents[node.name]
        whose = (
            f" The server itself uses {own}%, so another program takes the rest." if is_other_program else ""
        )
        yield Finding(
            "load.node-cpu",
            "warning",
            f"The processors of {node.name} are far busier than its peers'",
            f"Its CPU is at {percents[node.name]}%, and theirs at {usual:.0f}%.{whose}",
            [node.name],
            {"cpu_percent": {name: percents[name] for name in (node.name, *peers[:9])}},
            advice="`eskit node threads` shows what it does. Check that clients do not all connect to it.",
        )


def _slow_node(activity: Activity, least: int) -> tuple[str, Counts, Counts] | None:
    """A node, its searches, and those of the same shards on other nodes."""
    if all(copy.counts.search_ms < SLOW_MS for copy in activity.copies):
        return None
    here: dict[str, list[Counts]] = defaultdict(list)
    elsewhere: dict[str, list[Counts]] = defaultdict(list)
    for copies in activity.by_shard.values():
        for copy in copies:
            here[copy.node].append(copy.counts)
            elsewhere[copy.node] += [other.counts for other in copies if other is not copy]
    for node in sorted(here):
        own, others = added(here[node]), added(elsewhere[node])
        is_measured = min(own.searches, others.searches) >= least
        if is_measured and own.search_ms >= max(SLOW_MS, SLOW_RATIO * others.search_ms):
            return node, own, others
    return None


@check(
    "node latency",
    {
        "load.slow-node": f"Over {LEAST_SEARCHES} searches, a node takes {SLOW_MS} ms for each, and {SLOW_RATIO} "
        f"times as long as other copies of the same shards. {WHEN}"
    },
)
def node_latency(load: facts.Load) -> Iterator[Finding]:
    sightings = {name: sight(one, _slow_node, LEAST_SEARCHES) for name, one in load.indices.items()}
    slow = {name: sighting for name, sighting in sightings.items() if sighting}
    for names, sighting in present_then_past(slow):
        nodes = sorted({slow[name].what[0] for name in names})
        node, own, others = sighting.what
        yield Finding(
            "load.slow-node",
            sighting.severity,
            f"Searches are far slower on {some(nodes)} than on other nodes",
            f"A shard of {names[0]} takes {own.search_ms:.0f} ms on {node}, and {others.search_ms:.0f} ms "
            f"elsewhere with the same data. {sighting.when}",
            [*nodes, *names],
            {"search_ms": round(own.search_ms), "elsewhere_ms": round(others.search_ms)},
            advice="Compare its disk, its heap and its neighbours on the machine with the other nodes'.",
        )
