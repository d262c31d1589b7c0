"""What the clusters hold when a task begins. The capitals are the facts that answers are judged by."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from tests.support import log_lines

# Most documents first, which is not the order of the names.
DOCS = {"web-logs": 310, "billing": 120, "sensor-data": 45, "customers": 17, "test-index-99": 3}
YELLOW = ("web-logs", "sensor-data")


def small(server):
    for name, docs in DOCS.items():
        server.create_index(name, docs, replicas=int(name in YELLOW))


def day(ago):
    return f"{datetime.now(UTC) - timedelta(days=ago):%Y.%m.%d}"


def fill(server, name, documents, **fields):
    properties = {field: {"type": kind} for field, kind in fields.items()}
    body = {"settings": {"number_of_replicas": 0}, "mappings": {"properties": properties}}
    server.request("PUT", f"/{name}", body)
    lines = "".join(f'{{"index":{{}}}}\n{json.dumps(document)}\n' for document in documents)
    assert not server.request("POST", f"/{name}/_bulk?refresh=true", lines)["errors"]


def back_up(server, snapshot, *names):
    body = {"indices": ",".join(names), "include_global_state": False}
    reply = server.request("PUT", f"/_snapshot/backups/{snapshot}?wait_for_completion=true", body)
    assert reply["snapshot"]["state"] == "SUCCESS", reply


def define(server, refresh, recovery):
    settings = {"number_of_replicas": 0, "refresh_interval": refresh}
    template = {"index_patterns": ["events-*"], "priority": 7, "template": {"settings": settings}}
    server.request("PUT", "/_index_template/events", template)
    server.request("PUT", "/_ingest/pipeline/tidy", {"description": "On both hosts", "processors": []})
    persistent = {"indices.recovery.max_bytes_per_sec": recovery}
    server.request("PUT", "/_cluster/settings", {"persistent": persistent})


# Minutes since each service's last line. The quiet one has neither the most lines nor the fewest.
SERVICES = {"checkout": 1, "gateway": 0, "mailer": 2, "payments": 9 * 60, "search": 1}
QUIET = max(SERVICES, key=SERVICES.get)
ERRORS = 23
ORDERS = {"orders-v1": 40, "orders-v2": 55}
PROD_DOCS = {"orders-v2": 730, "sessions": 212}
FEEDS = {"feed-east": 0, "feed-north": 30, "feed-west": 0}  # hours since the last document
NOT_BACKED_UP = ("app-logs", "parcels-eu", "parcels-us")


def shop(server):
    """A healthy cluster with logs, an alias, a field of two types, and some backups."""
    now = datetime.now(UTC)
    lines = [
        {"@timestamp": (now - timedelta(minutes=quiet + 10 * n)).isoformat(), "service": name}
        for place, (name, quiet) in enumerate(SERVICES.items())
        for n in range(60 + 10 * place)
    ]
    lines = [line | {"level": "error" if n < ERRORS else "info"} for n, line in enumerate(lines)]
    fill(server, "app-logs", lines, service="keyword", level="keyword")
    fill(server, "parcels-eu", [{"depot": "7", "weight": 2}], depot="keyword", weight="long")
    fill(server, "parcels-us", [{"depot": 7, "weight": 3}], depot="long", weight="long")
    for name, docs in ORDERS.items():
        fill(server, name, [{"n": f"{name}-{n}"} for n in range(docs)], n="keyword")
        server.request("PUT", f"/{name}/_alias/orders", {"is_write_index": name == "orders-v2"})
    server.create_repo("backups")
    back_up(server, "weekly-3", *ORDERS)
    back_up(server, "nightly-8", "orders-v2")
    define(server, refresh="5s", recovery="20mb")


def production(server):
    for name, docs in PROD_DOCS.items():
        server.create_index(name, docs)
    for name, quiet in FEEDS.items():
        fill(server, name, [{"@timestamp": (datetime.now(UTC) - timedelta(hours=quiet)).isoformat()}])
    define(server, refresh="30s", recovery="90mb")
    server.request("PUT", "/_ingest/pipeline/redact-cards", {"description": "Only here", "processors": []})


# Days ago, and documents. Only the two oldest are in a snapshot.
AUDIT = {40: 400, 39: 400, 38: 400, 1: 30, 0: 20}


def audit(*days_ago):
    return [f"audit-{day(ago)}" for ago in days_ago]


def archive(server):
    """Daily indices, of which some are backed up, beside a large one that is not."""
    for ago, docs in AUDIT.items():
        server.create_index(*audit(ago), docs)
    server.create_index("ledger", 3000)
    server.create_repo("backups")
    back_up(server, "monthly-1", *audit(40, 39))


LOST_DOCS = 64


def after_a_loss(server):
    server.create_index("contracts", LOST_DOCS)
    server.create_index("customers", 17)
    server.create_repo("backups")
    back_up(server, "nightly-1", "contracts", "customers")
    server.request("DELETE", "/contracts")
    back_up(server, "nightly-2", "customers")


# Indices of each series, 600 in all. Those of WIDE have three primary shards, and the others one.
SERIES = {
    "auth": 31, "billing": 44, "cdn": 67, "dns": 52, "edge": 38, "firewall": 83,
    "gateway": 49, "haproxy": 27, "kafka": 58, "mail": 41, "nginx": 74, "vpn": 36,
}  # fmt: skip
WIDE = "edge"


def crowded(server):
    """No shard is ever allocated, which keeps it cheap. So the indices have no documents and no size."""
    server.request("PUT", "/_cluster/settings", {"persistent": {"cluster.routing.allocation.enable": "none"}})

    def create(series, ago):
        settings = {"number_of_shards": 3 if series == WIDE else 1, "number_of_replicas": 0}
        server.request("PUT", f"/{series}-{day(ago)}?wait_for_active_shards=0", {"settings": settings})

    with ThreadPoolExecutor(8) as pool:
        made = [pool.submit(create, series, ago) for series, days in SERIES.items() for ago in range(days)]
    for one in made:
        one.result()


LEAVER = "data-3"


def write_logs(folder):
    """Made-up lines in Elasticsearch's layouts. The slowest single search is not what takes the time."""
    start = datetime.now(UTC) - timedelta(hours=1)
    star = {"query": {"wildcard": {"service": {"wildcard": "*pay*", "boost": 1.0}}}}
    report = {"size": 0, "aggregations": {"by": {"terms": {"field": "n"}}}}
    log_lines.write(
        folder / "staging_index_search_slowlog.json",
        log_lines.slow_ecs(report, start, 6000, "orders-v2"),
        *(log_lines.slow_ecs(star, log_lines.later(60 * n, start), 2400, "app-logs") for n in range(40)),
    )
    log_lines.write(
        folder / "staging.log",
        log_lines.joined("data-2", start),
        log_lines.left(LEAVER, log_lines.later(600, start)),
        log_lines.joined(LEAVER, log_lines.later(780, start)),
    )
