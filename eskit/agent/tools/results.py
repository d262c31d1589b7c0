"""What a tool call gives back: JSON for the model, and a few lines for the person."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any

from eskit.agent.tools.schema import SHAPING, tool_name
from eskit.agent.tools.shaping import Shape, shaped
from eskit.base.data import Listing, plain
from eskit.base.text import count, one_line
from eskit.changes.gate import Proposal
from eskit.changes.plan import Call, Plan, Receipt
from eskit.health.report import Report
from eskit.registry.declaration import Operation

_NARROWING = ("names", "name", "limit", "health", "exclude", "sort")


@dataclass(frozen=True)
class Result:
    content: str  # for the model: masked, and within the limit
    summary: list[str]  # for the person
    is_error: bool = False
    receipt: Receipt | None = None


@dataclass(frozen=True)
class Draft:
    """A result that is not yet masked or cut."""

    body: dict[str, Any]
    summary: list[str] = field(default_factory=list)
    narrow: str = "Ask for less."
    is_error: bool = False
    receipt: Receipt | None = None
    own_words: bool = False  # nothing in it is from a cluster or the config, so nothing is masked
    from_cluster: bool = True  # so it may quote queries and documents
    offset: int | None = None  # of its first row, if its rows can be paged


def of_error(message: str, hint: str = "") -> Draft:
    body = {"error": message} | ({"hint": hint} if hint else {})
    return Draft(body, [one_line(f"{message} {hint}")], is_error=True)


def of_read(
    operation: Operation,
    host: str | None,
    value: Any,
    notices: list[str],
    allowed: Container[str],
    shape: Shape | None,
) -> Draft:
    data = plain(value)
    notes = value.notes if isinstance(value, Listing) else []
    if isinstance(value, Report):
        for finding, shown in zip(value.findings, data["findings"], strict=True):
            shown |= _fix_calls(finding._calls, host, allowed)
    if isinstance(value, list):
        totals = plain(getattr(value, "totals", None)) or {"rows": len(value)}
        summary = notes[:1] or [f"{count(len(value), 'row')}."]
    elif isinstance(value, Report):
        findings = data["findings"]
        totals = {"findings": len(findings), "by_severity": Counter(f["severity"] for f in findings)}
        summary = [
            f"{count(len(findings), 'finding')}.",
            *(f"{f['severity']}: {f['summary']}" for f in findings),
        ]
    else:
        fields = data.items() if isinstance(data, dict) else [("result", data)]
        totals = {name: len(item) for name, item in fields if isinstance(item, list)}
        summary = [one_line(", ".join(f"{k} {v}" for k, v in fields if isinstance(v, str | int)), 150)]
    beside = {"host": host, "notices": notices, "notes": notes, "totals": totals}
    body = {key: item for key, item in beside.items() if item} | (
        shaped(data, shape) if shape else {"result": data}
    )
    return Draft(
        body,
        [one_line(" ".join([summary[0], *notices])), *summary[1:]],
        _how_to_narrow(operation, shape),
        offset=(shape.offset or 0) if shape else None,
    )


def _fix_calls(fix: Sequence[Call], host: str | None, allowed: Container[str]) -> dict[str, Any]:
    """A fix as tool calls, so that a model need not translate command lines. Half a fix is not offered."""
    calls = [
        {"name": tool_name(call.operation), "arguments": call.arguments | {"host": host}} for call in fix
    ]
    return {"fix_calls": plain(calls)} if calls and all(call["name"] in allowed for call in calls) else {}


def _how_to_narrow(operation: Operation, shape: Shape | None) -> str:
    names = [parameter.name for parameter in operation.parameters]
    useful = [name for name in _NARROWING if name in names] or names
    if useful := [*(one.name for one in SHAPING if shape), *useful]:
        return f"Call again with: {', '.join(useful)}. The totals cover everything."
    return f"Look at one thing with another tool. The person sees all with `eskit {operation.name} --json`."


def of_receipt(receipt: Receipt, plan: Plan) -> Draft:
    notes = [*plan.notes, *plan.losses]
    body = plain(receipt) | {"notes": notes, "totals": {"targets": len(receipt.targets)}} | _diff(plan)
    body = {key: value for key, value in body.items() if key != "exit_code" and value not in (None, False)}
    narrow = "Read the cluster to see the rest. Do not repeat the change."
    failed = receipt.status in ("failed", "unknown")
    return Draft(body, [f"{receipt.status}: {receipt.summary}"], narrow, failed, receipt)


def of_dry_run(proposal: Proposal) -> Draft:
    plan = proposal.plan
    body = {
        "status": "dry run: the person saw this plan, and nothing was changed",
        "summary": plan.summary,
        "risk": proposal.risk,
        "steps": [step.summary for step in plan.steps],
        "loses": [*(step.loses for step in plan.steps if step.loses), *plan.losses],
        "notes": list(plan.notes),
    }
    return Draft(
        body | _diff(plan), [f"Dry run, so not applied: {plan.summary}"], "The person saw all of it."
    )


def _diff(plan: Plan) -> dict[str, Any]:
    return {"diff": plain(plan.diff)} if plan.diff else {}


def of_decline(instructions: str) -> Draft:
    message = "The person declined, so nothing was changed. Do not try this change again."
    body = {"status": "declined", "error": message}
    if instructions:
        body["person_says"] = instructions
    return Draft(body, ["Declined, so nothing was changed."], is_error=True, from_cluster=False)
