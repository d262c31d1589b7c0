import pytest

from tests.support.aliases import OPTIONS
from tests.support.cures import add_alias


@pytest.fixture
def shop(live, hosts):
    for name in ("v1", "v2", "v3"):
        live.create_index(name)
    add_alias(live, "shop", "v1", is_write_index=True, **OPTIONS)
