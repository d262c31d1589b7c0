"""`eskit cluster settings`."""

from collections.abc import Sequence
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.text import matcher
from eskit.changes.plan import Risk
from eskit.cluster.model.settings import Setting, read_cluster_settings
from eskit.cluster.readers.reader import Reader
from eskit.registry.declaration import operation


@operation(
    "cluster settings", Risk.READ, example="eskit cluster settings '*watermark*' --defaults", agent=True
)
def cluster_settings(
    cluster: Reader,
    names: Annotated[Sequence[str], "Keys, parts of keys, or patterns with *. Default: all."] = (),
    *,
    defaults: Annotated[bool, "Also list what comes from node files and defaults."] = False,
) -> Listing[Setting]:
    """List cluster settings, each with its value in effect and where that is set.

    With no name, it lists those that were set through the API.
    """
    wanted = matcher([name if "*" in name else f"*{name}*" for name in names] or ["*"]).match
    settings = read_cluster_settings(cluster)
    rows = [s for s in settings.under("") if wanted(s.key) and (s.overridden or defaults or names)]
    shadowed = [s.key for s in rows if s.origin == "transient" and s.key in settings.persistent]
    notes = [
        f"The transient {key} hides the persistent value {settings.persistent[key]}." for key in shadowed
    ]
    if not rows:
        notes = ["No setting matches." if names else "Nothing is overridden."]
    return Listing(rows, notes)
