"""Where each index stands in its life: under ILM, data stream lifecycle or OpenSearch's ISM."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from eskit.cluster.identity import read_identity
from eskit.cluster.indices import read_streams
from eskit.cluster.reader import Reader, parser
from eskit.cluster.replies import reason_of
from eskit.cluster.settings import read_cluster_settings
from eskit.errors import NotAvailable
from eskit.secrets import redact
from eskit.text import one_line
from eskit.units import from_millis

ILM, ISM, STREAM = "ILM", "ISM", "data stream lifecycle"
ISM_SWITCHES = ("plugins.index_state_management.enabled", "opendistro.index_state_management.enabled")
_NO_POLICY = re.compile(r"^policy \[.*\] does not exist|^Fail(ed)? to load policy")


@dataclass(frozen=True, slots=True)
class Managed:
    index: str
    system: str
    policy: str  # under data stream lifecycle, the stream
    phase: str | None = None  # ISM calls it the state
    action: str | None = None
    step: str | None = None  # after a failure, the one that failed
    failed: bool = False
    policy_missing: bool = False
    message: str = ""  # the server's words for the failure, or for what it waits for
    retries: int | None = None
    aged_from: datetime | None = None  # ILM's lifecycle date, ISM's creation date, a stream's rollover date
    phase_since: datetime | None = None
    rolled_over: bool = False  # only ISM says
    finished: bool = False  # ISM has ended the policy, and will not look at the index again
    own_policy: dict[str, Any] | None = None  # ISM keeps an index on the version that it started with


@dataclass(frozen=True)
class Standing:
    indices: dict[str, Managed]
    unlisted: int = 0  # ISM lists at most 10,000


@parser
def read_system(reader: Reader) -> str:
    """The one that this kind of server has. Elasticsearch can have data stream lifecycle beside ILM."""
    identity = read_identity(reader)
    return ISM if not identity.is_elasticsearch() else STREAM if identity.serverless else ILM


@parser
def read_stopped(reader: Reader) -> str | None:
    """Why ILM or ISM does nothing, if it is switched off."""
    system = read_system(reader)
    if system == ILM:
        mode = reader.get("ilm_status")["operation_mode"]
        return None if mode == "RUNNING" else f"ILM's operation_mode is {mode}"
    if system == STREAM:
        return None
    read_failures(reader)  # only the API can tell whether the plugin is there
    switches = [read_cluster_settings(reader).get(key) for key in ISM_SWITCHES]
    switch = min(switches, key=lambda setting: setting.origin == "default")
    return str(switch) if switch.value == "false" else None


@parser
def read_managed(reader: Reader) -> Standing:
    """Every managed index."""
    return _standing(reader, "ilm_explain", "stream_lifecycle", "ism_explain_policies")


@parser
def read_failures(reader: Reader) -> Standing:
    """Those that are stuck in an error or lack their policy: far less to fetch."""
    found = _standing(reader, "ilm_errors", "stream_lifecycle_errors", "ism_explain")
    failing = {name: one for name, one in found.indices.items() if one.failed or one.policy_missing}
    return Standing(failing, found.unlisted)


def _standing(reader: Reader, ilm: str, stream: str, ism: str) -> Standing:
    system = read_system(reader)
    if system == ISM:
        reply = _ask(reader, ism)
        entries = {name: entry for name, entry in reply.items() if isinstance(entry, dict)}
        found = {name: _ism(name, entry) for name, entry in sorted(entries.items()) if entry.get("policy_id")}
        return Standing(found, max(reply.get("total_managed_indices", 0) - len(entries), 0))
    entries = _ask(reader, ilm).get("indices", {}) if system == ILM else {}
    found = {name: _ilm(name, e, ilm == "ilm_errors") for name, e in entries.items() if e.get("managed")}
    for one in _in_streams(reader, stream):
        found[one.index] = one
    return Standing(dict(sorted(found.items())))


def _ask(reader: Reader, source: str) -> dict[str, Any]:
    try:
        return dict(reader.get(source))
    except NotAvailable:
        raise unmanaged(reader) from None


def unmanaged(reader: Reader) -> NotAvailable:
    what = "ISM plugin" if read_system(reader) == ISM else "ILM"
    return NotAvailable(
        f"Nothing manages indices on host {reader.host.name}: the server has no {what}.",
        "Indices stay there until someone deletes them.",
    )


def _ilm(name: str, entry: dict[str, Any], among_errors: bool) -> Managed:
    info = entry.get("step_info") or {}
    retries = entry.get("failed_step_retry_count")
    failed = entry.get("step") == "ERROR"
    message = reason_of(info) if "reason" in info else one_line(str(info.get("message", "")))
    return Managed(
        index=name,
        system=ILM,
        policy=entry["policy"],
        phase=entry.get("phase"),
        action=entry.get("action"),
        step=entry.get("failed_step", "ERROR") if failed else entry.get("step"),
        failed=failed,
        # The only indices that the server counts as errors before their first step are those with no policy.
        policy_missing=bool(_NO_POLICY.search(message)) or (among_errors and "step" not in entry),
        message=message,
        retries=retries,
        aged_from=from_millis(entry.get("lifecycle_date_millis")),
        phase_since=from_millis(entry.get("phase_time_millis")),
    )


def _ism(name: str, entry: dict[str, Any]) -> Managed:
    state, action, step, retry, info = (
        entry.get(key) or {} for key in ("state", "action", "step", "retry_info", "info")
    )
    message = one_line(redact(": ".join(str(info[key]) for key in ("message", "cause") if info.get(key))))
    return Managed(
        index=name,
        system=ISM,
        policy=entry["policy_id"],
        phase=state.get("name"),
        action=action.get("name"),
        step=step.get("name"),
        failed=bool(action.get("failed") or retry.get("failed")),
        policy_missing=bool(_NO_POLICY.search(message)),
        message=message,
        retries=action.get("consumed_retries"),
        aged_from=from_millis(entry.get("index_creation_date")),
        phase_since=from_millis(state.get("start_time")),
        rolled_over=bool(entry.get("rolled_over")),
        finished=bool(entry.get("policy_completed")),
        own_policy=entry.get("policy"),
    )


def _in_streams(reader: Reader, source: str) -> Iterator[Managed]:
    if not read_identity(reader).is_elasticsearch(8, 11):
        return
    owners = {
        index["index_name"]: stream.name
        for stream in read_streams(reader).values()
        for index in stream.raw["indices"]
        if index.get("managed_by", "").lower() == STREAM
    }
    for name, entry in (reader.get(source).get("indices", {}) if owners else {}).items():
        if name in owners:
            error = entry.get("error") or {}
            error = error if isinstance(error, dict) else {"message": error}  # text, in early versions
            yield Managed(
                index=name,
                system=STREAM,
                policy=owners[name],
                failed=bool(error),
                message=reason_in(error.get("message", "")),
                retries=error.get("retry_count"),
                aged_from=from_millis(
                    entry.get("rollover_date_millis") or entry.get("index_creation_date_millis")
                ),
            )


def reason_in(text: str) -> str:
    """Elasticsearch keeps some errors as JSON inside a string, with a stack trace, and may cut that short."""
    reasons = re.findall(r'"reason"\s*:\s*"((?:[^"\\]|\\.)*)', text)
    return one_line(redact(": ".join(dict.fromkeys(reasons)).replace('\\"', '"') or text))
