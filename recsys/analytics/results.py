"""What the analyses' results share: they are plain figures, frames and sentences."""

import html
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import polars as pl

from recsys.base.errors import InputError
from recsys.density.multiple import holm


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis:
    figures: dict[str, Any]
    findings: list[str]
    """What the figures mean, in plain words."""

    long_tables: ClassVar[tuple[str, ...]] = ()
    """Frames with a row for each user or item, which summaries leave out."""

    def tables(self) -> dict[str, pl.DataFrame]:
        """The summary's frames, by name."""
        found = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            name: frame
            for name, frame in found.items()
            if isinstance(frame, pl.DataFrame) and name not in self.long_tables
        }

    def to_dict(self) -> dict[str, Any]:
        tables = {name: frame.to_dicts() for name, frame in self.tables().items()}
        return self.figures | tables | {"findings": self.findings}

    def __repr__(self) -> str:
        return "\n".join(
            [*self.findings, f"Tables: {', '.join([*self.long_tables, *self.tables()])}"]
        )

    def _repr_html_(self) -> str:
        parts = [f"<p>{html.escape(finding)}</p>" for finding in self.findings]
        with pl.Config(float_precision=3, fmt_str_lengths=200, tbl_rows=40):
            for name, frame in self.tables().items():
                parts += [f"<h4>{name}</h4>", frame._repr_html_()] if len(frame) else []
        return "".join(parts)


def with_interval(row: dict[str, Any], name: str = "delta") -> str:
    """A difference in words, as +0.021 (0.012 to 0.030)."""
    interval = "" if row["low"] is None else f" ({row['low']:+z.3f} to {row['high']:+z.3f})"
    return f"{row[name]:+z.3f}{interval}"


def table_of(rows: list[dict[str, Any]]) -> pl.DataFrame:
    """A frame with null for NaN."""
    return pl.DataFrame(rows, infer_schema_length=None).fill_nan(None)


def check_free(names: list[str], taken: list[str]) -> None:
    """Users' columns stand beside ours in the results."""
    if clash := set(names) & set(taken):
        raise InputError(f"the result has a column {min(clash)!r} of its own; rename yours")
    if len(set(names)) < len(names):
        raise InputError(f"a column is named twice among {', '.join(names)}")


def with_holm(tests: pl.DataFrame) -> pl.DataFrame:
    """Adds `p_adjusted`."""
    adjusted = holm(tests["p_value"].to_numpy())
    return tests.with_columns(p_adjusted=pl.Series(adjusted, nan_to_null=True))
