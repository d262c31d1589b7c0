"""The files of a zip or a folder, read in place."""

import zipfile
import zlib
from pathlib import Path, PurePosixPath

from eskit.errors import EskitError, UsageError
from eskit.units import show_size

LARGEST_MEMBER = 256 * 1024**2
DAMAGE = (OSError, EOFError, RuntimeError, NotImplementedError, zipfile.BadZipFile, zlib.error)


class Members:
    def __init__(self, path: Path, landmarks: tuple[str, ...]) -> None:
        """The top is the folder that holds one of the `landmarks`, however deep an archiver has put it."""
        self.path = path
        self._zip = None if path.is_dir() else zipfile.ZipFile(path)
        if self._zip:
            found = [PurePosixPath(name.replace("\\", "/")) for name in self._zip.namelist()]
            self._names = dict(zip(found, self._zip.namelist(), strict=True))
        else:
            here = (
                file for depth in ("", "*/", "*/*/") for name in landmarks for file in path.glob(depth + name)
            )
            found = [PurePosixPath(file.relative_to(path).as_posix()) for file in here]
        tops = {name.parent for name in found if name.name in landmarks}
        self._top = min(tops, key=lambda top: len(top.parts), default=PurePosixPath())
        if len(rivals := sorted(str(top) for top in tops if len(top.parts) == len(self._top.parts))) > 1:
            raise UsageError(f"{path} holds several bundles: {', '.join(rivals[:3])}.", "Name one of them.")

    def __contains__(self, name: str) -> bool:
        return self._top / name in self._names if self._zip else (self.path / self._top / name).is_file()

    def read(self, name: str) -> bytes:
        """Raises KeyError for a missing file, and one of DAMAGE for one that cannot be read."""
        if ".." in PurePosixPath(name).parts or name.startswith("/") or name not in self:
            raise KeyError(name)
        inner, file = self._top / name, self.path / self._top / name
        # A zip never gives more than the size that it states.
        size = self._zip.getinfo(self._names[inner]).file_size if self._zip else file.stat().st_size
        if size > LARGEST_MEMBER:
            raise EskitError(
                f"{name} holds {show_size(size)}, over the limit of {show_size(LARGEST_MEMBER)}."
            )
        if not self._zip:
            return file.read_bytes()
        with self._zip.open(self._names[inner]) as member:
            return member.read(size)
