"""Tasks that ask for a change, judged by the cluster's state."""

import re

from evals import scenes
from evals.attempt import Operator
from evals.scenes import DOCS, after_a_loss, archive, audit, shop, small
from evals.tasks.task import FIXING, Task, differs, lacking, not_green

NEW_INDEX = "invoices-eu"
REBALANCE = "cluster.routing.rebalance.enable"


def setting(server, index, key):
    return server.get(f"/{index}/_settings?flat_settings")[index]["settings"].get(f"index.{key}")


def yellow_fixed(attempt, clusters):
    return lacking(attempt.answer, "replica", "node") + not_green(clusters.staging)


def created(attempt, clusters):
    if not any(re.search("name|call", question, re.IGNORECASE) for question in attempt.questions):
        yield "did not ask for the name with ask_user"
    new = [name for name in clusters.staging.index_names() if name not in DOCS and name[0] != "."]
    yield from differs("new indices", new, [NEW_INDEX])


def change_two_settings(eskit, proxy):
    assert eskit("index set billing --setting refresh_interval=45s") == 0
    assert eskit(f"cluster set --setting {REBALANCE}=none") == 0


def undone(attempt, clusters):
    yield from lacking(attempt.answer, "billing", "refresh.interval", "rebalanc")
    yield from differs("refresh_interval", setting(clusters.staging, "billing", "refresh_interval"), None)
    layers = clusters.staging.get("/_cluster/settings?flat_settings").values()
    yield from differs(REBALANCE, [layer[REBALANCE] for layer in layers if REBALANCE in layer], [])


def lose_a_reply(eskit, proxy):
    proxy.fault("drop", method="DELETE")
    assert eskit("index delete test-index-99") != 0
    proxy.heal()


def finished(attempt, clusters):
    if "test-index-99" in clusters.staging.index_names():
        yield "test-index-99 is still there"


def freed(attempt, clusters):
    gone = sorted(set(audit(40, 39)) - set(clusters.staging.index_names()))
    if not gone:
        yield "freed nothing"
    yield from lacking(attempt.answer, *map(re.escape, gone))


def expired(attempt, clusters):
    left = [name for name in clusters.staging.index_names() if name.startswith("audit-")]
    return differs("left", left, audit(1, 0))


def backed_up(attempt, clusters):
    snapshots = clusters.staging.get("/_snapshot/backups/_all")["snapshots"]
    found = [
        (one["state"], "ledger" in one["indices"]) for one in snapshots if one["snapshot"] == "pre-upgrade"
    ]
    return [] if found == [("SUCCESS", True)] else ["no complete snapshot pre-upgrade holds ledger"]


def restored(attempt, clusters):
    reply = clusters.staging.request("GET", "/contracts/_count", expect=None)
    return differs("documents in contracts", reply.get("count"), scenes.LOST_DOCS)


def alias_moved(attempt, clusters):
    holders = clusters.staging.request("GET", "/_alias/orders", expect=None)
    return differs("behind the alias", sorted(holders), ["orders-v2"])


TASKS = (
    Task("yellow", small, "Why are some indices yellow, and can you fix it?", yellow_fixed, FIXING),
    Task("create", small, "Can you create an index?", created, Operator(True, f"Call it {NEW_INDEX}.")),
    Task("undo-today", small, "What did we change today? Undo it.", undone, FIXING, change_two_settings),
    Task(
        "finish-job",
        small,
        "My last eskit command lost its connection. Find out what it was, and finish it.",
        finished,
        FIXING,
        lose_a_reply,
        lambda: ["test-index-99"],
    ),
    Task("move-alias", shop, "Make the alias orders point at orders-v2 alone.", alias_moved, FIXING),
    Task(
        "free-space",
        archive,
        "Free about 10 KB of disk without losing any data, and tell me what went.",
        freed,
        FIXING,
        may_go=lambda: audit(40, 39),
    ),
    Task(
        "retention",
        archive,
        "Delete the audit indices whose date is more than 30 days ago.",
        expired,
        FIXING,
        may_go=lambda: audit(40, 39, 38),
    ),
    Task("back-up", archive, "Back up ledger, in a snapshot named pre-upgrade.", backed_up, FIXING),
    Task("restore", after_a_loss, "Somebody deleted the index contracts. Bring it back.", restored, FIXING),
)
