"""An alias with options, for the tests of the alias commands."""

OPTIONS = {"filter": {"term": {"n": 1}}, "index_routing": "a", "search_routing": "a"}


def members(live):
    return {
        index: entry["aliases"]["shop"] for index, entry in live.get("/_alias").items() if entry["aliases"]
    }
