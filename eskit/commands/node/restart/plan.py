"""The order of the nodes, and the steps for each."""

from dataclasses import replace

from eskit.base.errors import Refused, UsageError
from eskit.base.text import count, some
from eskit.changes.conditions import expect
from eskit.changes.local_commands import local_command
from eskit.changes.plan import Plan, Step, Target
from eskit.cluster.inference.stopping import read_voting
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.nodes import Node, read_start_times
from eskit.cluster.model.settings import read_cluster_settings
from eskit.cluster.model.shards import read_shards
from eskit.cluster.readers.reader import Reader
from eskit.commands.node.restart import conditions
from eskit.commands.node.restart.conditions import ALLOCATION, DOWNTIME
from eskit.commands.node.restart.shell_line import PLACEHOLDER, is_plain, with_name
from eskit.commands.shared.cluster_settings import cluster_settings_step
from eskit.commands.shared.stop_concerns import concerns_about

TIERS = ("data_frozen", "data_cold", "data_warm", "data_hot")


def plan_restart(cluster: Reader, chosen: list[Node], command: str, allow_downtime: bool) -> Plan:
    _check_command(command, len(chosen))
    nodes = in_safe_order(chosen, read_voting(cluster).master)
    names = [node.name for node in nodes]
    if silent := [name for name in names if name not in read_start_times(cluster)]:
        raise Refused(
            f"No start time came from {some(silent)}, so a restart could not be proved.", "Try again."
        )
    notes = _already_missing(cluster)
    notes += [note for node in nodes for note in _safety_notes(cluster, node, allow_downtime)]
    if odd := [name for name in names if not is_plain(name) and PLACEHOLDER.search(command)]:
        notes.append(f"The command gets each name as one word, and must not read it as code: {some(odd)}.")
    notes.append("The command runs on this machine with no terminal, so it cannot ask for a password.")
    limit, lift = _allocation_steps(cluster)
    steps = []
    for name in names:
        restart = Step(
            f"Restart {name}",
            None,
            expect(conditions.restarted, name=name, cluster_uuid=read_identity(cluster).uuid),
            guard=expect(conditions.ready_to_restart, name=name, allow_downtime=allow_downtime),
            command=local_command(with_name(command, name)),
        )
        safe = expect(conditions.safe_to_stop, name=name, allow_downtime=allow_downtime)
        back = expect(conditions.recovered, name=name)
        steps += [
            Step(f"Wait until {name} is safe to stop", None, safe, long=True, repeatable=True),
            *([limit, restart, lift] if limit and lift else [restart]),
            Step(f"Wait for the shards of {name}", None, back, long=True, repeatable=True),
        ]
    summary = (
        f"Restart {names[0]}" if len(names) == 1 else f"Restart {count(len(names), 'node')}, one at a time"
    )
    targets = [Target("node", node.name, node.id, _role(cluster, node)) for node in nodes]
    return Plan(summary, targets, steps, notes, rollback=True, state=expect(conditions.state, names=names))


def in_safe_order(nodes: list[Node], master: str | None) -> list[Node]:
    """Cold tiers before hot ones, then nodes without data, then those that vote, as an upgrade needs it."""

    def rank(node: Node) -> tuple[bool, bool, bool, int, str]:
        tier = next((place for place, role in enumerate(TIERS) if role in node.roles), len(TIERS))
        return node.id == master, node.may_be_master, not node.holds_data, tier, node.name

    return sorted(nodes, key=rank)


def _role(cluster: Reader, node: Node) -> str:
    if node.id == read_voting(cluster).master:
        return "the elected master"
    return (
        "master-eligible" if node.may_be_master else ", ".join(role for role in node.roles if "data" in role)
    )


def _check_command(command: str, nodes: int) -> None:
    hint = "For example: --exec 'ssh {name} sudo systemctl restart elasticsearch'"
    if not command.strip() or "\0" in command:
        raise UsageError("--exec needs a shell command.", hint)
    if nodes > 1 and not PLACEHOLDER.search(command):
        raise UsageError("The command has no {name}, so it would do the same for every node.", hint)


def _already_missing(cluster: Reader) -> list[str]:
    """The job neither waits for these nor mends them, and its "done" must not read as "healthy"."""
    missing = [shard for shard in read_shards(cluster) if shard.state == "UNASSIGNED"]
    if not missing:
        return []
    indices = some(sorted({shard.index for shard in missing}))
    notes = [
        f"The cluster is already short of {count(len(missing), 'shard copy')}, and may stay so: {indices}."
    ]
    if any(shard.unassigned_reason == "NODE_LEFT" for shard in missing):
        notes.append("Some were lost when a node left. A node that is out of the cluster is not restarted.")
    return notes


def _safety_notes(cluster: Reader, node: Node, allow_downtime: bool) -> list[str]:
    """A recovery or a snapshot ends by itself, so the job waits for it. Lasting trouble is refused now."""
    notes = []
    for concern in concerns_about(cluster, [node], without=["disks"]):
        if not concern.blocks:
            continue
        if concern._unread:
            raise Refused(f"{node.name} may not be safe to stop. {concern.detail}")
        if concern.topic in DOWNTIME and not allow_downtime:
            hint = "To restart it all the same, add --allow-downtime."
            raise Refused(f"{node.name} is not safe to stop. {concern.detail}", hint)
        lead = "Downtime at" if concern.topic in DOWNTIME else "This may hold up"
        notes.append(f"{lead} {node.name}: {concern.detail}")
    return notes


def _allocation_steps(cluster: Reader) -> tuple[Step | None, Step | None]:
    """The limit goes into the persistent layer, since a transient value does not outlast every restart."""
    setting = read_cluster_settings(cluster).get(ALLOCATION, "all")
    if str(setting.value).lower() != "all":
        if any(shard.active and not shard.primary for shard in read_shards(cluster)):
            hint = (
                "If an earlier restart left that, `eskit resume` finishes it and `eskit undo` puts the setting back. "
                f"Otherwise run `eskit cluster set --setting {ALLOCATION}=all` first."
            )
            raise Refused(f"The replicas of a restarted node would not come back, as {setting}.", hint)
        return None, None
    limit = cluster_settings_step(cluster, {ALLOCATION: "primaries"}, None)
    assert limit and limit.undo and limit.undo.guard
    either = expect(
        conditions.limited_or_as_before,
        limited=limit.check.arguments["values"],
        before=limit.undo.check.arguments["values"],
    )
    lift = replace(limit.undo, guard=either, repeatable=True)
    return replace(limit, undo=lift, repeatable=True), lift
