"""Changing the mapping of an index that stays."""

from dataclasses import replace
from typing import Any

from eskit.base.sealing import seal, unseal
from eskit.base.text import some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Check, Step
from eskit.cluster.model.contents import read_definition
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, path
from eskit.commands.index.migrate.way import why_mapping_needs_copy
from eskit.commands.index.migrate.wish import Wish
from eskit.commands.shared.copies.mapping_diff import Mapping, mapping_entries


def mapping_step(wish: Wish, index: str, guard: Check) -> Step:
    step = _step(index, wish.old_mapping, wish.mapping, guard)
    if why_mapping_needs_copy(wish.mapping, wish.old_mapping, wish.old_settings):
        return step
    return replace(step, undo=_step(index, wish.mapping, wish.old_mapping, guard))


def _step(index: str, old: Mapping, new: Mapping, guard: Check) -> Step:
    before, after = dict(mapping_entries(old)), dict(mapping_entries(new))
    changed = sorted(key for key in before.keys() | after.keys() if before.get(key) != after.get(key))
    entries = [[kind, name, before.get((kind, name)), after.get((kind, name))] for kind, name in changed]
    body = _changed_part(old, new)
    # The server keeps whatever a request leaves out.
    emptied: dict[str, Any] = {"_meta": {}, "dynamic_templates": []}
    body |= {key: empty for key, empty in emptied.items() if key in old and key not in new}
    for section in old.keys() & {"runtime", "derived"}:
        body[section] = dict.fromkeys(old[section]) | new.get(section, {})
    return Step(
        f"Change {some(name for _, name in changed)} in the mapping of {index}",
        Request("PUT", path("/{}/_mapping", index), seal(body)),
        expect(is_mapped, index=index, entries=seal(entries)),
        guard=guard,
    )


def _changed_part(old: Mapping, new: Mapping) -> Mapping:
    part = {key: value for key, value in new.items() if key != "properties"}
    old_fields = old.get("properties", {})
    for name, field in new.get("properties", {}).items():
        if field != old_fields.get(name):
            is_both = isinstance(field, dict) and name in old_fields
            part.setdefault("properties", {})[name] = (
                _changed_part(old_fields[name], field) if is_both else field
            )
    return part


@condition("migrate.mapped")
def is_mapped(reader: Reader, reply: Reply, index: str, entries: list[list[Any]]) -> Verdict:
    """The server rewrites what it is given, as by leaving out defaults. So each entry must have left its old state."""
    _, mapping = read_definition(reader, index)
    found = dict(mapping_entries(mapping))
    for kind, name, before, after in unseal(entries):
        now = found.get((kind, name))
        types = [one.get("type") for one in (now, after) if isinstance(one, dict)]
        if now != after and (now == before or now is None or after is None or len(set(types)) > 1):
            return Verdict("absent", f"The {kind} {name} of {index} is not as planned.")
    return Verdict("done")
