"""What bounds the memory and the time that logs can take. docs/limits.md has the table."""

from eskit.base.limits import MB

MOST_FILES = 10_000
LONGEST_LINE = 1_000_000  # characters
MOST_LINES_WITHOUT_EVENT = 100_000  # in a row
MOST_EXPANSION = 500  # real logs unpack to 10 to 50 times their size, and gzip can reach 1,000
ALWAYS_UNPACKED = 64 * MB
LONGEST_TEXT = 2_000  # of a message or a shape
LONGEST_NAME = 255  # of a node, an index, a field or a client
MOST_GROUPS = 1_000  # of each kind
MOST_NAMES = 20  # in a group
MOST_NODES = 1_000
MOST_TWINS = 4_000_000  # JSON events that are remembered, at 12 bytes each
MOST_EPISODES = 20_000
