"""The commands that a report offers. They name files in full, and so work from any folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from recsys.base.shell import command
from recsys.report.wording import Summary


@dataclass(frozen=True)
class Commands:
    folder: Path
    summary: Summary

    def choose(self, trial: int | str) -> str:
        out = self.folder.with_name(
            f"{self.folder.name}-{'trial-' * isinstance(trial, int)}{trial}"
        )
        return command("choose", self.folder, "--trial", trial, "--out", out, *self._own_code())

    def show(self, story: Summary) -> str:
        key = "request" if "request" in story else "user"
        own = story[key]
        return command(
            "show", self.folder, *([f"--{key}={own}"] if own.startswith("-") else [f"--{key}", own])
        )

    def rerank(self) -> str:
        words = ["--tuned", self.folder, "--embeddings", self.folder / "embeddings.parquet"]
        if "popular" in self.summary["systems"]:  # That row needs events.
            words += ["--events", self.folder / "train.parquet"]
        if self.summary["verdict"]["delivers"] == "tuned":
            for name in self.summary["plugins"]["method"]:
                if name.rpartition(":")[2].lower() == self.summary["chosen"]["method"]:
                    words += ["--method", name]
        return command(
            "rerank", self.folder / "candidates.parquet", *words, "--out", "slates.parquet"
        )

    def _own_code(self) -> Iterator[str]:
        for flag, names in self.summary["plugins"].items():
            for name in names:
                yield from (f"--{flag}", name)
