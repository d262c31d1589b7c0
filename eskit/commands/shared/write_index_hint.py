"""What to do about a write index that is in the way of a change."""

import re
from itertools import count

from eskit.base.text import shell_line, shell_word
from eskit.cluster.inference.rollover import name_obstacle
from eskit.cluster.model.indices import Index, read_aliases, read_indices
from eskit.cluster.readers.reader import Reader


def write_index_hint(cluster: Reader, index: Index, writer: str) -> str:
    """`writer` is the alias or data stream that writes to it."""
    exclude = f"--exclude {shell_word(index.name)}"
    if index.system:
        return f"It is a system index, which the server manages. Add {exclude}."
    hint = f"Roll over first (`{_rollover_line(cluster, index, writer)}`), or add {exclude}."
    if index.health == "red":
        return f"{hint} It is red: `eskit health report` says how to get its data back."
    return hint


def _rollover_line(cluster: Reader, index: Index, writer: str) -> str:
    """The server names the next index only if this one is numbered, and that number is free."""
    taken = {*read_indices(cluster), *read_aliases(cluster)}
    if writer not in read_aliases(cluster) or not name_obstacle(index.name, {}, taken):
        return shell_line("eskit index rollover", writer)
    numbered = re.fullmatch(r"(.+)-(\d+)", index.name)
    stem, last = (numbered[1], int(numbered[2])) if numbered else (index.name, 1)
    names = (f"{stem}-{number:06}" for number in count(last + 1))
    free = next(name for name in names if name not in taken)
    return shell_line(f"eskit index rollover --new-index {shell_word(free)}", writer)
