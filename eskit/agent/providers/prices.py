"""What a model's tokens cost, where that is known."""

from eskit.agent.model import Usage
from eskit.config import Ai, Price

HOSTED = "https://api.anthropic.com"
# List prices of December 2026, in US dollars for a million tokens of input and of output.
LIST_PRICES = {
    "claude-opus-5-6": (4, 20),
    "claude-opus-5-5": (4, 20),
    "claude-opus-5": (5, 25),
    "claude-sonnet-5-6": (2, 10),
    "claude-sonnet-5-5": (2, 10),
    "claude-sonnet-5": (2, 10),
    "claude-haiku-4-5": (1, 5),
    "claude-haiku-4-5-20251001": (1, 5),  # the same model, by its dated id
    "claude-fable-5-1": (10, 50),
}
CACHE_WRITE, CACHE_READ = 1.25, 0.1  # times the price of input


def price_of(ai: Ai) -> Price | None:
    """The config's own, else the list price. Clouds and gateways set theirs themselves."""
    if ai.price:
        return ai.price
    is_hosted = ai.provider == "anthropic" and (ai.base_url or HOSTED).rstrip("/") == HOSTED
    if not is_hosted or ai.model not in LIST_PRICES:
        return None
    read, written = LIST_PRICES[ai.model]
    return Price(input=read, output=written)


def cost_of(usage: Usage, price: Price) -> float:
    cache_write = CACHE_WRITE * price.input if price.cache_write is None else price.cache_write
    cache_read = CACHE_READ * price.input if price.cache_read is None else price.cache_read
    return (
        usage.input_tokens * price.input
        + usage.output_tokens * price.output
        + usage.cache_creation_input_tokens * cache_write
        + usage.cache_read_input_tokens * cache_read
    ) / 1e6
