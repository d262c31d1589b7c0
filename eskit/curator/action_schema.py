"""The options that each of Curator's actions takes."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from eskit.base.errors import UsageError
from eskit.base.units import parse_duration, parse_size
from eskit.curator.filter_schema import ALLOCATION_TYPE
from eskit.curator.new_names import dated_name
from eskit.curator.values import (
    REQUIRED,
    Key,
    Wants,
    amount,
    body,
    body_with_login,
    expression,
    flag,
    nested,
    one_of,
    public_body,
    text,
    whole,
    word,
    words,
)
from eskit.curator.yaml_file import Item

_OFF, _ON = Key(flag, False), Key(flag, True)


def _new_name(item: Item) -> str:
    try:
        dated_name(word(item), datetime.now(UTC))
    except (ValueError, OverflowError) as error:
        raise Wants(f"a name whose date eskit can work out ({error})") from None
    return word(item)


def _parsed_by(parse: Callable[[str], Any], example: str) -> Key:
    def read(item: Item) -> str:
        try:
            parse(word(item))
        except UsageError:
            raise Wants(f"a number with its unit, such as {example}") from None
        return word(item)

    return Key(read)


def _number_or(special: str) -> Key:
    return Key(lambda item: special if item.value == special else whole(0)(item))


def _body_of(owner: str, *mappings: str, **others: Key) -> Key:
    """A mapping of which eskit must know each key, as it judges what the request does."""
    read = nested(dict.fromkeys(mappings, Key(body)) | others, owner)
    return Key(lambda item: {name: value for name, value in read(item).items() if value is not None}, {})


def _waits(by_default: bool) -> dict[str, Key]:
    return {
        "wait_for_completion": Key(flag, by_default),
        "wait_interval": Key(amount),
        "max_wait": Key(whole(-1), -1),
    }


COMMON = {
    "disable_action": _OFF,
    "continue_if_exception": _OFF,
    "ignore_empty_list": _OFF,
    "allow_ilm_indices": _OFF,
    "timeout_override": Key(whole(0)),
    "include_hidden": _OFF,
}
_LIST = {
    "search_pattern": Key(word, "*"),
    "include_datastreams": _ON,
    "include_kibana": _OFF,
    "include_system": _OFF,
}
_NAME = Key(_new_name, REQUIRED)
_REPOSITORY = {"repository": Key(word, REQUIRED)}
_SNAPSHOT = (
    _REPOSITORY | _waits(True) | {"ignore_unavailable": _OFF, "partial": _OFF, "skip_repo_fs_check": _ON}
)
_NEW_INDEX = _body_of("extra_settings", "settings", "mappings", "aliases")
_ROUTING = {"key": Key(word, REQUIRED), "value": Key(text), "allocation_type": ALLOCATION_TYPE}
_SIZE = _parsed_by(parse_size, "5gb")
_CONDITIONS = {
    "max_age": _parsed_by(parse_duration, "7d"),
    "max_docs": Key(whole(1, 2**62)),
    "max_size": _SIZE,
}
_ROUTINGS = dict.fromkeys(("routing", "index_routing", "search_routing"), Key(word))
_NODE_FILTERS = {"permit_masters": _OFF, "exclude_nodes": Key(words, [])}

ACTIONS: dict[str, dict[str, Key]] = {
    "alias": _LIST
    | {
        "name": _NAME,
        "warn_if_no_indices": _OFF,
        "extra_settings": _body_of(
            "extra_settings",
            filter=Key(public_body),
            is_write_index=Key(flag),
            is_hidden=Key(flag),
            **_ROUTINGS,
        ),
    },
    "allocation": _LIST | _ROUTING | _waits(False),
    "close": _LIST | {"delete_aliases": _OFF, "skip_flush": _OFF, "ignore_sync_failures": _OFF},
    "cluster_routing": _waits(False)
    | {
        "routing_type": Key(one_of("allocation", "rebalance"), REQUIRED),
        "setting": Key(one_of("enable"), REQUIRED),
        "value": Key(one_of("all", "primaries", "new_primaries", "replicas", "none"), REQUIRED),
    },
    "cold2frozen": _LIST
    | {
        "index_settings": Key(body, {}),
        "ignore_index_settings": Key(words, ["index.refresh_interval"]),
        "wait_for_completion": _ON,
    },
    "create_index": {"name": _NAME, "extra_settings": _NEW_INDEX, "ignore_existing": _OFF},
    "delete_indices": _LIST | {"master_timeout": Key(whole(0))},
    "delete_snapshots": _REPOSITORY | {"retry_interval": Key(whole(0)), "retry_count": Key(whole(0))},
    "forcemerge": _LIST | {"max_num_segments": Key(whole(1), REQUIRED), "delay": Key(amount, 0)},
    "index_settings": _LIST
    | {"index_settings": Key(body, REQUIRED), "ignore_unavailable": _OFF, "preserve_existing": _OFF},
    "open": _LIST,
    "reindex": _LIST
    | _waits(True)
    | {
        "request_body": Key(body_with_login, REQUIRED),
        "refresh": _ON,
        "requests_per_second": Key(whole(-1), -1),
        "slices": _number_or("auto"),
        "timeout": Key(whole(0), 60),
        "wait_for_active_shards": _number_or("all"),
        "migration_prefix": Key(text, ""),
        "migration_suffix": Key(text, ""),
    },
    "replicas": _LIST | _waits(False) | {"count": Key(whole(0), REQUIRED)},
    "restore": _SNAPSHOT
    | {
        "name": Key(word),
        "indices": Key(words, []),
        "include_aliases": _OFF,
        "include_global_state": _OFF,
        "rename_pattern": Key(expression()),
        "rename_replacement": Key(text),
        "extra_settings": _body_of("extra_settings", "index_settings", ignore_index_settings=Key(words)),
    },
    "rollover": {
        "name": Key(word, REQUIRED),
        "conditions": Key(nested(_CONDITIONS, "conditions"), REQUIRED),
        "new_index": Key(_new_name),
        "extra_settings": Key(body, {}),
        "wait_for_active_shards": _number_or("all"),
    },
    "shrink": _LIST
    | _waits(True)
    | {
        "shrink_node": Key(word, "DETERMINISTIC"),
        "node_filters": Key(
            nested(_NODE_FILTERS, "node_filters"), {"permit_masters": False, "exclude_nodes": []}
        ),
        "number_of_shards": Key(whole(1, 1024), 1),
        "number_of_replicas": Key(whole(0), 1),
        "shrink_prefix": Key(text, ""),
        "shrink_suffix": Key(text, "-shrink"),
        "copy_aliases": _OFF,
        "delete_after": _ON,
        "post_allocation": Key(nested(_ROUTING, "post_allocation")),
        "extra_settings": _body_of("extra_settings", "settings"),
        "wait_for_active_shards": _number_or("all"),
        "wait_for_rebalance": _ON,
    },
    "snapshot": _LIST
    | _SNAPSHOT
    | {"name": Key(_new_name, "curator-%Y%m%d%H%M%S"), "include_global_state": _ON},
}
OF_SNAPSHOTS = ("delete_snapshots", "restore")
WITHOUT_LIST = ("cluster_routing", "create_index", "rollover")
