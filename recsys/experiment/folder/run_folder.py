"""The run folder. An interrupted study waits in its staging folder to be resumed."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from recsys.base.errors import InputError
from recsys.experiment.config import RunConfig
from recsys.experiment.folder.documents import CONFIG, DETAILS, PAGE, SUMMARY
from recsys.experiment.folder.identity import describe, versions_of_inputs
from recsys.experiment.own_model.options import TuneConfig
from recsys.io.formats.write import lies_in, paths_among
from recsys.io.staging import LOCK, PARTIAL, commit, finish_commit, locked
from recsys.io.versions import read_stamped, to_json, write_json

_STUDY = "study.db"
_TEXT_FILES = {"text.parquet", "text.parquet.encoder.npz"}
# The first release did not list what it wrote.
_FIRST_FILES = {SUMMARY, CONFIG, DETAILS, _STUDY, "tuned.zip"} | {
    f"{name}.parquet"
    for name in (
        "recommendations",
        "slates",
        "candidates",
        "train",
        "truth",
        "trials",
        "embeddings",
    )
}


class RunFolder:
    """Checks at once that `out` may be written, and keeps other runs out of it in a `with` block.

    Without `out`, it writes nothing.
    """

    def __init__(self, options: RunConfig | TuneConfig) -> None:
        self.options, self._held = options, ExitStack()
        self._versions: dict[Path, object] = {}
        self.path = path = None if options.out is None else options.out.expanduser()
        if path is not None:
            # As given where that is safe, since the page prints it. "new/.." exists only in name.
            self.path = path.resolve() if ".." in path.parts and not path.exists() else path
            _check(self.path, options)
            self._versions = versions_of_inputs(options)

    def __enter__(self) -> Self:
        if self.path is not None:
            real = self.path.resolve()
            new = [folder for folder in (real, *real.parents) if not folder.exists()]
            real.mkdir(parents=True, exist_ok=True)
            with ExitStack() as stack:
                stack.enter_context(locked(self.path))
                self._held.callback(_remove_if_empty, new)
                self._held.push(stack.pop_all())
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    @cached_property
    def identity(self) -> dict[str, Any]:
        return describe(self.options, self._versions)

    @property
    def key(self) -> str:
        """Names the study, so that changed settings or inputs never resume an old one."""
        if self.path is None:
            return "slatewise"
        return "slatewise-" + hashlib.sha256(to_json(self.identity).encode()).hexdigest()[:16]

    def study(self) -> Path | None:
        if self.path is None:
            return None
        (self.path / PARTIAL).mkdir(parents=True, exist_ok=True)
        return self.path / PARTIAL / _STUDY

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Yield a folder for the new files, which replace the old ones if the block succeeds."""
        assert self.path is not None
        staging = self.path / PARTIAL
        staging.mkdir(parents=True, exist_ok=True)
        for leftover in staging.iterdir():
            if leftover.name != _STUDY:
                leftover.unlink()
        yield staging
        earlier, names = _earlier_files(self.path), {file.name for file in staging.iterdir()}
        _spare(self.path, names - earlier)
        config = read_stamped(staging / CONFIG, "config")
        write_json(config | {"files": sorted(names)}, staging / CONFIG)
        commit(self.path, retire=earlier)


def _check(folder: Path, options: RunConfig | TuneConfig) -> None:
    real = folder.resolve()
    existing = next(filter(Path.exists, (real, *real.parents)))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"--out must be a folder that can be written, and {existing} is not")
    finish_commit(folder)
    earlier = _earlier_files(folder)
    for name, given in options.inputs().items():
        flag = f"--{name.replace('_', '-')}"
        for source in paths_among([given]):
            if lies_in(folder / SUMMARY, source):
                raise InputError(f"{folder} lies in the input {flag}; choose another --out")
            if _is_replaced(source, folder, earlier):
                raise InputError(f"{folder} holds the input {flag}; choose another --out")
    if not earlier and _names(folder) - {PARTIAL, LOCK, ".DS_Store"}:
        raise InputError(f"{folder} is neither empty nor a run folder; choose another --out")
    if getattr(options, "text", None):
        _spare(folder, _TEXT_FILES - earlier)


def _earlier_files(folder: Path) -> set[str]:
    """Those that a run wrote, which are all that the next may replace or delete."""
    try:
        config = read_stamped(folder / CONFIG, "config")
    except InputError:
        config = {}
        try:
            read_stamped(folder / SUMMARY, "summary")
        except InputError:
            return set()
    text = _TEXT_FILES if config.get("settings", {}).get("text") else set()
    return {PAGE, *config.get("files", _FIRST_FILES | text)} & _names(folder)


def _names(folder: Path) -> set[str]:
    return {file.name for file in folder.iterdir()} if folder.exists() else set()


def _is_replaced(source: Path, folder: Path, earlier: set[str]) -> bool:
    files = (file for name in earlier if (file := folder / name).exists())
    staging = folder / PARTIAL
    return any(map(source.samefile, files)) or (staging.exists() and lies_in(source, staging))


def _spare(folder: Path, names: set[str]) -> None:
    for name in sorted(names):
        if os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} would be replaced, and no earlier run wrote it; move it away, "
                "or choose another --out"
            )


def _remove_if_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
