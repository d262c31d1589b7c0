"""The actions on an alias."""

from eskit.base.errors import Refused
from eskit.base.text import some
from eskit.changes.plan import Call, Change, Plan, Risk
from eskit.cluster.model.indices import read_aliases, read_groups
from eskit.cluster.model.settings import read_index_settings
from eskit.cluster.readers.reader import Reader
from eskit.commands.curator.run.work import EmptyList, Work, call, with_body
from eskit.commands.shared.aliases import IS_WRITE_INDEX, alias_plan
from eskit.commands.shared.new_names import holder_of
from eskit.curator.filters import POLICY
from eskit.curator.new_names import dated_name
from eskit.curator.values import Values


def alias(work: Work) -> None:
    """Removing and adding are one request. An index in both lists stays."""
    name = dated_name(work.options["name"], work.cluster.now)
    lists = {part: work.listed(part) for part in work.action.lists}
    for part in (part for part, names in lists.items() if not names):
        if not (work.options["warn_if_no_indices"] and any(lists.values())):
            raise EmptyList(f"The filters under {part} leave no index.")
        work.outcome.notes.append(f"The filters under {part} leave no index.")
    adding, removing = (work.without_system(lists.get(part, [])) for part in ("add", "remove"))
    member = _member(work.options["extra_settings"])
    found = read_aliases(work.cluster).get(name)
    writer = found.declared_write_index if found else None
    if found and writer in removing and not (adding and member.get(IS_WRITE_INDEX)):
        stays = writer not in adding and (adding or found.members.keys() - removing)
        removing = work.refusing(removing, {writer: f"it is the write index of {name}"} if stays else {})
    stored = Call("alias set" if adding else "alias remove", {"alias": name, "names": adding or removing})
    change = Change(stored, Risk.MODIFY, lambda cluster: _plan(cluster, name, adding, removing, member))
    work.changes += [change] if adding or removing else []


def _member(given: Values) -> Values:
    """In the form in which the server gives it back."""
    routing = (
        dict.fromkeys(("index_routing", "search_routing"), given["routing"]) if "routing" in given else {}
    )
    return routing | {key: value for key, value in given.items() if key != "routing"}


def _plan(cluster: Reader, name: str, adding: list[str], removing: list[str], member: Values) -> Plan:
    found = read_aliases(cluster).get(name)
    if not found and (holder := holder_of(cluster, name)):
        raise Refused(f"There is already {holder} named {name}.", "Choose another name.")
    before = found.members if found else {}
    leaving = set(removing)
    after = {index: one for index, one in before.items() if index not in leaving} | dict.fromkeys(
        adding, member
    )
    stripped = [index for index in adding if before.get(index, {}).keys() - member.keys()]
    notes = [f"Added anew, and so without their filter, routing or write flag: {some(stripped)}."]
    return alias_plan(cluster, name, before, after, notes if stripped else [])


def rollover(work: Work) -> None:
    name, new_index = work.options["name"], work.options["new_index"]
    work.outcome.targets = [name]
    settings = read_index_settings(work.cluster)
    is_managed = any(POLICY in settings.get(index, {}) for index in read_groups(work.cluster).get(name, ()))
    if is_managed and not work.options["allow_ilm_indices"]:
        work.outcome.targets = []
        work.outcome.notes.append(f"Left alone, as ILM manages it (see allow_ilm_indices): {name}.")
        return
    conditions = {key: value for key, value in work.options["conditions"].items() if value}
    named = {"new_index": dated_name(new_index, work.cluster.now)} if new_index else {}
    extra = {"settings": work.options["extra_settings"]} if work.options["extra_settings"] else {}
    work.changes.append(with_body(call("index rollover", name=name, **named, **conditions), extra))
