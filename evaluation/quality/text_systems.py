"""The encoders that the text studies compare: ours as shipped, the plain mean, and peers."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import recsys as rs
from recsys.text.tokenising.splitting import Splitter, tokenise

Encode = Callable[[list[str]], Any]


def systems(sources: list[str], language: str | None = None) -> Iterator[tuple[str, Encode]]:
    """Each is fitted on the texts that it is given, and sees no labels."""
    yield "TF-IDF", tfidf
    for source in (None, *sources):
        words = rs.load_words(source) if source else None
        name = Path(source).name if source else "learned"
        yield f"{name}, plain mean", rs.SIF(words, weighted=False, components=0).fit_transform
        yield f"{name}, SIF", rs.SIF(words, language=language).fit_transform
        yield f"{name}, uSIF", rs.USIF(words, language=language).fit_transform
        if words and words.kind == "table":
            yield f"{name}, model2vec", partial(model2vec(words).encode, max_length=None)


def model2vec(table: rs.Words) -> Any:
    from model2vec import StaticModel
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(Path(table.source, "tokenizer.json")))
    tokenizer.no_padding()
    return StaticModel(table.vectors.copy(), tokenizer)


def print_row(*cells: str, header: bool = False) -> None:
    print("|", " | ".join(cells), "|", flush=True)
    if header:
        print("|---" * len(cells) + "|")


def unit(matrix: Any) -> Any:
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    return sparse.diags_array(1 / np.maximum(lengths, 1e-30)) @ matrix


def tfidf(texts: list[str]) -> Any:
    """Sublinear counts and smoothed IDF, as scikit-learn has them, on our own tokens."""
    tokens, words = tokenise(texts, Splitter.choose(texts, None))
    entries = (np.ones(len(tokens.ids)), tokens.ids, tokens.offsets)
    matrix = sparse.csr_array(entries, shape=(len(texts), len(words)))
    matrix.sum_duplicates()
    idf = 1 + np.log((1 + len(texts)) / (1 + np.bincount(matrix.indices)))
    matrix.data = (1 + np.log(matrix.data)) * idf[matrix.indices]
    return matrix
