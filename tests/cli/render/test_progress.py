import re

import pytest

from tests.support.backups import COPY


@pytest.mark.needs("reindex")
def test_the_bar_and_its_estimate_keep_their_width_on_a_narrow_terminal(eskit, terminal):
    job = terminal(*COPY.split(), "--rate", 8, columns=80)
    assert job.finish() == 0
    lines = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", job.text).splitlines()
    assert any(re.match(r"[━╸╺ ]{20} +\d+% [-\d]:[-\d]{2}:[-\d]{2} +Task .*…$", line) for line in lines)
