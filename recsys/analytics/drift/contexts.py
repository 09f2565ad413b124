"""A corpus as word ids, and the masked contexts of a term in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from recsys.base.arrays import Floats, Indices, Mask, Offsets, offsets_of
from recsys.base.errors import InputError
from recsys.base.kernels.jit import leaf_kernel
from recsys.data.items.provenance import Provenance
from recsys.data.lists import group_rows
from recsys.text.options import TextOptions
from recsys.text.sif import ENCODERS
from recsys.text.tokenising.splitting import Splitter, language_code, tokenise
from recsys.text.tokenising.tokens import Tokens
from recsys.text.words.lsa import learn_words
from recsys.text.words.sources import load_words

_SHOWN_WORDS = 6


@dataclass(frozen=True, eq=False)
class Corpus:
    """A place is a position in `tokens.ids`."""

    tokens: Tokens
    vocabulary: list[str]
    splitter: Splitter

    @classmethod
    def of(cls, texts: pl.Series, language: str | None) -> Self:
        splitter = Splitter.choose(texts, language_code(language))
        return cls(*tokenise(texts, splitter), splitter)

    def documents(self, places: Offsets) -> Offsets:
        return np.searchsorted(self.tokens.offsets, places, side="right") - 1

    def find(self, terms: Sequence[str]) -> Iterator[tuple[str, Offsets, int]]:
        """Each term, the places where it starts, and its number of words; all from one scan."""
        typed, words = tokenise(terms, self.splitter)
        known = {word: at for at, word in enumerate(self.vocabulary)}
        phrases: dict[tuple[str, ...], str] = {}
        for at, term in enumerate(terms):
            if not (phrase := tuple(words[word] for word in typed.between(at, at + 1).ids)):
                raise InputError(f"the term {term!r} has no letter or digit")
            phrases.setdefault(phrase, term)
        ids, begins = self.tokens.ids, np.zeros(len(known), np.bool_)
        begins[[known[phrase[0]] for phrase in phrases if phrase[0] in known]] = True
        hits = np.flatnonzero(begins[ids])
        # Words that the corpus lacks share one more id, which has no places.
        offsets, order = group_rows(ids[hits], len(known) + 1)
        for phrase, term in phrases.items():
            first, *rest = (known.get(word, len(known)) for word in phrase)
            places = hits[order[offsets[first] : offsets[first + 1]]]
            for step, word in enumerate(rest, 1):
                places = places[places + step < self.tokens.offsets[self.documents(places) + 1]]
                places = places[ids[places + step] == word]
            yield term, places, len(phrase)

    def windows(self, places: Offsets, length: int, reach: int) -> tuple[Offsets, Offsets]:
        """From `reach` words before each use to `reach` after it, within its document."""
        documents, offsets = self.documents(places), self.tokens.offsets
        starts = np.maximum(places - reach, offsets[documents])
        return starts, np.minimum(places + length + reach, offsets[documents + 1])

    def quote(self, place: int, length: int) -> str:
        """A use with a few words on each side, as in 'on the [bank] of the river'."""
        starts, stops = self.windows(np.array([place]), length, _SHOWN_WORDS)
        words = [self.vocabulary[word] for word in self.tokens.ids[starts[0] : stops[0]]]
        at = place - starts[0]
        words[at : at + length] = [f"[{' '.join(words[at : at + length])}]"]
        return " ".join(words)


class ContextEncoder:
    """One encoder for the whole corpus, so that all its slices share a scale."""

    def __init__(self, corpus: Corpus, options: TextOptions) -> None:
        given = load_words(options.words) if options.words else None
        words = given or learn_words(corpus.tokens, corpus.vocabulary)[0]
        encoder = ENCODERS[options.encoder](
            given, language=options.language, frequencies=options.frequencies
        )
        # Windows count words, whether the encoder lacks one or cuts it into several tokens.
        self._spelling = words.tokeniser(Splitter())(corpus.vocabulary)
        self._pooling = encoder.fit_pooling(words, corpus.tokens.expanded(self._spelling))
        self._ids = corpus.tokens.ids
        self.provenance: Provenance = encoder.restore(corpus.splitter, self._pooling).provenance

    def __call__(self, starts: Offsets, stops: Offsets, masked: Mask) -> Floats:
        """A vector for each span of places, without the masked ones; zeros if nothing is left."""
        offsets = offsets_of(stops - starts)
        ids = np.empty(offsets[-1], np.int32)
        _gather(self._ids, masked, starts, stops, ids, offsets)
        return self._pooling(Tokens(ids[: offsets[-1]], offsets).expanded(self._spelling))


@leaf_kernel
def _gather(
    ids: Indices, masked: Mask, starts: Offsets, stops: Offsets, out: Indices, offsets: Offsets
) -> None:
    kept = 0
    for span in range(len(starts)):
        for place in range(starts[span], stops[span]):
            if not masked[place]:
                out[kept] = ids[place]
                kept += 1
        offsets[span + 1] = kept
