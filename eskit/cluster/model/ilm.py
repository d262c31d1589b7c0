"""The indices that ILM manages."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from eskit.base.errors import NotAvailable
from eskit.base.text import one_line
from eskit.base.units import from_millis
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.managed import ILM, NO_SUCH_POLICY, Managed, ManagedIndices, odd_entry
from eskit.cluster.model.settings import read_index_settings
from eskit.cluster.readers.reader import ODD_DATA, Reader, optional, parser
from eskit.cluster.transport.replies import reason_of

SKIP_KEY = "index.lifecycle.skip"
RECENT = timedelta(hours=1)  # ILM polls every 10 minutes, and each retry starts the step anew
FEW_RETRIES = 3


@parser
def read_ilm(reader: Reader) -> ManagedIndices:
    # Without ILM, 7.17 reads `/*/_ilm/explain` as a request for a document, so ask for ILM's status first.
    error = reader.error_of(("ilm_status",))
    if isinstance(error, NotAvailable):
        raise error
    reply = reader.get("ilm_explain")
    found = {}
    for name, entry in sorted(reply["indices"].items()):
        try:
            if entry["managed"]:
                found[name] = _managed(reader, name, entry)
        except ODD_DATA:
            found[name] = odd_entry(name, ILM, entry.get("policy") if isinstance(entry, dict) else None)
    gaps = [f"Only ILM's errors could be read. {reply['incomplete']}"] if "incomplete" in reply else []
    return ManagedIndices(found, gaps=gaps)


@parser
def read_ilm_policies(reader: Reader) -> dict[str, Any]:
    return dict(reader.get("ilm_policies"))


def _managed(reader: Reader, name: str, entry: dict[str, Any]) -> Managed:
    info = entry.get("step_info") or {}
    halted = entry.get("step") == "ERROR"
    message = reason_of(info) if _is_error(info) else one_line(str(info.get("message", "")))
    policies = optional(read_ilm_policies, reader)
    missing = bool(NO_SUCH_POLICY.search(message)) if policies is None else entry["policy"] not in policies
    one = Managed(
        index=name,
        system=ILM,
        policy=entry["policy"],
        phase=entry.get("phase"),
        action=entry.get("action"),
        step=entry.get("failed_step", "ERROR") if halted else entry.get("step"),
        failed=halted or (_is_error(info) and not missing),
        halted=halted,
        policy_missing=missing,
        paused_by=f"{SKIP_KEY} = true" if _is_skipped(reader, name, entry) else "",
        message=message,
        retries=int(entry["failed_step_retry_count"]) if "failed_step_retry_count" in entry else None,
        aged_from=from_millis(entry.get("lifecycle_date_millis")),
        phase_since=from_millis(entry.get("phase_time_millis")),
        step_since=from_millis(entry.get("step_time_millis") or entry.get("action_time_millis")),
    )
    if one.failed or message or not one.retries or one.step == "complete":
        return one
    return _between_retries(reader, one, entry.get("previous_step_info") or {})


def _is_error(info: dict[str, Any]) -> bool:
    return "reason" in info or "type" in info


def _is_skipped(reader: Reader, name: str, entry: dict[str, Any]) -> bool:
    if entry.get("skip"):  # only recent versions say
        return True
    settings = optional(read_index_settings, reader) or {}
    return settings.get(name, {}).get(SKIP_KEY) == "true"


def _between_retries(reader: Reader, one: Managed, previous: dict[str, Any]) -> Managed:
    """ILM leaves the ERROR step to retry. It keeps the count after a cure, so the count alone proves nothing."""
    if _is_error(previous):
        return replace(one, failed=True, retrying=True, message=reason_of(previous))
    keeps_reason = read_identity(reader).is_elasticsearch(8, 16)
    recent = one.step_since is not None and reader.now - one.step_since < RECENT
    if not keeps_reason and recent and (one.retries or 0) >= FEW_RETRIES:
        message = "this version keeps the reason only in the master's log"
        return replace(one, failed=True, retrying=True, message=message)
    return one
