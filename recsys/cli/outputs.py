"""A command's outputs: checked before it does any work, and presented afterwards."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.io.formats.write import check_output
from recsys.io.versions import to_json
from recsys.report.pages import PAGE_EXTENSIONS


class _Analysis(Protocol):
    def save_report(self, path: str, /) -> object: ...

    def to_dict(self) -> dict[str, Any]: ...


Found = TypeVar("Found", bound=_Analysis)


def present(
    found: Found, print_tables: Callable[[Found], None], report: str | None, json: bool
) -> None:
    if report:
        found.save_report(report)
        log.info("Wrote %s.", report)
    if json:
        print(to_json(found.to_dict()), end="")
    else:
        print_tables(found)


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
