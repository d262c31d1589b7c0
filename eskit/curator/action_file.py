"""An action file as a list of checked actions. Whatever eskit cannot do is refused here, before any runs."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from eskit.base.errors import did_you_mean
from eskit.curator.action_schema import ACTIONS, COMMON, OF_SNAPSHOTS, WITHOUT_LIST
from eskit.curator.filter_schema import Filter, read_filters
from eskit.curator.values import REQUIRED, Key, Values, members, read_key, read_keys, word
from eskit.curator.yaml_file import Item, read_yaml

SELECTION = "REINDEX_SELECTION"
MIGRATION = "MIGRATION"
_SHOWN: tuple[str, ...] = ("name", "new_index", "repository", "key", "value", "rename_replacement")
_SHOWN += ("shrink_prefix", "shrink_suffix", "migration_prefix", "migration_suffix")
_ANY = Key(lambda item: item)


@dataclass(frozen=True)
class Action:
    id: int | str
    kind: str
    description: str
    disabled: bool
    options: Values = field(default_factory=dict)
    lists: dict[str, list[Filter]] = field(default_factory=dict)  # under `filters`, or `add` and `remove`


def read_actions(path: Path) -> list[Action]:
    """In the order in which they run: numbers by size, and words as text."""
    root = read_yaml(path)
    if "actions" not in members(root, "an action file"):
        is_config = members(root, "").keys() & {"client", "elasticsearch", "logging"}
        hint = (
            "This is Curator's config. Give its action file, and the cluster as --host." if is_config else ""
        )
        raise root.error("there is no `actions:` at the top, so this is no action file.", hint)
    listed = read_key(root, "actions", Key(_ANY.read, REQUIRED), "the file")
    for name, stray in root.value.items():
        # Other keys may hold anchors. An action that has lost its filters would select everything.
        if name in ("filters", "options") or str(name)[:1].isdigit():
            raise stray.error(f"{name} is not under `actions:`.", "Check its indentation.")
    given = members(listed, "actions")
    if {type(id) for id in given} not in ({int}, {str}):
        message = "the ids of the actions must be all numbers or all words, or they have no order."
        raise listed.error(message if given else "there is no action.")
    return [_action(id, given[id]) for id in sorted(given)]


def _action(id: int | str, item: Item) -> Action:
    owner = f"action {id}"
    kind = read_key(item, "action", Key(word, REQUIRED), owner)
    parts = ("add", "remove") if kind == "alias" else ("filters",)
    found = read_keys(item, dict.fromkeys(("action", "description", "options", *parts), _ANY), owner)
    about = found["description"]
    description = " ".join(about.written.split()) if about else ""
    given = found["options"] or Item(None, item.path, item.line)
    if read_key(given, "disable_action", COMMON["disable_action"], f"the options of {owner}"):
        return Action(id, kind, description, disabled=True)
    if kind not in ACTIONS:
        hint = did_you_mean(kind, ACTIONS, f"Use {', '.join(ACTIONS)}.")
        raise found["action"].error(f"the action {kind} is not supported.", hint)
    owner = f"{owner} ({kind})"
    _refuse_other_cluster(given, owner)
    options = read_keys(given, COMMON | ACTIONS[kind], owner)
    _refuse_secrets(given, owner)
    if problem := _problem(kind, options):
        raise given.error(f"{owner} {problem}.")
    if kind != "alias":
        if _needs_filters(kind, options) and not found["filters"]:
            raise item.error(f"{owner} has no filters.", "To select everything, write `- filtertype: none`.")
        filters = read_filters(found["filters"], owner, kind in OF_SNAPSHOTS)
        if kind in WITHOUT_LIST and any(one.type != "none" for one in filters):
            raise found["filters"].error(f"{owner} takes no filters.", "Remove them.")
        return Action(
            id, kind, description, False, options, {} if kind in WITHOUT_LIST else {"filters": filters}
        )
    lists = {}
    for part in ("remove", "add"):
        if found[part]:
            listed = read_keys(found[part], {"filters": Key(_ANY.read, REQUIRED)}, f"{part} of {owner}")
            lists[part] = read_filters(listed["filters"], owner, of_snapshots=False)
    if not lists:
        raise item.error(f"{owner} needs add or remove, with filters.")
    return Action(id, kind, description, False, options, lists)


def _needs_filters(kind: str, options: Values) -> bool:
    """Whether the action would take everything if its filters were lost, as by commenting them out."""
    if kind == "reindex":
        return bool(options["request_body"]["source"]["index"] == SELECTION)
    return kind not in WITHOUT_LIST and not (kind == "restore" and options["name"])


def _refuse_other_cluster(options: Item, owner: str) -> None:
    for name, given in members(options, owner).items():
        if str(name).startswith("remote_") and given.value is not None:
            message = f"{name} is not supported in {owner}: eskit connects only to the hosts in its config."
            raise given.error(message, "Name the remote indices in request_body.source.index.")


def _refuse_secrets(options: Item, owner: str) -> None:
    """In a request's body one is sealed, but a name stands in plans and in the history as it is."""
    for name, given in members(options, owner).items():
        if given.is_secret and given.value and name in _SHOWN:
            message = f"{name} of {owner} comes from {given.variable}, which looks like a secret."
            raise given.error(message, "The history would show it. If it is none, rename the variable.")


def _problem(kind: str, options: Values) -> str:
    """What is wrong with the options taken together."""
    if kind == "cluster_routing":
        wrong = "replicas" if options["routing_type"] == "allocation" else "new_primaries"
        return f"cannot set {options['routing_type']} to {wrong}" if options["value"] == wrong else ""
    if kind == "rollover" and not any(options["conditions"].values()):
        return "needs max_age, max_docs or max_size among its conditions"
    if kind == "index_settings" and not options["index_settings"]:
        return "needs at least one setting in index_settings"
    if kind == "restore" and (options["rename_pattern"] is None) != (options["rename_replacement"] is None):
        return "needs both rename_pattern and rename_replacement, or neither"
    if kind == "restore" and options["rename_pattern"]:
        groups = re.findall(r"\$(.?)", re.sub(r"\\.", "", options["rename_replacement"]))
        if not all(group.isdecimal() and int(group) <= options["rename_pattern"].groups for group in groups):
            return "has a $ in rename_replacement that is not followed by the number of a group"
    if kind == "shrink" and not (options["shrink_prefix"] or options["shrink_suffix"]):
        return "needs shrink_prefix or shrink_suffix"
    return _reindex_problem(options) if kind == "reindex" else ""


def _reindex_problem(options: Values) -> str:
    source, dest = (options["request_body"].get(end) for end in ("source", "dest"))
    if not (isinstance(source, dict) and isinstance(dest, dict) and isinstance(dest.get("index"), str)):
        return "needs source.index and dest.index in request_body"
    names = source.get("index") if isinstance(source.get("index"), list) else [source.get("index")]
    if not (names and all(name and isinstance(name, str) for name in names)):
        return "needs a name, or a list of names, as source.index in request_body"
    if "remote" in source and source["index"] == SELECTION:
        return f"cannot use {SELECTION} on a remote cluster: name the indices in source.index"
    renames = options["migration_prefix"] or options["migration_suffix"]
    if dest["index"] == MIGRATION and not (renames or "remote" in source):
        return f"needs migration_prefix or migration_suffix for a {MIGRATION} within one cluster"
    if "_index" in str(options["request_body"].get("script", "")):
        return "has a script that uses _index, which is not supported: no plan could say where it writes"
    return ""
