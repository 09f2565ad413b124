"""Static token tables, such as model2vec's: trained vectors with a tokenizer of their own."""

import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recsys.base.arrays import Floats, Indices, Mask, Offsets, aligned_rows, plain
from recsys.base.errors import InputError
from recsys.base.extras import import_extra
from recsys.base.kernels.jit import leaf_kernel
from recsys.base.limits import check_dimensions
from recsys.text.texts import Texts, as_strings
from recsys.text.tokenising.chunks import ByChunk
from recsys.text.tokenising.splitting import Splitter, fold
from recsys.text.tokenising.tokens import Tokeniser, Tokens
from recsys.text.words.vectors import Words

_TENSORS, _TOKENIZER = "model.safetensors", "tokenizer.json"
_FOLDERS = ("", "0_StaticEmbedding/")


class TokenTable(Words):
    kind = "table"

    def __init__(self, definition: str, vectors: Floats) -> None:
        """`definition` is the text of a tokenizer.json, with a token for each vector."""
        self._definition, self.vectors = definition, vectors
        self.rows = np.arange(len(vectors), dtype=np.int32)
        tokens = _spellings(json.loads(definition), len(vectors))
        spellings = tokens.str.strip_chars_start("▁Ġ")
        self.vocabulary = pl.select(fold(pl.lit(spellings))).to_series()
        # Byte fallbacks such as <0xE3> count, since they spell the scripts that the table lacks.
        self._meaningful = plain(spellings.str.contains(r"[\p{L}\p{N}]"), np.bool_)
        self._bar = -1 if (bar := tokens.index_of("|")) is None else bar
        # Most tokenizers mark the start of a word themselves; byte-level ones read the space.
        once, twice = (self._tokenizer.tokenize(text)[0].tolist() for text in ("a", "a a"))
        self._needs_space = twice != once * 2

    def tokeniser(self, splitter: Splitter) -> Tokeniser:
        if splitter.custom:
            raise InputError("a token table brings its own tokenizer; leave yours out")
        # The library's own WordPiece outruns our memory of chunks; its other tokenizers do not.
        read = self._whole if self._tokenizer.backend == "wordpiece" else ByChunk(self._chunks)
        return Tokeniser(lambda texts: self._tidied(read(texts)))

    def _whole(self, texts: Texts) -> Tokens:
        if isinstance(texts, list):
            with suppress(TypeError):
                return Tokens(*self._tokenizer.tokenize(texts))
        return Tokens(*self._tokenizer.tokenize(as_strings(texts).to_list()))

    def _chunks(self, chunks: list[str]) -> Tokens:
        return self._whole([f" {chunk}" for chunk in chunks] if self._needs_space else chunks)

    def _tidied(self, tokens: Tokens) -> Tokens:
        kept = _tidy(tokens.ids, tokens.offsets, self._meaningful, self._bar)
        return Tokens(tokens.ids[:kept], tokens.offsets)

    @cached_property
    def _tokenizer(self) -> Any:
        library = import_extra("model2vec_rs", "tokens", "a token table")
        tokenizer = library.Tokenizer.from_str(self._definition)
        if tokenizer.vocab_size > len(self.vectors):
            raise ValueError(f"{tokenizer.vocab_size:,} tokens for {len(self.vectors):,} vectors")
        return tokenizer


@leaf_kernel
def _tidy(ids: Indices, offsets: Offsets, meaningful: Mask, bar: int) -> int:
    """In place, drops `bar` and empties texts such as "???". Returns how many ids are left."""
    kept = stop = np.uint64(0)
    for text in range(1, len(offsets)):
        start, stop = stop, np.uint64(offsets[text])
        before, worded = kept, False
        for at in range(start, stop):
            ids[kept] = token = ids[at]
            kept += np.uint64(token != bar)
            worded |= meaningful[np.uint32(token)]
        kept = kept if worded else before
        offsets[text] = kept
    return int(kept)


def _spellings(definition: dict[str, Any], size: int) -> pl.Series:
    vocabulary = definition["model"]["vocab"]
    if isinstance(vocabulary, list):  # A unigram model lists tokens with their scores.
        vocabulary = {token: id_ for id_, (token, _) in enumerate(vocabulary)}
    names = {id_: token for token, id_ in vocabulary.items()}
    names |= {added["id"]: added["content"] for added in definition.get("added_tokens", ())}
    return pl.Series([names.get(id_, "") for id_ in range(size)])


def find_table(path: Path) -> Path | None:
    folders = [path.parent] if path.is_file() else [path / inner for inner in _FOLDERS]
    whole = (at for at in folders if (at / _TENSORS).is_file() and (at / _TOKENIZER).is_file())
    return next(whole, None)


def download_table(name: str) -> Path:
    hub = import_extra("huggingface_hub", "tokens", "a model from Hugging Face")
    files = [inner + file for inner in _FOLDERS for file in (_TENSORS, _TOKENIZER)]
    try:
        return Path(hub.snapshot_download(name, allow_patterns=files))
    except Exception as error:  # The hub's errors share no base class with its HTTP client's.
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{name} is no file here, and Hugging Face did not give it: {reason}"
        ) from None


def read_token_table(folder: Path) -> TokenTable:
    safetensors = import_extra("safetensors", "tokens", "a token table")
    try:
        with safetensors.safe_open(folder / _TENSORS, "numpy") as file:
            vectors = _vectors(file)
        return TokenTable((folder / _TOKENIZER).read_text("utf-8"), vectors)
    except (safetensors.SafetensorError, ValueError, TypeError, LookupError) as error:
        raise InputError(f"the token table in {folder} cannot be used: {error}") from None


def _vectors(file: Any) -> Floats:
    """With model2vec's optional `mapping` of tokens to rows and `weights` of tokens applied."""
    names = file.keys()
    matrices = [name for name in names if len(file.get_slice(name).get_shape()) == 2]
    if len(matrices) != 1:
        raise InputError(
            f"it holds {len(matrices)} matrices, not one. "
            "A transformer must first be distilled, as model2vec does."
        )
    table = file.get_tensor(matrices[0])
    check_dimensions(table.shape[1])
    table = table[file.get_tensor("mapping")] if "mapping" in names else table
    vectors = aligned_rows(*table.shape)
    vectors[:] = table
    if "weights" in names:
        vectors *= file.get_tensor("weights")[:, None]
    if not np.isfinite(vectors).all():
        raise InputError("it holds NaN or infinity")
    return vectors
