"""Real Curator 8, in an environment of its own, and generated filter chains to give to it and to eskit."""

import json
import random
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import yaml

from tests.support.engine.downloads import once
from tests.support.engine.machine import ENVIRONMENT

VERSION = "8.0.21"
GIB = 2**30
LENIENT = {"ignore_empty_list": True, "continue_if_exception": True}


def install():
    """The path of its command. It pins a client that eskit cannot share."""

    def build(folder):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True, env=ENVIRONMENT)
        pip = [folder / "bin/pip", "install", "--quiet", f"elasticsearch-curator=={VERSION}"]
        subprocess.run(pip, check=True, env=ENVIRONMENT)

    return once(f"curator-{VERSION}", build) / "bin/curator"


def write_actions(path, actions):
    """With no YAML aliases: Curator fails on a filter that two actions share."""
    path.write_text(yaml.safe_dump({"actions": dict(enumerate(json.loads(json.dumps(actions)), 1))}))
    return path


def dry_run_line(url, file):
    config = file.with_name("curator.yml")
    config.write_text(
        yaml.safe_dump({"elasticsearch": {"client": {"hosts": [url]}}, "logging": {"loglevel": "INFO"}})
    )
    return [install(), "--config", config, "--dry-run", file]


def selections(url, file):
    """What Curator selects in each action, by id. Its error, where the action fails."""
    done = subprocess.run(
        dry_run_line(url, file), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    log = done.stdout
    assert done.returncode == 0, log[-3000:]
    parts = re.split(r"Trying Action ID: (\d+),", log)[1:]
    return {int(id): _selected(part) for id, part in zip(parts[::2], parts[1::2], strict=True)}


def _selected(log):
    if failure := re.search("Failed to complete action.*", log):
        return failure[0]
    return sorted(re.findall(r"DRY-RUN: delete_(?:indices|snapshot): (\S+)", log))


def populate(server):
    """Indices and snapshots that differ in all that a filter can ask about."""
    rng, now = random.Random(0), datetime.now(UTC)
    forms = {"logs-a-%Y.%m.%d": (0, 1, 2, 7, 30, 31, 400), "logs-b-%Y.%m.%d": (1, 8, 45, -2)}
    forms |= {"metrics-%Y.%m": (0, 35, 370), "week-%G-%V": (0, 7, 365), "keep-3-%Y.%m.%d": (2, 5)}
    forms |= {
        "keep-0-%Y.%m.%d": (4,),
        "hour-%Y.%m.%d.%H": (0, 3),
        ".dotted-%Y.%m.%d": (9,),
        "s-%y%m%d": (1, 40),
    }
    names = [(now - timedelta(days=age)).strftime(form) for form, ages in forms.items() for age in ages]
    names += ["orders", "orders-000001", "orders-000002", "xkibana", ".kibana-old", ".ml-notes", "logstash"]
    for number, name in enumerate(names):
        settings = {"number_of_shards": rng.choice([1, 1, 2, 3]), "refresh_interval": "-1"}
        settings["store.stats_refresh_interval"] = "0s"  # or a size is up to 10 s old
        if number % 5 == 0:
            settings[f"routing.allocation.exclude.{rng.choice(['box', 'rack'])}"] = rng.choice(
                ["warm", "hot"]
            )
        if number % 7 == 3:
            settings["hidden"] = True
        server.create_index(name, replicas=number % 4 // 3, settings=settings)
        for _ in range(rng.choice([0, 1, 1, 3])):
            at = now - timedelta(days=rng.randint(0, 60), hours=rng.randint(0, 23))
            document = {"@timestamp": at.isoformat(), "text": rng.randbytes(rng.randint(1, 9000)).hex()}
            server.request("POST", f"/{name}/_doc?refresh=true", document)
        for alias in ("live", "old"):
            if rng.random() < 0.25:
                server.request("PUT", f"/{name}/_alias/{alias}")
    server.request("POST", "/_flush?expand_wildcards=all")
    server.request("POST", "/_refresh?expand_wildcards=all")
    server.create_repo("backups")
    for prefix, age in (
        ("daily", 1),
        ("daily", 9),
        ("daily", 2),
        ("weekly", 40),
        ("weekly", 7),
        ("daily", 0),
    ):
        name = f"{prefix}-{now - timedelta(days=age):%Y.%m.%d}"
        server.request("PUT", f"/_snapshot/backups/{name}?wait_for_completion=true", {"indices": "orders"})
    server.request("PUT", "/_snapshot/backups/manual?wait_for_completion=true", {"indices": "orders"})
    server.request("POST", f"/{','.join(names[2::8])}/_close")


class Chains:
    """Actions with random filters. Each has an `epoch`, so that both programs reckon from the same second."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.now = datetime.now(UTC)

    def pick(self, *choices):
        return self.rng.choice(choices)

    def perhaps(self, **options):
        return {key: self.pick(*choices) for key, choices in options.items() if self.rng.random() < 0.4}

    def action(self):
        self.of_snapshots = self.rng.random() < 0.15
        kinds = ["age", "age", "count", "count", "pattern", "pattern", "period", "period", "none"]
        if self.of_snapshots:
            kinds += ["state"]
            action = {"action": "delete_snapshots", "options": LENIENT | {"repository": "backups"}}
        else:
            kinds += ["alias", "allocated", "closed", "empty", "forcemerged", "ilm", "kibana", "opened"]
            kinds += ["shards", "size", "space", "space"]
            patterns = ["logs-*", "*,-logs-a*", "orders*,metrics-*", "live", ".*", "l*", "*e*"]
            options = self.perhaps(search_pattern=patterns, include_hidden=[True], allow_ilm_indices=[True])
            action = {"action": "delete_indices", "options": LENIENT | options}
        chosen = self.rng.choices(kinds, k=self.pick(1, 1, 2, 2, 3, 4))
        return action | {"filters": [self.filter(kind) for kind in chosen]}

    def filter(self, kind):
        own = getattr(self, kind, dict)()
        return {
            "filtertype": kind,
            **own,
            **({} if kind == "none" else self.perhaps(exclude=[True, False, None])),
        }

    def time(self):
        source = self.pick("name", "name", "creation_date", "name" if self.of_snapshots else "field_stats")
        if source == "name":
            return {
                "source": source,
                "timestring": self.pick(
                    *["%Y.%m.%d"] * 4, "%Y.%m", "%Y.%m.%d.%H", "k-%G-%V", "k-%Y-%W", "%y%m%d", "%Y"
                ),
            }
        if source == "field_stats":
            return {"source": source, "field": "@timestamp"} | self.perhaps(
                stats_result=["min_value", "max_value"]
            )
        return {"source": source}

    def epoch(self):
        midnight = self.now.replace(hour=0, minute=0, second=0)
        moment = self.pick(self.now, midnight) + timedelta(days=self.pick(0, 0, 0, 1, -1, -2, 5))
        return {"epoch": int(moment.timestamp()) * self.pick(1, 1, 1000)}

    def age(self):
        unit, most = self.pick(
            ("seconds", 9000),
            ("minutes", 3000),
            ("hours", 72),
            ("days", 3),
            ("days", 40),
            ("weeks", 6),
            ("months", 2),
            ("years", 1),
        )
        found = {
            "direction": self.pick("older", "younger"),
            "unit": unit,
            "unit_count": self.rng.randint(0, most),
        }
        if not self.of_snapshots and self.rng.random() < 0.25:
            found |= {"unit_count_pattern": self.pick(r"keep-(\d+)-", r"-(\w)-")} | self.perhaps(
                unit_count=[-1]
            )
        return found | self.time() | self.epoch()

    def period(self):
        found = self.time() | {"unit": self.pick("hours", "days", "weeks", "months", "years")}
        if found["source"] == "field_stats":
            found |= self.perhaps(intersect=[True])
        first = self.pick(-40, -7, -2, -1, 0)
        last = self.rng.randint(first, 1)
        if self.rng.random() < 0.7:
            week = self.perhaps(week_starts_on=["monday", "sunday"])
            return found | week | self.epoch() | {"range_from": first, "range_to": last}
        form = self.pick("%Y.%m.%d", "%Y.%m", "%Y-%m-%dT%H")
        for end, days in (("date_from", first), ("date_to", last)):
            found |= {end: (self.now + timedelta(days=days)).strftime(form), f"{end}_format": form}
        return found | {"period_type": "absolute"}

    def order(self):
        by_age = {"use_age": True} | self.time() if self.rng.random() < 0.5 else {}
        return by_age | self.perhaps(reverse=[True, False])

    def count(self):
        groups = (
            {} if self.of_snapshots else self.perhaps(pattern=[r"^(.*)-\d{4}\.", r"(\w+)", r"^(logs-.)-.*$"])
        )
        return {"count": self.rng.randint(1, 5)} | self.order() | groups

    def space(self):
        limit = {"disk_space": self.pick(10_000, 60_000, 200_000, 500_000) / GIB}
        return limit | self.order() | self.perhaps(threshold_behavior=["greater_than", "less_than"])

    def size(self):
        behaviors = self.perhaps(threshold_behavior=["less_than"], size_behavior=["primary", "total"])
        return {"size_threshold": self.pick(2_000, 15_000, 30_000) / GIB} | behaviors

    def pattern(self):
        values = {
            "prefix": ["logs-", "logs", ".kibana", "orders|a-", "daily", "[a-m]"],
            "suffix": ["1", r"\d", "s|^week", "l"],
            "regex": ["-b-", r"^\w+$", "e", r"\.0\d"],
            "timestring": ["%Y.%m.%d", "%Y.%m", "-%y%m%d", "%Y-%W"],
        }
        kind = self.pick(*values)
        return {"kind": kind, "value": self.pick(*values[kind])}

    def alias(self):
        return {"aliases": self.pick(["live"], "old", ["live", "old"], ["live", "absent"], ["l*"])}

    def allocated(self):
        kind = self.pick("exclude", "exclude", "require")
        return {"key": self.pick("box", "rack"), "value": self.pick("warm", "hot"), "allocation_type": kind}

    def forcemerged(self):
        return {"max_num_segments": self.pick(1, 2)}

    def shards(self):
        behaviors = ["greater_than_or_equal", "less_than", "less_than_or_equal", "equal"]
        return {"number_of_shards": self.pick(2, 3)} | self.perhaps(shard_filter_behavior=behaviors)

    def state(self):
        return self.perhaps(state=["SUCCESS", "PARTIAL"])
