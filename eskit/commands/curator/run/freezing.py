"""The action that mounts a cold searchable snapshot anew, in the frozen tier."""

from dataclasses import replace
from functools import partial

from eskit.base.errors import EskitError
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Call, Change, Effect, Impact, Plan, Risk, Step, Target
from eskit.cluster.model.indices import read_aliases
from eskit.cluster.model.mounts import Mount, mount_of
from eskit.cluster.model.nodes import read_nodes
from eskit.cluster.model.settings import read_index_settings, read_states
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, path
from eskit.commands.curator.run.work import Work, amended, call
from eskit.commands.shared.aliases import aliases_step
from eskit.commands.shared.index_steps import indices_deleted, indices_started
from eskit.commands.shared.new_names import check_new_name
from eskit.commands.shared.snapshots.restoring import names_free
from eskit.curator.filters import POLICY
from eskit.curator.values import Values

_PARTIAL = "index.store.snapshot.partial"


def cold2frozen(work: Work) -> None:
    for name in work.indices(destroys=True):
        mount = _cold_mount(work.cluster, name)
        dest = f"partial-{name.removeprefix('restored-')}"
        stored = Call("snapshot restore", {"snapshot": mount.ref, "index": [mount.saved_as], "into": dest})
        work.changes.append(Change(stored, Risk.MODIFY, partial(_mount_plan, mount, dest, work.options)))
        proof = Step(f"Make sure that {dest} is mounted", None, expect(frozen, name=dest, ref=mount.ref))
        work.changes.append(amended(call("index delete", names=[name]), partial(_starting_with, proof)))


def _starting_with(step: Step, cluster: Reader, plan: Plan) -> Plan:
    return replace(plan, steps=[step, *plan.steps])


def _cold_mount(cluster: Reader, name: str) -> Mount:
    settings = read_index_settings(cluster).get(name, {})
    mount = mount_of(name, settings)
    hint = "cold2frozen takes only searchable snapshots in the cold tier that have no ILM policy."
    if not (mount and mount.snapshot and mount.saved_as):
        raise EskitError(f"{name} is not mounted from a snapshot.", hint)
    if settings.get(_PARTIAL) == "true":
        raise EskitError(f"{name} is frozen already.", hint)
    if settings.get(POLICY):
        raise EskitError(f"{name} has an ILM policy.", hint)
    return mount


def _mount_plan(mount: Mount, dest: str, options: Values, cluster: Reader) -> Plan:
    assert mount.snapshot
    check_new_name(cluster, dest, inherited=True)
    settings = options["index_settings"] or {
        "index.routing.allocation.include._tier_preference": _tiers(cluster)
    }
    body = {"index": mount.saved_as, "renamed_index": dest, "index_settings": settings}
    body["ignore_index_settings"] = options["ignore_index_settings"]
    unmount = Step(
        f"Unmount {dest}",
        Request("DELETE", path("/{}", dest)),
        expect(indices_deleted, uuids={dest: None}),
        guard=expect(frozen, name=dest, ref=mount.ref),
        loses=f"The index {dest}. Its data stays in {mount.ref}.",
        impacts=[Impact(Effect.OVERWRITTEN, [dest])],
    )
    request = Request(
        "POST", path("/_snapshot/{}/{}/_mount?storage=shared_cache", mount.repo, mount.snapshot), body
    )
    check, guard = expect(frozen, name=dest, ref=mount.ref), expect(names_free, names=[dest])
    steps = [Step(f"Mount {mount.ref} as {dest}", request, check, guard, undo=unmount, long=True)]
    before = {name: one.members for name, one in read_aliases(cluster).items() if mount.index in one.members}
    after = {
        alias: {dest if name == mount.index else name: member for name, member in members.items()}
        for alias, members in before.items()
    }
    if before:
        steps.append(replace(aliases_step(before, after), undo=aliases_step(after, before)))
    return Plan(f"Mount {mount.index} anew as {dest}", [Target("index", dest, note="new")], steps)


def _tiers(cluster: Reader) -> str:
    roles = {role for node in read_nodes(cluster) for role in node.roles}
    if roles & {"data_frozen", "data"}:
        return "data_frozen"
    return (
        ",".join(tier for tier in ("data_cold", "data_warm", "data_hot") if tier in roles) or "data_content"
    )


@condition("curator.frozen")
def frozen(reader: Reader, reply: Reply, name: str, ref: str) -> Verdict:
    state = read_states(reader, [name]).get(name)
    if state is None:
        return Verdict("absent", f"There is no {name}.")
    mount = mount_of(name, state.settings)
    if not mount or mount.ref != ref or state.settings.get(_PARTIAL) != "true":
        return Verdict("failed", f"{name} is not a frozen index from {ref}.")
    return indices_started(reader, reply, [name])
