"""The run folder. An interrupted study waits in its staging folder to be resumed."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

from recsys.base.errors import InputError
from recsys.experiment.config import RunConfig
from recsys.experiment.folder.documents import CONFIG, DETAILS, PAGE, SUMMARY
from recsys.experiment.folder.identity import describe
from recsys.experiment.own_model.options import TuneConfig
from recsys.io.staging import PARTIAL, commit, finish_commit
from recsys.io.versions import read_stamped, to_json

_STUDY = "study.db"
_TABLES = ("recommendations", "slates", "candidates", "train", "truth", "trials", "embeddings")
_FILES = {SUMMARY, CONFIG, DETAILS, PAGE, _STUDY, "tuned.zip"}
_FILES |= {f"{name}.parquet" for name in _TABLES}
_TEXT_FILES = ("text.parquet", "text.parquet.encoder.npz")

Draw = Callable[[Path, Path], None]
"""Adds the page to the staged files, given where they are and where they will be."""


class RunFolder:
    """Checks at once that `out` may be written. Without `out`, it writes nothing."""

    def __init__(self, options: RunConfig | TuneConfig, draw: Draw | None = None) -> None:
        self.options, self.draw = options, draw
        self.path = None if options.out is None else options.out.expanduser()
        if self.path is not None:
            _check(self.path, options.inputs())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    @cached_property
    def identity(self) -> dict[str, Any]:
        return describe(self.options)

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
        commit(self.path, retire=(*_TEXT_FILES, PAGE))

    def write(self, result: Any) -> None:
        resolve_name("recsys.experiment.folder.contents:write_run")(self, result, self.draw)


def _check(folder: Path, inputs: dict[str, Any]) -> None:
    existing = next(filter(Path.exists, (folder, *folder.absolute().parents)))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"--out must be a folder that can be written, and {existing} is not")
    if not folder.exists():
        return
    for name, source in inputs.items():
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser().resolve()
            if folder.resolve() in (
                path,
                path.parent if path.name in (*_FILES, *_TEXT_FILES) else None,
            ):
                raise InputError(f"{folder} holds the input --{name}; choose another --out")
    finish_commit(folder)
    if any(file.name not in (PARTIAL, ".DS_Store") for file in folder.iterdir()):
        try:
            read_stamped(folder / SUMMARY, "summary")
        except InputError:
            raise InputError(
                f"{folder} is neither empty nor a run folder; choose another --out"
            ) from None
