"""The indices that a host's config says never to destroy."""

from collections.abc import Iterable

from eskit.base.errors import Refused
from eskit.base.text import matcher, shell_word
from eskit.cluster.model.indices import read_groups
from eskit.cluster.model.templates import stream_or_own_name
from eskit.cluster.readers.reader import Reader


def refuse_kept(cluster: Reader, names: Iterable[str], verb: str) -> None:
    """The host's `keep` list covers an index by its own name, or by that of its data stream or an alias."""
    if not cluster.host.keep or not (names := list(names)):
        return
    groups = read_groups(cluster)
    for pattern in cluster.host.keep:
        matches = matcher([pattern]).match
        through = {index: group for group, members in groups.items() if matches(group) for index in members}
        for name in names:
            by_name = matches(name) or matches(stream_or_own_name(name))
            if by_name or name in through:
                message = f"Will not {verb} {name}: host {cluster.host.name} has '{pattern}' in its keep list"
                message += "." if by_name else f", and the index is behind {through[name]}."
                raise Refused(
                    message, f"Add --exclude {shell_word(name)}, or take it off `keep` in the config."
                )
