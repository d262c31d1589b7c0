"""Indices that the new version could not open. What counts is the version that created each."""

from collections.abc import Iterator

from eskit.base.text import count, some
from eskit.changes.plan import Call
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.indices import read_aliases, read_indices
from eskit.cluster.model.mounts import mount_of
from eskit.cluster.model.settings import Settings, read_index_settings
from eskit.cluster.model.snapshots import stream_in_name
from eskit.cluster.readers.reader import Reader
from eskit.commands.cluster.upgrade_check.versions import Version
from eskit.health.finding import UNKNOWN, Finding

OPENSEARCH_MARK = 0x08000000  # set in the version ids of OpenSearch
MOST_FIXES = 10


def old_indices(cluster: Reader, target: Version) -> Iterator[Finding]:
    identity, settings = read_identity(cluster), read_index_settings(cluster)
    is_opensearch = not identity.is_elasticsearch()
    created = {name: _creating_major(settings.get(name, {}), is_opensearch) for name in read_indices(cluster)}
    unread = [name for name, major in created.items() if major is None]
    if unread:
        summary = f"The age of {count(len(unread), 'index')} could not be checked"
        yield Finding(UNKNOWN, "unknown", summary, "Their index.version.created could not be read.", unread)
    can_be_read_only = not is_opensearch and target[0] >= 9
    old = []
    for name, major in created.items():
        if major is None or major >= target[0] - 1:
            continue
        if not (can_be_read_only and major == target[0] - 2 and _is_marked_read_only(name, settings[name])):
            old.append(name)
    if not old:
        return
    advice = "Reindex each, and then delete or retire the old one."
    if identity.numbers[0] < target[0] - 1:
        advice = (
            f"Once the cluster runs {target[0] - 1}.x, reindex each, and then delete or retire the old one."
        )
    if can_be_read_only:
        advice += (
            " Or, on 8.18 or later, make one from 7.x read-only for good with PUT INDEX/_block/write;"
            " setting index.blocks.write is not enough."
        )
    fix = _reindex_calls(cluster, old) if identity.numbers[0] == target[0] - 1 else []
    yield Finding(
        "upgrade.old-indices",
        "critical",
        f"A node of version {target[0]} would not start with {count(len(old), 'old index')}: {some(old)}",
        f"They were created before version {target[0] - 1}, whatever has run since.",
        old,
        {"created_by_major": {name: created[name] for name in old}},
        fix,
        advice,
        automatic=False,
    )


def _creating_major(settings: Settings, is_opensearch: bool) -> int | None:
    """An archive that was restored from an old snapshot has a later version in `compatibility`."""
    text = str(settings.get("index.version.compatibility") or settings.get("index.version.created"))
    if not text.isdecimal():
        return None
    id = int(text)
    if id & OPENSEARCH_MARK:
        return (id ^ OPENSEARCH_MARK) // 1_000_000
    major = id // 1_000_000
    return major - 6 if is_opensearch else major  # OpenSearch 1 continues Elasticsearch 7


def _is_marked_read_only(name: str, settings: Settings) -> bool:
    is_blocked = "true" in (settings.get("index.blocks.write"), settings.get("index.blocks.read_only"))
    is_verified = settings.get("index.verified_read_only") == "true"
    return is_blocked and (is_verified or mount_of(name, settings) is not None)


def _reindex_calls(cluster: Reader, old: list[str]) -> list[Call]:
    """System indices and those of data streams have migration APIs of their own."""
    indices, aliases, major = read_indices(cluster), read_aliases(cluster), read_identity(cluster).numbers[0]
    plain = [name for name in old if not indices[name].system and not stream_in_name(name)]
    calls = []
    for name in plain[:MOST_FIXES]:
        own_aliases = [alias.name for alias in aliases.values() if name in alias.members]
        arguments = {"source": name, "dest": f"{name}-v{major}", "swap_alias": own_aliases}
        calls.append(Call("index reindex", arguments))
    return calls
