"""What the `host` commands share. None of them changes a cluster."""

from typing import TYPE_CHECKING, Annotated, Any

from eskit.base.errors import UsageError, did_you_mean
from eskit.base.text import inline
from eskit.changes.plan import Risk
from eskit.cli.framework.commands import all_commands
from eskit.cli.framework.options import Options
from eskit.cli.render import output
from eskit.cluster.model.identity import read_identity
from eskit.cluster.readers import cache, known_clusters
from eskit.cluster.readers.opening import open_reader
from eskit.config import Host

if TYPE_CHECKING:
    from eskit.cluster.checkup import Checkup

HostName = Annotated[str, "The host's name in the config."]
OptionalHostName = Annotated[str | None, "The host's name in the config. Without it, the host in use."]


def named_host(name: str | None, options: Options) -> str | None:
    if name and options.host not in (None, name):
        raise UsageError(f"Two hosts are named: {name}, and {options.host} by --host.", "Leave out --host.")
    return name or options.host


def forget_host(host: Host) -> None:
    known_clusters.forget(host)
    cache.clear(host)


def check_host(host: Host) -> "Checkup":
    from eskit.cluster import checkup  # loads the client library

    if not host.is_capture:
        return checkup.check(host)
    identity = read_identity(open_reader(host))
    detail = f"a read-only capture of {identity.product} {identity.version}, which needs no connection"
    return checkup.Checkup([checkup.Stage("config", "ok", detail)])


def show_stages(checkup: "Checkup", stream: Any) -> None:
    for stage in checkup.stages:
        # The error that follows explains a failure.
        detail = "" if stage.status == "failed" else f"{stage.detail} {stage.remedy}"
        line = output.wrap(detail, stream, f"{stage.stage:<12}{stage.status:<9}").rstrip()
        output.write(stream, line, {"failed": "red", "warning": "yellow"}.get(stage.status))
        if stage.status == "failed":
            break


def idle_allow_entries(host: Host) -> list[str]:
    """A mistyped entry allows nothing, which would otherwise come out only when it is needed."""
    if not host.allow:
        return []
    commands = all_commands()
    changing = {name for name, found in commands.items() if found.risk is not Risk.READ}
    warnings = []
    for entry in host.allow:
        if entry not in changing:
            hint = did_you_mean(entry, changing, "Entries are whole names, such as snapshot create.")
            why = "It is read-only, and always allowed." if entry in commands else hint
            warnings.append(f"'{entry}' in the allow of host {host.name} names no changing command. {why}")
    return warnings


def warn(warnings: list[str]) -> None:
    for warning in warnings:
        output.remark(f"Warning: {warning}", "yellow")


def report_result(options: Options, sentence: str, **result: Any) -> None:
    if options.json:
        output.say_json(result)
    else:
        output.say(inline(sentence))
