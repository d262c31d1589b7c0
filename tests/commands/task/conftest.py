import pytest


@pytest.fixture
def slow(live, hosts):
    """A sliced reindex that eskit did not start."""
    live.create_index("old", docs=60, settings={"number_of_shards": 2})
    live.create_index("new")
    body = {"source": {"index": "old", "size": 1}, "dest": {"index": "new"}}
    id = live.request("POST", "/_reindex?wait_for_completion=false&slices=2&requests_per_second=2", body)[
        "task"
    ]
    yield id
    live.status("POST", f"/_tasks/{id}/_cancel?wait_for_completion=true")
