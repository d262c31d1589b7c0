"""What the new index gets last: its replicas, and its place in a lifecycle."""

from eskit.base.errors import Refused
from eskit.base.text import count, shell_line
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Step
from eskit.cluster.model.indices import Index, read_write_indices
from eskit.cluster.model.lifecycle import read_under_policies
from eskit.cluster.model.managed import ISM
from eskit.cluster.model.settings import Settings
from eskit.cluster.model.shards import read_explanation, read_shards
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.index.migrate.wish import Wish

LIFECYCLE = "index.lifecycle."
POLICY, ORIGIN = f"{LIFECYCLE}name", f"{LIFECYCLE}origination_date"


def read_lifecycle(cluster: Reader, wish: Wish, dest: str) -> tuple[Settings, list[str]]:
    """The settings with which the new index goes on where the old one stands, and notes on that."""
    source = wish.source.name
    merged = wish.old_settings | wish.settings
    settings = {
        key: value for key, value in merged.items() if key.startswith(LIFECYCLE) and value is not None
    }
    is_managed = POLICY in wish.old_settings or any("index_state_management" in key for key in merged)
    found = optional(read_under_policies, cluster) if is_managed else None
    managed = found.indices.get(source) if found else None
    if managed and managed.system == ISM:
        return {}, [
            f"ISM policy {managed.policy} stays on {source}. {dest} has it only if a template adds it."
        ]
    if not wish.old_settings.get(POLICY):
        return settings, []
    alias = read_write_indices(cluster, [source]).get(source)
    if alias and alias == settings.get(f"{LIFECYCLE}rollover_alias"):
        message = f"ILM is to roll {source} over, and could do so in the middle of the job."
        hint = f"Change the template, run `{shell_line('eskit index rollover', alias)}`, and migrate {source} then."
        raise Refused(message, hint)
    notes = [f"Policy {wish.old_settings[POLICY]} also stays on {source}, and may delete it in its time."]
    if managed and managed.aged_from:
        settings.setdefault(ORIGIN, str(round(managed.aged_from.timestamp() * 1000)))
    elif ORIGIN not in settings:
        notes.append(f"The age of {source} under ILM could not be read, so {dest} ages from today.")
    return settings, notes


def replicas_steps(source: Index, dest: str) -> list[Step]:
    if source.health != "green" or not source.replicas:
        return []
    return [Step(f"Wait for the replicas of {dest}", None, expect(replicated, dest=dest), long=True)]


@condition("migrate.replicated")
def replicated(reader: Reader, reply: Reply, dest: str) -> Verdict:
    """It waits for those that can start."""
    shards = [shard for shard in read_shards(reader) if shard.index == dest]
    if not shards:
        return Verdict("failed", f"{dest} no longer exists.")
    waiting = [shard for shard in shards if not shard.active]
    if not waiting:
        return Verdict("done")
    if all(shard.state == "UNASSIGNED" for shard in waiting):
        found = read_explanation(reader, dest, waiting[0].shard, waiting[0].primary)
        if found.hopeless:
            detail = f"{count(len(waiting), 'shard')} of {dest} cannot start: {found.why}"
            return Verdict("failed" if any(shard.primary for shard in waiting) else "done", detail)
    started = len(shards) - len(waiting)
    return Verdict("working", f"{started} of {count(len(shards), 'shard')} started.", started / len(shards))
