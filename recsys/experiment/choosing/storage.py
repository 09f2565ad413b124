"""`inputs.zip`: a run's inputs as they were read, with none of the columns that it did not use."""

import zipfile
from pathlib import Path
from typing import Any

import polars as pl

from recsys.experiment.choosing.packing import unpack
from recsys.experiment.choosing.record import Record
from recsys.experiment.pipeline.result import Result
from recsys.io.archive import read_archive, write_archive
from recsys.io.versions import reading_stored
from recsys.metrics.segments import BUILT_IN_SEGMENTS, read_segments

INPUTS = "inputs.zip"
_SIDE_TABLES = "side_tables"


def save_record(result: Result, study: str, folder: Path) -> None:
    record = result.record
    record.once(_SIDE_TABLES, lambda: _side_tables(result))
    content = {"study": study, "steps": record.steps, "count": len(record.tables)}
    write_archive(folder / INPUTS, "inputs", content, {})
    # They are Parquet already, which a table of the archive would compress a second time.
    with zipfile.ZipFile(folder / INPUTS, "a") as archive:
        for number, table in enumerate(record.tables):
            archive.writestr(zipfile.ZipInfo(f"{number}.parquet"), table)


def load_record(folder: Path, trial: int) -> tuple[Record, str]:
    """And the name of the study."""
    content, _ = read_archive(folder / INPUTS, "inputs")
    with reading_stored(folder / INPUTS), zipfile.ZipFile(folder / INPUTS) as archive:
        tables = [archive.read(f"{number}.parquet") for number in range(content["count"])]
    return Record(True, trial, content["steps"], tables), content["study"]


def side_tables(record: Record) -> dict[str, Any]:
    """Of a loaded record, under the names of their settings."""
    items = unpack(record.steps["content"]["parts"]["catalogue"], record.tables)
    return {"items": items} | record.once(_SIDE_TABLES, dict)


def _side_tables(result: Result) -> dict[str, Any]:
    """What the plan and the metrics read for themselves, under the names of their settings."""
    options, rules = result.plan.options, result.plan.rules
    found: dict[str, Any] = {"category": options.category or "none"}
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
