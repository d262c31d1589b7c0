"""Prices: the config's own, a known list price, or none."""

from typing import get_args

import pytest
from anthropic.types import Model

from eskit.agent.providers.prices import HOSTED, LIST_PRICES, price_of
from eskit.config import Ai, Price
from tests.support.fake_model import call

LISTED = get_args(get_args(Model)[0])


def test_list_prices_are_for_the_sdks_ids_on_the_hosted_api():
    assert set(LIST_PRICES) <= set(LISTED)
    assert price_of(Ai(base_url=HOSTED + "/")) == Price(input=2, output=10)
    assert price_of(Ai(model="claude-haiku-4-5-20251001")) == price_of(Ai(model="claude-haiku-4-5"))


@pytest.mark.parametrize(
    "keys",
    [
        {"model": "claude-fable-5-2"},
        {"model": "claude-haiku-4-5-20990101"},
        {"base_url": "http://127.0.0.1:9"},
        {"provider": "foundry", "resource": "shop"},
    ],
)
def test_no_price_is_guessed(keys):
    assert price_of(Ai(**keys)) is None


@pytest.mark.parametrize("provider", ["anthropic", "foundry"])
@pytest.mark.parametrize(("cache", "cost"), [("", 4.05), (", cache_write = 7, cache_read = 0", 7.0)])
def test_a_cost_limit_holds_with_the_configs_price(cli, configure, model, provider, cache, cost):
    configure(f'{model.config}provider = "{provider}"\nprice = {{ input = 3, output = 15.5{cache} }}')
    usage = {"input_tokens": 100_000, "output_tokens": 20_000}
    usage |= {"cache_creation_input_tokens": 1_000_000, "cache_read_input_tokens": 1_000_000}
    model.script(call("index_list").but(usage=usage))

    result = cli("ai", "look", "--host", "demo", "--json", "--max-cost", 1, "--max-tokens", 10**7)

    assert result.json["stop_reason"] == "cost limit"
    assert result.json["usage"]["cost_usd"] == pytest.approx(0.3 + 0.31 + cost)
