"""SIF and uSIF: one implementation, with two rules for the weight of a word."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np

from recsys.base.arrays import Doubles, Floats, aligned_rows, plain
from recsys.base.blocks import map_blocks
from recsys.base.errors import InputError
from recsys.base.progress import log
from recsys.data.embeddings import Embeddings
from recsys.data.provenance import Provenance, fingerprint
from recsys.embed.text.frequencies import Frequencies, probabilities, wordfreq_knows
from recsys.embed.text.pooling import Pooling
from recsys.embed.text.splitting import Split, Splitter, language_code, tokenise
from recsys.embed.text.tokens import Tokeniser, Tokens, as_texts
from recsys.embed.text.words import Words

_TOKENS_A_TEXT = 20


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
        self._fitted: tuple[Splitter, Tokeniser, Pooling] | None = None

    @abstractmethod
    def weigh(self, p: Doubles, all_p: Doubles, mean_length: float) -> Doubles:
        """The weights of words with probabilities `p`, in a language whose words have `all_p`."""

    def fit(self, texts: Iterable[str | None]) -> Self:
        """Learn the weights and the common components, and word vectors if none were given."""
        texts, words = as_texts(texts), self.words
        splitter = Splitter.choose(texts, self.language, self.tokenizer)
        if words is None:
            from recsys.embed.text.lsa import learn_words

            words, tokens = learn_words(*tokenise(texts, splitter))
            tokeniser = words.tokeniser(splitter)
        else:
            tokeniser = words.tokeniser(splitter)
            tokens = tokeniser(texts)
        self._fitted = splitter, tokeniser, self.fit_pooling(words, tokens)
        return self

    def fit_pooling(self, words: Words, tokens: Tokens) -> Pooling:
        """The part of `fit` that follows tokenising, for texts that are token ids already."""
        if not len(tokens.ids):
            raise InputError("no text has a word that the word vectors know; is the language right?")
        weights = self._weights(words, tokens) if self.weighted else np.ones(len(words))
        means = Pooling(
            words,
            plain(weights, np.float32),
            self.per_dimension and self.weighted and words.kind == "words",
            np.empty((0, words.dimensions), np.float32),
            np.empty(0, np.float32),
        )
        return means.without_common(tokens, self.components)

    def transform(self, texts: Iterable[str | None]) -> Floats:
        """(texts, dimensions) float32. A text with no known word gets a row of zeros."""
        texts, (_, tokeniser, pooling) = as_texts(texts), self.parts
        out = aligned_rows(len(texts), pooling.words.dimensions)

        def task(start: int, stop: int) -> int:
            empty = 0
            for tokens in tokeniser.batches(texts[start:stop]):
                pooling.write(tokens, out[start : start + len(tokens)])
                empty += len(tokens) - int(np.count_nonzero(np.diff(tokens.offsets)))
                start += len(tokens)
            return empty

        if empty := sum(map_blocks(task, len(texts), _TOKENS_A_TEXT * len(texts))):
            log.warning(
                "%s of %s texts have no known word, and so no vector.",
                f"{empty:,}",
                f"{len(texts):,}",
            )
        return out

    def fit_transform(self, texts: Iterable[str | None]) -> Floats:
        texts = as_texts(texts)
        return self.fit(texts).transform(texts)

    def embed(self, texts: Iterable[str | None], ids: Any = None) -> Embeddings:
        """`transform`, as unit vectors with ids and provenance."""
        return Embeddings(self.transform(texts), ids, self.provenance)

    @property
    def parts(self) -> tuple[Splitter, Tokeniser, Pooling]:
        """What `fit` made. The tokeniser gives ids and offsets, and the pooling takes them."""
        if self._fitted is None:
            raise InputError("call fit(texts) first")
        return self._fitted

    @property
    def provenance(self) -> Provenance:
        splitter, _, pooling = self.parts
        words = pooling.words
        weighting = self.name if self.weighted else "mean"
        return Provenance(
            encoder="text lsa" if words.kind == "lsa" else f"text {words.kind} {words.fingerprint}",
            revision=words.fingerprint,
            tokenizer="own" if words.kind == "table" else splitter.name,
            pooling=f"{weighting}, components {self.components}",
            corpus=fingerprint(pooling.weights, pooling.components),
        )

    def _weights(self, words: Words, tokens: Tokens) -> Doubles:
        source = self.frequencies
        if source is None and self.language and words.kind == "words":
            source = "wordfreq" if wordfreq_knows(self.language) else None
        if source is None or source == "corpus":
            p = tokens.counts(len(words)) / len(tokens.ids)
            all_p = p[p > 0]
        else:
            p, all_p = probabilities(source, words.vocabulary, self.language)
        return self.weigh(p, all_p, len(tokens.ids) / np.count_nonzero(np.diff(tokens.offsets)))


class SIF(TextEncoder):
    """Arora, Liang and Ma (2017): weights a / (a + p), and one common component removed."""

    name = "sif"
    usual_components = 1

    def __init__(self, words: Words | None = None, *, a: float = 1e-3, **options: Any) -> None:
        super().__init__(words, **options)
        if not 0 < a < np.inf:
            raise InputError(f"a must be above 0, not {a!r}")
        self.a = a

    def weigh(self, p: Doubles, all_p: Doubles, mean_length: float) -> Doubles:
        return self.a / (self.a + p)


class USIF(TextEncoder):
    """Ethayarajh (2018): weights a / (a/2 + p) with a derived, and five components by share."""

    name = "usif"
    usual_components = 5
    per_dimension = True

    def weigh(self, p: Doubles, all_p: Doubles, mean_length: float) -> Doubles:
        """α is the share of words more frequent than chance in a text; a = (1 − α) / (αV/2)."""
        size = len(all_p)
        frequent = int(np.count_nonzero(all_p > 1 - (1 - 1 / size) ** mean_length))
        if frequent in (0, size):  # No word stands out, and the weights tend to one constant.
            return np.full(len(p), 2.0)
        alpha = frequent / size
        a = (1 - alpha) / (alpha * size / 2)
        return a / (a / 2 + p)


ENCODERS: dict[str, type[TextEncoder]] = {"sif": SIF, "usif": USIF}
