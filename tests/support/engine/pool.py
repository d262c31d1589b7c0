"""One node of each engine, started when a test first asks for it."""

from contextlib import ExitStack, contextmanager, nullcontext

from tests.support.engine import catalog
from tests.support.engine.cluster import start_cluster
from tests.support.engine.docker import start_image
from tests.support.engine.machine import ENVIRONMENT
from tests.support.engine.server import Server
from tests.support.engine.sharing import borrow


def start(engine, secure=False):
    """A context manager for one node, from wherever the engine comes."""
    if engine.source == "image":
        return start_image(engine.version, secure)
    if engine.is_given:
        return nullcontext(Server(engine.source, ENVIRONMENT.get("ESKIT_TEST_REPO_ROOT", "/tmp/snapshots")))
    return start_cluster(engine=engine, secure=secure)


@contextmanager
def start_server(*needs):
    """One node of the first engine that has these features."""
    with Pool() as pool:
        yield pool.get(catalog.having(needs)[0])


class Pool(ExitStack):
    def __init__(self):
        super().__init__()
        self._servers = {}

    def get(self, engine, secure=False):
        key = engine, secure
        if key not in self._servers:
            # A start that failed is not tried again by each of a thousand tests.
            self._servers[key] = None
            borrowed = not engine.is_given and self.enter_context(borrow(engine, secure))
            self._servers[key] = borrowed or self.enter_context(start(engine, secure))
        if not self._servers[key]:
            raise RuntimeError(f"{engine} did not start; the first test that asked for it says why")
        return self._servers[key]
