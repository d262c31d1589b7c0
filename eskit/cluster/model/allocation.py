"""Unassigned shards in groups that share a cause, and the filters that keep shards off nodes."""

import re
from collections import defaultdict
from dataclasses import dataclass

from eskit.base.errors import EskitError
from eskit.base.text import matcher
from eskit.cluster.model.nodes import Node
from eskit.cluster.model.settings import Setting, Settings, read_index_settings
from eskit.cluster.model.shards import Explanation, Shard, read_explanation, read_shards
from eskit.cluster.readers.reader import Reader, optional, parser

MOST_EXPLANATIONS = 8
_PLACEMENT = (
    "index.routing.allocation.",
    "index.number_of_replicas",
    "index.auto_expand",
    "index.allocation.",
)
_FILTER = re.compile(
    r"(?:index|cluster)\.routing\.allocation\.(require|include|exclude)\.(?!_tier_preference)(.+)"
)


@dataclass(frozen=True)
class UnassignedGroup:
    """Unassigned shards that are alike, with the server's explanation of the first."""

    shards: list[Shard]
    settings: Settings  # of the first one's index
    explanation: Explanation | None
    problem: str = ""  # why there is no explanation

    @property
    def primary(self) -> bool:
        return self.shards[0].primary

    @property
    def left_with(self) -> str | None:
        """The id of the node that took these shards with it when it left; '' if its id is unknown."""
        if self.shards[0].unassigned_reason not in ("NODE_LEFT", "NODE_RESTARTING"):
            return None
        found = re.search(r"node_left ?\[(.+?)\]", (self.explanation and self.explanation.details) or "")
        return found[1] if found else ""


@parser
def read_unassigned(reader: Reader) -> list[UnassignedGroup]:
    """Primaries first, then larger groups first. A replica that only waits for its primary is left out."""
    unassigned = [shard for shard in read_shards(reader) if shard.state == "UNASSIGNED"]
    if not unassigned:
        return []
    headless = {(s.index, s.shard) for s in read_shards(reader) if s.primary and not s.active}
    settings = optional(read_index_settings, reader) or {}
    # Failed allocations have different causes, so while they are few, each index is explained separately.
    failed = {shard.index for shard in unassigned if shard.unassigned_reason == "ALLOCATION_FAILED"}
    apart = failed if len(failed) <= MOST_EXPLANATIONS // 2 else set()
    alike: dict[object, list[Shard]] = defaultdict(list)
    for shard in unassigned:
        if shard.primary or (shard.index, shard.shard) not in headless:
            placement = [item for item in settings.get(shard.index, {}).items() if _places(item[0])]
            own = shard.index if shard.index in apart else None
            alike[shard.primary, shard.unassigned_reason, str(sorted(placement)), own].append(shard)
    groups = [sorted(shards, key=lambda shard: (shard.index, shard.shard)) for shards in alike.values()]
    groups.sort(key=lambda shards: (not shards[0].primary, -len(shards), shards[0].index))

    def explain(place: int) -> UnassignedGroup:
        shards = groups[place]
        first = next((s for s in shards if (s.index, s.shard, s.primary) == reader.only_explained), shards[0])
        own = settings.get(first.index, {})
        if place >= MOST_EXPLANATIONS:
            return UnassignedGroup(
                shards, own, None, f"A report explains at most {MOST_EXPLANATIONS} groups of shards."
            )
        try:
            return UnassignedGroup(
                shards, own, read_explanation(reader, first.index, first.shard, first.primary)
            )
        except EskitError as error:
            return UnassignedGroup(shards, own, None, error.message)

    return reader.each(explain, range(len(groups)))


def _places(key: str) -> bool:
    return key.startswith(_PLACEMENT) and "initial_recovery" not in key


def entries(setting: Setting) -> list[str]:
    """The items of a setting that holds a list, which servers give with commas or as an array."""
    items = setting.value if isinstance(setting.value, list) else str(setting.value or "").split(",")
    return [item.strip() for item in items if item.strip()]


def entries_matching(setting: Setting, node: Node) -> list[str]:
    """The items of an allocation filter that the node matches."""
    attribute = _FILTER.sub(r"\2", setting.key)
    built_in: dict[str, list[str | None]] = {
        "_name": [node.name],
        "name": [node.name],
        "_id": [node.id],
        "_host": [node.host, node.ip],
    }
    built_in |= {name: [node.ip, node.host] for name in ("_ip", "_host_ip", "_publish_ip")}
    built_in["_tier"] = list(node.roles)
    values = built_in.get(attribute, [node.attributes.get(attribute)])
    return [
        item for item in entries(setting) if any(value and matcher([item]).match(value) for value in values)
    ]


def filters_against(settings: list[Setting], node: Node) -> list[Setting]:
    """The filters that keep shards off the node. It must pass those of the index, and those of the cluster."""
    own = [setting for setting in settings if setting.origin == "index"]
    shared = [setting for setting in settings if setting.origin != "index"]
    return _against(own, node) + _against(shared, node)


def _against(settings: list[Setting], node: Node) -> list[Setting]:
    kinds: dict[str, list[Setting]] = defaultdict(list)
    for setting in settings:
        found = _FILTER.fullmatch(setting.key)
        if found and entries(setting):
            kinds[found[1]].append(setting)
    required = [
        setting for setting in kinds["require"] if entries_matching(setting, node) != entries(setting)
    ]
    included = any(entries_matching(setting, node) for setting in kinds["include"])
    excluded = [setting for setting in kinds["exclude"] if entries_matching(setting, node)]
    not_included = [] if included else kinds["include"]
    return [*required, *not_included, *excluded]
