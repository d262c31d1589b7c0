import pytest

from eskit.cluster.readers.live import LiveReader
from eskit.config.loading import load_config


@pytest.fixture
def run(cli, repo):
    def invoke(line):
        result = cli("snapshot", *line.split())
        result.text = " ".join((result.out + result.err).split())
        return result

    return invoke


@pytest.fixture
def reader(repo):
    return LiveReader(load_config(None).host(None))
