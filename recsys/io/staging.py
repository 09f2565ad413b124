"""Replacing several files of a folder, all or none.

New files collect in `.partial`. Renaming that to `.ready` commits them; they then move up, and if
the process is killed meanwhile, whoever opens the folder next finishes the move.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from recsys.base.errors import InputError
from recsys.base.progress import log

PARTIAL, LOCK, _READY, _RETIRED = ".partial", ".lock", ".ready", ".retired"


def commit(folder: Path, retire: Iterable[str] = ()) -> None:
    """Files named in `retire` are deleted, unless they are replaced."""
    for name in retire:
        if not (folder / PARTIAL / name).exists():
            (folder / PARTIAL / (name + _RETIRED)).touch()
    (folder / PARTIAL).rename(folder / _READY)
    try:
        finish_commit(folder)
    finally:  # Once committed, not even Ctrl-C leaves old and new files mixed.
        finish_commit(folder)


def finish_commit(folder: Path) -> None:
    # A reader may be doing the same at this moment, so any file may have gone already.
    ready = folder / _READY
    for file in sorted(ready.glob("*")):
        with suppress(FileNotFoundError):
            if file.suffix == _RETIRED:
                (folder / file.stem).unlink(missing_ok=True)
                file.unlink()
            else:
                file.replace(folder / file.name)
    if ready.is_dir():
        with suppress(FileNotFoundError):
            ready.rmdir()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Refuse a second writer. The system holds the lock, so it ends with the process."""
    with ExitStack() as stack:
        try:
            if sys.platform == "win32":
                flags = os.O_CREAT | os.O_EXCL | os.O_TEMPORARY
                stack.callback(os.close, os.open(folder / LOCK, flags))
            else:
                import fcntl

                stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, FileExistsError):
            raise InputError(
                f"another run is writing to {folder}; wait for it, or choose another --out"
            ) from None
        except OSError:
            log.warning("%s cannot be locked, so let no other run write to it.", folder)
        yield
