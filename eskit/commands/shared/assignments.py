"""Settings as they are given on a command line."""

from collections.abc import Sequence
from typing import Annotated, Any

from eskit.base import limits
from eskit.base.errors import UsageError
from eskit.base.secrets import is_secret_key, mask_text

Assignments = Annotated[Sequence[str], "A setting, as KEY=VALUE. May be repeated."]
Resets = Annotated[Sequence[str], "A setting to put back to its default. May be repeated."]


def parse_assignments(
    assignments: Sequence[str], resets: Sequence[str] = (), prefix: str = ""
) -> dict[str, Any]:
    """Values by key, each key starting with `prefix`. None stands for a reset, as does `KEY=null`."""
    values: dict[str, Any] = {}
    for assignment in (*assignments, *(f"{key}=null" for key in resets)):
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not (key and equals) or "*" in key:
            raise UsageError(
                "A setting is not of the form KEY=VALUE.", "Give one whole key, with no * in it."
            )
        if value != "null" and (is_secret_key(key) or mask_text(value) != value):
            hint = "Put it in each node's keystore; a command line and the history are no place for it."
            raise UsageError(f"{key} looks like a secret, and eskit sends none in a setting.", hint)
        key = key if key.startswith(prefix) else prefix + key
        if values.setdefault(key, _value(key, value)) != _value(key, value):
            raise UsageError(f"{key} is given twice, with different values.", "Keep one.")
    return values


def _value(key: str, text: str) -> Any:
    if not text.startswith("["):
        return None if text == "null" else text
    try:
        return [str(item) for item in limits.ARGUMENT.parse_json(text, f"The list for {key}")]
    except ValueError:
        raise UsageError(f"The list for {key} is not valid JSON.", 'Write it as ["a", "b"].') from None
