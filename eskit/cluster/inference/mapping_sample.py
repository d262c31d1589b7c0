"""The mappings that a report compares. They are costly to read, so a large cluster gives a sample."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from eskit.base.errors import EskitError
from eskit.cluster.inference.families import Family, by_age, read_families
from eskit.cluster.model.fields import Mapping, parse_mappings
from eskit.cluster.model.mappings import names_in_use
from eskit.cluster.model.settings import read_index_settings
from eskit.cluster.readers.reader import NotCollected, Reader, parser
from eskit.cluster.requests import batches

MOST_SAMPLED, MOST_REQUESTS = 240, 3  # on top of the indices in use
FIRST_OF_EACH, MOST_OF_EACH = 4, 40


@dataclass(frozen=True)
class MappingSample:
    by_index: dict[str, Mapping]

    def of(self, family: Family) -> dict[str, Mapping]:
        """Oldest first."""
        return {one.name: self.by_index[one.name] for one in family.members if one.name in self.by_index}


def _spread(size: int) -> Iterator[int]:
    """Places in a family, the most telling first: the newest two, the oldest, then ever finer steps."""
    yield from (size - 1, size - 2, 0)
    step = size // 2
    while step:
        yield from range(size - 1, 0, -step)[:MOST_OF_EACH]
        step //= 2


def choose(families: list[Family]) -> list[str]:
    """A few of each family, the most recently extended first, and then more of each in turn."""
    picks = []
    compared = [family for family in families if len(family.members) > 1]
    for family in sorted(compared, key=lambda one: by_age(one.newest), reverse=True)[:MOST_SAMPLED]:
        places = list(dict.fromkeys(_spread(len(family.members))))[:MOST_OF_EACH]
        picks.append([family.members[place].name for place in places])
    names = [name for own in picks for name in own[:FIRST_OF_EACH]]
    for turn in range(FIRST_OF_EACH, MOST_OF_EACH):
        names += [own[turn] for own in picks if turn < len(own)]
    return list(dict.fromkeys(names))


@parser
def read_mapping_sample(reader: Reader) -> MappingSample:
    settings = read_index_settings(reader)
    in_use = names_in_use(reader)
    wanted = [
        name
        for name in choose(read_families(reader))
        if name not in in_use and settings.get(name, {}).get("index.blocks.metadata") != "true"
    ]
    reply: dict[str, Any] = {}
    failure = None
    for names in filter(None, [in_use, *islice(batches(wanted[:MOST_SAMPLED]), MOST_REQUESTS)]):
        try:
            reply |= reader.get("mappings", ",".join(names))
        except EskitError as error:
            if reader.live:
                raise
            failure = error  # a capture holds what the eskit that made it asked for
    if failure and not reply:
        raise NotCollected(failure.message)
    return MappingSample(parse_mappings(reply))
