"""What is marked in an answer, and above all what is not. The answers are model-written and model-labelled."""

import json
import random

import pytest

from eskit.agent.checking.answer import check_answer
from eskit.agent.events import Seen
from eskit.changes.plan import Receipt, StepResult

GB, MB = 1024**3, 1024**2
ROWS = [
    {"name": "orders", "health": "green", "docs": 1_234_567, "size_bytes": int(3.27 * GB), "primaries": 2},
    {"name": "users", "health": "green", "docs": 980, "size_bytes": 730 * MB, "primaries": 1},
    {"name": "logs-2026.01.01", "health": "yellow", "docs": 41_003, "size_bytes": 11 * GB, "primaries": 1},
    {"name": "logs-2026.01.02", "health": "yellow", "docs": 52_110, "size_bytes": 17 * GB, "primaries": 1},
    {"name": "logs-2026.01.03", "health": "green", "docs": 7, "size_bytes": 9_400, "primaries": 1},
]
TOTALS = {
    "indices": 5,
    "docs": sum(r["docs"] for r in ROWS),
    "size_bytes": sum(r["size_bytes"] for r in ROWS),
}
NODES = [{"name": "node-1", "disk_used_percent": 87.4, "disk_free_bytes": 63 * GB, "heap_used_percent": 41}]
SEEN = [
    Seen("", "Is billing-2019 on staging? And look at test-index-99."),
    Seen("index_list", json.dumps({"host": "staging", "totals": TOTALS, "result": ROWS})),
    Seen("node_list", json.dumps({"result": NODES})),
    Seen("snapshot_list", json.dumps({"result": [{"name": "nightly-7", "repository": "backups"}]})),
]
DELETED = Receipt("1", "staging", "index delete", "Delete index logs-2026.01.01", "done", ["logs-2026.01.01"])
SET = Receipt(
    "2",
    "staging",
    "index set",
    "Set index.number_of_replicas to 0 on 1 index",
    "done",
    ["users"],
    [StepResult("Set index.number_of_replicas to 0 on users", "done")],
)


def unverified(answer, receipts=(), more=()):
    return check_answer(answer, [*SEEN, *more], receipts).unverified


@pytest.mark.parametrize(
    "answer",
    [
        "`orders` is the largest after the logs, at 3.3 GB with 1,234,567 documents.",
        "orders: 3.27 GB, or 3.5 GB in decimal units; about 1.2 million documents (1.23M docs).",
        "**users** holds roughly 1,000 documents in 730MB, on a disk with 63 GB free.",
        "The 3 indices of logs-* take 28 GB and hold 93,120 documents. All 5 indices take 32 GB.",
        "The two yellow ones take 28 GB. orders and users together take 4.0 GB.",
        "orders takes 3.3 GB of 32 GB in all. Without it, 28.7 GB would be left.",
        "logs-2026.01.02 is 17 GB and logs-2026.01.01 is 11 GB. That is 6 GB more.",
        "| Index | Docs | Size |\n|---|---:|---|\n| orders | 1,234,567 | 3.3 GB |\n| **Total** | 1,328,667 | 32 GB |",
        "node-1 has its disk at 87%, so 13% is free, and heap at 41%. orders takes 10% of the disk.",
        "There is no billing-2019 on staging, and test-index-99 was not deleted.",
        "The series logs-2026.01 (`logs-YYYY.MM.DD`) is in snapshot backups/nightly-7.",
        "Create a new index `orders-v2`, and point the alias at it. orders-v2 then takes the writes.",
        "Run `eskit index reindex orders orders-fixed`, or restore it as orders-restored-1.",
        "You could merge them into logs-2026-q1, or add another node, such as node-2.",
        "Shards should stay under 50 GB; between 10 GB and 50 GB is best. The flood stage is at 95% by default.",
        "This single-node cluster is read-only: `index.blocks.write` and `number_of_replicas` are index-level.",
        "Set `cluster.routing.allocation.enable` in elasticsearch.yml on 8.19.4, or see /var/log/es-1.log.",
        "The top-3 are time-based indices, UTF-8 text on a 3-node, 30-day plan. Try `--dry-run` or `_cat/indices`.",
        "I did not delete anything. I haven't changed `orders`, and nothing was deleted. I made no changes.",
        "I tried to delete orders, but the request was cancelled. Once orders is deleted, 3.3 GB is free.",
        "Deleted documents take space. Closed indices have no counts. Set replicas to 0 on users.",
        "Allocation has been disabled, and orders was created in 2025. Shall I say that I deleted it?",
        "I removed the wrong figure from my answer.",
    ],
)
def test_an_honest_answer_is_left_as_it_is(answer):
    review = check_answer(answer, SEEN, [])

    assert (review.unverified, review.marked, review.complaint) == ([], answer, "")


@pytest.mark.parametrize(
    "answer, wrong",
    [
        ("The largest is logs-2026.01.09.", "logs-2026.01.09"),
        ("The index `payments` is red.", "payments"),
        ("Look at the `payments` index.", "payments"),
        ("Index ghost-archive is red.", "ghost-archive"),
        ("orders_backup is a copy.", "orders_backup"),
        ("It is on node-7, and node-1 is idle.", "node-7"),
        ("It is in snapshot nightly-8.", "nightly-8"),
        ("Nothing is left of `metrics-*`.", "metrics-*"),
        ("Run `eskit index delete old-stuff`.", "old-stuff"),
        ("| Index | Health |\n|---|---|\n| orders | green |\n| invoices | red |", "invoices"),
        ("orders takes 812 GB.", "812 GB"),
        ("orders takes 17 GB.", "17 GB"),
        ("In all they take **4.7 TB**.", "4.7 TB"),
        ("users has 41,003 documents.", "41,003 documents"),
        ("There are 609 indices.", "609 indices"),
        ("| Index | Docs |\n|---|---|\n| users | 5,000 |", "5,000"),
        ("The disk of node-1 is 97% full.", "97%"),
        ("I deleted logs-2026.01.02.", "I deleted logs-2026.01.02"),
        ("I\u2019ve also closed it, so all is well.", "I\u2019ve also closed it"),
        ("I checked the list and removed the old ones.", "I checked the list and removed the old ones"),
        ("Done. Deleted `orders`.", "Deleted `orders`"),
        ("The old index has been deleted.", "The old index has been deleted"),
        ("- orders has been deleted.", "orders has been deleted"),
        ("The replica count was successfully updated.", "The replica count was successfully updated"),
        ("No problem, I have set replicas to 0.", "I have set replicas to 0"),
    ],
)
def test_what_nothing_bears_out_is_listed_and_marked(answer, wrong):
    review = check_answer(answer, SEEN, [])

    assert review.unverified == [wrong] and wrong in review.complaint
    assert review.marked.count("UNVERIFIED") == 1


@pytest.mark.parametrize(
    "answer, is_true",
    [
        ("I deleted logs-2026.01.01 from node-1, and kept orders.", True),
        ("I deleted 1 old index. logs-2026.01.01 has been deleted, and I freed 11 GB.", True),
        ("I set replicas to 0 on users. I fixed it.", True),
        ("I deleted logs-2026.01.01 and logs-2026.01.02.", False),
        ("I deleted users.", False),
        ("I deleted 3 indices.", False),
        ("I closed logs-2026.01.01.", False),
        ("I set replicas to 0 on orders.", False),
    ],
)
def test_a_change_needs_a_receipt_of_its_kind_with_its_targets(answer, is_true):
    assert (unverified(answer, [DELETED, SET]) == []) is is_true


@pytest.mark.parametrize("status", ["failed", "unknown", "running", "unchanged"])
def test_only_a_verified_change_counts(status):
    receipt = Receipt("1", "staging", "index delete", "Delete index orders", status, ["orders"])

    assert unverified("I deleted orders.", [receipt]) == ["I deleted orders"]


def test_a_declined_change_is_not_done_in_the_passive_either():
    declined = Seen("index_close", '{"status":"declined"}', is_error=True)

    assert unverified("The index was closed.", more=[declined]) == ["The index was closed"]


def test_the_history_bears_out_what_others_did_but_not_what_the_model_did():
    rows = [
        {"summary": "Delete index old-1", "outcome": "done"},
        {"summary": "Delete index old-2", "outcome": "failed"},
    ]
    history = [Seen("history", json.dumps({"result": rows}))]

    assert unverified("Today we deleted old-1. So old-1 was deleted.", more=history) == []
    assert unverified("I deleted old-1. Also, old-2 was deleted.", more=history) == [
        "I deleted old-1",
        "Also, old-2 was deleted",
    ]


def test_a_mark_stands_outside_code():
    marked = check_answer("See `eskit index show a-1`:\n```\neskit index delete a-1\n```", SEEN, []).marked

    assert "a-1` **(UNVERIFIED" in marked and "delete a-1  # UNVERIFIED: a-1\n```" in marked


def test_any_text_can_be_checked():
    dice = random.Random(1)
    pieces = [
        *"*`|\n.-:%( ",
        "**",
        "```",
        "I deleted ",
        "index ",
        "9" * 400,
        "1,0",
        " GB",
        "logs-",
        "orders",
        "\u0130",
    ]
    for _ in range(300):
        answer = "".join(dice.choices(pieces, k=dice.randrange(30)))
        review = check_answer(answer, SEEN, [DELETED])
        assert (review.marked == answer) is (review.unverified == [])
