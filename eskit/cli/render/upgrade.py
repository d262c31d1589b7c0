"""Whether a cluster is ready for an upgrade, and what stands in the way."""

from eskit.cli.framework.invocation import Invocation
from eskit.cli.render import output, results
from eskit.cli.render.report import show_finding
from eskit.health.readiness import UpgradeCheck

VERDICTS = {True: ("Ready", "green"), False: ("Not ready", "red"), None: ("Cannot tell", "magenta")}


def view(invocation: Invocation) -> int:
    if invocation.options.json or invocation.options.many_hosts:
        return results.view(invocation)
    check: UpgradeCheck = invocation.run()
    verdict, color = VERDICTS[check.ready]
    output.say(f"{verdict}: {check.product} {check.version} to {check.to}", color, bold=True)
    for finding in check.findings:
        output.say()
        show_finding(finding)
    return check.exit_code
