"""Settings and faults to put on the live server, and the findings that they give."""

REFRESH = "index.refresh_interval"
NOWHERE = {"index.routing.allocation.require.box": "hot"}


def red_index(server, name, settings=NOWHERE):
    body = {"settings": {"index.number_of_replicas": 0, **settings}}
    server.request("PUT", f"/{name}?wait_for_active_shards=0", body)


def findings(cli, area=""):
    return [f for f in cli("health", "report", "--json").json["findings"] if f["id"].startswith(area)]
