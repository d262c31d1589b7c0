"""Messages by pattern, and deprecations by their text."""

from typing import NamedTuple

from eskit.logs.events import Message
from eskit.logs.groups import Group, Groups
from eskit.logs.slow import client_name
from eskit.logs.wording import pattern_of

_GRAVITY = {"FATAL": 4, "ERROR": 3, "CRITICAL": 3, "WARN": 2, "DEPRECATION": 2, "INFO": 1}


class Pattern(NamedTuple):
    level: str
    logger: str
    text: str
    error_type: str


class MessageTally:
    def __init__(self) -> None:
        self.messages: Groups[Pattern] = Groups(_by_gravity)
        self.deprecations: Groups[Pattern] = Groups(_by_gravity)

    def add(self, message: Message) -> None:
        if message.is_deprecation:  # its brackets name what is deprecated, so they are kept
            group = self.deprecations[Pattern(message.level, "", message.text, "")]
        else:
            error_type = message.error.partition(":")[0]
            group = self.messages[
                Pattern(message.level, message.logger, pattern_of(message.text), error_type)
            ]
        if not group.count:
            group.example = message.text
            group.cause = message.root_cause or message.error
        elif message.text != group.example:
            group.varies = True
        group.add(message.at, message.node)
        group.clients.add(client_name(message.client))


def _by_gravity(pattern: Pattern, group: Group) -> tuple[int, int]:
    return _GRAVITY.get(pattern.level, 0), group.count
