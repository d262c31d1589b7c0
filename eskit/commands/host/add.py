"""`eskit host add`."""

import sys
from typing import Annotated

from eskit.base.errors import UsageError
from eskit.changes.plan import Risk
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import BUNDLE, Options
from eskit.cli.interactive.host_setup import Setup, after_failure, ask, table_for
from eskit.cli.interactive.hosts import check_host, forget_host, named_host, report_result, show_stages
from eskit.cli.render import output
from eskit.cluster.readers import known_clusters
from eskit.config import DEMO, Config
from eskit.config.editing import editing, title_of
from eskit.config.loading import check_host_name, config_path, validate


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
    name = named_host(name, options) or ask("The host's name", "Give it: eskit host add NAME --url URL")
    _require_free(name, config)
    table = table_for(setup)
    checkup = None
    while True:
        host = validate({"hosts": {name: table}}, path).hosts[name]
        if no_check:
            break
        checkup = check_host(host)
        show_stages(checkup, sys.stderr)
        if checkup.reached or checkup.error is None:
            break
        failed = next(stage.stage for stage in checkup.stages if stage.status == "failed")
        more = after_failure(host, failed, checkup.error, table)
        if not more:
            checkup.error.hint += " Nothing was saved; --no-check saves a host untested."
            raise checkup.error
        table |= more
    with editing(path) as draft:
        _require_free(name, draft.before)
        # A lone host is the default implicitly, so name it before a second host is added.
        if draft.before.default_host is None and len(draft.before.hosts) < 2:
            draft.set_default(next(iter(draft.before.hosts), name))
        draft.add_host(name, table)
    forget_host(host)
    if checkup and checkup.identity:
        known_clusters.trust(host, checkup.identity)
    if checkup and checkup.error:
        output.remark(f"Warning: {checkup.error.message} {checkup.error.hint}", "yellow")
    default = draft.meant.get("default_host") == name
    said = f"Added host {name} to {path}"
    said += ", untested." if no_check else "."
    if default:
        said += " It is the default."
    report_result(
        options, said, name=name, config=str(path), default=default, protected=True, checked=not no_check
    )
    output.remark(f"It is protected, so eskit will change nothing there. Under {title_of(name)}, add either:")
    output.tell(
        '  allow = ["snapshot create"]   # these changes only\n  protected = false             # all of them'
    )


def _require_free(name: str, config: Config) -> None:
    check_host_name(name)
    if name == DEMO:
        raise UsageError(f"{DEMO} is the name of the built-in sample host.", "Choose another.")
    if name == BUNDLE:  # or the fixes printed from any bundle would be aimed at this host
        raise UsageError(f"{BUNDLE} is the name of the host that --bundle makes.", "Choose another.")
    if name in config.hosts:
        hint = f"Choose another name, edit the config, or first run `eskit host remove {name}`."
        raise UsageError(f"There is already a host named {name}.", hint)
