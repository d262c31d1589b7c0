"""Counting events by a key, in bounded memory."""

from collections.abc import Callable, Hashable, Iterable
from datetime import UTC, datetime
from typing import Generic, TypeVar

from eskit.logs.limits import MOST_GROUPS, MOST_NAMES

Key = TypeVar("Key", bound=Hashable)


class Group:
    def __init__(self) -> None:
        self.count = 0
        self.total_ms = 0
        self.max_ms = 0
        self.first = datetime.max.replace(tzinfo=UTC)
        self.last = datetime.min.replace(tzinfo=UTC)
        self.nodes = Names()
        self.indices = Names()
        self.clients = Names()
        self.example = ""
        self.cause = ""
        self.varies = False  # whether its messages differ

    @property
    def mean_ms(self) -> float:
        return self.total_ms / self.count

    def add(self, at: datetime, node: str, took_ms: int = 0) -> None:
        self.count += 1
        self.total_ms += took_ms
        if took_ms > self.max_ms:
            self.max_ms = took_ms
        if at < self.first:
            self.first = at
        if at > self.last:
            self.last = at
        self.nodes.add(node)

    def absorb(self, other: "Group") -> None:
        self.count += other.count
        self.total_ms += other.total_ms
        self.max_ms = max(self.max_ms, other.max_ms)
        self.first = min(self.first, other.first)
        self.last = max(self.last, other.last)
        self.nodes.absorb(other.nodes)
        self.indices.absorb(other.indices)
        self.clients.absorb(other.clients)


class Names(dict[str, int]):
    """The heaviest few. When it is full, a new name takes the place of the lightest."""

    def add(self, name: str, weight: int = 1) -> None:
        if name in self:
            self[name] += weight
        elif name:
            if len(self) >= MOST_NAMES:
                del self[min(self, key=self.__getitem__)]
            self[name] = weight

    def absorb(self, other: "Names") -> None:
        for name, weight in other.items():
            self.add(name, weight)

    def ranked(self) -> list[str]:
        return sorted(self, key=lambda name: (-self[name], name))


class Groups(dict[Key, Group], Generic[Key]):
    """When it is full, the lighter half is folded into `rest`, so the sums stay true."""

    def __init__(self, weight: Callable[[Key, Group], tuple[int, int]]) -> None:
        super().__init__()
        self.rest = Group()
        self._weight = weight

    def __missing__(self, key: Key) -> Group:
        if len(self) >= MOST_GROUPS:
            for light, _ in self.ranked()[MOST_GROUPS // 2 :]:
                self.rest.absorb(self.pop(light))
        self[key] = Group()
        return self[key]

    def ranked(self) -> list[tuple[Key, Group]]:
        return sorted(self.items(), key=lambda pair: self._weight(*pair), reverse=True)


def merged(groups: Iterable[Group]) -> Group:
    whole = Group()
    for group in groups:
        whole.absorb(group)
    return whole
