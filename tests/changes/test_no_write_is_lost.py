"""A seeded model test: jobs, a writer, kills and people who meddle, in any order, on a live node.

Every acknowledged write must end in the cluster or in a snapshot, unless an approved plan named its loss.
ESKIT_TEST_SEEDS=200 makes a long run. A seed fixes the choices; the server's timing still varies.
"""

import os
import random
import threading
from collections import Counter, defaultdict

import pytest

from eskit.changes import waiting
from eskit.cluster.transport.connection import Connection
from tests.support.migrations import Killed

SEEDS = int(os.environ.get("ESKIT_TEST_SEEDS", "3"))
ROUNDS = 12
BLOCK = "index.blocks.write"
# Seeds take turns. A week of one kind of job meets that job's rare orders of events far sooner than a mix does.
THEMES = ("retire", "reindex", "mix")


class Ledger:
    """Writes as an application does, and remembers what was acknowledged."""

    def __init__(self, live, dice):
        self.live, self.dice = live, dice
        self.acknowledged = defaultdict(dict)  # by index and life: each id's last value, None if deleted
        self.counts = Counter()

    def lives(self):
        """An index begins a new life when it is made, or restored over."""
        found = self.live.get("/*/_settings?flat_settings=true&expand_wildcards=open,closed").items()
        own = {name: entry["settings"] for name, entry in found if name.startswith("ev")}
        return {name: (name, one["index.uuid"], one.get("index.history.uuid")) for name, one in own.items()}

    def write(self, name=None):
        lives = self.lives()
        if not lives:
            return
        life = lives[name or self.dice.choice(sorted(lives))]
        id, kind = str(self.dice.randrange(6)), self.dice.choice(["index", "index", "delete"])
        value = None if kind == "delete" else self.counts.total()
        method, body = ("DELETE", None) if value is None else ("PUT", {"v": value})
        reply = self.live.request(method, f"/{life[0]}/_doc/{id}?timeout=50ms", body, expect=None)
        result = reply.get("result", "refused")
        self.counts[result] += 1
        if result in ("created", "updated", "deleted"):
            self.acknowledged[life][id] = value

    def remake(self, name):
        """Somebody deletes an index by hand, and a writer makes it again. What it held is no loss of eskit's."""
        self.acknowledged.pop(self.lives()[name], None)
        self.live.request("DELETE", f"/{name}")
        self.live.create_index(name, settings={"number_of_shards": 2})
        self.counts["remade"] += 1
        for _ in range(self.dice.randint(1, 2)):
            self.write(name)

    def contents(self, name):
        self.live.request("POST", f"/{name}/_open")
        self.live.get(f"/_cluster/health/{name}?wait_for_status=yellow")
        self.live.request("POST", f"/{name}/_refresh")
        return {
            hit["_id"]: hit["_source"]["v"]
            for hit in self.live.get(f"/{name}/_search?size=99")["hits"]["hits"]
        }

    def lost(self):
        copies = defaultdict(list)
        for name in self.lives():
            copies[name].append(self.contents(name))
        for number, snapshot in enumerate(self.live.get("/_snapshot/b/_all")["snapshots"]):
            body = {
                "rename_pattern": "(.+)",
                "rename_replacement": f"audit{number}-$1",
                "include_aliases": False,
            }
            self.live.request(
                "POST", f"/_snapshot/b/{snapshot['snapshot']}/_restore?wait_for_completion=true", body
            )
            for name in snapshot["indices"]:
                copies[name].append(self.contents(f"audit{number}-{name}"))
        return {
            life: writes
            for life, writes in self.acknowledged.items()
            if not any(all(copy.get(id) == value for id, value in writes.items()) for copy in copies[life[0]])
        }


class Week:
    def __init__(self, live, cli, capsys, seed):
        self.live, self.cli, self.capsys = live, cli, capsys
        self.dice = random.Random(seed)
        self.theme = THEMES[seed % len(THEMES)]
        self.ledger = Ledger(live, random.Random(seed))
        self.log, self.counts = [], Counter()
        self.named_losses = set()
        self.in_play = []  # the latest job's index, and the name of its copy
        self.kill_at, self.writes_seen, self.is_busy = None, 0, False

    def around_request(self, send, connection, method, *rest):
        if method == "GET" or threading.current_thread() is not threading.main_thread():
            return send(connection, method, *rest)
        self.writes_seen += 1
        self.moment("before")
        reply = send(connection, method, *rest)
        self.moment("after")
        return reply

    def moment(self, when):
        if self.is_busy:
            self.ledger.write()
        if self.kill_at == (self.writes_seen, when):
            raise Killed

    def run(self, line, may_be_killed=True):
        # A reindex fails under a writer, and only one that gets far leaves a copy that undo would delete.
        is_calm = self.theme == "reindex" and self.dice.random() < 0.6
        self.writes_seen = 0
        self.is_busy = not is_calm and self.dice.random() < 0.5
        at = self.dice.randint(1, 3), self.dice.choice(["before", "after", "after"])
        if self.theme == "retire" and self.dice.random() < 0.6:
            at = 2, "after"  # between the snapshot and the delete
        self.kill_at = at if may_be_killed and not is_calm and self.dice.random() < 0.6 else None
        earlier = self.ledger.lives()
        try:
            result = self.cli(*line.split(), "--yes")
            end, said = f"exit {result.code}", result.err
        except Killed:
            end, said = "killed", self.capsys.readouterr().err
        self.log.append(f"{line}: {end}\n{said}")
        self.counts[f"{' '.join(line.split()[:2])}: {end}"] += 1
        assert "Unexpected" not in said, said
        said = " ".join(said.split())
        for name, life in self.ledger.lives().items():
            was_overwritten = name in earlier and earlier[name] != life and earlier[name][1] == life[1]
            if was_overwritten and f"Lost: What is now in {name} (" in said:
                self.named_losses.add(earlier[name])
        return end

    def job(self, number):
        names = sorted(self.ledger.lives())
        if not names:
            names = [f"ev{number}"]
            self.live.create_index(names[0], settings={"number_of_shards": 2})
            self.live.request("PUT", f"/{names[0]}/_alias/front")
        for _ in range(4):
            self.ledger.write()
        name = self.dice.choice(names)
        self.in_play = [name, f"ev{number}c"]
        for _ in range(3):
            self.ledger.write(name)
        saved = [one for one in self.live.get("/_snapshot/b/_all")["snapshots"] if one["state"] == "SUCCESS"]
        retire = f"index retire {name} --repo b --snapshot r{number}"
        lines = [retire, retire, f"{retire} --verify", f"snapshot create b/s{number} --index {name}"]
        lines += [f"index reindex {name} ev{number}c", f"index reindex {name} ev{number}c --swap-alias front"]
        if saved:
            restore = f"snapshot restore b/{self.dice.choice(saved)['snapshot']}"
            lines += [restore, f"{restore} --replace", f"{restore} --replace"]
        if self.theme != "mix":
            lines = [line for line in lines if line.startswith(f"index {self.theme}")]
        return self.run(self.dice.choice(lines))

    def pause(self):
        """What may happen while nobody attends to the job. Somebody may lift a block, or remake an index."""
        self.settle()
        blocks = self.live.get(f"/*/_settings/{BLOCK}?expand_wildcards=open")
        how = self.dice.choice(["bare", "named", "by hand", "by hand", "not at all"])
        if how == "by hand":
            self.set_blocks(blocks, None)
        elif how != "not at all":
            findings = "blocks.index writes.closed" if how == "named" else ""
            self.run(f"health fix --timeout 1s {findings}", False)
        in_play = [name for name in self.in_play if name in self.ledger.lives()]
        if in_play and self.dice.random() < (0.7 if self.theme == "reindex" else 0.15):
            name = self.dice.choice([*in_play, in_play[-1]])
            self.log.append(f"{name} is deleted and made again")
            self.ledger.remake(name)
        for _ in range(self.dice.choice([0, 0, 2] if self.theme == "reindex" else [0, 1, 3, 5])):
            self.ledger.write(self.dice.choice([*in_play, None]))
        if self.dice.random() < 0.8:
            self.set_blocks(blocks, True)

    def set_blocks(self, names, value):
        self.log.append(f"{BLOCK} = {value} on {sorted(names)}")
        for name in names:
            self.live.status("PUT", f"/{name}/_settings", {BLOCK: value})

    def settle(self):
        while (
            self.live.get("/_snapshot/_status")["snapshots"]
            or self.live.get("/_tasks?actions=*reindex")["nodes"]
        ):
            pass
        self.live.get("/_cluster/health?wait_for_no_initializing_shards=true&wait_for_events=languid")

    def live_through(self):
        for number in range(ROUNDS):
            end = self.job(number)
            for _ in range(2 if end == "killed" else 1):
                if end != "exit 0" or self.dice.random() < (0.8 if self.theme == "reindex" else 0.3):
                    self.pause()
                    end = self.run(
                        self.dice.choice(["resume", "resume", "undo"] if end == "killed" else ["undo"])
                    )
            if self.dice.random() < 0.7:
                self.set_blocks(self.ledger.lives(), None)
        self.settle()


@pytest.mark.needs("reindex")
@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_acknowledged_write_is_kept_unless_a_plan_named_its_loss(
    live, cli, capsys, configure, monkeypatch, record_property, seed
):
    configure(
        f'[hosts.test]\nurl = "{live.url}"\nprotected = false\nignore = ["backups.none", "backups.uncovered"]\n'
    )
    live.create_repo("b")
    week, send = Week(live, cli, capsys, seed), Connection.send
    monkeypatch.setattr(waiting, "GRACE_SECONDS", 0.2)
    monkeypatch.setattr(Connection, "send", lambda *request: week.around_request(send, *request))

    week.live_through()

    lost = week.ledger.lost()
    unnamed = lost.keys() - week.named_losses
    losses = {"jobs": ROUNDS, "named losses": len(lost) - len(unnamed), "unnamed losses": len(unnamed)}
    record_property("counts", dict(week.counts + week.ledger.counts) | losses)
    assert not unnamed, "\n".join(week.log)
    assert week.ledger.acknowledged
    if seed < len(THEMES):  # among many seeds, one may happen to have no kill
        assert any(end.endswith("killed") for end in week.counts)
