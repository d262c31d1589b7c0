"""The engines that tests run on, in order of preference, and what each can do."""

from dataclasses import dataclass, replace
from functools import cache

from tests.support.engine.docker import has_docker
from tests.support.engine.machine import ENVIRONMENT
from tests.support.engine.server import Server

# A feature, and the modules of which any one provides it.
MODULES = {
    "reindex": {"reindex"},  # update and delete by query too
    "data_streams": {"data-streams", "x-pack-data-streams"},
    "painless": {"lang-painless"},
    "ingest": {"ingest-common"},  # the processors; a pipeline without any works everywhere
    "analyzers": {"analysis-common"},
    "ilm": {"x-pack-ilm"},
    "slm": {"x-pack-slm", "x-pack-ilm"},
}
# "security_api" is API keys, and users and roles made over the API, on a `secured` node.
FEATURES = frozenset(
    {*MODULES, "elasticsearch", "opensearch", "health_report", "security_api", "no_lifecycle"}
)
OPENSEARCH = frozenset(
    {"opensearch", "reindex", "data_streams", "painless", "ingest", "analyzers", "no_lifecycle"}
)
VERSIONS = {"8": "8.19.21", "7": "7.17.29", "opensearch": "3.5.0"}


@dataclass(frozen=True)
class Engine:
    name: str  # in test ids and on the command line
    version: str
    source: str  # "test build", "image", "conda-forge", or the URL of a server that is running
    features: frozenset

    def __str__(self):
        return f"{'OpenSearch' if self.is_opensearch else 'Elasticsearch'} {self.version} ({self.source})"

    @property
    def is_opensearch(self):
        return "opensearch" in self.features

    @property
    def is_given(self):
        return "://" in self.source

    @property
    def major(self):
        return int(self.version.partition(".")[0])


def _elasticsearch(version, source, *features):
    major = version.partition(".")[0]
    features = {"elasticsearch", *features, *["health_report"] * (int(major) >= 8)}
    if int(major) >= 8 or "analyzers" in features:  # `.security` names some
        features.add("security_api")
    return Engine(major, version, source, frozenset(features))


def _image(version):
    return _elasticsearch(version, "image", *MODULES)


# What runs as processes of this machine, and so can form a cluster whose nodes a test stops.
LOCAL = {
    "8": _elasticsearch(VERSIONS["8"], "test build", "no_lifecycle"),
    "7": _elasticsearch(VERSIONS["7"], "test build", "no_lifecycle", "reindex"),
    "opensearch": Engine(
        "opensearch",
        ENVIRONMENT.get("ESKIT_TEST_OPENSEARCH") or VERSIONS["opensearch"],
        "conda-forge",
        OPENSEARCH,
    ),
}


def features_of(server):
    """What a running server has, by its own account."""
    node = next(iter(server.get("/_nodes/plugins")["nodes"].values()))
    modules = {module["name"] for module in node["modules"] + node["plugins"]}
    found = {feature for feature, providers in MODULES.items() if providers & modules}
    if not modules & {"x-pack-ilm", "opensearch-index-management"}:
        found.add("no_lifecycle")
    if server.is_opensearch:
        return frozenset({"opensearch", "data_streams", *found})
    return _elasticsearch(node["version"], "", *found).features


@cache
def engines():
    """By name. The first is the default."""
    found = dict(LOCAL)
    if has_docker():
        found |= {name: _image(VERSIONS[name]) for name in ("8", "7")}
    if url := ENVIRONMENT.get("ESKIT_TEST_URL"):
        server = Server(url, "")
        version = server.get("/")["version"]["number"].removesuffix("-SNAPSHOT")
        first = Engine("given", version, url, features_of(server))
        first = replace(first, name="opensearch" if first.is_opensearch else str(first.major))
    elif version := ENVIRONMENT.get("ES_VERSION"):
        first = _image(version)
    else:
        first = found[ENVIRONMENT.get("ESKIT_TEST_ENGINE") or "8"]
    return {first.name: first} | found | {first.name: first}


def default():
    return next(iter(engines().values()))


def having(needs, among=None):
    """The engines that have all these features, the preferred one first."""
    if unknown := set(needs) - FEATURES:
        raise LookupError(f"unknown features {sorted(unknown)}; there are {sorted(FEATURES)}")
    return [engine for engine in among or engines().values() if engine.features >= set(needs)]


def local_engines():
    """Those of LOCAL, in the order of `engines`."""
    return [LOCAL[name] for name in engines() if name in LOCAL]
