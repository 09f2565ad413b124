"""slatewise init"""

import json
from argparse import ArgumentParser
from pathlib import Path

from recsys.base.errors import InputError
from recsys.experiment.config import RunConfig

_STARTING_POINT = {"events": "events.csv", "out": "results"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "path", nargs="?", default="slatewise.toml", help="Default: slatewise.toml."
    )


def execute(path: str) -> None:
    lines = [
        f"# Run with: slatewise run {Path(path).name!r}",
        "# Paths start from this file's folder.",
    ]
    for name, field in RunConfig.model_fields.items():
        default = field.get_default(call_default_factory=True)
        lines += ["", *(f"# {line}" for line in (field.description or "").splitlines())]
        if name in _STARTING_POINT:
            lines.append(f"{name} = {json.dumps(_STARTING_POINT[name])}")
        else:
            lines.append(f"# {name} = {'...' if default is None else json.dumps(default)}")
    try:
        with Path(path).open("x", encoding="utf-8") as file:
            file.write("\n".join(lines) + "\n")
    except FileExistsError:
        raise InputError(f"{path} exists already; name another file") from None
    print(f"Wrote {path}. Point 'events' at your log, then: slatewise run {path}")
