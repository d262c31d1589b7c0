"""Showing a plan, and what came of it."""

import json
from typing import IO

from eskit.base.sealing import without_seals
from eskit.changes.gate import Proposal
from eskit.changes.plan import Receipt
from eskit.cli.render import output
from eskit.cli.render.plan_text import plan_lines
from eskit.cluster.requests import Request

_STATUS = {
    "done": ("Done and verified", "green"),
    "unchanged": ("Nothing to do", None),
    "running": ("Started, not finished", "yellow"),
    "failed": ("Failed", "red"),
    "unknown": ("Outcome unknown", "red"),
}
VERDICTS = [verdict for verdict, _ in _STATUS.values()]
_LONGEST_BODY = 2000


def request_line(request: Request) -> str:
    body = "" if request.body is None else without_seals(json.dumps(request.body, ensure_ascii=False))
    if len(body) > _LONGEST_BODY:
        body = f"{body[:_LONGEST_BODY]}… (--dry-run --json shows all)"
    return f"{request.method} {request.path} {body}".rstrip()


def show_plan(proposal: Proposal, stream: IO[str], brief: bool = False) -> None:
    for line in plan_lines(proposal, brief):
        output.write(stream, output.wrap(line.text, stream, line.prefix), line.color, line.bold)


def show_receipt(receipt: Receipt, stream: IO[str], targets: str = "") -> None:
    verdict, color = _STATUS[receipt.status]
    output.write(stream, output.wrap(f"{verdict}: {receipt.summary}", stream), color)
    if targets:
        output.write(stream, output.wrap(targets, stream, "  "))
    for step in receipt.steps:
        if receipt.status != "done" or step.detail:
            text = f"{step.summary}. {step.detail}".strip()
            output.write(stream, output.wrap(text, stream, f"  {step.status:<8} "))
        for line in step._output.splitlines():
            output.write(stream, output.wrap(line, stream, " " * 11 + "| "))
    if receipt.pause_seconds:
        output.write(stream, f"Writes were refused for {receipt.pause_seconds:,.1f} s.")
    if receipt.hint:
        output.hint(receipt.hint)
