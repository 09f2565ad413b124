"""Replacing several files of a folder, all or none.

New files collect in `.partial`. Renaming that to `.ready` commits them; they then move up, and if
the process is killed meanwhile, whoever opens the folder next finishes the move.
"""

from collections.abc import Iterable
from pathlib import Path

PARTIAL, _READY, _RETIRED = ".partial", ".ready", ".retired"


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
    if (ready := folder / _READY).is_dir():
        for file in sorted(ready.iterdir()):
            if file.suffix == _RETIRED:
                (folder / file.stem).unlink(missing_ok=True)
                file.unlink()
            else:
                file.replace(folder / file.name)
        ready.rmdir()
