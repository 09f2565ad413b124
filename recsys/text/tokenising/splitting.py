"""What counts as a word, in languages with and without spaces."""

import functools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from recsys.base.arrays import Indices, offsets_of
from recsys.base.errors import InputError
from recsys.base.extras import import_extra
from recsys.text.texts import Texts, as_strings
from recsys.text.tokenising.chunks import ByChunk
from recsys.text.tokenising.lexicon import Lexicon
from recsys.text.tokenising.tokens import Tokeniser, Tokens

Split = Callable[[str], Iterable[str]]

_WORD = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*"
_MARKUP = r"&#?[a-z0-9]+;|</?(?:[abip]|br|em|li|[ou]l|div|span|strong|h[1-6])/?>"
_KANA = r"\p{Hiragana}\p{Katakana}"
_SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_SCRIPTS = {"ja": rf"[\p{{Han}}{_KANA}]", "zh": r"\p{Han}", "trigrams": f"[{_SOUTHEAST_ASIAN}]"}
# A few foreign titles in a catalogue are no reason to demand an extra.
_LEAST_UNSPACED_SHARE = 0.1
_SAMPLE = 2_000


@dataclass(frozen=True)
class Splitter:
    """Words are runs of letters and digits, unless a `custom` function says what they are."""

    segmenter: str | None = None
    """For text without spaces: ja, zh or trigrams."""
    custom: Split | None = None

    @classmethod
    def choose(cls, texts: Texts, language: str | None, custom: Split | None = None) -> "Splitter":
        """By the language, or else by the scripts in a sample of the texts."""
        if custom:
            return cls(custom=custom)
        if language in ("ja", "zh"):
            return cls(language)
        sample = as_strings(texts[:: 1 + len(texts) // _SAMPLE]).str.head(1_000)
        sample = sample.filter(sample != "")
        counts = {name: sample.str.contains(script).sum() for name, script in _SCRIPTS.items()}
        if counts["ja"] > _LEAST_UNSPACED_SHARE * len(sample):
            return cls("ja" if sample.str.contains(f"[{_KANA}]").sum() > counts["ja"] / 5 else "zh")
        return cls("trigrams" if counts["trigrams"] > _LEAST_UNSPACED_SHARE * len(sample) else None)

    @property
    def name(self) -> str:
        return "custom" if self.custom else self.segmenter or "unicode"

    def tokeniser(
        self, id_of: Callable[[str], int | None], lexicon: Lexicon | None = None
    ) -> Tokeniser:
        """Words for which `id_of` gives None are left out."""

        def analyse(chunks: list[str]) -> Tokens:
            lists = self._split(chunks)
            ids = pl.Series(list(map(id_of, lists.explode().to_list())), dtype=pl.Int32)
            words = Tokens(np.arange(len(ids), dtype=np.int32), offsets_of(lists.list.len()))
            return words.renumbered(ids.fill_null(-1).to_numpy())

        rules = ByChunk(analyse, whole=self.custom is not None)
        return Tokeniser(functools.partial(lexicon.read, rules=rules) if lexicon else rules)

    def _split(self, chunks: list[str]) -> pl.Series:
        if self.custom:
            lists = [self.custom(chunk) for chunk in chunks]
            if any(isinstance(words, str) for words in lists):
                raise InputError("a tokenizer must return a list of words, not one string")
            words = pl.Series(list(map(list, lists)), dtype=pl.List(pl.String))
            return words.list.eval(fold(pl.element()))
        text = pl.Series(chunks, dtype=pl.String).to_frame().select(fold(pl.first())).to_series()
        if self.segmenter:
            segment = _SEGMENTERS[self.segmenter]()
            unspaced = text.str.contains(_SCRIPTS[self.segmenter]).arg_true()
            spaced = [" ".join(segment(chunk)) for chunk in text.gather(unspaced)]
            text = text.scatter(unspaced, pl.Series(spaced, dtype=pl.String))
        return text.str.replace_all(_MARKUP, " ").str.extract_all(_WORD)


def fold(words: pl.Expr) -> pl.Expr:
    """The one spelling under which a word is known, in texts and vocabularies alike."""
    return words.str.normalize("NFKC").str.to_lowercase().str.replace_all("ё", "е", literal=True)


def lexicon_of(vocabulary: pl.Series, ranks: Indices) -> Lexicon:
    """Of the words that a plain `Splitter` leaves as they are."""
    word = pl.col("word")
    words = pl.DataFrame({"word": vocabulary, "rank": ranks}).with_row_index("id")
    return Lexicon(words.filter(word.str.contains(f"^{_WORD}$"), fold(word) == word).sort("rank"))


def tokenise(texts: Iterable[str | None], splitter: Splitter) -> tuple[Tokens, list[str]]:
    """Every word of the texts as an id, and the word for each id, in order of appearance."""
    ids: dict[str, int] = {}
    tokens = splitter.tokeniser(lambda word: ids.setdefault(word, len(ids)))(texts)
    return tokens, list(ids)


def language_code(language: str | None) -> str | None:
    """'ja' from 'ja-JP'."""
    if language and not re.fullmatch(r"[A-Za-z]{2,3}([-_]\w+)*", language):
        raise InputError(f"language must be a code such as en, ru, ja or zh, not {language!r}")
    return re.split("[-_]", language)[0].lower() if language else None


@functools.cache
def _japanese() -> Split:
    dictionary = import_extra("unidic_lite", "japanese", "Japanese text").DICDIR
    fugashi = import_extra("fugashi", "japanese", "Japanese text")
    tagger = fugashi.GenericTagger(f'-r "{dictionary}/mecabrc" -d "{dictionary}" -Owakati')
    return lambda text: [tagger.parse(text)]


def _chinese() -> Split:
    return import_extra("rjieba", "chinese", "Chinese text").cut  # type: ignore[no-any-return]


def _trigrams() -> Split:
    return lambda text: [text[at : at + 3] for at in range(max(1, len(text) - 2))]


_SEGMENTERS: dict[str, Callable[[], Split]] = {
    "ja": _japanese,
    "zh": _chinese,
    "trigrams": _trigrams,
}
