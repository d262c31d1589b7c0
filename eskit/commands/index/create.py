"""`eskit index create`."""

from pathlib import Path
from typing import Annotated, Any

from eskit.base.sealing import seal
from eskit.changes.conditions import expect
from eskit.changes.plan import Plan, Risk, Step, Target
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, path
from eskit.commands.shared.assignments import Assignments
from eskit.commands.shared.copies.definition import settings_of, without_identity
from eskit.commands.shared.copies.mapping_file import read_mapping_file
from eskit.commands.shared.index_settings import Replicas, given_settings
from eskit.commands.shared.index_steps import indices_started
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.new_names import check_new_name
from eskit.registry.declaration import operation
from eskit.registry.parameters import LOCAL_FILE


@operation(
    "index create",
    Risk.MODIFY,
    example="eskit index create orders --shards 2 --replicas 1",
    agent=True,
    only_adds=True,
)
def index_create(
    cluster: Reader,
    name: Annotated[str, "The new index."],
    *,
    mapping: Annotated[
        str | None,
        "A file with its mapping and perhaps settings, as JSON or from Kibana's console.",
        LOCAL_FILE,
    ] = None,
    shards: Annotated[int | None, "The number of primary shards."] = None,
    replicas: Replicas = None,
    setting: Assignments = (),
) -> Plan:
    """Create an empty index.

    What is not given comes from the matching template, or the server's defaults.
    """
    at_least(1, shards=shards)
    at_least(0, replicas=replicas)
    values = given_settings(setting, shards=shards, replicas=replicas)
    check_new_name(cluster, name)
    body: dict[str, Any] = {}
    notes = []
    if mapping is not None:
        file = read_mapping_file(Path(mapping), name)
        values = without_identity(settings_of(file)) | values
        body["mappings"] = file.mapping
        if file.not_taken:
            notes.append(
                f"Not taken from the file: {'; '.join(file.not_taken)}. `eskit alias set` adds an alias."
            )
    if values:
        body["settings"] = values
    # eskit does the waiting, so that it can say why a shard does not start.
    request = Request("PUT", path("/{}?wait_for_active_shards=0", name), seal(body) or None)
    step = Step(f"Create {name}", request, expect(indices_started, names=[name]))
    return Plan(f"Create index {name}", [Target("index", name)], [step], notes)
