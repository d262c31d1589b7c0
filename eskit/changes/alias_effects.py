"""What a plan's steps do to the clients that reach its indices through an alias."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from eskit.base.text import some
from eskit.changes.plan import Effect, Step
from eskit.cluster.model.indices import Alias, read_aliases
from eskit.cluster.readers.reader import Reader, optional

MOST_NAMED = 20
_CREATES = "a writer that still uses the name would create an index of that name"
# Each sentence has the aliases to which it applies, then the indices that cause it.
_GONE = (
    "These aliases point at nothing else, and will go too: {aliases}. "
    f"Searches through them fail, and {_CREATES}. Stop the writers, or move the aliases first."
)
_NO_WRITE_INDEX = "These aliases lose their write index, so writes through them fail: {aliases}."
_NEW_WRITE_INDEX = "These aliases are left with one index, which then takes their writes: {aliases}."
_NARROWER = "Searches through these aliases will no longer cover {indices}: {aliases}."
_MISSING = f"These aliases are missing until {{indices}} is back, and meanwhile {_CREATES}: {{aliases}}."
_MAY_GO = f"These aliases go unless the snapshot has them on {{indices}}, and then {_CREATES}: {{aliases}}."
_NARROWER_MEANWHILE = "Until {indices} is back, these aliases lack it, for searches and writes: {aliases}."
_MAY_NARROW = "These aliases lose {indices}, unless the snapshot has them on it: {aliases}."
_CLOSED = "While {indices} is closed, searches through these aliases fail: {aliases}."
_UNREADABLE = "While reads of {indices} are blocked, searches through these aliases fail: {aliases}."
_UNWRITABLE = "Writes through these aliases go to {indices}, and will fail: {aliases}."
_REMOVED = f"{{aliases}} will be gone: searches through it fail, and {_CREATES}."


@dataclass(frozen=True)
class AliasEffects:
    notes: list[str]
    losses: list[str]


def alias_effects(cluster: Reader, steps: Sequence[Step]) -> AliasEffects:
    """Going by the aliases as they are now, so that it is as true of an undo or a resumed job."""
    affected: dict[Effect, set[str]] = defaultdict(set)
    for step in steps:
        for impact in step.impacts:
            affected[impact.effect].update(impact.names)
    notes = [_REMOVED.format(aliases=name) for name in sorted(affected.pop(Effect.ALIAS_REMOVED, ()))]
    if not affected:
        return AliasEffects(notes, [])
    aliases: dict[str, list[str]] = defaultdict(list)
    causes: dict[str, set[str]] = defaultdict(set)
    for alias in (optional(read_aliases, cluster) or {}).values():
        for effect, names in affected.items():
            for sentence, indices in _consequences(alias, effect, alias.members.keys() & names):
                if alias.name not in aliases[sentence][-1:]:
                    aliases[sentence].append(alias.name)
                causes[sentence] |= indices
    losses: list[str] = []
    for sentence, found in aliases.items():
        text = sentence.format(aliases=some(found, MOST_NAMED), indices=some(sorted(causes[sentence])))
        (losses if sentence == _GONE else notes).append(text)
    return AliasEffects(notes, losses)


def _consequences(alias: Alias, effect: Effect, hit: set[str]) -> Iterator[tuple[str, set[str]]]:
    if not hit:
        return
    rest = {name: member for name, member in alias.members.items() if name not in hit}
    written = hit & {alias.write_index}
    if effect is Effect.DELETED:
        yield from ((sentence, hit) for sentence in _after_delete(alias, Alias(alias.name, rest)))
    elif effect is Effect.RECREATED:
        yield _NARROWER_MEANWHILE if rest else _MISSING, hit
    elif effect is Effect.ALIASES_REPLACED:
        yield _MAY_NARROW if rest else _MAY_GO, hit
    elif effect is Effect.CLOSED:
        yield _CLOSED, hit
    elif effect is Effect.UNREADABLE:
        yield _UNREADABLE, hit
    if written and effect in (Effect.CLOSED, Effect.UNWRITABLE):
        yield _UNWRITABLE, written


def _after_delete(before: Alias, after: Alias) -> list[str]:
    if not after.members:
        return [_GONE]
    if after.write_index == before.write_index:
        return [_NARROWER]
    return [_NARROWER, _NEW_WRITE_INDEX if after.write_index else _NO_WRITE_INDEX]
