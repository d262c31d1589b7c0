"""Whether indices still roll over, move on and get deleted as their policies say."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated

from eskit.base.text import count, shell_line, some
from eskit.base.units import from_millis, show_duration
from eskit.changes.plan import Call
from eskit.cluster.inference.rollover import ALIAS_KEYS, name_obstacle, stream_obstacle
from eskit.cluster.model.ilm import RECENT
from eskit.cluster.model.lifecycle import read_failures, read_stopped, read_system
from eskit.cluster.model.managed import ILM, STREAM, Managed, ManagedIndices
from eskit.cluster.model.stream_lifecycle import read_stream_lifecycle
from eskit.cluster.readers.reader import Reader
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding

System = Annotated[str, read_system]
Stopped = Annotated[str | None, read_stopped]
Failures = Annotated[ManagedIndices, read_failures]

POLICY_KEY = "index.lifecycle.name"
STREAM_RETRIES = 3  # data stream lifecycle tries again at each poll, so one error may be a passing one
FIRST_POLL = timedelta(hours=1)  # by then, a policy that rolls over has tried, and said if it cannot


@check("lifecycle running", {"lifecycle.stopped": "ILM is stopped, or ISM is switched off."})
def lifecycle_running(
    system: System, stopped: Stopped, settings: facts.IndexSettings | None = None
) -> Iterator[Finding]:
    if not stopped:
        return
    managed = [name for name, values in (settings or {}).items() if values.get(POLICY_KEY)]
    yield Finding(
        "lifecycle.stopped",
        "warning",
        f"{system} is stopped: no index is rolled over, moved or deleted",
        f"{stopped}.",
        sorted(managed),
        {"system": system, "status": stopped},
        [Call("lifecycle start")],
        "Someone may have stopped it for maintenance. Once started, it deletes every index that is due: "
        "`eskit index expiring --within 0` lists them.",
        automatic=False,
    )


@check(
    "lifecycle errors",
    {
        "lifecycle.missing-policy": "An index names a policy that does not exist.",
        "lifecycle.error": "An ILM step or ISM action has failed, or keeps failing while the server retries it.",
    },
)
def lifecycle_errors(failures: Failures, now: facts.Now) -> Iterator[Finding]:
    missing: dict[str, list[Managed]] = defaultdict(list)
    for one in failures.indices.values():
        if one.policy_missing:
            missing[one.policy].append(one)
    yield from map(_missing_policy, missing.values())
    yield from _errors([one for one in failures.indices.values() if not one.policy_missing], now)
    if failures.unlisted:
        summary = f"{count(failures.unlisted, 'managed index')} could not be checked"
        yield Finding("lifecycle.error", "unknown", summary, "ISM explains at most 10,000 indices.")


def _read_stream_errors(reader: Reader) -> list[Managed]:
    managed = read_stream_lifecycle(reader)
    if managed.errors_unread:
        raise managed.errors_unread
    return [one for one in managed.indices.values() if one.failed is not False]


@check(
    "stream lifecycle errors",
    {"lifecycle.error": f"Data stream lifecycle has failed, and again on {STREAM_RETRIES} retries."},
)
def stream_lifecycle_errors(
    found: Annotated[list[Managed], _read_stream_errors], now: facts.Now
) -> Iterator[Finding]:
    return _errors([one for one in found if one.retries is None or one.retries >= STREAM_RETRIES], now)


def _errors(found: list[Managed], now: datetime) -> Iterator[Finding]:
    alike: dict[tuple[object, ...], list[Managed]] = defaultdict(list)
    for one in found:
        if one.failed:
            alike[one.system, one.phase, one.action, one.step, one.halted, _generic_message(one)].append(one)
    for group in alike.values():
        yield _stuck(group, now)
    if unknown := [one.index for one in found if one.failed is None]:
        summary = f"The lifecycle of {some(unknown)} could not be checked"
        cause = "The server's explanation leaves them out, or has an unexpected form."
        yield Finding("lifecycle.error", "unknown", summary, cause, unknown)


def _generic_message(one: Managed) -> str:
    """The message without what differs from index to index: its name, and numbers."""
    words = re.findall(r"[^\s\[\]=,:]+", one.message)
    return re.sub(r"\d+", "", " ".join(word for word in words if word != one.index))


def _missing_policy(group: list[Managed]) -> Finding:
    first, names = group[0], [one.index for one in group]
    named_by = f"{POLICY_KEY} = {first.policy} (on the index)" if first.system == ILM else first.message
    return Finding(
        "lifecycle.missing-policy",
        "warning",
        f"Policy {first.policy} does not exist, so nothing rolls over or deletes {some(names)}",
        f"{named_by}, and {first.system} has no policy of that name.",
        names,
        {"system": first.system, "policy": first.policy},
        advice=f"Create policy {first.policy}, or give the indices one from `eskit lifecycle list`. "
        "Either may delete at once those that are past its age.",
        index_settings=[POLICY_KEY],
    )


def _stuck(group: list[Managed], now: datetime) -> Finding:
    first, names = group[0], [one.index for one in group]
    policies = list(dict.fromkeys(one.policy for one in group))
    where = "/".join(dict.fromkeys(filter(None, (first.phase, first.action, first.step))))
    deletes = first.system != STREAM and "delete" in (first.phase, first.action)
    advice = "Remove the cause first, or the step fails again."
    if not first.halted:
        advice = "Remove the cause. The server tries again by itself."
    if deletes:
        advice += " A retry that succeeds deletes the indices."
    elif first.action == "rollover" and "alias" in first.message:
        # The server gives every rollover failure the same type, so only its words tell this one apart.
        advice = (
            "Make the index the write index of the alias that its rollover_alias setting names, or give it a "
            f"policy with no rollover. {'Then retry.' if first.halted else 'The server tries again by itself.'}"
        )
    state = "keeps failing" if first.retrying else "is stuck in an error"
    if where:
        state += f" at {where}"
    owner = "Data stream" if first.system == STREAM else "Policy"
    reason = first.message.rstrip(".") or "the server gives no reason"
    return Finding(
        "lifecycle.error",
        "warning",
        f"{first.system} {state} on {some(names)}",
        f"{owner} {some(policies)}: {reason}.{_last_retry(group, now)}",
        names,
        {"system": first.system, "policies": policies, "failed_step": first.step, "retries": first.retries},
        [Call("lifecycle retry", {"names": names})] if first.halted else [],
        advice,
        automatic=not deletes,
        index_settings=[key for key in ALIAS_KEYS if "rollover_alias" in first.message],
    )


def _last_retry(group: list[Managed], now: datetime) -> str:
    """A waiting step, such as a rollover, keeps its last error after a fix, so say how old that error is."""
    if not group[0].retrying:
        return ""
    retried = f" It was retried {count(max(one.retries or 1 for one in group), 'time')}"
    quiet = min(now - (one.step_since or now) for one in group)
    if quiet < RECENT:
        return f"{retried}."
    return f"{retried}, but not in the last {show_duration(quiet)}, so the cause may be gone."


@check(
    "rollover",
    {
        "lifecycle.rollover-blocked": "An alias cannot roll over: it is missing, its write index has no number, or "
        "the next name is taken. Or no template would make a data stream's next index."
    },
)
def rollover(
    aliases: facts.Aliases,
    settings: facts.IndexSettings,
    now: facts.Now,
    streams: facts.Streams | None = None,
    templates: facts.Templates | None = None,
    failures: Failures | None = None,
) -> Iterator[Finding]:
    reported = failures.indices if failures else {}  # in the server's own words, by `lifecycle_errors`
    streams = streams or {}
    backing = {index for stream in streams.values() for index in stream.members}
    indices_by_alias: dict[tuple[str, str], list[str]] = defaultdict(list)
    for index, values in sorted(settings.items()):
        key = next((key for key in ALIAS_KEYS if values.get(key)), None)
        finished = values.get("index.lifecycle.indexing_complete") == "true"
        detached = key == ALIAS_KEYS[0] and not values.get(POLICY_KEY)
        if key and not (finished or detached or index in backing):
            indices_by_alias[key, values[key]].append(index)
    for (key, name), indices in indices_by_alias.items():
        # An index that has taken the alias's name is a finding of its own.
        if name not in aliases and name not in settings and not any(index in reported for index in indices):
            created = from_millis(settings[indices[-1]].get("index.creation_date")) or now
            unused = failures is not None and now - created > FIRST_POLL
            yield Finding(
                "lifecycle.rollover-blocked",
                "info" if unused else "warning",
                f"{some(indices)} cannot roll over",
                f"{key} = {name} (on the index), and there is no alias of that name.",
                indices,
                {key: name},
                advice=f"Make the newest index the write index of an alias {name}. If the policy has no "
                "rollover, remove the setting.",
                index_settings=[key],
            )
    rollover_aliases = {name for _, name in indices_by_alias}
    for name, alias in aliases.items():
        write_index = alias.write_index if name in rollover_aliases else alias.declared_write_index
        if not write_index or write_index in reported or write_index in backing:
            continue
        why = name_obstacle(write_index, settings.get(write_index, {}), settings)
        # Any alias can have a write index. Only a setting, or the server's own numbering, shows a series.
        if why and (name in rollover_aliases or re.search(r"-0\d{5}$", write_index)):
            line = shell_line("eskit index rollover --new-index NAME-NUMBER", name)
            advice = f"Name the next index once: `{line}`."
            yield _blocked(f"Alias {name}", why, [name, write_index], advice)
    for name, stream in streams.items():
        why = stream_obstacle(stream, templates) if templates is not None else None
        if why and stream.write_index not in reported:
            advice = "Give it a matching index template with a data_stream section and the highest priority."
            yield _blocked(f"Data stream {name}", why, [name, stream.write_index], advice)


def _blocked(what: str, why: str, resources: list[str], advice: str) -> Finding:
    return Finding(
        "lifecycle.rollover-blocked",
        "warning",
        f"{what} cannot roll over, so {resources[1]} grows without limit",
        f"{why[0].upper()}{why[1:]}.",
        resources,
        {"write_index": resources[1]},
        advice=advice,
    )
