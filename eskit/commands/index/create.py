"""`eskit index create`."""

from typing import Annotated

from eskit.changes.conditions import expect
from eskit.changes.plan import Plan, Risk, Step, Target
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, path
from eskit.commands.shared.assignments import Assignments
from eskit.commands.shared.index_settings import Replicas, given_settings
from eskit.commands.shared.index_steps import indices_started
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.new_names import check_new_name
from eskit.registry.declaration import operation


@operation(
    "index create", Risk.MODIFY, example="eskit index create orders --shards 2 --replicas 1", agent=True
)
def index_create(
    cluster: Reader,
    name: Annotated[str, "The new index."],
    *,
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
    # eskit does the waiting, so that it can say why a shard does not start.
    request = Request(
        "PUT", path("/{}?wait_for_active_shards=0", name), {"settings": values} if values else None
    )
    step = Step(f"Create {name}", request, expect(indices_started, names=[name]))
    return Plan(f"Create index {name}", [Target("index", name)], [step])
