"""Settings for work that outgrows memory or one machine. This file stays light, for --help."""

from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from recsys.base.settings import Settings


class ClusterOptions(Settings):
    scheduler: Any = None
    """The address of a Dask scheduler to run on, as in tcp://10.0.0.5:8786."""


class StreamOptions(ClusterOptions):
    part_rows: PositiveInt = 2_000_000
    """The rows in one part of the users. Inputs of more than four parts are streamed."""
    scratch: Path | None = None
    """A folder for temporary files when streaming, which every worker must see. By default the
    output's folder, or else the system's temporary one."""
