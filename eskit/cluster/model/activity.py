"""The searches and writes of every index, from which two samples give rates."""

from eskit.cluster.readers.reader import Reader, parser


@parser
def read_activity(reader: Reader) -> dict[str, tuple[int, int, int, int]]:
    """Searches and their milliseconds on all copies; writes and theirs on the primaries."""
    counts = {}
    for name, stats in reader.get("activity").get("indices", {}).items():
        search = stats.get("total", {}).get("search", {})
        write = stats.get("primaries", {}).get("indexing", {})
        searching = search.get("query_total", 0), search.get("query_time_in_millis", 0)
        counts[name] = (*searching, write.get("index_total", 0), write.get("index_time_in_millis", 0))
    return counts
