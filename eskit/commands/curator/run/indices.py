"""The actions that delete, open, close, merge, create and set."""

import json
from typing import Any

from eskit.base.text import some
from eskit.changes.conditions import expect
from eskit.cluster.model.indices import read_aliases, read_indices
from eskit.cluster.model.settings import flatten, read_index_settings
from eskit.commands.curator.run.settling import placed, settled, waiting
from eskit.commands.curator.run.work import EmptyList, Work, call, with_body
from eskit.commands.shared.index_settings import EXPAND
from eskit.curator.filter_schema import Filter
from eskit.curator.filters import Scope, apply
from eskit.curator.new_names import dated_name
from eskit.curator.values import Values


def delete_indices(work: Work) -> None:
    if names := work.indices(destroys=True):
        work.changes.append(call("index delete", names=names))


def open_indices(work: Work) -> None:
    if names := work.indices():
        work.changes.append(call("index open", names=names))


def close(work: Work) -> None:
    names = work.indices(only_open=True, stops_writes=True)
    if not names:
        return
    for alias in read_aliases(work.cluster).values() if work.options["delete_aliases"] else ():
        if leaving := sorted(alias.members.keys() & names):
            work.changes.append(call("alias remove", alias=alias.name, names=leaving))
    work.changes.append(call("index close", names=names))


def forcemerge(work: Work) -> None:
    names = work.indices(only_open=True, stops_writes=True)
    indices = read_indices(work.cluster)
    names = work.refusing(names, {name: "it is red" for name in names if indices[name].health == "red"})
    due = apply(Scope(work.cluster), names, Filter("forcemerged", True, work.options))
    if not due and not work.outcome.refused:
        raise EmptyList("The filters leave only indices that are merged already.")
    # A merge is heavy on disks, so they go one by one, with any delay between them.
    most = work.options["max_num_segments"]
    lots = [due] if work.is_preview and due else [[name] for name in due]
    work.changes += [call("index forcemerge", names=lot, max_segments=most) for lot in lots]


def create_index(work: Work) -> None:
    template = work.options["name"]
    name = dated_name(template, work.cluster.now)
    work.outcome.targets = [name]
    if work.options["ignore_existing"] and name in read_indices(work.cluster):
        work.outcome.notes.append(f"{name} exists already.")
        return
    if template.startswith("<") and work.options["extra_settings"].get("aliases"):
        work.outcome.notes.append(f"eskit does the date math, so a rollover keeps the date of {name}.")
    work.changes.append(with_body(call("index create", name=name), work.options["extra_settings"]))


def replicas(work: Work) -> None:
    names = work.indices(only_open=True)
    settings = read_index_settings(work.cluster)
    expanding = [name for name in names if settings.get(name, {}).get(EXPAND, "false") != "false"]
    if expanding:
        work.outcome.notes.append(f"Passed over, as {EXPAND} overrules any count: {some(expanding)}.")
    if names := sorted(set(names) - set(expanding)):
        change = call("index set", names=names, replicas=work.options["count"])
        work.changes.append(waiting(work, change, expect(settled, names=names, all_assigned=True)))


def routing_setting(options: Values) -> Values:
    return {f"index.routing.allocation.{options['allocation_type']}.{options['key']}": options["value"]}


def allocation(work: Work) -> None:
    if names := work.indices(only_open=True):
        change = call("index set", names=names, setting=_assignments(routing_setting(work.options)))
        work.changes.append(waiting(work, change, expect(placed, names=names)))


def index_settings(work: Work) -> None:
    values = index_values(work.options["index_settings"])
    groups: dict[tuple[str, ...], list[str]] = {}
    for name in work.indices():
        own = read_index_settings(work.cluster).get(name, {}) if work.options["preserve_existing"] else {}
        groups.setdefault(tuple(key for key in values if key not in own), []).append(name)
    for keys, names in groups.items():
        if keys:
            setting = _assignments({key: values[key] for key in keys})
            work.changes.append(call("index set", names=names, setting=setting))


def index_values(settings: Values) -> Values:
    return {f"index.{key.removeprefix('index.')}": value for key, value in flatten(settings).items()}


def setting_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _assignments(values: Values) -> list[str]:
    return [f"{key}={setting_text(value)}" for key, value in values.items()]


def cluster_routing(work: Work) -> None:
    setting = f"cluster.routing.{work.options['routing_type']}.enable={work.options['value']}"
    change = call("cluster set", setting=[setting], layer="transient")
    work.changes.append(waiting(work, change, expect(settled, names=None, all_assigned=False)))
