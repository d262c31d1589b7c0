"""The files and folders that the person has named. A model reads no others."""

import os
import re
from pathlib import Path

from eskit.base.errors import Refused

_QUOTED = re.compile(r"""(?<!\w)(["'`])(.+?)\1""")
# With a slash or a suffix, and a letter: `logs` and the slash in "read / write" are no paths.
_LOOKS_LIKE_A_PATH = re.compile(r"(?=.*\w)(?:.*/.*|.+\.\w+)")
_PUNCTUATION = "\"'`()[]<>,;:!?"


class GivenPaths:
    def __init__(self) -> None:
        self._texts: list[str] = []

    def hear(self, text: str) -> None:
        """Only what the person typed: never piped text, a result or a model's words."""
        self._texts.append(text)

    def has(self, path: str) -> bool:
        """Whether it was named, or lies in a folder that was."""
        if "\0" in path:
            return False
        return any(_real(path).is_relative_to(_real(word)) for word in self._words(path))

    def require(self, path: str) -> str:
        if not self.has(path):
            message = f"The person has not given the path '{path}', so it is not read."
            raise Refused(message, "Use a path as they typed it, or ask them for one.")
        return str(_real(path))

    def _words(self, path: str) -> list[str]:
        words = []
        for text in self._texts:
            words += [found[2] for found in _QUOTED.finditer(text)]
            words += [word.rstrip(f"{_PUNCTUATION}.").lstrip(_PUNCTUATION) for word in text.split()]
            if " " in path and re.search(rf"(?<!\S){re.escape(path)}[.,;:!?]*(?!\S)", text):
                words.append(path)
        return [word for word in words if _LOOKS_LIKE_A_PATH.fullmatch(word) and "\0" not in word]


def _real(path: str) -> Path:
    """Unlike pathlib's, these two raise nothing for an unknown user or a loop of links."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
