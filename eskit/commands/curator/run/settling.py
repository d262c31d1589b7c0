"""What `wait_for_completion` waits for, after a change of replicas or routing."""

from eskit.base.text import count
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.changes.plan import Change, Check, Step
from eskit.cluster.inference.placement import read_placement
from eskit.cluster.model.shards import read_explanation, read_shards
from eskit.cluster.readers.reader import Reader
from eskit.commands.curator.run.work import Work, followed_by


def waiting(work: Work, change: Change, check: Check) -> Change:
    if not work.options["wait_for_completion"]:
        return change
    return followed_by(change, Step("Wait for the shards to settle", None, check, long=True))


@condition("curator.settled")
def settled(reader: Reader, reply: Reply, names: list[str] | None, all_assigned: bool) -> Verdict:
    """No shard of these indices, or of any, is moving or starting."""
    wanted = set(names or ())
    shards = [shard for shard in read_shards(reader) if names is None or shard.index in wanted]
    waiting = [shard for shard in shards if shard.state != "STARTED"]
    if all(shard.state == "UNASSIGNED" for shard in waiting):
        if not (waiting and all_assigned):
            return Verdict("done")
        found = read_explanation(reader, waiting[0].index, waiting[0].shard, waiting[0].primary)
        if found.hopeless:
            return Verdict("failed", f"{count(len(waiting), 'shard')} cannot start: {found.why}")
    return Verdict("working", f"Waiting for {count(len(waiting), 'shard')}.", 1 - len(waiting) / len(shards))


@condition("curator.placed")
def placed(reader: Reader, reply: Reply, names: list[str]) -> Verdict:
    """Each shard has a copy on a node that its index's filters allow, and no other copy can follow."""
    verdict = settled(reader, reply, names, all_assigned=False)
    if verdict.state != "done":
        return verdict
    placement = read_placement(reader)
    allowed = {name: {node.name for node in placement.allowed(name)} for name in names}
    copies = [shard for shard in read_shards(reader) if shard.index in allowed and shard.node]
    astray = [shard for shard in copies if shard.node not in allowed[shard.index]]
    arrived = {(shard.index, shard.shard) for shard in copies if shard.node in allowed[shard.index]}
    stranded = [shard for shard in astray if (shard.index, shard.shard) not in arrived]
    if not astray:
        return verdict
    first = (stranded or astray)[0]
    found = read_explanation(reader, first.index, first.shard, first.primary, first.node or "")
    if found.decision is None:  # the server lets it stay
        return verdict
    if found.decision != "no":
        return Verdict(
            "working", f"Waiting for {count(len(astray), 'shard')}.", 1 - len(astray) / len(copies)
        )
    why = f"such as shard {first.shard} of {first.index} on {first.node}: {found.why}"
    if stranded:
        return Verdict(
            "failed", f"The setting is made, but {count(len(stranded), 'shard')} cannot move, {why}"
        )
    return Verdict("done", f"Each shard has a copy in place, but {len(astray):,} more cannot follow, {why}")
