"""`inputs.zip`: a run's inputs as they were read, with none of the columns that it did not use."""

from pathlib import Path
from typing import Any

import polars as pl

from recsys.experiment.choosing.record import Record
from recsys.experiment.pipeline.result import Result
from recsys.io.archive import read_archive, write_archive
from recsys.metrics.segments import BUILT_IN_SEGMENTS, read_segments

INPUTS = "inputs.zip"
SIDE_TABLES = "side_tables"


def save_record(result: Result, study: str, folder: Path) -> None:
    record = result.record
    record.once(SIDE_TABLES, lambda: _side_tables(result))
    arrays = pl.DataFrame({"parquet": record.tables}, {"parquet": pl.Binary})
    content = {"study": study, "steps": record.steps}
    write_archive(folder / INPUTS, "inputs", content, {"arrays": arrays})


def load_record(folder: Path, trial: int) -> tuple[Record, str]:
    """And the name of the study."""
    content, tables = read_archive(folder / INPUTS, "inputs")
    arrays = tables["arrays"]["parquet"].to_list()
    return Record(True, trial, content["steps"], arrays), content["study"]


def _side_tables(result: Result) -> dict[str, Any]:
    """What the plan and the metrics read for themselves, under the names of their settings."""
    options, rules = result.plan.options, result.plan.rules
    found: dict[str, Any] = {
        "items": result.content.catalogue,
        "category": options.category or "none",
    }
    if columns := [by for by in options.by if by not in BUILT_IN_SEGMENTS]:
        frames = [read_segments(by, options.users, options).frame for by in columns]
        found["users"] = pl.concat(frames, how="diagonal")
    propensities = result.test.reference.propensities
    if propensities and not (
        isinstance(options.propensities, str) and options.propensities == "popularity"
    ):
        found["propensities"] = pl.DataFrame(
            {"item": propensities.ids.values, "propensity": propensities.values}
        )
    if rules is not None:  # Its tables hold the single pins and blocks too.
        found |= {"pin": {}, "block": [], **dict.fromkeys(("pinned", "blocked", "shown"))}
        found |= rules.tables()
    return found
