"""What `drift` is asked, and the corpus's texts by slice."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from recsys.analytics.columns import column_of, filled, pair_among
from recsys.analytics.results import check_free
from recsys.base.arrays import Offsets, plain
from recsys.base.errors import InputError
from recsys.base.settings import Names, Settings
from recsys.data.ids import Ids
from recsys.io.tables.columns import Column
from recsys.io.tables.options import ReadOptions
from recsys.io.tables.read import Source, read_table
from recsys.text.options import TextOptions

MAX_SLICES = 500
_PERIODS = {"year": "%Y", "quarter": "%Y-Q%q", "month": "%Y-%m", "day": "%Y-%m-%d"}


class _Questions(Settings):
    text: Names = ()
    """A column of the corpus that holds text. Repeat it for several."""
    term: Names = ()
    """A word or phrase to follow. Repeat it for several."""
    terms: Path | None = None
    """A text file with a term on each line."""
    by: str
    """The column that names each text's slice: a period, domain or language."""
    period: Literal["year", "quarter", "month", "day"] | None = None
    """Read --by as times, and slice by this period."""
    compare: tuple[Any, Any] | None = None
    """Test only D(A) - D(B). By default each slice meets the one before, and the last the first."""
    cluster: str | None = None
    """A column, such as the author, whose texts are not independent. By default each row is."""
    window: int = Field(15, ge=1, le=1_000)
    """Words on each side of the term."""
    seed: int = Field(0, ge=0)
    """For permutations and sampling."""


class DriftOptions(ReadOptions, _Questions, TextOptions):
    def all_terms(self) -> list[str]:
        import webencodings

        lines = []
        if self.terms:
            try:
                raw = self.terms.expanduser().read_bytes()
                lines = webencodings.decode(raw, self.encoding, errors="strict")[0].splitlines()
            except OSError as error:
                raise InputError(f"{self.terms} cannot be read ({error.strerror})") from None
            except (UnicodeError, LookupError):
                raise InputError(f"{self.terms} is not {self.encoding}; set --encoding") from None
        if not (terms := [*self.term, *filter(None, map(str.strip, lines))]):
            raise InputError("name a word with --term, or a file of them with --terms")
        return terms


@dataclass(frozen=True, eq=False)
class Sliced:
    texts: pl.Series
    names: pl.Series
    """The slices, in order."""
    slices: Offsets
    """Each text's position in `names`."""
    clusters: Offsets
    compared: tuple[int, int] | None

    @classmethod
    def load(cls, source: Source, options: DriftOptions) -> Self:
        if not options.text:
            raise InputError("name at least one column of text, as in --text review")
        by, keys = options.by, [options.by, *filter(None, [options.cluster])]
        check_free([*options.text, *keys], [])
        columns = [Column(name, "time" if name == by and options.period else "id") for name in keys]
        read = read_table(source, [*(Column(t, "text") for t in options.text), *columns], options)
        table = filled(read, keys)
        values = column_of(table, by)
        values = values.dt.strftime(_PERIODS[options.period]) if options.period else values
        names = _in_order(values.unique())
        if len(names) > MAX_SLICES:
            raise InputError(
                f"{by!r} makes {len(names):,} slices; the limit is {MAX_SLICES}. "
                "If it holds times, group them with --period."
            )
        rows = np.arange(len(table))
        return cls(
            table.select(
                pl.concat_str(
                    [column_of(table, t) for t in options.text], separator=" ", ignore_nulls=True
                )
            ).to_series(),
            names,
            plain(
                values.replace_strict(names, rows[: len(names)], return_dtype=pl.Int64), np.int64
            ),
            plain(Ids.encode(column_of(table, options.cluster))[1], np.int64)
            if options.cluster
            else rows,
            options.compare and pair_among(names, by, *options.compare),
        )


def _in_order(names: pl.Series) -> pl.Series:
    """Week 9 comes before week 10."""
    if names.dtype != pl.String:
        return names.sort()
    padded = names.str.extract_all(r"\d+|\D+").list.eval(
        pl.when(pl.element().str.contains(r"^\d"))
        .then(pl.element().str.zfill(20))
        .otherwise(pl.element())
    )
    return names.to_frame().sort(padded.list.join("").alias("_order"), names).to_series()
