"""The data that checks share: each a type, with the parser that supplies it."""

from datetime import datetime
from operator import attrgetter
from typing import Annotated, Any

from eskit.changes.journal import Entry
from eskit.cluster.inference import namesakes, placement, provenance, unseen, usage
from eskit.cluster.model import (
    allocation,
    disks,
    identity,
    indices,
    load,
    mappings,
    nodes,
    pipelines,
    settings,
    shards,
    snapshots,
    templates,
)
from eskit.health import absent, unfinished

Now = Annotated[datetime, attrgetter("now")]
Health = Annotated[identity.ClusterHealth, identity.read_health]
ClusterSettings = Annotated[settings.ClusterSettings, settings.read_cluster_settings]
Nodes = Annotated[list[nodes.Node], nodes.read_nodes]
Absent = Annotated[list[absent.AbsentNode], absent.read_absent]
Disks = Annotated[list[disks.Disk], disks.read_disks]
Indices = Annotated[dict[str, indices.Index], indices.read_indices]
DatedIndices = Annotated[dict[str, indices.Index], namesakes.read_dated_indices]
IndexSettings = Annotated[dict[str, settings.Settings], settings.read_index_settings]
Aliases = Annotated[dict[str, indices.Alias], indices.read_aliases]
Streams = Annotated[dict[str, indices.Stream], indices.read_streams]
Templates = Annotated[list[templates.Template], templates.read_templates]
Usage = Annotated[usage.IndexUsage, usage.read_usage]
MappingSizes = Annotated[mappings.MappingSizes, mappings.read_mapping_sizes]
Pipelines = Annotated[pipelines.Pipelines, pipelines.read_pipelines]
Shards = Annotated[list[shards.Shard], shards.read_shards]
Placement = Annotated[placement.Placement, placement.read_placement]
Load = Annotated[load.Load, load.read_load]
Mappings = Annotated[dict[str, dict[str, Any]], mappings.read_mappings_in_use]
Unassigned = Annotated[list[allocation.UnassignedGroup], allocation.read_unassigned]
Backups = Annotated[snapshots.Backups, snapshots.read_backups]
OwnSnapshots = Annotated[list[snapshots.Snapshot], provenance.read_own_snapshots]
Unseen = Annotated[list[str], unseen.read_unseen]
Unfinished = Annotated[list[Entry], unfinished.read_unfinished]
