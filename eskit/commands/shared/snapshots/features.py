"""Naming feature states."""

from collections.abc import Sequence
from typing import Annotated

from eskit.base.errors import NotFound, did_you_mean
from eskit.base.text import matcher, some

Features = Annotated[Sequence[str], "The system indices of a feature, such as security; or a pattern."]


def matching_features(patterns: Sequence[str], known: Sequence[str], holder: str) -> list[str]:
    for pattern in patterns:
        if not any(map(matcher([pattern]).match, known)):
            hint = did_you_mean(pattern, known, f"{holder}: {some(known, 30) or 'none'}.")
            raise NotFound(f"{holder} no feature state '{pattern}'.", hint)
    return list(filter(matcher(patterns).match, known))
