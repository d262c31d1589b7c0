"""The pytest plugin that gives each live test its engine, and counts them."""

from collections import Counter
from contextlib import ExitStack

import pytest

from tests.support.engine import catalog, start_cluster
from tests.support.engine.pool import Pool

ENGINE = pytest.StashKey[catalog.Engine]()
PROBLEM = pytest.StashKey[str]()


def pytest_addoption(parser):
    parser.addoption("--engine", action="append", help="only the live tests that run on this engine")


def pytest_configure(config):
    if unknown := set(config.getoption("engine") or ()) - catalog.engines().keys():
        raise pytest.UsageError(f"no engine {sorted(unknown)}; there are {list(catalog.engines())}")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("every_engine") and "engine" in metafunc.fixturenames:
        names = list(dict.fromkeys(engine.name for engine in _candidates(metafunc.fixturenames)))
        metafunc.parametrize("engine", names, indirect=True, ids=[f"on {name}" for name in names])


def _candidates(fixtures):
    if "nodes" in fixtures:
        return catalog.local_engines()
    # Behind the images stand the test builds, for the tests of a server that lacks a module.
    engines = [*catalog.engines().values(), *catalog.local_engines()]
    if "secured" in fixtures:
        return [engine for engine in engines if not engine.is_given and not engine.is_opensearch]
    return engines


def _place(item):
    """The test's engine. None if it is the share of an `every_engine` test for an engine that lacks a feature."""
    needs = [feature for marker in item.iter_markers("needs") for feature in marker.args]
    able = catalog.having(needs, _candidates(item.fixturenames))
    if not able:
        raise LookupError(f"no engine has {sorted(needs)}")
    name = item.callspec.params.get("engine") if hasattr(item, "callspec") else None
    return next((engine for engine in able if name in (None, engine.name)), None)


def _assign(item, engine):
    item.stash[ENGINE] = engine
    item.add_marker(pytest.mark.live)
    # Each worker starts its own nodes. All but the default one are wanted by few tests, so one worker has them.
    if "nodes" in item.fixturenames:
        kind, group = ", several nodes", item.path.stem
    elif "secured" in item.fixturenames:
        kind, group = ", secured", "secured"
    else:
        kind, group = "", engine != catalog.default() and engine.name
    item.user_properties.append(("engine", f"{engine}{kind}"))
    if group:
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.hookimpl(tryfirst=True)  # before -m deselects, and before xdist reads the groups
def pytest_collection_modifyitems(config, items):
    wanted, kept, dropped = config.getoption("engine"), [], []
    for item in items:
        try:
            if "engine" not in item.fixturenames:
                catalog.having([need for marker in item.iter_markers("needs") for need in marker.args])
                (dropped if wanted else kept).append(item)
            elif engine := _place(item):
                _assign(item, engine)
                (dropped if wanted and engine.name not in wanted else kept).append(item)
        except LookupError as problem:
            item.stash[PROBLEM] = str(problem)
            kept.append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


@pytest.hookimpl(tryfirst=True)  # before any fixture, and before any skip
def pytest_runtest_setup(item):
    if PROBLEM in item.stash:
        pytest.fail(item.stash[PROBLEM], pytrace=False)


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
