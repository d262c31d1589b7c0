"""Blocks on the cluster and on indices."""

import re
from collections import defaultdict
from collections.abc import Iterator

from eskit.base.text import count, matcher, some
from eskit.changes.plan import Call
from eskit.cluster.inference.usage import ROLLED, IndexUsage
from eskit.cluster.model.disks import Disk
from eskit.cluster.model.settings import CREATE_BLOCK, Setting, Settings
from eskit.health import facts
from eskit.health.check import check
from eskit.health.checks.disk import FLOOD_BLOCK
from eskit.health.finding import Finding, Severity
from eskit.health.fixes import lift, node_file_advice, set_on_cluster, set_on_indices

AUTO_CREATE = "action.auto_create_index"
METADATA = "index.blocks.metadata"
READ_ONLY = "index.blocks.read_only"
WRITE = "index.blocks.write"
READ = "index.blocks.read"
_CLUSTER_BLOCKS = {
    "cluster.blocks.read_only": "The whole cluster refuses writes and changes of settings",
    "cluster.blocks.read_only_allow_delete": "The whole cluster refuses every change but deleting an index",
    CREATE_BLOCK: "No index can be created, so rollovers and new daily indices fail",
}
# The first three forbid other changes of settings, so they are lifted first.
_INDEX_BLOCKS = {
    METADATA: "Listings of all indices fail, and settings cannot be read or changed",
    READ_ONLY: "Writes and changes of settings are refused",
    FLOOD_BLOCK: "Writes are refused",
    WRITE: "Writes are refused",
    READ: "Searches are refused",
}


def _disk_is_full(disks: list[Disk] | None) -> bool:
    """While a disk is full, the disk check reports the blocks that the server has set."""
    return any(disk.is_past("high") for disk in disks or ())


@check(
    "cluster blocks",
    {"blocks.cluster": "The cluster is read-only, or forbids new indices while its disks have room."},
)
def cluster_blocks(settings: facts.ClusterSettings, disks: facts.Disks | None = None) -> Iterator[Finding]:
    for key, summary in _CLUSTER_BLOCKS.items():
        setting = settings.get(key)
        if key != CREATE_BLOCK and settings.persistent.get(key) == "true":
            setting = Setting(key, "true", "persistent")  # a transient false does not lift these
        if setting.value != "true" or (key == CREATE_BLOCK and _disk_is_full(disks)):
            continue
        yield Finding(
            "blocks.cluster",
            "critical",
            summary,
            f"{setting}.",
            [key],
            {key: setting.value, "origin": setting.origin},
            [set_on_cluster({key: None if setting.overridden else "false"})],
            node_file_advice(setting),
        )


def _block_severity(key: str, name: str, usage: IndexUsage) -> Severity | None:
    """None for a block that was clearly set on purpose."""
    if key in (METADATA, FLOOD_BLOCK) or name in usage.written:
        return "critical"
    if key == READ:
        return "warning" if name in usage.retired else "critical"
    if name in usage.retired or name in usage.internal:
        return None
    return "info" if key == WRITE else "critical"


def _lift_block(key: str, names: list[str], settings: dict[str, Settings], usage: IndexUsage) -> list[Call]:
    """A deliberate read_only block forbids lifting a read block, so it is removed and then put back."""
    fix = [set_on_indices(names, {key: None})]
    held = [name for name in names if key == READ and settings[name].get(READ_ONLY) == "true"]
    if deliberate := [name for name in held if not _block_severity(READ_ONLY, name, usage)]:
        return [
            set_on_indices(deliberate, {READ_ONLY: None}),
            *fix,
            set_on_indices(deliberate, {READ_ONLY: "true"}),
        ]
    return fix


@check(
    "index blocks",
    {
        "blocks.index": "An index has a read or metadata block, a flood-stage block although the disks have "
        "room, or a write or read-only block although it is a write index, an alias's only index or the "
        "newest of a series. On an index that stands alone, read_only counts, and write is only info. "
        "Retired indices, and the sources of clones and shrinks, may have either."
    },
)
def index_blocks(
    settings: facts.IndexSettings,
    indices: facts.Indices,
    usage: facts.Usage,
    disks: facts.Disks | None = None,
) -> Iterator[Finding]:
    for key, effect in _INDEX_BLOCKS.items():
        if key == FLOOD_BLOCK and _disk_is_full(disks):
            continue
        groups: dict[Severity, list[str]] = defaultdict(list)
        system = []
        for name, index in indices.items():
            if settings.get(name, {}).get(key) != "true":
                continue
            if index.status == "close" and key != METADATA:
                continue
            if key == FLOOD_BLOCK and index.system:
                system.append(name)
            elif severity := _block_severity(key, name, usage):
                groups[severity].append(name)
        if system:
            yield _flooded_system(system)
        names = groups["critical"] + groups["warning"]
        if names:
            roles = [f"{name} is {usage.written[name]}" for name in names if name in usage.written]
            cause = f"{Setting(key, 'true', 'index')}." + (f" {some(roles, 2)}." if roles else "")
            if key == FLOOD_BLOCK:
                now = "No disk is past the high watermark now" if disks else "The disks could not be read"
                cause += f" The server sets it when a disk passes the flood_stage watermark. {now}."
            yield Finding(
                "blocks.index",
                "critical" if groups["critical"] else "warning",
                f"{effect}: {some(names)}",
                cause,
                names,
                {key: "true"},
                _lift_block(key, names, settings, usage),
                automatic=key != FLOOD_BLOCK or bool(disks),
                index_settings=[key],
            )
        if alone := groups["info"]:
            yield Finding(
                "blocks.index",
                "info",
                f"{count(len(alone), 'index')} closed to writes, perhaps on purpose: {some(alone)}",
                f"{Setting(key, 'true', 'index')}. No alias, data stream or series writes there.",
                alone,
                {key: "true"},
                advice=f"If clients write there, lift it: `eskit index set NAME --reset {key}`.",
            )


def _flooded_system(names: list[str]) -> Finding:
    """Even a superuser may not change a system index's settings."""
    return Finding(
        "blocks.index",
        "warning",
        f"Writes to system indices are refused: {some(names)}",
        f"{Setting(FLOOD_BLOCK, 'true', 'index')}. The server sets it when a disk passes the flood_stage watermark.",
        names,
        {FLOOD_BLOCK: "true"},
        advice="The server lifts it at its next look at the disks, by default within 30 s.",
    )


def _is_growing_series(pattern: str, usage: IndexUsage) -> bool:
    """One index with a number in its name, such as archive-2020, is no series."""
    names = usage.series[pattern.removesuffix("*")]
    return len(names) > 1 or names[0] in usage.written or not re.search(r"(?<!\d)20\d\d$", names[0])


def _creatable(rules: str, name: str) -> bool:
    """The first pattern that matches decides, and with none the answer is no."""
    for rule in (rule.strip() for rule in rules.split(",")):
        if matcher([rule.lstrip("+-")]).match(name):
            return not rule.startswith("-")
    return False


@check(
    "automatic creation",
    {
        "blocks.auto-create": f"{AUTO_CREATE} is false, or its patterns leave out a series of indices or a "
        "template's pattern. It is only info when nothing seems to rely on indices being made by a write."
    },
)
def automatic_creation(
    settings: facts.ClusterSettings,
    indices: facts.Indices,
    usage: facts.Usage,
    templates: facts.Templates | None = None,
) -> Iterator[Finding]:
    setting = settings.get(AUTO_CREATE, "true")
    rules = str(setting.value)
    if rules == "true":
        return
    # A rollover creates its index itself, so only the series that clients name are at stake.
    coming = {f"{p}*": names[-1] for p, names in usage.series.items() if not ROLLED.fullmatch(names[-1])}
    coming = {
        pattern: name
        for pattern, name in coming.items()
        if name not in usage.retired and _is_growing_series(pattern, usage)
    }
    for template in templates or ():
        own = not (
            template.makes_stream or template.managed or any("rollover_alias" in k for k in template.settings)
        )
        coming |= {p: p.replace("*", "0") for p in template.patterns if own and re.match(r"\w.*\*", p)}
    refused = [pattern for pattern, name in coming.items() if rules == "false" or not _creatable(rules, name)]
    all_behind_aliases = usage.written and all(
        name in usage.written for name, i in indices.items() if usage.in_use(i)
    )
    if rules == "false":
        fix = lift(setting, settings, "true")
        alarming = bool(refused or not all_behind_aliases)
    else:
        allowed = ",".join([*(f"+{pattern}" for pattern in refused), rules])
        fix = [set_on_cluster({AUTO_CREATE: allowed})]
        alarming = bool(refused)
    yield Finding(
        "blocks.auto-create",
        "warning" if alarming else "info",
        f"A write to an index that does not exist yet {'fails' if alarming else 'may fail'}"
        + (f": {some(refused)}" if refused else ""),
        f"{setting}.",
        [AUTO_CREATE, *refused, *(coming[pattern] for pattern in refused if coming[pattern] in indices)],
        {AUTO_CREATE: rules, "origin": setting.origin},
        fix if alarming else [],
        "If that is meant, create each index before its first write.",
    )
