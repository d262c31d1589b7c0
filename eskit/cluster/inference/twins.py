"""Indices behind one alias that may hold the same documents, as far as their names and counts say."""

import re
from collections import defaultdict
from dataclasses import dataclass

from eskit.cluster.inference.families import build_of, by_age
from eskit.cluster.inference.usage import ROLLED
from eskit.cluster.model.indices import Alias, Index, read_aliases, read_indices
from eskit.cluster.readers.reader import Reader, parser

FEW_BUILDS = 3  # more indices that differ only in a number are slices of the data, unless alike in size
MOST_BUILDS, ALIKE = 30, 0.9


@dataclass(frozen=True)
class Twins:
    alias: Alias
    older: list[Index]
    newer: Index
    named_as_builds: bool  # otherwise they differ only in a number, as slices do too

    @property
    def pair(self) -> str:
        """The two whose values are compared."""
        return f"{self.older[-1].name},{self.newer.name}"


@parser
def read_twins(reader: Reader) -> list[Twins]:
    indices = read_indices(reader)
    found = []
    for alias in read_aliases(reader).values():
        members = [indices[name] for name in alias.members if name in indices]
        members = [index for index in members if index.docs and not index.hidden]
        builds = defaultdict(list)
        for index in sorted(members, key=by_age):
            builds[build_of(index.name), str(alias.members[index.name].get("filter"))].append(index)
        found += [Twins(alias, same[:-1], same[-1], True) for same in builds.values() if len(same) > 1]
        if len(builds) == len(members) and _differ_in_a_number(alias, members):
            *older, newer = sorted(members, key=by_age)
            found.append(Twins(alias, older, newer, False))
    return found


def _differ_in_a_number(alias: Alias, members: list[Index]) -> bool:
    if not 1 < len(members) <= MOST_BUILDS or any("filter" in one for one in alias.members.values()):
        return False
    docs = [index.docs or 0 for index in members]
    if len(members) > FEW_BUILDS and min(docs) < ALIKE * max(docs):
        return False
    if alias.declared_write_index and all(ROLLED.fullmatch(index.name) for index in members):
        return False
    return len({re.sub(r"[-_.\d]+$", "", index.name) for index in members}) == 1
