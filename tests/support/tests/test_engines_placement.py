"""Which engine a test gets, seen in a run of pytest of its own. No node starts."""

import subprocess
import sys

import pytest

from tests.support.engine import PROJECT

TESTS = """
import pytest

def test_default(engine):
    assert engine.name == "8"

@pytest.mark.needs("reindex")
def test_reindex(engine):
    assert engine.name == "7"

@pytest.mark.needs("reindex", "painless")
def test_both(engine):
    assert engine.name == "opensearch"

@pytest.mark.every_engine
@pytest.mark.needs("elasticsearch")
def test_each(engine):
    assert not engine.is_opensearch

@pytest.mark.needs("ilm")
def test_nowhere(engine):
    pytest.skip("never reached")

@pytest.mark.needs("reindx")
def test_mistyped(engine):
    pytest.skip("never reached")
"""


@pytest.mark.parametrize("options", [[], ["-n", "2", "--dist", "loadgroup"]], ids=["alone", "workers"])
@pytest.mark.slow
def test_tests_are_placed_and_counted_and_one_without_an_engine_fails_the_run(tmp_path, options):
    (tmp_path / "test_some.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-p", "tests.support.placement", *options]

    # With nothing on the path, there is no Docker.
    env = {"PYTHONPATH": str(PROJECT), "PATH": str(tmp_path)}
    run = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    assert run.returncode == 1
    assert "no engine has ['ilm']" in run.stdout and "unknown features ['reindx']" in run.stdout
    assert run.stdout.partition("tests by engine")[2].splitlines()[1:5] == [
        "Elasticsearch 7.17.29 (test build): 2 passed",
        "Elasticsearch 8.19.21 (test build): 2 passed",
        "No server: 2 error",
        "OpenSearch 3.5.0 (conda-forge): 1 passed",
    ]
