"""Snapshot policies: Elasticsearch's SLM, and OpenSearch's snapshot management."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from eskit.base.errors import NotAvailable, ServerError
from eskit.base.units import from_millis, parse_duration
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.managed import reason_in
from eskit.cluster.model.snapshots import Snapshot
from eskit.cluster.readers.reader import ODD_DATA, NotCollected, Reader, parser

SLM, SM = "SLM", "snapshot management"


@dataclass(frozen=True)
class SnapshotPolicy:
    name: str
    system: str
    repo: str
    schedule: str | None
    enabled: bool  # SLM has one switch for all: see `read_slm_mode`
    in_progress: bool
    last_success_at: datetime | None
    last_failure_at: datetime | None
    failure: str | None
    next_run_at: datetime | None
    expire_after: str | None
    min_count: int | None
    max_count: int | None

    @property
    def failing(self) -> bool:
        failed, succeeded = self.last_failure_at, self.last_success_at
        return failed is not None and (succeeded is None or failed > succeeded)

    def expired(self, snapshots: list[Snapshot], now: datetime) -> list[Snapshot]:
        """Those of the snapshots (oldest first) that its retention would delete."""
        own = [one for one in snapshots if (one.repo, one.policy) == (self.repo, self.name)]
        complete = [one for one in reversed(own) if one.state == "SUCCESS"]
        oldest = now - parse_duration(self.expire_after) if self.expire_after else None
        expired = []
        for newer, one in enumerate(complete):
            if newer < (self.min_count or 0):
                continue
            too_many = self.max_count and newer >= self.max_count
            too_old = oldest and one.started_at and one.started_at < oldest
            if too_many or too_old:
                expired.append(one)
        return expired


@parser
def read_slm_mode(reader: Reader) -> str:
    """RUNNING, STOPPING or STOPPED."""
    identity = read_identity(reader)
    if not identity.is_elasticsearch() or identity.serverless:
        raise NotAvailable(f"Host {reader.host.name} has no SLM.")
    return str(reader.get("slm_status")["operation_mode"])


def read_snapshot_policies(reader: Reader) -> list[SnapshotPolicy]:
    return [policy for policy in _read_snapshot_policies(reader).values() if policy]


def read_odd_policies(reader: Reader) -> list[str]:
    """Those that `read_snapshot_policies` leaves out, because their entries have an unexpected form."""
    return [name for name, policy in _read_snapshot_policies(reader).items() if policy is None]


@parser
def _read_snapshot_policies(reader: Reader) -> dict[str, SnapshotPolicy | None]:
    identity = read_identity(reader)
    missing = NotAvailable(
        f"Host {reader.host.name} has no snapshot policies: the server has neither SLM nor snapshot management.",
        "Run `eskit snapshot create` from cron instead.",
    )
    if identity.serverless:
        raise missing
    try:
        if identity.is_elasticsearch():
            return {
                name: _unless_odd(parse_slm, name, entry)
                for name, entry in sorted(reader.get("slm_policies").items())
            }
        policies = [entry["sm_policy"] for entry in plugin_listing(reader, "sm_policies")]
    except NotCollected:
        raise
    except NotAvailable:
        raise missing from None
    runs = {entry["name"]: entry for entry in reader.get("sm_explain")["policies"]} if policies else {}
    policies.sort(key=lambda one: one["name"])
    return {one["name"]: _unless_odd(_sm, one, runs.get(one["name"], {})) for one in policies}


def _unless_odd(parse: Callable[..., SnapshotPolicy], *entry: Any) -> SnapshotPolicy | None:
    try:
        return parse(*entry)
    except ODD_DATA:
        return None


def plugin_listing(reader: Reader, source: str) -> list[dict[str, Any]]:
    """The plugin keeps its policies in an index, which is not there before the first is saved."""
    try:
        return list(reader.get(source)["policies"])
    except ServerError as error:
        if error.status != 404:
            raise
        return []


def parse_slm(name: str, entry: dict[str, Any]) -> SnapshotPolicy:
    policy, failure = entry["policy"], entry.get("last_failure") or {}
    retention = policy.get("retention") or {}
    return SnapshotPolicy(
        name=name,
        system=SLM,
        repo=policy["repository"],
        schedule=policy.get("schedule"),
        enabled=True,
        in_progress=bool(entry.get("in_progress")),
        last_success_at=from_millis((entry.get("last_success") or {}).get("time")),
        last_failure_at=from_millis(failure.get("time")),
        failure=reason_in(failure.get("details") or "") or None,
        next_run_at=from_millis(entry.get("next_execution_millis")),
        expire_after=retention.get("expire_after"),
        min_count=retention.get("min_count"),
        max_count=retention.get("max_count"),
    )


def _sm(policy: dict[str, Any], runs: dict[str, Any]) -> SnapshotPolicy:
    creation = runs.get("creation") or {}
    latest = creation.get("latest_execution") or {}  # the plugin remembers no run before this one
    status, info = latest.get("status"), latest.get("info") or {}
    at = from_millis(latest.get("end_time") or latest.get("start_time"))
    failed = status in ("FAILED", "TIME_LIMIT_EXCEEDED")
    said = ": ".join(str(info[key]) for key in ("message", "cause") if info.get(key))
    retention = (policy.get("deletion") or {}).get("condition") or {}
    return SnapshotPolicy(
        name=policy["name"],
        system=SM,
        repo=policy["snapshot_config"]["repository"],
        schedule=(policy.get("creation") or {}).get("schedule", {}).get("cron", {}).get("expression"),
        enabled=policy.get("enabled", True),
        in_progress=status in ("IN_PROGRESS", "RETRYING"),
        last_success_at=at if status == "SUCCESS" else None,
        last_failure_at=at if failed else None,
        failure=(reason_in(said) or status) if failed else None,
        next_run_at=from_millis(creation.get("trigger", {}).get("time")),
        expire_after=retention.get("max_age"),
        min_count=retention.get("min_count"),
        max_count=retention.get("max_count"),
    )
