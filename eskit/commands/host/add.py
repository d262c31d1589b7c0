"""`eskit host`: adding, checking and choosing clusters. None of it changes a cluster."""

import os
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from eskit.base.data import Listing
from eskit.base.errors import EskitError, UsageError, did_you_mean
from eskit.base.secrets import Secret
from eskit.base.text import inline
from eskit.changes.plan import Risk
from eskit.cli.framework.commands import all_commands, command
from eskit.cli.framework.options import BUNDLE, Options
from eskit.cli.framework.reading import show
from eskit.cli.interactive.host_setup import Setup, after_failure, ask, table_for
from eskit.cli.render import output
from eskit.cluster.model.identity import read_identity
from eskit.cluster.readers import cache, known_clusters
from eskit.cluster.readers.opening import open_reader
from eskit.config import DEMO, Aws, Config, Host
from eskit.config.editing import editing, title_of
from eskit.config.loading import check_host_name, config_path, validate

if TYPE_CHECKING:
    from eskit.cluster.checkup import Checkup

Name = Annotated[str, "The host's name in the config."]
OptionalName = Annotated[str | None, "The host's name in the config. Without it, the host in use."]


@dataclass(frozen=True)
class Row:
    name: str
    default: bool
    url: list[str]
    protected: bool
    allow: list[str]


@command("host add", Risk.READ, example="eskit host add prod --url https://es:9200 --api-key-env ES_KEY")
def host_add(
    options: Options,
    name: Annotated[str | None, "What to call the host, such as prod."] = None,
    *,
    setup: Setup,
    no_check: Annotated[bool, "Save it without testing the connection."] = False,
) -> None:
    """Test a cluster's address and login, and save them under a name.

    At a terminal it asks for what is missing. A new host is protected: only the config file allows changes.
    """
    path = config_path(options.config)
    config = options.settings if path.exists() else Config()
    name = _named(name, options) or ask("The host's name", "Give it: eskit host add NAME --url URL")
    _require_free(name, config)
    table, checkup = table_for(setup), None
    while True:
        host = validate({"hosts": {name: table}}, path).hosts[name]
        if no_check:
            break
        checkup = _check(host)
        _show_stages(checkup, sys.stderr)
        if checkup.reached or checkup.error is None:
            break
        failed = next(stage.stage for stage in checkup.stages if stage.status == "failed")
        if not (more := after_failure(host, failed, checkup.error, table)):
            checkup.error.hint += " Nothing was saved; --no-check saves a host untested."
            raise checkup.error
        table |= more
    with editing(path) as draft:
        _require_free(name, draft.before)
        # An only host is the default without saying so, and a second one must not end that.
        if draft.before.default_host is None and len(draft.before.hosts) < 2:
            draft.set_default(next(iter(draft.before.hosts), name))
        draft.add_host(name, table)
    _forget(host)
    if checkup and checkup.identity:
        known_clusters.trust(host, checkup.identity)
    if checkup and checkup.error:
        output.remark(f"Warning: {checkup.error.message} {checkup.error.hint}", "yellow")
    default = draft.meant.get("default_host") == name
    said = f"Added host {name} to {path}{', untested' * no_check}.{' It is the default.' * default}"
    _report(options, said, name=name, config=str(path), default=default, protected=True, checked=not no_check)
    output.remark(f"It is protected, so eskit will change nothing there. Under {title_of(name)}, add either:")
    output.tell(
        '  allow = ["snapshot create"]   # these changes only\n  protected = false             # all of them'
    )


@command("host list", Risk.READ, example="eskit host list", shared=("csv",))
def host_list(options: Options) -> None:
    """List the hosts in the config, with no connection."""
    config = options.settings
    rows = [
        Row(name, name == config.default, host.url, host.protected, host.allow)
        for name, host in config.hosts.items()
    ]
    note = "" if rows else "There is no host yet. Add one with `eskit host add`, or try --host demo."
    show(Listing(rows, [note]), options, list(Row.__dataclass_fields__))
    if config.default and config.default not in (*config.hosts, DEMO):
        hint = did_you_mean(config.default, config.hosts, "Run `eskit host use NAME`.")
        _warn([f"default_host is '{config.default}', and there is no such host. {hint}"])


@command("host show", Risk.READ, example="eskit host show prod")
def host_show(options: Options, name: OptionalName = None) -> None:
    """Show a host's settings. Of a secret, it shows only where it is kept."""
    host = options.settings.host(_named(name, options))
    record = _settings_of(host)
    if not options.json:  # most hosts use few of the ways to connect
        record = {key: value for key, value in record.items() if value is not None}
    record |= {"default": host.name == options.settings.default, "config": str(config_path(options.config))}
    warnings = _idle_allow_entries(host)
    show(record | {"warnings": warnings} if options.json else record, options)
    _warn(warnings)


@command("host use", Risk.READ, example="eskit host use prod")
def host_use(options: Options, name: Name) -> None:
    """Make a host the default."""
    options.settings.host(_named(name, options))
    with editing(config_path(options.config)) as draft:
        draft.set_default(draft.before.host(name).name)
    _report(options, f"The default host is now {name}.", default_host=name)
    if (overriding := os.environ.get("ESKIT_HOST")) and overriding != name:
        _warn([f"ESKIT_HOST is set to {overriding}, and comes before the default."])


@command("host remove", Risk.READ, example="eskit host remove staging")
def host_remove(options: Options, name: Name) -> None:
    """Take a host out of the config, and clear its cache. The cluster and the history stay as they are."""
    path = config_path(options.config)
    options.settings.host(_named(name, options))
    with editing(path) as draft:
        host = draft.before.host(name)
        if name not in draft.before.hosts:
            raise UsageError(f"Host {name} is built in, so it cannot be removed.", "It is sample data.")
        draft.remove_host(name)
        if draft.before.default_host == name:
            draft.clear_default()
    _forget(host)
    default = validate(draft.meant, path).default
    _report(options, f"Removed host {name} from {path}.", removed=name, default_host=default)
    if default != draft.before.default:
        now = f"{default}, the only host left, is now the default." if default else "No host is the default."
        output.remark(now, "yellow")


@command("host check", Risk.READ, example="eskit host check prod")
def host_check(options: Options, name: OptionalName = None) -> None:
    """Test the config, name, connection, TLS, login, version and privileges of a host.

    It stops at the first that fails, and says what to do about it.
    """
    host = options.settings.host(_named(name, options))
    checkup = _check(host)
    warnings = _idle_allow_entries(host)
    if checkup.identity and (moved := known_clusters.notice(host, checkup.identity)):
        warnings.append(f"{moved} Changes are refused until you run `eskit host trust {host.name}`.")
    if options.json:
        result = {"host": host.name, "ok": checkup.error is None, "stages": checkup.stages}
        output.say_json(result | {"cluster": checkup.identity, "warnings": warnings})
    else:
        _show_stages(checkup, sys.stdout)
    _warn(warnings)
    if checkup.error:
        raise checkup.error


@command("host trust", Risk.READ, example="eskit host trust staging")
def host_trust(options: Options, name: Name) -> None:
    """Accept that a host's name now stands for another cluster, as after a rebuild.

    Until then, eskit refuses to change it. The host's protection stays as it is.
    """
    host = options.settings.host(_named(name, options))
    if host.is_capture:
        raise UsageError(f"Host {name} is a read-only capture.", "Only a live host can be trusted.")
    identity = read_identity(open_reader(host))
    if identity.uuid is None:
        raise EskitError(f"The cluster of host {name} has no UUID yet.", "Wait for it to elect a master.")
    known_clusters.trust(host, identity)
    said = f"Host {name} now stands for cluster {identity.name} ({identity.uuid})."
    _report(options, said, name=name, cluster=identity)


def _settings_of(table: Host | Aws) -> dict[str, Any]:
    def shown(value: Any) -> Any:
        if isinstance(value, Secret):
            return f"from {value.origin}"
        return _settings_of(value) if isinstance(value, Aws) else value

    return {key: shown(value) for key, value in table}


def _named(name: str | None, options: Options) -> str | None:
    if name and options.host not in (None, name):
        raise UsageError(f"Two hosts are named: {name}, and {options.host} by --host.", "Leave out --host.")
    return name or options.host


def _require_free(name: str, config: Config) -> None:
    check_host_name(name)
    if name == DEMO:
        raise UsageError(f"{DEMO} is the name of the built-in sample host.", "Choose another.")
    if name == BUNDLE:  # or the fixes printed from any bundle would be aimed at this host
        raise UsageError(f"{BUNDLE} is the name of the host that --bundle makes.", "Choose another.")
    if name in config.hosts:
        hint = f"Choose another name, edit the config, or first run `eskit host remove {name}`."
        raise UsageError(f"There is already a host named {name}.", hint)


def _forget(host: Host) -> None:
    known_clusters.forget(host)
    cache.clear(host)


def _check(host: Host) -> "Checkup":
    from eskit.cluster import checkup  # loads the client library

    if not host.is_capture:
        return checkup.check(host)
    identity = read_identity(open_reader(host))
    detail = f"a read-only capture of {identity.product} {identity.version}, which needs no connection"
    return checkup.Checkup([checkup.Stage("config", "ok", detail)])


def _show_stages(checkup: "Checkup", stream: Any) -> None:
    for stage in checkup.stages:
        # The error that follows explains a failure.
        detail = "" if stage.status == "failed" else f"{stage.detail} {stage.remedy}"
        line = output.wrap(detail, stream, f"{stage.stage:<12}{stage.status:<9}").rstrip()
        output.write(stream, line, {"failed": "red", "warning": "yellow"}.get(stage.status))
        if stage.status == "failed":
            break


def _idle_allow_entries(host: Host) -> list[str]:
    """A mistyped entry allows nothing, which would otherwise come out only when it is needed."""
    if not host.allow:
        return []
    commands = all_commands()
    changing = {"undo", *(name for name, found in commands.items() if found.risk is not Risk.READ)}
    warnings = []
    for entry in host.allow:
        if entry not in changing:
            hint = did_you_mean(entry, changing, "Entries are whole names, such as snapshot create.")
            why = "It is read-only, and always allowed." if entry in commands else hint
            warnings.append(f"'{entry}' in the allow of host {host.name} names no changing command. {why}")
    return warnings


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        output.remark(f"Warning: {warning}", "yellow")


def _report(options: Options, sentence: str, **result: Any) -> None:
    if options.json:
        output.say_json(result)
    else:
        output.say(inline(sentence))
