"""Measure the installed wheel, and print a Markdown table. Exits 1 if a target is missed."""

import argparse
import json
import multiprocessing
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from bench import clusters, migration, slow_logs, tools, watch
from bench.measure import interleaved, once, row
from tests.support import curator as real_curator
from tests.support.engine import catalog, start_cluster, start_server
from tests.support.fake_model import FakeModel, call, say
from tests.support.proxy import Proxy

# With no filter that reads the indices' details, Curator 9.0 ends in a KeyError.
EVERY_INDEX = {
    "filtertype": "age",
    "source": "creation_date",
    "direction": "older",
    "unit": "seconds",
    "unit_count": 0,
}
DELETE = {"action": "delete_indices"}
RETENTION = [
    {"action": "allocation", "options": {"key": "box_type", "value": "warm"}},
    {"action": "replicas", "options": {"count": 1}},
    {"action": "close"},
    DELETE,
]
LAST = "bench-19-part0999"
# What a live command must load, and nothing else. Like eskit, it spares itself the garbage collector.
LIBRARIES = "import gc; gc.disable(); import elasticsearch, typer, pydantic.main; gc.freeze()"
# The least that any typer command with an option costs.
BARE = "import gc; gc.disable(); import typer; typer.run(lambda host='': gc.freeze())"


class Bench:
    def __init__(self, runs, stack):
        self.runs, self.stack, self._large = runs, stack, None
        self.home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.env = {"HOME": str(self.home), "LANG": "C.UTF-8", "PATH": os.defpath}
        self.env["ESKIT_CONFIG"] = str(self.home / "config.toml")
        self.bin = tools.install_eskit()
        self.configure({})

    def configure(self, hosts, more=""):
        tables = "".join(f'[hosts.{name}]\nurl = "{url}"\n' for name, url in hosts.items())
        Path(self.env["ESKIT_CONFIG"]).write_text(tables + more)
        Path(self.env["ESKIT_CONFIG"]).chmod(0o600)

    def eskit(self, line, expect, **env):
        return [self.bin / "eskit", *line.split()], self.env | env, expect

    @property
    def large(self):
        """A live node with 1,000 indices, 300 of them yellow."""
        if not self._large:
            self._large = self.stack.enter_context(start_server("opensearch"))
            clusters.populate(self._large, 1000, 300)
        return self._large

    def startup(self):
        url = self.stack.enter_context(clusters.disguised(self.large.url))
        self.configure({"x": url})
        once(*self.eskit("cache refresh", "1,000"))
        contexts = {"clusters": {"x": {"servers": [url]}}, "contexts": {"x": {"cluster": "x"}}}
        (self.home / ".esctlrc").write_text(
            json.dumps({"settings": {}, "users": {}, "default-context": "x", **contexts})
        )
        completing = {
            "_ESKIT_COMPLETE": "complete_bash",
            "COMP_WORDS": "eskit index show bench-19",
            "COMP_CWORD": "3",
        }
        curator = [
            tools.install_rival("curator") / "curator_cli",
            "--hosts",
            url,
            "show-indices",
            "--verbose",  # or it prints the names alone
        ]
        cost = interleaved(
            {
                "import": ([self.bin / "python", "-c", "import elasticsearch"], self.env, ""),
                "libraries": ([self.bin / "python", "-c", LIBRARIES], self.env, ""),
                "bare": ([self.bin / "python", "-c", BARE], self.env, ""),
                "list": self.eskit("index list", LAST),
                "help": self.eskit("--help", "Commands"),
                "cached": self.eskit("index list --cached", LAST),
                "complete": self.eskit("", LAST, **completing),
                "esctl": ([tools.install_rival("esctl") / "esctl", "index", "list"], self.env, LAST),
                "curator": ([*curator, "--filter_list", json.dumps(EVERY_INDEX)], self.env, LAST),
                "curl": ([shutil.which("curl"), "-sS", f"{url}/_cat/indices?format=json"], self.env, LAST),
            },
            self.runs,
        )

        def ratio(work, one, other, most=None, kind="cpu"):
            mine, theirs = getattr(cost[one], kind), getattr(cost[other], kind)
            return row(
                work, mine / theirs, most, detail=f"{mine * 1000:,.0f} ms against {theirs * 1000:,.0f} ms"
            )

        yield ratio("`index list`, live, 1,000 indices: CPU against esctl", "list", "esctl", 0.8)
        yield ratio("the same: CPU against Curator", "list", "curator", 0.2)
        yield ratio("its libraries' imports alone: CPU against Curator", "libraries", "curator")
        yield ratio("`index list`: wall time against Curator", "list", "curator", kind="wall")
        yield ratio("the same: CPU against `import elasticsearch`", "list", "import")
        yield ratio("the same: wall time against curl", "list", "curl", kind="wall")
        yield ratio("`--help`: CPU against that import", "help", "import", 0.6)
        yield ratio("`index list --cached`: CPU against that import", "cached", "import", 0.8)
        yield ratio("completing an index name: CPU against that import", "complete", "import", 0.8)
        yield ratio("an empty typer command with one option: CPU against that import", "bare", "import")

    def load(self):
        with Proxy(self.large.url) as proxy, FakeModel() as model:
            self.configure({"x": proxy.url}, model.config)
            once(*self.eskit("health report", "300 indices yellow"))
            read = f"{proxy.bytes_read:,} bytes read"
            yield row("`health report`, 1,000 indices: requests", len(proxy.requests), 40, detail=read)
            yield row("the same: requests at a time", proxy.peak, 4)
            model.script(call("health_report", host="x"), say("It is yellow."))
            once([self.bin / "eskit", "ai", "health report for host x"], self.env, "It is yellow.")
            assert "allocation.too-few-nodes" in model.results()[0]["content"]
            yield row(
                "`ai`, the same report: second request to the model", len(model.raw[1]), 25_000, " bytes"
            )

    def curator(self):
        with start_server() as server, Proxy(server.url) as proxy:
            clusters.populate(server, 1000, 0)
            self.configure({"x": server.url, "counted": proxy.url})

            def requests(command):
                proxy.clear()
                once(*command)
                return len(proxy.requests)

            def mine(file, expect=LAST, host="x"):
                return self.eskit(f"curator run {file} --dry-run --json --host {host}", expect)

            tenth = self.action_file("bench-0[01]", DELETE)
            few = requests(mine(tenth, "bench-01-part0981", "counted"))
            every = requests(mine(self.action_file("bench-", DELETE), host="counted"))
            yield row(
                "`curator run --dry-run`, 1,000 indices: requests", every, few, detail=f"{few} to select 100"
            )
            for work, actions in (("one action", [DELETE]), ("four actions", RETENTION)):
                file = self.action_file("bench-", *actions)
                (one,) = interleaved({"eskit": mine(file)}, self.runs).values()
                # Curator takes long over each action, so it runs once.
                other = once(real_curator.dry_run_line(server.url, file), self.env, LAST)
                times = f"{one.cpu * 1000:,.0f} ms against {other.cpu * 1000:,.0f} ms"
                yield row(f"the same, {work}: CPU against Curator 8", one.cpu / other.cpu, 0.2, detail=times)

    def action_file(self, start, *actions):
        filters = [{"filtertype": "pattern", "kind": "prefix", "value": start}, EVERY_INDEX]
        return real_curator.write_actions(
            self.home / "actions.yml", [one | {"filters": filters} for one in actions]
        )

    def scale(self):
        files = {size: self.home / f"{size}.zip" for size in (5_000, 50_000)}
        for size, path in files.items():
            # In a process of its own: a child's peak memory starts from that of its parent.
            maker = multiprocessing.Process(target=clusters.generate, args=(path, size))
            maker.start()
            maker.join()
        for line in ("index list", "health report", "snapshot coverage", "disk usage"):
            commands = {
                size: self.eskit(f"{line} --bundle {path}", f"{size:,}") for size, path in files.items()
            }
            tenth, whole = interleaved(commands, self.runs).values()
            times = f"{whole.wall:.2f} s against {tenth.wall:.2f} s"
            yield row(
                f"`{line}`, 50,000 indices: time against 5,000", whole.wall / tenth.wall, 8, detail=times
            )
            yield row("the same: peak memory", round(whole.peak_mb), 400, " MB")

    def fleet(self):
        with start_cluster(engine=catalog.LOCAL["opensearch"]) as small, Proxy(small.url) as proxy:
            clusters.populate(small, 20, 6)
            proxy.latency = 0.1
            self.configure({f"host-{number}": proxy.url for number in range(20)})
            commands = {"one": self.eskit("health report --host host-0", "6 indices yellow")}
            commands["all"] = self.eskit("health report --all-hosts", "host-19  warning")
            one, every = interleaved(commands, self.runs).values()
        times = f"{every.wall:.2f} s against {one.wall:.2f} s"
        yield row(
            "`health report`, 20 hosts at 100 ms: time against one", every.wall / one.wall, 3, detail=times
        )

    def migration(self):
        return migration.measure(self)

    def watch(self):
        return watch.measure(self)

    def logs(self):
        path = self.home / "slowlog.json"
        lines = slow_logs.generate(path, 1024**3)
        jq = shutil.which("jq") or sys.exit("This part needs jq, from Debian or conda-forge.")
        # Each run takes most of a minute, so there is one of each.
        mine = once(*self.eskit(f"log digest {path}", f"{lines:,} lines in 1 file, 0 unread"))
        theirs = once(["sh", "-c", 'exec "$0" -c . "$1" >/dev/null', jq, path], self.env, "")
        path.unlink()
        times = f"{mine.cpu:.1f} s against {theirs.cpu:.1f} s"
        yield row(
            "`log digest`, 1 GB of JSON slow log: CPU against `jq -c .`",
            mine.cpu / theirs.cpu,
            1,
            detail=times,
        )
        yield row("the same: peak memory", round(mine.peak_mb), 200, " MB")


def main():
    parts = ("scale", "fleet", "startup", "load", "logs", "curator", "migration", "watch")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--runs", type=int, default=21)
    given = parser.parse_args()
    with ExitStack() as stack:
        bench = Bench(given.runs, stack)
        print("| Work | Measured | At most | Medians |\n|---|---|---|---|")
        met = [held for part in given.only or parts for held in getattr(bench, part)()]
    sys.exit(not all(met))


main()
