import pytest

from tests.support.invocations import Invocation
from tests.support.streams import findings, stream

INVOCATION = Invocation()


@pytest.mark.needs("data_streams")
def test_a_stream_rolls_over_and_is_listed_live_and_from_the_cache(hosts, live, cli):
    stream(live)

    assert cli("index", "rollover", "events", "--yes").code == 0
    assert cli("cache", "refresh").code == 0

    (row,) = cli("stream", "list", "--cached", "--json").json
    assert (row["index_count"], row["docs"]) == (2, 1) and row["write_index"].endswith("-000002")
    assert findings(cli) == []
