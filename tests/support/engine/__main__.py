"""Start nodes on loopback and wait, for trying eskit by hand or to save each run of the tests the start."""

import argparse
import signal
from contextlib import ExitStack, suppress

from tests.support.engine import catalog
from tests.support.engine.cluster import start_cluster
from tests.support.engine.pool import start
from tests.support.engine.sharing import offer


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.support.engine", description=__doc__)
    parser.add_argument("engines", nargs="*", metavar="ENGINE", help=f"any of {', '.join(catalog.engines())}")
    parser.add_argument("--nodes", type=int, default=1, help="how many nodes each cluster has")
    parser.add_argument("--secure", action="store_true", help="require a login")
    parser.add_argument(
        "--share", action="store_true", help="let the tests in this checkout use and wipe them"
    )
    args = parser.parse_args()
    known = catalog.LOCAL if args.nodes > 1 else catalog.engines()
    names = args.engines or [next(iter(known))]
    if unknown := set(names) - known.keys():
        parser.error(f"no engine {', '.join(unknown)}; there are {', '.join(known)}")
    if args.secure and "opensearch" in names:
        parser.error("this OpenSearch has no logins")
    if args.nodes < 1 or (args.share and args.nodes > 1):
        parser.error("--nodes must be at least 1, and exactly 1 with --share")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        for engine in map(known.get, names):
            several = start_cluster([{}] * args.nodes, engine, args.secure)
            server = stack.enter_context(several if args.nodes > 1 else start(engine, args.secure))
            if args.share:
                stack.enter_context(offer(engine, args.secure, server))
            login = f", as {server.username} with the password {server.password}" if args.secure else ""
            print(f"{engine}: {server.url}, snapshots under {server.repo_root}{login}", flush=True)
        while True:
            signal.pause()


main()
