"""Running every check, and what is done to all findings alike."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from eskit.base.errors import EskitError, NotAvailable
from eskit.base.text import matcher, some
from eskit.changes.plan import Call
from eskit.cluster.model.identity import read_health, read_identity
from eskit.cluster.model.indices import read_indices
from eskit.cluster.model.nodes import read_silence
from eskit.cluster.model.settings import read_index_settings
from eskit.cluster.model.templates import read_templates, source_of
from eskit.cluster.readers.reader import Reader, optional
from eskit.config import Ignored
from eskit.health.catalog import CHECKS
from eskit.health.check import HealthCheck
from eskit.health.checks.indicators import fold_in
from eskit.health.finding import UNKNOWN, WORST_FIRST, Finding
from eskit.health.intent import mark_meant, without_indices

MOST_NAMES = 5  # in a fix, before a pattern stands in for them


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]  # worst first
    ignored: list[Finding]
    not_available: list[str]  # the checks that need an API which this server lacks
    unchecked: list[str]  # the ids that a check could not look for


def diagnose(reader: Reader, checks: Sequence[HealthCheck] = CHECKS) -> Diagnosis:
    """Fails only if the cluster cannot be identified."""
    if not optional(read_identity, reader) and not optional(read_health, reader):
        read_identity(reader)
    reads = dict.fromkeys(read for check in checks for read, _ in check.needs)
    reader.each(lambda read: optional(read, reader) is None, reads)
    findings: list[Finding] = []
    failed_checks: dict[tuple[str, str], list[str]] = defaultdict(list)
    not_available = []
    done = []
    for check in checks:
        try:
            findings += check.run(reader)
            done.append(check)
        except NotAvailable:
            not_available.append(check.name)
        except EskitError as error:
            failed_checks[error.message, error.hint].append(check.name)
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            failed_checks[f"The server's data has an unexpected form ({error!r}).", ""].append(check.name)
    unchecked = {id for check in checks if check not in done for id in check.kinds}
    if silence := optional(read_silence, reader):
        failed_checks[silence, "Their logs may say why. A node that is overloaded answers late."].append(
            "some nodes"
        )
    for (reason, hint), names in failed_checks.items():
        findings.append(
            Finding(
                UNKNOWN,
                "unknown",
                f"Could not check: {some(names, 6)}",
                reason,
                names,
                advice=hint,
                read_error=reason,
            )
        )
    findings = sorted(fold_in(findings), key=lambda finding: WORST_FIRST.index(finding.severity))
    kept, ignored = _apply_ignore_rules(findings, reader.host.ignore)
    return Diagnosis(
        [_shorten_fix(_name_templates(found, reader), reader) for found in mark_meant(reader, kept)],
        ignored,
        not_available,
        sorted(unchecked),
    )


def with_findings(diagnosis: Diagnosis, more: list[Finding], reader: Reader) -> Diagnosis:
    """Add findings from another source than the cluster."""
    kept, ignored = _apply_ignore_rules(more, reader.host.ignore)
    findings = sorted([*diagnosis.findings, *kept], key=lambda finding: WORST_FIRST.index(finding.severity))
    return replace(diagnosis, findings=findings, ignored=[*diagnosis.ignored, *ignored])


def _apply_ignore_rules(
    findings: list[Finding], rules: Sequence[Ignored]
) -> tuple[list[Finding], list[Finding]]:
    kept, ignored = [], []
    for finding in findings:
        patterns = [rule.resource for rule in rules if rule.id == finding.id]
        ignored_names = set(filter(matcher(patterns).match, finding.resources))
        if "*" in patterns or (ignored_names and len(ignored_names) == len(set(finding.resources))):
            ignored.append(finding)
        elif ignored_names:
            ignored.append(replace(finding, resources=sorted(ignored_names)))
            kept.append(
                replace(
                    finding,
                    summary=f"{finding.summary} ({len(ignored_names)} ignored)",
                    resources=[name for name in finding.resources if name not in ignored_names],
                    fix=without_indices(finding.fix, ignored_names),
                )
            )
        else:
            kept.append(finding)
    return kept, ignored


def _name_templates(finding: Finding, reader: Reader) -> Finding:
    """Say so when a template would give the fault to tomorrow's index too."""
    templates = optional(read_templates, reader) if finding.index_settings else None
    if not templates:
        return finding
    settings = optional(read_index_settings, reader) or {}
    sources = {}
    for index in finding.resources[-200:]:
        for key in finding.index_settings:
            template = source_of(templates, index, key)
            if template and template.settings[key] == settings.get(index, {}).get(key):
                sources[f"{template.kind} template {template.name}"] = key
    if not sources:
        return finding
    keys = some(dict.fromkeys(sources.values()))
    return replace(
        finding,
        cause=f"{finding.cause} The {some(sources)} sets {keys} so, and will bring it back with the next index.",
        evidence=finding.evidence | {"templates": list(sources)},
        advice=f"{finding.advice} Correct the {some(sources)} too.".strip(),
    )


def _shorten_fix(finding: Finding, reader: Reader) -> Finding:
    """Put a pattern in the place of a long list of indices, where it matches those and no others."""
    fix = []
    for call in finding.fix:
        names = call.arguments.get("names", [])
        prefix = os.path.commonprefix(names) if len(names) > MOST_NAMES else ""  # noqa: RUF071 (not paths)
        if prefix:
            indices = optional(read_indices, reader) or {}
            matched = {i.name for i in indices.values() if i.name.startswith(prefix) and not i.hidden}
            if matched == set(names):
                call = Call(call.operation, call.arguments | {"names": [f"{prefix}*"]})
        fix.append(call)
    return replace(finding, fix=fix)
