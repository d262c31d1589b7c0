from eskit.cluster.readers import cache, known_clusters
from eskit.cluster.readers.live import LiveReader
from eskit.config.loading import load_config
from tests.support.invocations import local

INVOCATION = local("test")


def test_remove_forgets_the_cluster_and_its_cache(cli, live):
    cli("host", "add", "lab", "--url", live.url)
    host = load_config().host()
    cache.store(LiveReader(host))
    assert cache.path_of(host).exists()
    assert known_clusters.last_seen(host)
    assert cli("host", "remove", "lab", "--json").json == {"removed": "lab", "default_host": None}
    assert known_clusters.last_seen(host) is None
    assert not cache.path_of(host).exists()


def test_two_different_hosts_are_not_settled_silently(cli, configure):
    path = configure('[hosts.a]\nurl = "http://127.0.0.1:9"\n[hosts.b]\nurl = "http://127.0.0.1:9"\n')

    assert cli("host", "remove", "a", "--host", "b").code == 2
    assert "[hosts.a]" in path.read_text()
