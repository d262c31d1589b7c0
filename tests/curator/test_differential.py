"""Real Curator 8 and eskit get the same generated filter chains. ESKIT_TEST_CHAINS=600 makes a long run."""

import pytest

from tests.support import curator
from tests.support.engine.machine import ENVIRONMENT

CHAINS = int(ENVIRONMENT.get("ESKIT_TEST_CHAINS", 25))
SEED = int(ENVIRONMENT.get("ESKIT_TEST_SEED", 1))
# Its count filter tries to drop an index twice. eskit then selects as Curator's manual says.
CURATORS_OWN_FAULT = "list.remove(x): x not in list"


def test_both_select_the_same(cli, live, hosts, engine, tmp_path):
    if engine.is_opensearch or engine.major != 8:
        pytest.skip("Curator 8 is compared on Elasticsearch 8")
    curator.populate(live)
    chains = curator.Chains(SEED)
    actions = [chains.action() for _ in range(CHAINS)]
    file = curator.write_actions(tmp_path / "actions.yml", actions)

    theirs = curator.selections(live.url, file)
    mine = cli("curator", "run", file, "--dry-run", "--json").json["actions"]

    assert len(mine) == len(theirs) == CHAINS
    selecting = failing = crashed = 0
    for action, outcome, expected in zip(actions, mine, theirs.values(), strict=True):
        if isinstance(expected, list):
            assert sorted(outcome["targets"]) == expected, action
            assert "Curator fails" not in outcome["detail"] and outcome["status"] != "failed", action
            selecting += bool(expected)
        elif CURATORS_OWN_FAULT in expected:
            crashed += 1
        else:
            assert outcome["detail"] and not outcome["targets"] and outcome["status"] != "empty", (
                action,
                expected,
            )
            failing += 1
    print(
        f"{CHAINS} chains: {selecting} select something, both fail on {failing}, Curator crashes on {crashed}"
    )
    assert selecting > CHAINS / 4 > crashed
