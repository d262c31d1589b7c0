"""Constructed clusters of series, for sums over disks that need no server."""

from datetime import timedelta

from scripts.sample import GB, NOW, Sample, SampleIndex, uuid
from tests.support.constructed import day

MIDNIGHT = NOW.replace(hour=0)


def daily(days, series="app", size=GB, created=None, **fields):
    """An index for each of these days ago, created on its day unless told otherwise."""
    return [
        SampleIndex(day(ago, series), created or MIDNIGHT - timedelta(days=ago), 10, size, **fields)
        for ago in days
    ]


class Tiered(Sample):
    """A hot and a warm node, with 100 of 1,000 GB used on each. An index moves to warm at three days old."""

    def _node(self, **parts):
        disk = {"fs": {"total": {"total_in_bytes": 1000 * GB, "available_in_bytes": 900 * GB}}}
        nodes = {
            uuid(tier): parts | disk | {"name": tier[0], "roles": [f"data_{tier}"]}
            for tier in ("hot", "warm")
        }
        return {"nodes": nodes}

    def shards(self):
        rows = super().shards()
        for row in rows:
            row["node"] = "w" if NOW - self.by_name[row["index"]].created > timedelta(days=3) else "h"
        return rows
