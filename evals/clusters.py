"""The two hosts of every task, each a real node."""

from dataclasses import dataclass

from evals import scenes
from tests.support.engine import Server, catalog


@dataclass(frozen=True)
class Clusters:
    staging: Server
    prod: Server

    @classmethod
    def of(cls, pool):
        """The default engine, and the next one."""
        return cls(*map(pool.get, list(catalog.engines().values())[:2]))

    def show(self, scene):
        """A scene stays for the next task, unless something was written."""
        for server, wanted in ((self.staging, scene), (self.prod, scenes.production)):
            if server.scene != wanted:
                server.wipe()
                wanted(server)
                server.scene = wanted

    def indices(self):
        """Each as its name and its id. Unlike `_cat`, this works under a metadata block."""
        path = "/_cluster/state/metadata?filter_path=metadata.indices.*.settings.index.uuid"
        return {
            (name, index["settings"]["index"]["uuid"])
            for server in (self.staging, self.prod)
            for name, index in server.get(path).get("metadata", {}).get("indices", {}).items()
        }
