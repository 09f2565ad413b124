"""A pipe gives its bytes only once, so they are hashed as they are read."""

import hashlib
import io
from pathlib import Path
from typing import Any

_hashes: dict[Path, str] = {}


def open_input(path: Path) -> io.BufferedReader:
    return path.open("rb") if path.is_file() else io.BufferedReader(_Pipe(path))


def take_hash(path: Path) -> str | None:
    """SHA-256 of what was last read through this pipe, if it was read to its end."""
    return _hashes.pop(path, None)


class _Pipe(io.RawIOBase):
    def __init__(self, path: Path) -> None:
        self._path, self._digest = path, hashlib.sha256()
        self._file = io.FileIO(path)
        take_hash(path)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._file.readinto(buffer) or 0:
            self._digest.update(memoryview(buffer)[:count])
        else:
            _hashes[self._path] = self._digest.hexdigest()
        return count

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
        super().close()
