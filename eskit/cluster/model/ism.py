"""The indices that OpenSearch's ISM manages."""

from typing import Any

from eskit.base.secrets import MASK, redact
from eskit.base.text import one_line
from eskit.base.units import from_millis
from eskit.cluster.model.managed import ISM, NO_SUCH_POLICY, Managed, ManagedIndices, odd_entry
from eskit.cluster.readers.reader import ODD_DATA, Reader, parser


@parser
def read_ism(reader: Reader) -> ManagedIndices:
    reply = reader.get("ism_explain_policies")
    entries = {name: entry for name, entry in reply.items() if isinstance(entry, dict)}
    found = {}
    for name, entry in sorted(entries.items()):
        try:
            if entry.get("policy_id"):
                found[name] = _managed(name, entry)
        except ODD_DATA:
            found[name] = odd_entry(name, ISM, entry["policy_id"])
    return ManagedIndices(found, max(reply.get("total_managed_indices", 0) - len(entries), 0))


def _managed(name: str, entry: dict[str, Any]) -> Managed:
    state, action, step, retry, info = (
        entry.get(key) or {} for key in ("state", "action", "step", "retry_info", "info")
    )
    message = one_line(redact(": ".join(str(info[key]) for key in ("message", "cause") if info.get(key))))
    halted = bool(action.get("failed") or retry.get("failed"))
    retrying = not halted and step.get("step_status") == "failed"
    finished = bool(entry.get("policy_completed"))
    paused = entry.get("enabled") is False and not (halted or finished)
    return Managed(
        index=name,
        system=ISM,
        policy=entry["policy_id"],
        phase=state.get("name"),
        action=action.get("name"),
        step=step.get("name"),
        failed=halted or retrying,
        halted=halted,
        retrying=retrying,
        policy_missing=bool(NO_SUCH_POLICY.search(message)),
        paused_by="enabled = false" if paused else "",
        message=message,
        retries=action.get("consumed_retries"),
        aged_from=from_millis(entry.get("index_creation_date")),
        phase_since=from_millis(state.get("start_time")),
        rolled_over=bool(entry.get("rolled_over")),
        finished=finished,
        own_policy=entry.get("policy"),
    )


def without_webhooks(value: Any) -> Any:
    """The address of an ISM notification is itself the secret."""
    if isinstance(value, dict):
        return {
            key: MASK if key == "destination" else without_webhooks(inner) for key, inner in value.items()
        }
    return [without_webhooks(inner) for inner in value] if isinstance(value, list) else value
