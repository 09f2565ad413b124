"""All that SIF and uSIF share, which is everything but the weight of a word."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from recsys.base.arrays import Doubles, Floats, aligned_rows, plain
from recsys.base.errors import InputError
from recsys.base.kernels.blocks import map_blocks
from recsys.base.kernels.vectors import normalise
from recsys.base.notices import Notice, notify
from recsys.batches.executors import open_executor
from recsys.data.items.embeddings import Embeddings
from recsys.data.items.provenance import Provenance, fingerprint
from recsys.text.encoder_file import read_encoder, write_encoder
from recsys.text.pooling import Pooling
from recsys.text.texts import Texts, as_texts, batches
from recsys.text.tokenising.splitting import Split, Splitter, language_code, tokenise
from recsys.text.tokenising.tokens import Tokeniser, Tokens
from recsys.text.words.frequencies import Frequencies, probabilities, wordfreq_knows
from recsys.text.words.vectors import Words

_TOKENS_A_TEXT = 20
# An even sample of this many texts settles the counts and components, and the learned words.
_MOST_FITTED, _MOST_LEARNED_FROM = 100_000, 1_000_000


@dataclass(frozen=True)
class NoKnownWord(Notice):
    counted = ("count", "texts")
    count: int
    texts: int

    def __str__(self) -> str:
        return f"No known word, so no vector: {self.count:,} of {self.texts:,} texts."


class TextEncoder(ABC):
    """A weighted mean of word vectors, less the components that all texts share.

    words: from `load_words`. By default they are learned from the texts given to `fit`.
    language: a code such as "en" or "ja". By default the vectors' own, if they name one.
    frequencies: "corpus", "wordfreq", a file of words and counts, or a mapping. By default
        wordfreq for pretrained words of a known language, and otherwise the corpus.
    weighted: False takes the plain mean, which is the default for a trained token table.
    components: how many common components to remove; 0 for none.
    tokenizer: a function from a text to its words, in place of ours.
    """

    name: ClassVar[str]
    usual_components: ClassVar[int]
    per_dimension = False
    stored_settings: ClassVar[tuple[str, ...]] = ("language", "weighted", "components")

    def __init__(
        self,
        words: Words | None = None,
        *,
        language: str | None = None,
        frequencies: Frequencies | None = None,
        weighted: bool | None = None,
        components: int | None = None,
        tokenizer: Split | None = None,
    ) -> None:
        if not isinstance(words, Words | None):
            raise InputError("words must come from load_words(source) or Words(words, vectors)")
        if components is not None and (not isinstance(components, int) or components < 0):
            raise InputError(f"components must be a whole number from 0, not {components!r}")
        self.words, self.frequencies, self.tokenizer = words, frequencies, tokenizer
        self.language = language_code(language) or (words.language if words else None)
        trained = words is not None and words.kind == "table"
        self.weighted = (not trained or frequencies is not None) if weighted is None else weighted
        self.components = self.usual_components if components is None else components
        self._cautious = words is None and components is None
        self.splitter = Splitter()
        self._pooling: Pooling | None = None
        self._tokeniser: Tokeniser | None = None

    @abstractmethod
    def weigh(self, p: Doubles, all_p: Doubles, mean_length: float) -> Doubles:
        """The weights of words with probabilities `p`, in a language whose words have `all_p`."""

    def fit(self, texts: Iterable[str | None]) -> Self:
        """Learn the weights and the common components, and word vectors if none were given."""
        texts, words = as_texts(texts), self.words
        texts = texts[:: self.sample_step(len(texts))]
        if words is not None and words.kind == "table":
            splitter = Splitter(custom=self.tokenizer)
        else:
            splitter = Splitter.choose(texts, self.language, self.tokenizer)
        if words is None:
            from recsys.text.words.lsa import learn_words

            words, tokens = learn_words(*tokenise(texts, splitter))
            return self.restore(splitter, self.fit_pooling(words, tokens))
        tokeniser = words.tokeniser(splitter)
        self.restore(splitter, self.fit_pooling(words, tokeniser(texts)))
        self._tokeniser = tokeniser  # It has met most chunks already.
        return self

    def sample_step(self, texts: int) -> int:
        """Of so many texts, `fit` reads those at this distance."""
        return max(1, math.ceil(texts / (_MOST_FITTED if self.words else _MOST_LEARNED_FROM)))

    def restore(self, splitter: Splitter, pooling: Pooling) -> Self:
        """Take these as the result of `fit`."""
        self.splitter, self._pooling, self._tokeniser = splitter, pooling, None
        return self

    def fit_pooling(self, words: Words, tokens: Tokens) -> Pooling:
        """The part of `fit` that follows tokenising, for texts that are token ids already."""
        if not len(tokens.ids):
            raise InputError(
                "no text has a word that the word vectors know; is the language right?"
            )
        weights = self._weights(words, tokens) if self.weighted else np.ones(len(words))
        means = Pooling(
            words,
            plain(weights, np.float32),
            self.per_dimension and self.weighted and words.kind == "words",
            np.empty((0, words.dimensions), np.float32),
            np.empty(0, np.float32),
        )
        return means.without_common(tokens, self.components, self._cautious)

    def transform(self, texts: Iterable[str | None], scheduler: Any = None) -> Floats:
        """(texts, dimensions) float32. A text with no known word gets a row of zeros.

        `scheduler` is a Dask client, or a scheduler's address, to do the work on.
        """
        texts = as_texts(texts)
        out = aligned_rows(len(texts), self.pooling.words.dimensions)
        warn_of_empty(self._write(texts, out, scheduler), len(texts))
        return out

    def fit_transform(self, texts: Iterable[str | None]) -> Floats:
        texts = as_texts(texts)
        return self.fit(texts).transform(texts)

    def embed(
        self, texts: Iterable[str | None], ids: Any = None, scheduler: Any = None
    ) -> Embeddings:
        """`transform`, as unit vectors with ids and provenance."""
        space = self.embed_quietly(as_texts(texts), ids, scheduler)
        warn_of_empty(len(space) - int(space.has_vector.sum()), len(space))
        return space

    def embed_quietly(self, texts: Texts, ids: Any, scheduler: Any = None) -> Embeddings:
        """`embed` without its warning, for one part of many."""
        # Untouched zeros take no memory, so filling the space afterwards saves a whole copy.
        blank = np.zeros((len(texts), self.pooling.words.dimensions), np.float32)
        space = Embeddings(blank, ids, self.provenance)
        self._write(texts, space.vectors, scheduler)
        if normalise(space.vectors, space.vectors, space.has_vector, 0, len(texts)) >= 0:
            raise InputError("the word vectors hold NaN or infinity")
        return space

    def save(self, path: str | Path) -> None:
        """Write one `.npz` file. Large pretrained vectors are referred to, not copied."""
        settings = {name: getattr(self, name) for name in self.stored_settings}
        header = {"method": self.name, "settings": settings, "splitter": self.splitter.name}
        write_encoder(Path(path), self.pooling, **header)

    @staticmethod
    def load(
        path: str | Path, words: Words | None = None, tokenizer: Split | None = None
    ) -> "TextEncoder":
        """Pass `words` if the pretrained vectors have moved, and `tokenizer` if it had one."""
        header, pooling = read_encoder(Path(path).expanduser(), words)
        if (header["splitter"] == "custom") != (tokenizer is not None):
            raise InputError("load an encoder with the tokenizer that it was fitted with, if any")
        methods: dict[str, Any] = {method.name: method for method in TextEncoder.__subclasses__()}
        given = None if pooling.words.kind == "lsa" else pooling.words
        encoder: TextEncoder = methods[header["method"]](
            given, tokenizer=tokenizer, **header["settings"]
        )
        segmenter = None if header["splitter"] in ("custom", "unicode") else header["splitter"]
        return encoder.restore(Splitter(segmenter, tokenizer), pooling)

    @property
    def pooling(self) -> Pooling:
        """From tokens to vectors."""
        if self._pooling is None:
            raise InputError("call fit(texts) first")
        return self._pooling

    @property
    def tokeniser(self) -> Tokeniser:
        """From texts to tokens."""
        if self._tokeniser is None:
            self._tokeniser = self.pooling.words.tokeniser(self.splitter)
        return self._tokeniser

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_tokeniser": None}

    @property
    def provenance(self) -> Provenance:
        pooling, words = self.pooling, self.pooling.words
        weighting = self.name if self.weighted else "mean"
        return Provenance(
            encoder="text lsa" if words.kind == "lsa" else f"text {words.kind} {words.fingerprint}",
            revision=words.fingerprint,
            tokenizer="own" if words.kind == "table" else self.splitter.name,
            pooling=f"{weighting}, components {self.components}",
            corpus=fingerprint(pooling.weights, pooling.components),
        )

    def _write(self, texts: Texts, out: Floats, scheduler: Any) -> int:
        """Returns how many texts have no known word."""
        if scheduler is None:
            return self._pool_here(texts, out)
        with open_executor(scheduler) as workers:
            workers.share(self)
            blocks, empty = workers.ranges(len(texts), _TOKENS_A_TEXT * len(texts)), 0
            found = workers.map(self._pool_block, (texts[block] for block in blocks))
            for block, (vectors, unknown) in zip(blocks, found, strict=True):
                out[block], empty = vectors, empty + unknown
        return empty

    def _pool_block(self, texts: Texts) -> tuple[Floats, int]:
        out = aligned_rows(len(texts), self.pooling.words.dimensions)
        return out, self._pool_here(texts, out)

    def _pool_here(self, texts: Texts, out: Floats) -> int:
        read, parts = self.tokeniser.read, batches(texts)

        def task(start: int, stop: int) -> int:
            empty = 0
            for batch in parts[start:stop]:
                self.pooling.write(tokens := read(texts[batch]), out[batch])
                empty += len(tokens) - tokens.filled
            return empty

        return sum(map_blocks(task, len(parts), work=out.size))

    def _weights(self, words: Words, tokens: Tokens) -> Doubles:
        source = self.frequencies
        if source is None and self.language and words.kind == "words":
            source = "wordfreq" if wordfreq_knows(self.language) else None
        if source is None or source == "corpus":
            p = tokens.counts(len(words)) / len(tokens.ids)
            all_p = p[p > 0]
        else:
            p, all_p = probabilities(source, words.vocabulary, self.language)
        return self.weigh(p, all_p, len(tokens.ids) / tokens.filled)


def warn_of_empty(empty: int, texts: int) -> None:
    if empty:
        notify(NoKnownWord(empty, texts))
