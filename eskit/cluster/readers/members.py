"""The files of a zip or a folder, read in place."""

import io
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from eskit.base import limits
from eskit.base.errors import UsageError

LARGEST_DIRECTORY = 8 * limits.MB  # the list of a zip's files; a bundle has a few hundred
DAMAGE = (OSError, EOFError, RuntimeError, NotImplementedError, zipfile.BadZipFile, zlib.error)


class _ZipBytes(io.FileIO):
    """Limits the size of a zip's directory, which zipfile loads into memory in one read."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or size < 0:
            return super().read(LARGEST_DIRECTORY)
        if size > LARGEST_DIRECTORY:
            what = (
                f"The list of files in {self.name} is over the limit of {LARGEST_DIRECTORY // limits.MB} MB."
            )
            raise UsageError(what, "Zip the bundle's own folder alone.")
        return super().read(size)

    def __del__(self) -> None:
        self.close()  # as ZipFile does with a file that it opened itself


def open_zip(path: Path) -> zipfile.ZipFile:
    return zipfile.ZipFile(_ZipBytes(path))


class ArchiveFiles:
    def __init__(self, path: Path, landmarks: tuple[str, ...]) -> None:
        """The top is the folder that holds one of the `landmarks`, however deep an archiver has put it."""
        self.path = path
        self._zip = None if path.is_dir() else open_zip(path)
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
        rivals = sorted(str(top) for top in tops if len(top.parts) == len(self._top.parts))
        if len(rivals) > 1:
            raise UsageError(f"{path} holds several bundles: {', '.join(rivals[:3])}.", "Name one of them.")

    def __contains__(self, name: str) -> bool:
        if self._zip:
            return self._top / name in self._names
        return (self.path / self._top / name).is_file()

    def read(self, name: str) -> bytes:
        """Raises KeyError for a missing file, and one of DAMAGE for one that cannot be read."""
        if ".." in PurePosixPath(name).parts or name.startswith("/") or name not in self:
            raise KeyError(name)
        inner, file = self._top / name, self.path / self._top / name
        size = self._zip.getinfo(self._names[inner]).file_size if self._zip else file.stat().st_size
        limits.MEMBER.check_size(size, name)
        with self._zip.open(self._names[inner]) if self._zip else file.open("rb") as member:
            if not name.endswith(".txt"):
                return limits.MEMBER.read_json(member, name)
            raw = limits.MEMBER.read(member, name)
        limits.MEMBER.check_lines(raw, name)
        return raw
