"""Feeding a table of grouped vectors to a saved stream."""

from pathlib import Path
from typing import Any

import polars as pl

from recsys.analytics.columns import column_of
from recsys.analytics.groups.analysis import GroupDensity
from recsys.analytics.groups.options import Grouped, GroupOptions
from recsys.base.errors import InputError
from recsys.density.stream import DensityStream
from recsys.io.tables.read import Source


def update_state(
    state: Path, table: Source, by: list[str], remove: bool = False, **options: Any
) -> GroupDensity:
    """Add the table's vectors to the state file, or take them out. A group is named `by=value`."""
    settings = GroupOptions(by=tuple(by), **options)
    for name in ("compare", "cluster", "weight", "shape", "label"):
        if getattr(settings, name):
            raise InputError(f"--state keeps only counts and sums, so it cannot do --{name}")
    stream = DensityStream.load(state) if remove or state.exists() else DensityStream()
    grouped = Grouped.load(table, settings)
    parts = [pl.lit(f"{name}=") + column_of(grouped.table, name).cast(pl.String) for name in by]
    names = grouped.table.select(pl.concat_str(parts, separator=", ")).to_series()
    if remove:
        stream.remove(names, grouped.space)
        groups, findings = stream.to_frame(), []
    else:
        groups = stream.add(names, grouped.space)
        findings = [
            f"{row['group']} fell sharply: its density was {row['before']:.3f}, and the new "
            f"vectors' mean cosine to the old is {row['arrivals']:.3f}."
            for row in groups.filter("fell").iter_rows(named=True)
        ] or ["No group fell sharply."]
    stream.save(state)
    return GroupDensity(figures={}, findings=findings, groups=groups)
