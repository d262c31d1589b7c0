"""The pytest plugin that gives each live test its engine, and counts them."""

from collections import Counter
from contextlib import ExitStack

import pytest

from tests.support.engine import catalog, start_cluster
from tests.support.engine.pool import Pool

ENGINE = pytest.StashKey[catalog.Engine]()


def pytest_addoption(parser):
    parser.addoption("--engine", action="append", help="only the live tests that run on this engine")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("every_engine") and "engine" in metafunc.fixturenames:
        names = [engine.name for engine in _candidates(metafunc.fixturenames)]
        metafunc.parametrize("engine", names, indirect=True, ids=[f"on {name}" for name in names])


def _candidates(fixtures):
    if "nodes" in fixtures:
        return catalog.local_engines()
    engines = list(catalog.engines().values())
    if "secured" not in fixtures:
        return engines
    # A server given by its URL has no logins of ours.
    engines = [catalog.LOCAL.get(one.name) if "://" in one.source else one for one in engines]
    return [engine for engine in engines if engine and not engine.is_opensearch]


def _place(item):
    """The test's engine. None if it is the share of an `every_engine` test for an engine that lacks a feature."""
    needs = [feature for marker in item.iter_markers("needs") for feature in marker.args]
    able = catalog.having(needs, _candidates(item.fixturenames))
    if not able:
        raise LookupError(f"no engine has {sorted(needs)}")
    name = item.callspec.params.get("engine") if hasattr(item, "callspec") else None
    return next((engine for engine in able if name in (None, engine.name)), None)


@pytest.hookimpl(tryfirst=True)  # before -m deselects
def pytest_collection_modifyitems(config, items):
    wanted, kept, dropped, problems = config.getoption("engine"), [], [], []
    if unknown := wanted and set(wanted) - catalog.engines().keys():
        raise pytest.UsageError(f"no engine {sorted(unknown)}; there are {list(catalog.engines())}")
    for item in items:
        try:
            if "engine" not in item.fixturenames:
                catalog.having([need for marker in item.iter_markers("needs") for need in marker.args])
                (dropped if wanted else kept).append(item)
            elif engine := _place(item):
                item.stash[ENGINE] = engine
                item.add_marker(pytest.mark.live)
                kind = ", secured" * ("secured" in item.fixturenames)
                kind += ", several nodes" * ("nodes" in item.fixturenames)
                item.user_properties.append(("engine", f"{engine}{kind}"))
                (dropped if wanted and engine.name not in wanted else kept).append(item)
        except LookupError as problem:
            problems.append(f"{item.nodeid}: {problem}")
    if problems:
        raise pytest.UsageError("\n".join(problems))
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


def pytest_terminal_summary(terminalreporter):
    counts = {}
    for outcome in ("passed", "failed", "error", "skipped", "xfailed"):
        for report in terminalreporter.stats.get(outcome, []):
            engine = dict(getattr(report, "user_properties", ())).get("engine", "No server")
            counts.setdefault(engine, Counter())[outcome] += 1
    if counts:
        terminalreporter.section("tests by engine")
    for engine, outcomes in sorted(counts.items()):
        terminalreporter.line(f"{engine}: {', '.join(f'{n} {outcome}' for outcome, n in outcomes.items())}")


@pytest.fixture(scope="session")
def pool():
    with Pool() as running:
        yield running


@pytest.fixture
def engine(request):
    """The engine that this test runs on: `name`, `version`, `major`, `features`."""
    return request.node.stash[ENGINE]


@pytest.fixture
def server(pool, engine):
    """The engine's shared node, as the last test left it."""
    return pool.get(engine)


@pytest.fixture
def live(server):
    """The engine's shared node, empty."""
    server.wipe()
    return server


@pytest.fixture
def secured(pool, engine):
    """A shared Elasticsearch node that asks for a login, empty, as a superuser."""
    server = pool.get(engine, secure=True)
    server.wipe()
    return server


@pytest.fixture(scope="module")
def clusters():
    with ExitStack() as stack:
        yield stack, {}


@pytest.fixture
def nodes(clusters, engine):
    """`nodes([settings, ...])` gives an empty cluster with a node for each. A module's tests share it."""
    stack, running = clusters

    def get(node_settings):
        key = engine, repr(node_settings)
        if key not in running:
            running[key] = stack.enter_context(start_cluster(node_settings, engine))
        running[key].wipe()
        return running[key]

    return get
