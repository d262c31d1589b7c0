"""Write blocks that appear during a watch.

On an index that stands alone, a report calls one info, since it may have been there for years. A watch knows better.
"""

from collections.abc import Iterable
from dataclasses import replace

from eskit.base.text import some
from eskit.health.checks.blocks import WRITE
from eskit.health.diagnosis import Diagnosis
from eskit.health.finding import Finding
from eskit.health.fixes import set_on_indices
from eskit.watch.events import Alert

ID = "blocks.index"


class NewBlocks:
    def __init__(self, inherited: Iterable[Alert]) -> None:
        self._raised_earlier = {
            name for one in inherited if (one.id, one.severity) == (ID, "info") for name in one.resources
        }
        self._old: set[str] | None = None  # the indices whose block is no news

    def among(self, diagnosis: Diagnosis) -> list[Finding]:
        """Asked once in each full round."""
        if ID in diagnosis.unchecked:
            return []
        blocks = [found for found in diagnosis.findings if found.id == ID]
        mild = [found for found in blocks if found.severity == "info"]
        blocked = {name for found in mild for name in found.resources}
        old = blocked - self._raised_earlier if self._old is None else blocked & self._old
        # Moving the writes to another index cures a serious block, although the block stays.
        self._old = old | {name for found in blocks if found not in mild for name in found.resources}
        new = sorted(blocked - old)
        if not new:
            return []
        summary = f"Writes are now refused, perhaps on purpose: {some(new)}"
        fix = [set_on_indices(new, {WRITE: None})]
        return [replace(mild[0], summary=summary, resources=new, fix=fix)]
