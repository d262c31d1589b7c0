"""Masked values in definitions: finding them, and telling what they stand for."""

import json
from typing import Any

from eskit.base.secrets import MASK, mask
from eskit.cluster.model.definitions import SETTING


def masked(kind: str, name: str, body: Any) -> Any:
    return mask({name: body})[name] if kind == SETTING else mask(body)


def has_mask(kind: str, name: str, body: Any) -> bool:
    """Whether *** stands where a secret would be masked. Elsewhere it is plain text, as in a `gsub`."""
    text = json.dumps(body)
    if MASK not in text:
        return False
    stand_in = "eskit0stand0in"
    probe = json.loads(text.replace(MASK, stand_in))
    return _lost(probe, masked(kind, name, probe), body, stand_in)


def _lost(probe: Any, shown: Any, body: Any, stand_in: str) -> bool:
    if isinstance(probe, dict):
        parts = zip(probe.values(), shown.values(), body.values(), strict=True)
    elif isinstance(probe, list):
        parts = zip(probe, shown, body, strict=True)
    elif isinstance(probe, str):
        is_longer_run = MASK + "*" in body
        return not is_longer_run and bool(probe.count(stand_in) > shown.count(stand_in))
    else:
        return False
    return any(_lost(*part, stand_in) for part in parts)


def with_real_values(kind: str, name: str, body: Any, real: Any) -> Any:
    """The body, with each masked value replaced by the one in `real` that it is the mask of."""
    return _fill(body, real, masked(kind, name, real))


def _fill(value: Any, real: Any, shown: Any) -> Any:
    if isinstance(value, dict) and isinstance(real, dict):
        return {key: _fill(item, real.get(key), shown.get(key)) for key, item in value.items()}
    if isinstance(value, list) and isinstance(real, list):
        return _fill_list(value, real, shown)
    return real if isinstance(value, str) and value == shown else value


def _fill_list(items: list[Any], real: list[Any], shown: list[Any]) -> list[Any]:
    """Items move, so one gets its secret back only if it is unchanged, and cannot be taken for another."""
    filled = []
    for number, item in enumerate(items):
        if MASK in json.dumps(item) and items.count(item) == shown.count(item):
            candidates = [one for one, its_mask in zip(real, shown, strict=True) if its_mask == item]
            filled.append(_fill(item, candidates[items[:number].count(item)], item))
        else:
            filled.append(item)
    return filled
