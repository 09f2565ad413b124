"""The limit on a line's length, checked before a parser takes the line into memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from recsys.base.errors import InputError

LONGEST_LINE = 32 << 20
_GLANCE = 1 << 14


def check_lines(path: Path, ends: bytes = b"\n\r") -> None:
    """Leaps through the file from line end to line end, and so reads very little of it."""
    start, size = 0, path.stat().st_size
    with path.open("rb") as file:
        while size - start > LONGEST_LINE:
            for length in (_GLANCE, LONGEST_LINE + 1):
                at = file.seek(start + LONGEST_LINE + 1 - length)
                if (last := _last_end(file.read(length), ends)) >= 0:
                    break
            else:
                raise _too_long()
            start = at + last + 1


def checked_lines(chunks: Iterable[bytes], ends: bytes = b"\n\r") -> Iterator[bytes]:
    """The same check, to within a chunk, on bytes that can be read only in order."""
    length = 0
    for chunk in chunks:
        last = _last_end(chunk, ends)
        length = length + len(chunk) if last < 0 else len(chunk) - last - 1
        if length > LONGEST_LINE:
            raise _too_long()
        yield chunk


def read_line(file: IO[bytes]) -> bytes:
    if len(line := file.readline(LONGEST_LINE + 1)) > LONGEST_LINE:
        raise _too_long()
    return line


def _last_end(data: bytes, ends: bytes) -> int:
    return max(map(data.rfind, ends))


def _too_long() -> InputError:
    return InputError(
        f"a line is longer than the limit of {LONGEST_LINE >> 20} MB; "
        "put each row on a line of its own, and leave out cells of that size"
    )
