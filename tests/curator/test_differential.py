"""Real Curator 8 and eskit get the same generated filter chains. ESKIT_TEST_CHAINS=600 makes a long run."""

from collections import Counter

import pytest

from tests.support import curator
from tests.support.engine.machine import ENVIRONMENT

CHAINS = int(ENVIRONMENT.get("ESKIT_TEST_CHAINS", 25))
ROUND = 50
SEED = int(ENVIRONMENT.get("ESKIT_TEST_SEED", 1))
# Its count filter tries to drop an index twice. eskit then selects as Curator's manual says.
CURATORS_OWN_FAULT = "list.remove(x): x not in list"


def test_both_select_the_same(cli, live, hosts, engine, tmp_path):
    if engine.is_opensearch or engine.major != 8:
        pytest.skip("Curator 8 is compared on Elasticsearch 8")
    curator.populate(live)
    chains = curator.Chains(SEED)
    counts, differing = Counter(), []

    for start in range(0, CHAINS, ROUND):
        actions = [chains.action() for _ in range(min(ROUND, CHAINS - start))]
        file = curator.write_actions(tmp_path / "actions.yml", actions)
        before = None
        while before != sizes(live):  # the server's own flushes change them now and then
            counts["rounds repeated"] += before is not None
            before = sizes(live)
            theirs = curator.selections(live.url, file).values()
            mine = cli("curator", "run", file, "--dry-run", "--json").json["actions"]
        for action, outcome, expected in zip(actions, mine, theirs, strict=True):
            verdict = compared(outcome, expected)
            counts[verdict] += 1
            if verdict == "differ":
                differing.append(
                    f"{action}\neskit: {outcome['targets']} {outcome['detail']}\nCurator: {expected}"
                )

    print(dict(counts))
    assert not differing, "\n\n".join(differing)
    assert counts["the same names"] > CHAINS / 4 > counts["Curator crashes"]


def sizes(server):
    return server.get("/_cat/indices?expand_wildcards=all&bytes=b&h=index,store.size&s=index")


def compared(outcome, expected):
    has_failed = bool(outcome["detail"]) and outcome["status"] != "empty"
    if isinstance(expected, str):
        if CURATORS_OWN_FAULT in expected:
            return "Curator crashes"
        return "both fail" if has_failed and not outcome["targets"] else "differ"
    if has_failed or sorted(outcome["targets"]) != expected:
        return "differ"
    return "the same names" if expected else "both empty"
