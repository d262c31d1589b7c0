"""The indices that a host's config says never to destroy."""

from collections.abc import Iterable, Iterator

from eskit.base.errors import Refused
from eskit.base.text import matcher, shell_word
from eskit.cluster.model.indices import read_groups
from eskit.cluster.model.templates import stream_or_own_name
from eskit.cluster.readers.reader import Reader


def refuse_kept(cluster: Reader, names: Iterable[str], verb: str) -> None:
    for name, why in kept_among(cluster, names):
        hint = f"Add --exclude {shell_word(name)}, or take it off `keep` in the config."
        raise Refused(f"Will not {verb} {name}: {why}.", hint)


def kept_among(cluster: Reader, names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each with why. The `keep` list covers an index by its own name, or that of its data stream or an alias."""
    if not cluster.host.keep or not (names := list(names)):
        return
    groups = read_groups(cluster)
    for pattern in cluster.host.keep:
        matches = matcher([pattern]).match
        through = {index: group for group, members in groups.items() if matches(group) for index in members}
        why = f"host {cluster.host.name} has '{pattern}' in its keep list"
        for name in names:
            if matches(name) or matches(stream_or_own_name(name)):
                yield name, why
            elif name in through:
                yield name, f"{why}, and the index is behind {through[name]}"
