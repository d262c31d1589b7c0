"""The plan that makes a cluster's definitions those of some files."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from eskit.base.errors import EskitError, NotAvailable, Refused, UsageError
from eskit.base.sealing import seal
from eskit.base.text import count, some
from eskit.changes.plan import Effect, Impact, Plan, Risk, Step, Target
from eskit.cluster.inference.coverage import backup_note, read_covers
from eskit.cluster.model.definitions import (
    INDEX_TEMPLATE,
    KINDS,
    SETTING,
    Definitions,
    Key,
    is_built_in,
    plural,
    read_definitions,
)
from eskit.cluster.model.settings import read_cluster_settings
from eskit.cluster.readers.reader import Reader
from eskit.cluster.readers.unmasked import unmasked
from eskit.commands.cluster.apply.dependencies import (
    NAMED_BY,
    Bodies,
    collide,
    in_order,
    missing_notes,
    refuse_used,
)
from eskit.commands.cluster.apply.retention import Outlook, outlook
from eskit.commands.cluster.apply.steps import definition_step
from eskit.commands.shared.cluster_settings import cluster_settings_steps
from eskit.commands.shared.definitions.console import Given
from eskit.commands.shared.definitions.differences import differences
from eskit.commands.shared.definitions.folder import Wanted, read_wanted
from eskit.commands.shared.definitions.forms import TEMPLATES
from eskit.commands.shared.definitions.masks import has_mask, with_real_values
from eskit.commands.shared.index_settings import LOCKS
from eskit.commands.shared.selection import target_of
from eskit.registry.declaration import operation
from eskit.registry.parameters import LOCAL_FILE, ONE_OR_MORE


@operation("cluster apply", Risk.MODIFY, example="eskit cluster apply definitions", is_tool=False)
def cluster_apply(
    cluster: Reader,
    path: Annotated[
        Sequence[str], "An exported folder, or console files and their folders.", LOCAL_FILE, ONE_OR_MORE
    ],
    *,
    delete: Annotated[bool, "Also delete the definitions that an exported folder lacks."] = False,
    name: Annotated[str | None, "The name for a body with no request line. Default: its file's."] = None,
) -> Plan:
    """Make templates, pipelines, policies and persistent settings what some files say.

    Each goes in after those that it names, and a failure rolls all back. The plan says which indices a
    changed policy would delete.
    """
    wanted = cluster.as_first_planned("files", lambda: read_wanted(path, name))
    if delete and wanted.whole_kinds is None:
        hint = "Loose files do not say what else should exist. Start from `eskit cluster export`."
        raise UsageError("--delete needs an exported folder.", hint)
    present = read_definitions(unmasked(cluster))
    changes = _changes(cluster, wanted, present)
    extra = [
        key
        for key, body in sorted(present.bodies.items())
        if key[0] in (wanted.whole_kinds or ()) and key not in wanted.given and not is_built_in(key, body)
    ]
    doomed = [key for key in extra if delete and KINDS[key[0]].path]
    changes |= dict.fromkeys(doomed)
    notes = [
        *wanted.notes,
        *_left_alone(wanted, present, [key for key in extra if key not in changes], delete),
    ]
    if not changes:
        return Plan(f"Already so on the cluster: {count(len(wanted.given), 'definition')}.", notes=notes)

    before = present.bodies
    after = {key: body for key, body in (before | changes).items() if body is not None}
    refuse_used(cluster, doomed, after)
    notes += missing_notes([wanted.given[key] for key in changes if key in after], after, present)
    notes += _remarks(cluster, before, changes)
    steps, indices = _steps(cluster, before, changes, notes)
    if doomed:
        _require_all_read(present, doomed)
    # The digest makes the gate notice an edit that comes between the question and the answer.
    targets = [Target(*key, _digest(before.get(key))) for key in sorted(changes)]
    rows = [row for key in sorted(changes) for row in differences(*key, before.get(key), changes[key])]
    diff = [row.difference for row in rows]
    return Plan(_summary(before, changes), [*targets, *indices], steps, notes, rollback=True, diff=diff)


def _changes(cluster: Reader, wanted: Wanted, present: Definitions) -> Bodies:
    """The new body of each definition that differs."""
    changes = {}
    for key, one in wanted.given.items():
        kind = key[0]
        if kind in present.unread:
            error = present.unread[kind]
            message = f"Could not read the {plural(kind)}, so there is no plan for {one.where}."
            raise EskitError(f"{message} {error.message}", error.hint)
        if kind in present.unavailable:
            message = f"{one.where}: host {cluster.host.name} cannot hold {plural(kind)}, having no such API."
            raise NotAvailable(message, "Leave that definition out for this host.")
        before = present.bodies.get(key)
        if differences(*key, before, one.body):
            changes[key] = _body_to_send(one, before)
    return changes


def _body_to_send(one: Given, before: Any) -> Any:
    what = " ".join(one.key)
    if not KINDS[one.key[0]].path:
        hint = "Change it through the plugin's API, and export again."
        raise Refused(f"{one.where}: the {what} differs, and eskit does not write that kind.", hint)
    if one.only_new and before is not None:
        raise Refused(f"{one.where}: it has create=true, and another {what} exists.", "Remove create=true.")
    body = with_real_values(*one.key, one.body, before)
    if has_mask(*one.key, body):
        message = f"{one.where}: the {what} has a masked value (***), and the cluster has none to keep there."
        raise Refused(
            message, "Apply a copy of the file that has the real value, and keep the copy out of git."
        )
    return body


def _require_all_read(present: Definitions, doomed: list[Key]) -> None:
    """A template or a policy that could not be read may use what is to be deleted."""
    for kind, error in present.unread.items():
        for key in doomed:
            if kind in NAMED_BY.get(key[0], ()):
                message = f"Could not read the {plural(kind)}, which may use the {' '.join(key)}."
                raise EskitError(f"{message} {error.message}", "Leave out --delete, or use another account.")


def _left_alone(wanted: Wanted, present: Definitions, extra: list[Key], delete: bool) -> list[str]:
    notes = []
    if extra:
        why = "eskit does not write that kind" if delete else "--delete removes them"
        notes.append(f"Only on the cluster, and kept ({why}): {some(map(' '.join, extra), 10)}.")
    for kind in KINDS if wanted.whole_kinds is not None else ():
        if kind in present.unread:
            notes.append(
                f"Could not read the {plural(kind)}, so none is deleted. {present.unread[kind].message}"
            )
        elif kind not in (wanted.whole_kinds or ()):
            notes.append(f"The export could not read the {plural(kind)}, so none is deleted.")
    return notes


def _remarks(cluster: Reader, before: Bodies, changes: Bodies) -> list[str]:
    notes = []
    managed = [" ".join(key) for key in changes if key in before and is_built_in(key, before[key])]
    if managed:
        notes.append(f"Built in or managed, so its owner may put the old one back: {some(managed, 10)}.")
    if any(kind in TEMPLATES for kind, _ in changes):
        notes.append("Templates shape only the indices that are created afterwards.")
    for kind, name in changes:
        if kind == SETTING and name in read_cluster_settings(cluster).transient:
            notes.append(
                f"A transient value hides {name}. `eskit cluster set --layer transient` can reset it."
            )
    return notes


def _steps(
    cluster: Reader, before: Bodies, changes: Bodies, notes: list[str]
) -> tuple[list[Step], list[Target]]:
    """The steps in order, and the indices that policies would then delete. What loses data comes late."""
    puts = in_order((key for key in changes if key[0] != SETTING and changes[key] is not None), changes)
    deletes = in_order((key for key in changes if key[0] != SETTING and changes[key] is None), before)[::-1]
    harmless: list[Step] = []
    costly: list[Step] = []
    indices = []
    for key in puts:
        for old in [one for one in deletes if one[0] == key[0] == INDEX_TEMPLATE]:
            if collide(before[old], changes[key]):
                deletes.remove(old)
                harmless.append(_delete_step(old, before[old]))
                notes.append(
                    f"{old[1]} must go before {key[1]} can come. An index made in between gets neither."
                )
        step, ahead = _put_step(cluster, key, before.get(key), changes[key])
        (costly if step.loses else harmless).append(step)
        indices += [target_of(index, backup_note(cluster, index.name)) for index in ahead.indices]
        notes += ahead.notes
    values = {name: value for (kind, name), value in changes.items() if kind == SETTING}
    locks = {name: value for name, value in values.items() if name.endswith(LOCKS) and value == "true"}
    first = _setting_steps(cluster, {name: values[name] for name in values if name not in locks})
    removals = [_delete_step(key, before[key]) for key in deletes]
    return [*first, *harmless, *costly, *removals, *_setting_steps(cluster, locks)], indices


def _put_step(cluster: Reader, key: Key, before: Any, after: Any) -> tuple[Step, Outlook]:
    try:
        ahead = outlook(cluster, *key, before, after)
    except EskitError as error:
        loses = f"whatever the {' '.join(key)} then deletes, which is unknown. {error.message}"
        return replace(definition_step(key, before, after, None), loses=loses), Outlook()
    step = replace(definition_step(key, before, after, ahead.due), loses=ahead.loses)
    if ahead.indices:
        saved = [name for name in ahead.due if read_covers(cluster)[name].backed_up]
        step = replace(step, impacts=[Impact(Effect.DELETED, ahead.due)], saved=saved)
    return step, ahead


def _delete_step(key: Key, before: Any) -> Step:
    loses = f"the {' '.join(key)}. `eskit undo` puts it back."
    return replace(definition_step(key, before, None, []), loses=loses)


def _setting_steps(cluster: Reader, values: dict[str, Any]) -> list[Step]:
    """Their guards hold the previous values, so `resume` may send one that never arrived."""
    steps = cluster_settings_steps(cluster, values, "persistent") if values else []
    return [replace(step, repeatable=True) for step in steps]


def _digest(body: Any) -> str | None:
    """Of the sealed form, so that no secret can be guessed from it."""
    if not isinstance(body, dict):  # a setting's step has its previous value
        return None
    return hashlib.sha256(json.dumps(seal(body), sort_keys=True).encode()).hexdigest()[:16]


def _summary(before: Bodies, changes: Bodies) -> str:
    verbs = Counter(
        "delete" if body is None else "replace" if key in before else "create"
        for key, body in changes.items()
    )
    parts = [f"{verb} {verbs[verb]:,}" for verb in ("create", "replace", "delete") if verbs[verb]]
    return f"Apply definitions: {', '.join(parts)}"
