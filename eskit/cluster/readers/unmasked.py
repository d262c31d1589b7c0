"""Reading values as they really are, in order to write them back."""

from typing import Any

from eskit.cluster.readers.reader import Reader


class UnmaskedReader(Reader):
    """The same look at a cluster, from the same replies, with nothing masked."""

    masks = False

    def __init__(self, reader: Reader) -> None:
        super().__init__(reader.host, reader.now)
        self.live = reader.live
        self.notices = reader.notices
        self.unread = reader.unread
        self._reader = reader

    def get(self, source: str, *arguments: str) -> Any:
        return self._reader.get_unmasked(source, *arguments)


def unmasked(reader: Reader) -> Reader:
    """A reader for any parser. What it gives must pass `sealing.seal` or `secrets.mask` to enter a plan."""
    if not reader.live:
        return reader  # a capture holds only masked values, and is never written to
    return reader.once(UnmaskedReader, lambda: UnmaskedReader(reader))
