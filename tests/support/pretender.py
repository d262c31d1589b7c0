"""A proxy that plays the parts which the server at hand lacks, from constructed replies."""

import json

from tests.support.proxy import JSON, Proxy


class Pretender(Proxy):
    """Answers the paths in `replies` itself. A request for a path in `effects` changes those replies."""

    def __init__(self, live):
        super().__init__(live.url)
        self.live, self.replies, self.effects = live, {}, {}

    def _forward(self, request, body):
        path, _, query = request.path.partition("?")
        self.replies |= self.effects.get(path, {})
        reply = self.replies.get(path, {"acknowledged": True} if path in self.effects else None)
        if reply is None:
            return super()._forward(request._replace(path=path) if "start_time" in query else request, body)
        if "only_errors" in query:
            reply = {"indices": {name: one for name, one in reply["indices"].items() if "step_info" in one}}
        return 200, JSON, json.dumps(reply).encode()

    def manage(self, entries, path="/*/_ilm/explain"):
        for name in entries:
            self.live.create_index(name, docs=1)
        plugin = path.startswith("/_plugins")
        self.replies[path] = (
            entries | {"total_managed_indices": len(entries)} if plugin else {"indices": entries}
        )
