"""One term's uses: their density in each slice, the tests between slices, and their senses."""

from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from recsys.analytics.drift.contexts import ContextEncoder, Corpus
from recsys.analytics.drift.shift import centre_shift
from recsys.analytics.drift.slices import DriftOptions, Sliced
from recsys.base.arrays import Floats, Mask, Offsets
from recsys.data.items.embeddings import Embeddings
from recsys.density.comparison import compare_densities
from recsys.density.modes import find_modes
from recsys.density.sample import Sample, estimates_of
from recsys.density.shape import mean_angle

# Angles and senses come from this many uses a slice. Densities and tests come from all.
_MOST_SAMPLED = 2_000
_QUOTES, _MOST_QUOTES_TRIED = 3, 200


@dataclass(frozen=True, eq=False)
class Uses:
    corpus: Corpus
    encode: ContextEncoder
    sliced: Sliced
    options: DriftOptions
    places: Offsets
    length: int

    def groups(self) -> pl.DataFrame:
        """A row for each slice."""
        frame = estimates_of(self._samples).to_frame().drop("error")
        angles = [self._angles(places) for places in self._sampled]
        frame.insert_column(1, pl.Series("documents", [len(one) for one in self._samples]))
        return frame.hstack(pl.DataFrame(angles).fill_nan(None))

    def tests(self, permutations: int) -> list[dict[str, Any]]:
        """`a` and `b` are slices' positions. The last test spans all slices that can be tested."""
        samples, seed = self._samples, self.options.seed
        usable = [at for at, sample in enumerate(samples) if sample.effective >= 3]
        usable = usable if len(usable) > 1 else [at for at, one in enumerate(samples) if one.n]
        pairs = [(later, earlier) for earlier, later in pairwise(usable)]
        pairs += [(usable[-1], usable[0])] if len(usable) > 2 else []
        rows = []
        for a, b in [self.sliced.compared] if self.sliced.compared else pairs:
            change = compare_densities(samples[a], samples[b], permutations=permutations, seed=seed)
            shift, shift_p = centre_shift(samples[a], samples[b], permutations, seed)
            rows.append({"a": a, "b": b, **asdict(change), "shift": shift, "shift_p": shift_p})
        return rows

    def senses(self) -> list[dict[str, Any]]:
        """Clusters of all slices' contexts together, each with its share of every slice's uses."""
        places = np.concatenate(self._sampled)
        if not len(places):
            return []
        unit = Embeddings(self._contexts(places)).vectors
        modes = find_modes(unit, self.options.seed)
        slices, count = self.sliced.slices[self.corpus.documents(places)], len(self.sliced.names)
        totals = np.bincount(slices[modes.labels >= 0], minlength=count)
        rows = []
        for sense in range(len(modes)):
            members = np.flatnonzero(modes.labels == sense)
            central = np.argsort(-unit[members] @ unit[members].sum(axis=0), kind="stable")
            quotes = self._quotes(places[members[central[:_MOST_QUOTES_TRIED]]])
            shares = np.bincount(slices[members], minlength=count) / np.maximum(totals, 1)
            rows.append({"sense": sense + 1, "shares": shares.tolist(), "contexts": quotes})
        return rows

    def _quotes(self, places: Offsets) -> list[str]:
        """The first few that differ, each from another document."""
        first = np.sort(np.unique(self.corpus.documents(places), return_index=True)[1])
        quotes: dict[str, None] = {}
        for place in places[first].tolist():
            quotes[self.corpus.quote(place, self.length)] = None
            if len(quotes) == _QUOTES:
                break
        return list(quotes)

    @cached_property
    def _masked(self) -> Mask:
        """Every use, since a second one in the window would give the term away too."""
        masked = np.zeros(len(self.corpus.tokens.ids), np.bool_)
        masked[self.places[:, None] + np.arange(self.length)] = True
        return masked

    def _contexts(self, places: Offsets) -> Floats:
        spans = self.corpus.windows(places, self.length, self.options.window)
        return self.encode(*spans, self._masked)

    @cached_property
    def _by_slice(self) -> list[Offsets]:
        slices = self.sliced.slices[self.corpus.documents(self.places)]
        return [self.places[slices == at] for at in range(len(self.sliced.names))]

    @cached_property
    def _samples(self) -> list[Sample]:
        return [
            Sample.of(self._contexts(places), self.sliced.clusters[self.corpus.documents(places)])
            for places in self._by_slice
        ]

    @cached_property
    def _sampled(self) -> list[Offsets]:
        rng = np.random.default_rng(self.options.seed)
        return [np.sort(rng.permutation(places)[:_MOST_SAMPLED]) for places in self._by_slice]

    def _angles(self, places: Offsets) -> dict[str, float]:
        contexts, offsets = self._contexts(places), self.corpus.tokens.offsets
        documents, rows = np.unique(self.corpus.documents(places), return_inverse=True)
        wholes = self.encode(offsets[documents], offsets[documents + 1], self._masked)
        return {
            "mean_angle": mean_angle(contexts, seed=self.options.seed),
            "adjusted_angle": mean_angle(contexts, wholes[rows], self.options.seed),
        }
