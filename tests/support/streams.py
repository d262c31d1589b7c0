"""Data streams and rollover aliases on the live server."""


def stream(live):
    template = {
        "index_patterns": ["events*"],
        "data_stream": {},
        "template": {"settings": {"number_of_replicas": 0}},
    }
    live.request("PUT", "/_index_template/events", template)
    live.request("POST", "/events/_doc?refresh=true", {"@timestamp": "2026-01-01"})


def findings(cli):
    return [f for f in cli("health", "report", "--json").json["findings"] if f["id"].startswith("lifecycle.")]
