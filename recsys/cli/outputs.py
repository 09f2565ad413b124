"""Checking the files that a command will write, before it does any work."""

from collections.abc import Sequence
from pathlib import Path

from recsys.base.errors import InputError
from recsys.data.tables.write import check_output
from recsys.report.pages import PAGE_EXTENSIONS


def check_outputs(
    inputs: Sequence[object], report: str | None = None, **tables: str | None
) -> None:
    """`tables` go by the names of their flags."""
    flags: dict[Path, str] = {}
    for name, path in tables.items():
        if path:
            check_output(path, inputs)
            flag = f"--{name.replace('_', '-')}"
            if (first := flags.setdefault(Path(path).expanduser().resolve(), flag)) != flag:
                raise InputError(f"{first} and {flag} must be two files")
    if report:
        check_output(report, inputs, PAGE_EXTENSIONS)
