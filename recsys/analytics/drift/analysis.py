"""How the contexts of terms tighten or spread between slices (Sagi, Kaufmann and Clark, 2009)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from recsys.analytics.drift.contexts import ContextEncoder, Corpus
from recsys.analytics.drift.slices import DriftOptions, Sliced
from recsys.analytics.drift.uses import Uses
from recsys.analytics.results import Analysis, check_free, with_interval
from recsys.base.errors import InputError
from recsys.base.progress import log, track
from recsys.density.comparison import PERMUTATIONS
from recsys.density.intervals import SHORT
from recsys.density.multiple import holm
from recsys.density.sample import Sample
from recsys.io.tables.read import Source

_RANDOM_CONTEXTS = 5_000
_OWN_COLUMNS = ["term", "n", "documents", "density", "low", "high", "short"]
_OWN_COLUMNS += ["mean_angle", "adjusted_angle", "random_density"]
_TEST = ("delta", "low", "high", "p_value")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Drift(Analysis):
    groups: pl.DataFrame
    """A row for each term and slice."""
    comparisons: pl.DataFrame
    """D(a) − D(b) for each test."""
    ranking: pl.DataFrame
    """Each term's strongest test: clear changes of density, clear shifts, then the rest."""
    senses: pl.DataFrame
    """`shares` holds one share of the term's uses for each slice."""


def drift(corpus: Source, **options: Any) -> Drift:
    """Follow `term` through the `text` of a table's slices, `by`; see `DriftOptions`."""
    settings = DriftOptions(**options)
    terms = settings.all_terms()
    check_free([settings.by], _OWN_COLUMNS)
    sliced = Sliced.load(corpus, settings)
    if len(sliced.names) == 1:
        log.warning("Every text is in one slice, %s.", sliced.names[0])
    text = Corpus.of(sliced.texts, settings.language)
    found = list(text.find(terms))
    missing = [term for term, places, _ in found if not len(places)]
    if len(missing) == len(found):
        raise InputError(f"no text holds {_listed(missing)}; terms match whole words, in any case")
    log.info("Fitting one encoder on %s texts.", f"{len(sliced.texts):,}")
    encode, names = ContextEncoder(text, settings), sliced.names
    random = pl.Series("random_density", _random_densities(text, encode, sliced, settings))
    # The least p-value must be able to pass the correction for all the tests.
    permutations = max(PERMUTATIONS, 40 * len(found) * len(names))
    parts, tests, senses = [], [], []
    for term, places, length in track([one for one in found if len(one[1])], "Measuring terms"):
        uses = Uses(text, encode, sliced, settings, places, length)
        keys = pl.DataFrame({"term": [term] * len(names), settings.by: names})
        parts.append(keys.hstack(uses.groups()).with_columns(random.fill_nan(None)))
        tests += [{"term": term} | test for test in uses.tests(permutations)]
        senses += [{"term": term} | sense for sense in uses.senses()]

    groups, comparisons = pl.concat(parts), _comparisons(tests, names)
    ranking = _ranked(comparisons)
    provenance = encode.provenance.model_dump() | {"window": settings.window, "masking": "removed"}
    figures = {"by": settings.by, "texts": len(sliced.texts), "missing": missing}
    if len(parts) == 1 and len(comparisons):
        figures |= comparisons.select("a", "b", *_TEST).row(-1, named=True)
    return Drift(
        figures=figures | {"provenance": provenance},
        findings=_findings(groups, comparisons, ranking, missing),
        groups=groups,
        comparisons=comparisons,
        ranking=ranking,
        senses=pl.DataFrame(senses, {"term": str, "sense": int, "shares": None, "contexts": None}),
    )


def _random_densities(
    text: Corpus, encode: ContextEncoder, sliced: Sliced, options: DriftOptions
) -> list[float]:
    """Of the contexts of any words in each slice: what moves here moves every term."""
    rng, densities = np.random.default_rng(options.seed), []
    offsets, unmasked = text.tokens.offsets, np.zeros(len(text.tokens.ids), np.bool_)
    lengths = np.diff(offsets)
    for at in range(len(sliced.names)):
        rows = np.flatnonzero((sliced.slices == at) & (lengths > 0))
        if len(rows):
            rows = rng.choice(rows, _RANDOM_CONTEXTS, p=lengths[rows] / lengths[rows].sum())
        places = offsets[rows] + rng.integers(lengths[rows])
        contexts = encode(*text.windows(places, 1, options.window), unmasked)
        densities.append(Sample.of(contexts, sliced.clusters[rows]).density)
    return densities


def _comparisons(tests: list[dict[str, Any]], names: pl.Series) -> pl.DataFrame:
    numbers = dict.fromkeys([*_TEST, "shift", "shift_p"], pl.Float64)
    frame = pl.DataFrame(tests, {"term": pl.String, "a": pl.Int64, "b": pl.Int64} | numbers)
    return frame.select(
        "term",
        names.gather(frame["a"]).alias("a"),
        names.gather(frame["b"]).alias("b"),
        *_TEST,
        pl.Series("p_adjusted", holm(frame["p_value"])),
        "shift",
        "shift_p",
        pl.Series("shift_adjusted", holm(frame["shift_p"])),
    ).fill_nan(None)


def _ranked(comparisons: pl.DataFrame) -> pl.DataFrame:
    changed, moved = pl.col("changed"), pl.col("moved")
    return (
        comparisons.with_columns(
            changed=pl.col("p_adjusted").fill_null(1) < 0.05,
            moved=pl.col("shift_adjusted").fill_null(1) < 0.05,
        )
        .sort(
            pl.when(changed).then(-pl.col("delta").abs()),
            pl.when(moved).then(-pl.col("shift")),
            pl.min_horizontal("p_value", "shift_p"),
            nulls_last=True,
            maintain_order=True,
        )
        .unique("term", keep="first", maintain_order=True)
    )


def _findings(
    groups: pl.DataFrame, comparisons: pl.DataFrame, ranking: pl.DataFrame, missing: list[str]
) -> list[str]:
    tested, findings = ranking.drop_nulls("p_value"), []
    if tested.is_empty():
        findings.append("Nothing could be tested: a term needs three documents in two slices.")
    else:
        top, tests = tested.row(0, named=True), comparisons["p_value"].count()
        if len(tested) > 1:
            findings.append(
                f"Of {len(tested):,} terms tested, {tested['changed'].sum():,} changed in density "
                f"and {(tested['moved'] & ~tested['changed']).sum():,} more moved to other "
                "contexts, at the 5% level after Holm's correction."
            )
        findings.append(
            f"{top['term']!r} is {'' if top['changed'] else 'not clearly '}used more "
            f"{'narrowly' if top['delta'] > 0 else 'broadly'} in {top['a']} than in {top['b']}: "
            f"{with_interval(top)}, p = {top['p_adjusted']:.2g}"
            + (f" after correcting for {tests:,} tests." if tests > 1 else ".")
            + (f" Its contexts moved, p = {top['shift_adjusted']:.2g}." if top["moved"] else "")
        )
    if short := groups["short"].sum():
        findings.append(
            f"Slices where a term has under {SHORT} independent documents, so that its interval "
            f"is rough or missing: {short:,}."
        )
    return findings + ([f"In no text: {_listed(missing)}."] if missing else [])


def _listed(terms: list[str]) -> str:
    return ", ".join(map(repr, terms[:8])) + (f" and {len(terms) - 8:,} more" if terms[8:] else "")
