"""The density of any grouped vectors: estimates, comparisons, and a threshold."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from recsys.analytics.breadth.shapes import shape_columns
from recsys.analytics.columns import as_truth, column_of, matches
from recsys.analytics.groups.options import Grouped, GroupOptions
from recsys.analytics.results import Analysis, check_free, table_of, with_holm, with_interval
from recsys.base.errors import InputError
from recsys.base.progress import track
from recsys.density.comparison import PERMUTATIONS, compare_densities
from recsys.density.intervals import SHORT, estimate
from recsys.density.sample import estimates_of
from recsys.density.shape import mean_angle
from recsys.density.statistic import densities
from recsys.density.threshold import find_threshold
from recsys.io.tables.read import Source


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GroupDensity(Analysis):
    groups: pl.DataFrame
    comparisons: pl.DataFrame | None = None
    slices: pl.DataFrame | None = None
    """The threshold in each slice."""


def group_density(table: Source, by: str | list[str], **options: Any) -> GroupDensity:
    """The density of each group of a table's vectors; `options` are those of `GroupOptions`."""
    options["by"] = by
    grouped = Grouped.load(table, GroupOptions(**options))
    groups, settings = _measure(grouped), grouped.options
    everything = grouped.lists.gather(
        np.arange(len(grouped.space)), np.array([0, len(grouped.space)])
    )
    random = float(densities(everything, grouped.space).density[0])
    figures = {"random_density": random, "provenance": grouped.space.provenance.model_dump()}
    findings = [
        f"Groups: {len(groups):,}, of {groups['n'].sum():,} vectors. Random groups of them "
        f"would have a density of {random:.3f}."
    ]
    if short := groups["short"].sum():
        findings.append(
            f"Groups with under {SHORT} independent observations, whose intervals are rough or "
            f"missing: {short:,}."
        )
    comparisons = slices = None
    if settings.compare:
        comparisons = _compare(grouped, *settings.compare)
        if len(comparisons) == 1:
            figures |= comparisons.select("delta", "low", "high", "p_value").row(0, named=True)
        findings.append(_verdict(comparisons, *settings.compare))
    if settings.label:
        labels = _labels(grouped, settings.label)
        found = find_threshold(
            np.where(labels.is_null(), np.nan, groups["density"].to_numpy()),
            labels.fill_null(False),
            miss_cost=settings.miss_cost,
            slices=column_of(groups, settings.slice) if settings.slice else None,
            seed=settings.seed,
        )
        slices = found.slices
        figures["threshold"] = {
            key: value for key, value in asdict(found).items() if key != "slices"
        }
        below = pl.col("density") < found.threshold
        groups = groups.with_columns(flagged=below if found.flag == "below" else ~below)
        findings.append(
            f"Flag groups {found.flag} {found.threshold:.3f} ({found.low:.3f} to {found.high:.3f})."
            f" On groups that had no part in choosing it, that costs {found.cost:.3f} a group, "
            f"against {found.trivial_cost:.3f} for flagging all or none."
        )
    return GroupDensity(
        figures=figures, findings=findings, groups=groups, comparisons=comparisons, slices=slices
    )


def _measure(grouped: Grouped) -> pl.DataFrame:
    lists, space, options = grouped.lists, grouped.space, grouped.options
    if grouped.clusters is None:
        weights = None if grouped.weights is None else grouped.weights[lists.items]
        frame = estimate(lists, space, weights).to_frame()
    else:
        frame = estimates_of(map(grouped.sample, range(len(lists)))).to_frame()
    if options.shape:
        names = next(
            grouped.table[name] for name in ("title", "item", "_row") if name in grouped.table
        )
        frame = frame.hstack(shape_columns(lists, space, names, options.seed))
    if options.documents is not None:
        documents = grouped.documents().vectors
        angles = [
            mean_angle(space.vectors[rows], documents[rows], options.seed)
            for rows in map(grouped.rows, range(len(lists)))
        ]
        frame = frame.with_columns(adjusted_angle=pl.Series(angles).fill_nan(None))
    check_free(list(options.by), [*frame.columns, "delta", "p_value", "p_adjusted", "flagged"])
    return grouped.keys.hstack(frame)


def _compare(grouped: Grouped, a: Any, b: Any) -> pl.DataFrame:
    keys = grouped.keys
    by, keys = keys.columns, pl.DataFrame({str(at): each for at, each in enumerate(keys)})
    holders = [each.name for each in keys if matches(each, a).any() and matches(each, b).any()]
    if not holders or a == b:
        known = "; ".join(
            f"{name} has {', '.join(map(str, each.unique().sort().head(8)))}"
            for name, each in zip(by, keys, strict=True)
        )
        raise InputError(
            f"--compare needs two values of one --by column, not {a!r} and {b!r}: {known}"
        )
    others = {at: name for at, name in zip(keys.columns, by, strict=True) if at != holders[-1]}
    first, second = (
        keys.with_row_index(f"_{side}").filter(matches(keys[holders[-1]], value)).drop(holders[-1])
        for side, value in (("a", a), ("b", b))
    )
    both = first.join(second, [*others], maintain_order="left") if others else first.hstack(second)
    if both.is_empty():
        raise InputError(
            f"no group of {', '.join(others.values())} has rows of both {a!r} and {b!r}"
        )
    # The least p-value must be able to pass the correction for all these tests.
    permutations = max(PERMUTATIONS, 40 * len(both))
    seed = grouped.options.seed
    tests = [
        compare_densities(*map(grouped.sample, pair), permutations=permutations, seed=seed)
        for pair in track(both.select("_a", "_b").rows(), "Permuting")
    ]
    frame = with_holm(table_of([asdict(test) for test in tests]))
    return pl.DataFrame([*(both[at].alias(name) for at, name in others.items()), *frame])


def _verdict(comparisons: pl.DataFrame, a: Any, b: Any) -> str:
    tested = comparisons.drop_nulls("p_value")
    if tested.is_empty():
        return "Nothing could be tested: each side needs three independent observations."
    if len(comparisons) > 1:
        clear = tested.filter(pl.col("p_adjusted") < 0.05)["delta"]
        return (
            f"Of {len(tested):,} groups tested, {a} is denser than {b} in {(clear > 0).sum():,} "
            f"and less dense in {(clear < 0).sum():,}, at the 5% level after Holm's correction."
        )
    row = tested.row(0, named=True)
    relation = "denser" if row["delta"] > 0 else "less dense"
    return (
        f"{a} is {'' if row['p_value'] < 0.05 else 'not clearly '}{relation} than {b}: "
        f"{with_interval(row)}, p = {row['p_value']:.2g}."
    )


def _labels(grouped: Grouped, column: str) -> pl.Series:
    """Each group's label; null if it has none."""
    truth, readable = as_truth(grouped.table[column])
    if len(odd := column_of(grouped.table, column).filter(~readable)):
        raise InputError(f"{column!r} must be true or false, 1 or 0, or empty, not {odd[0]!r}")
    lists = grouped.lists
    yes, no = (
        lists.count(side.fill_null(False).to_numpy()[lists.items]) for side in (truth, ~truth)
    )
    if (mixed := (yes > 0) & (no > 0)).any():
        group = grouped.keys.row(int(mixed.argmax()))
        raise InputError(f"{column!r} must label whole groups, but differs within {group}")
    return pl.Series(yes > 0).set(pl.Series(yes + no == 0), None)
