import re

import pytest

from eskit.base.data import to_json
from eskit.watch.messages import body_of
from tests.support.alerts import alert, event

HOSTILE = [
    "<!channel>",
    "<@U012AB3CD>",
    "<#C024BE7LR>",
    "@here",
    "<https://evil.example|click>",
    "HTTP://10.0.0.1/x",
    "www.evil.zip",
    "evil.com",
    "(evil.co.uk).",
    "evil.museum/login",
    "[click](evil)",
    "mailto:a",
]


@pytest.mark.parametrize("name", HOSTILE)
@pytest.mark.parametrize("kind", ["raised", "cleared"])
def test_no_part_of_the_body_holds_a_mention_or_a_link(name, kind):
    finding = alert(summary=name, cause=f"It is {name}", resources=[name], fix=[f"eskit index open '{name}'"])

    body = body_of(event(finding, kind))

    assert name not in to_json(body) and not re.search(r"[<>@]|://|evil\.(com|co\.uk|museum)", to_json(body))
    assert body["finding"].fix == ["eskit health fix blocks.index --host test"]


def test_an_ordinary_cause_and_fix_are_exact():
    fix = "eskit index set 'logs-2026.03.*' --reset index.blocks.write --host test"
    cause = "index.routing.allocation.require._name = gone, on backups/daily-2026.03.22 (14.3 GB)."

    body = body_of(event(alert(cause=cause, fix=[fix])))

    assert body["text"].splitlines()[1:3] == [f"Cause: {cause}", f"Fix: {fix}"]
    assert body["blocks"][0]["text"] == {"type": "plain_text", "text": body["text"], "emoji": False}
