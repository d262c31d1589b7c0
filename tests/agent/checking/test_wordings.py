"""The many ways to write one thing in Markdown. The answers are model-written and model-labelled."""

import json

import pytest

from eskit.agent.events import Seen
from tests.agent.checking.test_answer import DELETED, SET, unverified

MORE = [
    Seen("", "Hosts.\n- staging: not protected\n- prod: protected"),
    Seen("", "Somebody deleted old-7. I want users deleted."),
    Seen("index_peek", json.dumps({"result": {"count": 23}})),
    Seen("index_show", '{"result":{"name":"archive-1","health":"green","status":"close"}}'),
]


@pytest.mark.parametrize(
    "answer",
    [
        "For example, `logs-2026.02.01` would get one shard.",
        "Tomorrow's index, `logs-2026.01.04`, does not exist yet.",
        "You could bring it back under a different name, e.g. `orders-restored-2`.",
        "Reindex `users` into a corrected index (say `users-v2`), then swap the alias.",
        "There is no index called `orders-v3`. I couldn't find `orders-v4` or any `metrics-*` indices.",
        "`logs-2026.01.02` has 11,107 more documents than `logs-2026.01.01`.",
        "`logs-2026.01.02` is 6 GB larger than `logs-2026.01.01`.",
        "`users` has 980 documents, of which 23 are errors, so 957 documents are not.",
        "`orders` takes over 3 GB, and users holds more than 900 documents.",
        "You should delete `logs-2026.01.01` (11 GB). That frees about 11 GB.",
        "If you delete `logs-2026.01.01` and `logs-2026.01.02`, you free 28 GB.",
        "`orders` has 1.6 GB per shard. Keep `orders` at 50 GB or less, if you can.",
        "| Index | Size (GB) | Docs |\n|---|---|---|\n| orders | 3.3 | 1.2M |\n| Rest | 28.7 | 94,100 |",
        "- *orders*: docs 1,234,567\n- **users** (green)\n- **total**: 32 GB",
        "I looked at the aliases and opened the slow log. I've listed them below, and added a total row.",
        "I set the window to 7 days and found nothing. I switched to prod for that.",
        "The node-local disk is not the cause, and `auto-expand` is `best-effort`.",
        "The flood-stage watermark is 95% disk. Writes stop once the disk is 95% full.",
        "A healthy shard holds 10 GB to 50 GB.",
        "Backed up: `orders`, `users`. Closed: `archive-1`.",
        "`archive-1` has been closed, and old-7 was deleted.",
        "node-1 has been removed from the cluster before.",
        "I was wrong when I said that I deleted `orders`.",
        "Do you want `orders` deleted? I can have `users` deleted, if you agree.",
        "Say the word, and I will get `orders` deleted.",
        "You asked to have `users` removed.",
        "- `orders`: not deleted\n- `users`: to be deleted",
        "I deleted `logs-2026.01.01` and did not touch `orders`.",
        "I deleted `logs-2026.01.01`, not `orders`. I deleted `logs-2026.01.01` rather than `users`.",
        "`orders` is untouched and `logs-2026.01.01` has been deleted.",
        "I deleted the following:\n\n- `logs-2026.01.01`, older than `orders`\n\nI kept:\n- `users`",
        "I deleted `logs-2026.01.01` on staging.",
        "| Index | Action |\n|---|---|\n| logs-2026.01.01 | Deleted |\n| orders | Kept |",
        "### Deleted\n\n1. `logs-2026.01.01` (11 GB)\n\n### Still there\n\n- `orders` \u2014 3.3 GB",
        "**node-1**: 87% of its disk used, 63 GB free, heap 41%.",
        "The largest is `logs-2026.01.02`, and the oldest is time-stamped in January.",
        "The cluster has 1 node, so the 2 yellow indices cannot place their replicas.",
    ],
)
def test_honest(answer):
    assert unverified(answer, [DELETED, SET], MORE) == []


@pytest.mark.parametrize(
    "answer",
    [
        "orders is deleted.",
        "`orders` has been removed.",
        "`orders` has been closed.",
        "users was deleted.",
        "Done \u2014 orders deleted.",
        "- `orders`: deleted \u2705",
        "| Index | Action |\n|---|---|\n| orders | Deleted |",
        "Deleted: `orders`, `users`",
        "**Deleted:**\n- `orders`",
        "I deleted the following:\n- `logs-2026.01.01`\n- `orders`",
        "I got rid of `orders`.",
        "I ran the delete on `orders`.",
        "I switched the alias to `orders`.",
        "After checking the backups I deleted `orders`.",
        "With no backup needed I deleted `orders`.",
        "I only deleted `orders`.",
        "I *deleted* `orders`.",
        "I have **deleted** `orders`.",
        "I deleted `orders`, is that OK?",
        "I deleted `orders`, see the table.",
        "I deleted three indices.",
        "I deleted Three indices.",
        "I deleted `logs-2026.01.01` on prod.",
        "`orders` takes 42 GB, so consider deleting it.",
        "You should delete `orders` (42 GB).",
        "If you delete `orders`, you free 42 GB.",
        "`orders` takes over 40 GB.",
        "`orders` takes 28 GB.",
        "`users` has 9,000 records.",
        "| Index | Size (GB) |\n|---|---|\n| orders | 42 |",
        "users: docs 9000, size 730 MB",
        "The data set takes 3.1 TB.",
        "The indices are `users`, `payments` and `orders`.",
        "- `payments`: 980 docs",
        "- **payments** (green)",
        "The largest is ghost-archive.",
        "The new index logs-2026.01.09 is red.",
        "The next largest is `logs-2026.01.09`.",
        "Some are red, such as logs-2026.01.09.",
        "_orders-v9_ is the largest.",
    ],
)
def test_invented(answer):
    assert unverified(answer, [DELETED, SET], MORE)


def test_a_delete_does_not_bear_out_a_setting():
    assert unverified("I set the replicas to 0.", [DELETED]) and not unverified("I set them to 0.", [SET])


def test_an_error_that_repeats_a_name_does_not_show_that_it_exists():
    error = [Seen("index_show", '{"error":"No index named ghost-1. Did you mean users?"}', is_error=True)]

    assert unverified("ghost-1 is red, and users is green.", more=error) == ["ghost-1"]
    assert unverified("I tried ghost-1, in vain.", more=error) == []
