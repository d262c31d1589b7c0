"""Which version may follow which."""

import re
from collections.abc import Iterator

from eskit.base.errors import UsageError
from eskit.cluster.model.identity import version_numbers
from eskit.health.finding import Finding, Severity

Version = tuple[int, ...]  # a major, then perhaps a minor and a patch; what is left out is the latest

# The minor that each major has to be on before the next one.
LAST_MINORS = {"Elasticsearch": {6: 8, 7: 17, 8: 19}, "OpenSearch": {1: 3, 2: 19}}


def parse_version(text: str) -> Version:
    found = re.fullmatch(r"v?(\d{1,3}(?:\.\d{1,3}){0,2})(?:\.x)?", text.strip(), re.ASCII)
    if not found:
        raise UsageError(f"'{text}' is not the number of a release.", "Give one such as 9.1 or 8.19.4.")
    return version_numbers(found[1])


def shown(version: Version) -> str:
    return ".".join(map(str, version))


def path_findings(product: str, oldest: Version, newest: Version, target: Version) -> Iterator[Finding]:
    """`oldest` and `newest` differ while an upgrade is under way."""
    step = f"{product} {shown(oldest)} to {shown(target)}"
    if target < newest[: len(target)]:
        cause = f"A node runs {shown(newest)}, and no version can read the data of a later one."
        advice = "To go back, restore a snapshot from before the upgrade into a new cluster."
        yield _finding("critical", f"{shown(target)} would be a downgrade", cause, advice)
    elif target == oldest:
        yield _finding("info", f"Every node runs {shown(target)} already", "There is nothing to upgrade.", "")
    elif target[0] == oldest[0]:
        return
    elif any(major not in LAST_MINORS[product] for major in range(oldest[0], target[0])):
        cause = f"eskit does not know the rules for {step}."
        yield _finding("unknown", "The path could not be checked", cause, "See the notes of that release.")
    else:
        yield from _major_steps(product, oldest, target, step)


def _major_steps(product: str, oldest: Version, target: Version, step: str) -> Iterator[Finding]:
    stops = [(major, LAST_MINORS[product][major]) for major in range(oldest[0], target[0])]
    if product == "Elasticsearch" and target[:2] == (9, 0):
        stops[-1] = (8, 18)
    if oldest[:2] > stops[0]:
        cause = f"{shown(oldest[:2])} came out after {shown(target[:2])}, which upgrades only from {shown(stops[0])}."
        yield _finding("critical", f"There is no path from {step}", cause, "Choose a later version.")
        return
    stops = [stop for stop in stops if stop != oldest[:2]]
    if stops:
        route = ", then ".join(map(shown, [*stops, target]))
        # OpenSearch asks for its last minor only in a rolling upgrade.
        is_optional = product == "OpenSearch" and target[0] == oldest[0] + 1
        cause = "A major version upgrades only from the last minor of the one before it."
        severity: Severity = "warning" if is_optional else "critical"
        yield _finding(severity, f"There is no direct path from {step}", cause, f"Upgrade to {route}.")


def _finding(severity: Severity, summary: str, cause: str, advice: str) -> Finding:
    return Finding("upgrade.path", severity, summary, cause, advice=advice)
