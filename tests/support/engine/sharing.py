"""Nodes that outlive a run of the tests: one process offers them, and runs in this checkout borrow them."""

import json
from contextlib import contextmanager

from filelock import FileLock, Timeout

from tests.support.engine.machine import PROJECT
from tests.support.engine.server import Server

OFFERS = PROJECT / ".nodes"


def _path(engine, secure):
    return (
        OFFERS
        / f"{engine.name}-{engine.version}{'-image' * (engine.source == 'image')}{'-secure' * secure}.json"
    )


@contextmanager
def offer(engine, secure, server):
    path = _path(engine, secure)
    OFFERS.mkdir(exist_ok=True)
    # The lock, unlike the file, goes when this process is killed.
    with FileLock(path.with_suffix(".offered"), timeout=0):
        address = [server.url, server.repo_root, server.username, server.password]
        path.write_text(json.dumps({"address": address, "account_folders": server.account_folders}))
        try:
            yield
        finally:
            path.unlink()


@contextmanager
def borrow(engine, secure):
    """The node on offer, or None if there is none or another run has it."""
    path = _path(engine, secure)
    lock = FileLock(path.with_suffix(".borrowed"))
    if not (path.exists() and _is_held(path.with_suffix(".offered")) and _take(lock)):
        yield None
        return
    try:
        offered = json.loads(path.read_text())
        server = Server(*offered["address"])
        server.account_folders = offered["account_folders"]
        yield server
    finally:
        lock.release()


def _take(lock):
    try:
        lock.acquire(timeout=0)
    except Timeout:
        return False
    return True


def _is_held(path):
    lock = FileLock(path)
    taken = _take(lock)
    lock.release()
    return not taken
