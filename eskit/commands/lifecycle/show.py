"""`eskit lifecycle show`."""

from typing import Annotated

from eskit.base.errors import EskitError, NotFound, did_you_mean
from eskit.changes.plan import Risk
from eskit.cluster.inference.expiry import read_all_policies
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.lifecycle_policies import PolicyDetail, managed_if_known, policy_details
from eskit.registry.declaration import operation


@operation("lifecycle show", Risk.READ, example="eskit lifecycle show keep-35-days", agent=True)
def lifecycle_show(
    cluster: Reader, name: Annotated[str, "The policy, or a data stream with its own lifecycle."]
) -> PolicyDetail:
    """Show one lifecycle policy: its phases, and the indices that it manages."""
    policies, gaps = read_all_policies(cluster)
    all_managed = managed_if_known(cluster, policies)
    if named := [policy for policy in policies if policy.name == name]:
        cluster.notices += all_managed.gaps
        return policy_details(named, all_managed)[0]
    if gaps:
        raise EskitError(f"Cannot tell whether there is a policy named '{name}'. {gaps[0]}")
    hint = did_you_mean(name, (one.name for one in policies), "`eskit lifecycle list` shows what exists.")
    raise NotFound(f"There is no lifecycle policy named '{name}'.", hint)
