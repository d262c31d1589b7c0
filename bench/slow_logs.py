"""A JSON slow log in the layout of Elasticsearch 8.19, in which no two searches have the same text."""

import json
import random
from datetime import datetime, timedelta

START = datetime(2025, 1, 1)
CLIENTS = ("shop-web", "reports", None)


def _searches(word, number):
    term = {"term": {"customer": {"value": word}}}
    since = {"range": {"@timestamp": {"gte": number, "format": "epoch_millis", "boost": 1.0}}}
    match = {"match": {"title": {"query": f"{word} {number}"}}}
    terms = {"terms": {"sku": [f"{word}-{n}" for n in range(number % 20)], "boost": 1.0}}
    order = [{"_count": "desc"}, {"_key": "asc"}]
    buckets = {"field": f"tag{number % 40}", "size": 10, "min_doc_count": 1, "order": order}
    return [
        {"query": {"wildcard": {"page": {"wildcard": f"*{word}*", "boost": 1.0}}}},
        {"from": number % 9000, "size": 20, "query": match, "sort": [{"price": {"order": "asc"}}]},
        {"query": {"bool": {"must": [match], "filter": [term, since, terms], "boost": 1.0}}},
        {"size": 0, "query": {"bool": {"filter": [since]}}, "aggregations": {"top": {"terms": buckets}}},
    ]


def _line(number, chance):
    search = chance.choice(_searches(f"{chance.getrandbits(40):x}", chance.getrandbits(40)))
    source = json.dumps(json.dumps(search, separators=(",", ":")))[1:-1]
    took = chance.randrange(500, 9000)
    node = f"node-{number % 3}"
    at = START + timedelta(milliseconds=37 * number)
    record = {
        "@timestamp": at.isoformat(timespec="milliseconds") + "Z",
        "log.level": "WARN",
        "elasticsearch.slowlog.id": chance.choice(CLIENTS),
        "elasticsearch.slowlog.message": f"[orders-{number % 12}][{number % 5}]",
        "elasticsearch.slowlog.search_type": "QUERY_THEN_FETCH",
        "elasticsearch.slowlog.source": source,
        "elasticsearch.slowlog.stats": "[]",
        "elasticsearch.slowlog.took": f"{took}ms",
        "elasticsearch.slowlog.took_millis": took,
        "elasticsearch.slowlog.total_hits": "10000+ hits",
        "elasticsearch.slowlog.total_shards": 5,
        "ecs.version": "1.2.0",
        "service.name": "ES_ECS",
        "event.dataset": "elasticsearch.index_search_slowlog",
        "process.thread.name": f"elasticsearch[{node}][search][T#3]",
        "log.logger": "index.search.slowlog.query",
        "elasticsearch.cluster.uuid": "b" * 22,
        "elasticsearch.node.id": "n" * 22,
        "elasticsearch.node.name": node,
        "elasticsearch.cluster.name": "bench",
    }
    return json.dumps(record, separators=(",", ":")) + "\n"


def generate(path, size):
    """Write at least `size` bytes, and return the number of lines."""
    chance = random.Random(0)
    lines = 0
    with path.open("w") as file:
        while size > 0:
            size -= file.write(_line(lines, chance))
            lines += 1
    return lines
