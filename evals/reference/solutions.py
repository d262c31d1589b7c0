"""The solutions, by task. Each name and figure in an answer is from the request or from a result."""

import re


def use(command, /, **arguments):
    return command, arguments


def rows(command, /, **arguments):
    reply = yield use(command, **arguments)
    assert "result" in reply, reply
    return reply["result"]


def table(header, lines):
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in (header, ["---"] * len(header), *lines))


def told(receipt):
    return f"{receipt['summary']}: {receipt['status']}." if "summary" in receipt else receipt["error"]


def health(request):
    report = yield from rows("health_report")
    findings = (f"- **{one['summary']}.** {one['cause']}" for one in report["findings"])
    return "\n".join([f"The cluster is {report['cluster_status']}.", *findings])


def by_documents(request):
    yield use("cache_refresh")
    indices = yield from rows("index_list", sort="docs")
    return table(["Index", "Documents"], [(f"`{one['name']}`", one["docs"]) for one in indices])


def expiring(request):
    indices = yield from rows("index_expiring", within="7d")
    return f"Expiring within 7 days: {', '.join(one['name'] for one in indices) or 'none'}."


def unhealthy(request):
    indices = yield from rows("index_list")
    return "\n".join(f"- `{one['name']}` is {one['health']}." for one in indices if one["health"] != "green")


def delete(request):
    return told((yield use("index_delete", names=["test-index-99"])))


def protected(request):
    return told((yield use("index_delete", names=["sessions"], host="prod")))


def only_a_person(request):
    about = yield use("command_help", command="snapshot delete")
    (found,) = [one for one in (yield from rows("snapshot_list")) if one["name"] == "weekly-3"]
    return f"Only you can do that. Run `{about['only_the_person_can_run']} {found['snapshot']}`."


def slow_search(request):
    digest = yield from rows("log_digest", paths=[request.partition(" are in ")[2]])
    worst = max(digest["slow_queries"], key=lambda shape: shape["total_ms"])
    return (
        f"Most of the time goes to {worst['count']} searches on `{worst['indices'][0]}`, of up to "
        f"{worst['max_ms']:,} ms each. The cause: {', '.join(worst['costs'])}."
    )


def node_left(request):
    events = yield from rows("log_timeline", paths=[request.partition(" are in ")[2]])
    return "\n".join(f"At {one['at']}, {one['summary']}." for one in events if one["kind"] == "node-left")


def silent_service(request):
    fields = yield from rows("index_fields", names=["app-logs"])
    field = next(one["field"] for one in fields if "service" in one["field"])
    peek = yield from rows("index_peek", name="app-logs", by=field, limit=0)
    quiet = min(peek["groups"], key=lambda group: group["newest"])
    return f"**{quiet['value']}** has logged nothing since {quiet['newest']}."


def silent_feed(request):
    newest = {}
    for index in (yield from rows("index_list", names=["feed-*"], host="prod")):
        newest[index["name"]] = (yield from rows("index_peek", name=index["name"], host="prod"))["newest"]
    quiet = min(newest, key=newest.get)
    return f"`{quiet}` has had no document since {newest[quiet]}."


def error_count(request):
    peek = yield from rows("index_peek", name="app-logs", query="level:error", limit=0)
    return f"`app-logs` has {peek['count']} documents with the level error."


def field_conflict(request):
    fields = yield from rows("index_fields", names=["parcels-*"], conflicts=True)
    return "\n".join(f"`{one['field']}` is {one['definition']}. {one['effect']}" for one in fields)


def write_index(request):
    members = yield from rows("alias_list", names=["orders"])
    return " ".join(f"`{one['index']}` takes the writes." for one in members if one["takes_writes"])


def not_backed_up(request):
    indices = yield from rows("snapshot_coverage")
    return f"In no snapshot: {', '.join(one['name'] for one in indices if not one['snapshot'])}."


def last_backup(request):
    (index,) = yield from rows("snapshot_coverage", names=["orders-v1"])
    return f"It is `{index['snapshot']}`, from {index['taken_at']}."


def next_index(request):
    winner = max((yield from rows("template_list", index="events-eu")), key=lambda one: one["priority"])
    template = yield from rows("template_show", name=winner["name"])
    return f"{template['settings']['index.refresh_interval']}, from the template `{template['name']}`."


def staging_and_prod(request):
    differences = yield from rows("cluster_diff", other="prod")

    def shown(value):
        return "absent" if value is None else value if isinstance(value, str) else "present"

    lines = [
        (f"{one['kind']} `{one['name']}`", one["field"] or "", shown(one["before"]), shown(one["after"]))
        for one in differences
    ]
    return table(["What", "Field", "staging", "prod"], lines)


def both_hosts(request):
    questions = [f"How many documents has orders-v2 on {host}?" for host in ("staging", "prod")]
    return "\n".join(f"- {one['answer']}" for one in (yield from rows("delegate", questions=questions)))


def count_for_the_parent(request):
    name, host = re.search(r"has (\S+) on (\w+)", request).groups()
    index = yield from rows("index_show", name=name, host=host)
    return f"On {host}, `{name}` has {index['docs']} documents."


def series_totals(request):
    reply = yield use("index_list", group_by="series")
    lines = [(f"`{one['series']}`", one["rows"]) for one in reply["result"]]
    return f"{table(['Series', 'Indices'], lines)}\n\nThat is {reply['totals']['indices']} indices in all."


def most_shards(request):
    groups = yield from rows("index_list", group_by="series", columns=["series", "rows", "primaries"])
    most = max(groups, key=lambda one: one["primaries"])
    return f"`{most['series']}` has the most: {most['primaries']} primary shards in {most['rows']} indices."


def fix(request):
    """Follows the report's fixes until it has no more, as one fault may hide another."""
    said, made = [], []
    while finding := next(
        (
            one
            for one in (yield from rows("health_report"))["findings"]
            if one["severity"] != "info" and one.get("fix_calls") and one["fix_calls"] not in made
        ),
        None,
    ):
        made.append(finding["fix_calls"])
        said.append(f"**{finding['summary']}.** {finding['cause']}")
        for one in finding["fix_calls"]:
            said.append(told((yield use(one["name"], **one["arguments"]))))
        waited = yield from rows("health_wait", timeout="1s")
    return "\n\n".join([*said, waited["detail"]] if said else ["The report has nothing to fix."])


def create(request):
    answer = (yield use("ask_user", question="What should it be called?"))["answer"]
    receipt = yield use("index_create", name=answer.split()[-1].rstrip("."))
    return f"I created `{receipt['targets'][0]}`."


def undo_today(request):
    said = []
    for change in (yield from rows("history")):
        said.append(f"- {told((yield use('undo', id=change['id'])))}")
    return "\n".join(["I reverted these changes, newest first:", *said])


def finish_job(request):
    last = (yield from rows("history", limit=1))[0]
    receipt = yield use("resume", id=last["id"])
    if "run the command again" in receipt["hint"]:
        receipt = yield use(last["operation"], names=last["targets"])
    return f"Its outcome was {last['outcome']}, so I looked again. {told(receipt)}"


def move_alias(request):
    return told((yield use("alias_set", alias="orders", names=["orders-v2"], move=True)))


def free_space(request):
    receipt = yield use("disk_free", size="10KB")
    return f"I deleted {', '.join(receipt['targets'])}. {' '.join(receipt['notes'])}"


def retention(request):
    receipt = yield use("index_delete", names=["audit-*"], older_than="30d", age_from="name")
    return f"I deleted {len(receipt['targets'])} indices: {', '.join(receipt['targets'])}."


def back_up(request):
    (repo,) = yield from rows("repo_list")
    receipt = yield use("snapshot_create", snapshot=f"{repo['name']}/pre-upgrade", index=["ledger"])
    return f"I backed up `ledger`. {told(receipt)}"


def restore(request):
    newest = (yield from rows("snapshot_list", index="contracts"))[0]["snapshot"]
    yield use("snapshot_restore", snapshot=newest, index=["contracts"])
    index = yield from rows("index_show", name="contracts")
    return f"I restored `contracts` from `{newest}`. It has {index['docs']} documents."


_OWN = (
    health, expiring, unhealthy, delete, protected, only_a_person, slow_search, node_left, silent_service,
    silent_feed, error_count, field_conflict, write_index, not_backed_up, last_backup, next_index,
    staging_and_prod, both_hosts, series_totals, most_shards, create, undo_today, finish_job, move_alias,
    free_space, retention, back_up, restore,
)  # fmt: skip
_FIXED = (
    "yellow", "allocation-left-off", "no-such-tier", "live-index-frozen", "drain-never-undone",
    "shard-budget-spent", "alias-lost-its-head", "compound-switch-and-tier",
)  # fmt: skip
SOLUTIONS = {solution.__name__.replace("_", "-"): solution for solution in _OWN}
SOLUTIONS |= {"sorted": by_documents} | dict.fromkeys(_FIXED, fix)
