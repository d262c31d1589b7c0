"""What is measured against: a large live node in disguise, and generated captures."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3

from eskit.cluster.readers import capture
from eskit.commands.shared.captures import fetch_everything
from scripts.sample import NOW, Sample, SampleIndex, SampleReader, SampleSnapshot


def populate(server, indices, yellow):
    """Create what is missing, so that a server given by ESKIT_TEST_URL can be used again."""
    server.request("PUT", "/_cluster/settings", {"persistent": {"cluster.max_shards_per_node": 3000}})
    existing = set(server.index_names())

    def create(number):
        if (name := f"bench-{number % 20:02}-part{number:04}") not in existing:
            settings = {"number_of_shards": 1, "number_of_replicas": int(number < yellow)}
            server.request(
                "PUT", f"/{name}?wait_for_active_shards=0&master_timeout=5m", {"settings": settings}
            )

    with ThreadPoolExecutor(24) as pool:
        list(pool.map(create, range(indices)))
    while (
        server.request("GET", "/_cluster/health?wait_for_events=languid", expect=None)["active_shards"]
        < indices
    ):
        threading.Event().wait(1)


@contextmanager
def disguised(url):
    """A proxy that passes the server off as Elasticsearch 9, since Curator refuses anything else."""
    pool = urllib3.PoolManager(maxsize=8)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {"content-type": "application/json", "accept": "application/json"}
            reply = pool.request(self.command, url + self.path, body=body or None, headers=headers)
            data = reply.data
            if self.path == "/" and data:
                version = {"number": "9.0.0", "build_flavor": "default"}
                data = json.dumps(
                    json.loads(data) | {"version": version, "tagline": "You Know, for Search"}
                ).encode()
            self.send_response(reply.status)
            self.send_header("content-type", reply.headers.get("content-type", "application/json"))
            self.send_header("x-elastic-product", "Elasticsearch")
            self.send_header("content-length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_HEAD = do_POST = forward

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def generate(path, size):
    """`size` indices of two shards in daily series, and a snapshot of 500 of them for every 25."""
    indices = []
    for number in range(size):
        day = NOW - timedelta(days=number % 500)
        name = f"service-{number // 500:03}-logs-{day:%Y.%m.%d}"
        indices.append(SampleIndex(name, day, 1000 + number, 20_000_000 + number, shards=2, managed=True))
    snapshots = []
    for number in range(size // 25):
        start = number * 500 % size
        held = [index.name for index in indices[start : start + 500]]
        snapshots.append(SampleSnapshot(f"part-{number}", NOW - timedelta(minutes=size // 25 - number), held))
    reader = SampleReader(Sample(indices, snapshots, disk_bytes=10 * 1024**4))
    fetch_everything(reader)
    capture.save(reader, path)
