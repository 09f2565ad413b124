"""Static token tables, such as model2vec's: trained vectors with a tokenizer of their own."""

import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recsys.base.arrays import Floats, Indices, aligned_rows, offsets_of, plain
from recsys.base.errors import InputError
from recsys.base.limits import check_dimensions
from recsys.embed.text.extras import import_extra
from recsys.embed.text.splitting import Splitter, fold
from recsys.embed.text.tokens import Tokeniser, Tokens
from recsys.embed.text.words import Words

_TENSORS, _TOKENIZER = "model.safetensors", "tokenizer.json"
_FOLDERS = ("", "0_StaticEmbedding/")


class TokenTable(Words):
    kind = "table"

    def __init__(self, tokenizer: Any, vectors: Floats, rows: Indices) -> None:
        self._tokenizer, self.vectors, self.rows = tokenizer, vectors, rows
        tokenizer.no_padding()
        tokenizer.no_truncation()
        names = pl.Series([tokenizer.id_to_token(id_) for id_ in range(len(rows))])
        self.vocabulary = pl.select(fold(pl.lit(names)).str.strip_chars_start("▁Ġ")).to_series()
        model = json.loads(tokenizer.to_str())["model"]
        unknown = model.get("unk_id", tokenizer.token_to_id(model.get("unk_token") or ""))
        self._known = np.arange(len(rows), dtype=np.int32)
        if unknown is not None:
            self._known[unknown] = -1
        # Byte fallbacks such as <0xE3> count, since they spell the scripts that the table lacks.
        self._meaningful = names.str.contains(r"[\p{L}\p{N}]").fill_null(False).to_numpy()
        # Most tokenizers mark the start of a word themselves; byte-level ones read the space.
        once, twice = self._encode(["a", "a a"])
        self._prefix = "" if twice == once * 2 else " "

    def tokeniser(self, splitter: Splitter) -> Tokeniser:
        if splitter.custom:
            raise InputError("a token table brings its own tokenizer; leave yours out")
        return Tokeniser(self._analyse, meaningful=self._meaningful)

    def _analyse(self, chunks: list[str]) -> Tokens:
        lists = self._encode([self._prefix + chunk for chunk in chunks])
        ids = np.fromiter(itertools.chain.from_iterable(lists), np.int32)
        return Tokens(ids, offsets_of(list(map(len, lists)))).renumbered(self._known)

    def _encode(self, texts: list[str]) -> list[list[int]]:
        encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [encoding.ids for encoding in encodings]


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
    safetensors = import_extra("safetensors.numpy", "tokens", "a token table")
    tokenizers = import_extra("tokenizers", "tokens", "a token table")
    try:
        tensors = safetensors.load_file(folder / _TENSORS)
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / _TOKENIZER))
    except Exception as error:  # tokenizers raises nothing more specific.
        raise InputError(f"the token table in {folder} cannot be read ({error})") from None
    matrices = [tensor for tensor in tensors.values() if tensor.ndim == 2]
    if len(matrices) != 1:
        raise InputError(
            f"{folder} holds {len(matrices)} matrices, and a static token table has one; "
            "a transformer must first be distilled, as model2vec does"
        )
    table, size = matrices[0], 1 + max(tokenizer.get_vocab().values())
    check_dimensions(table.shape[1])
    rows = plain(tensors.get("mapping", np.arange(size)), np.int32)
    weights = tensors.get("weights", np.ones(size))
    if not len(rows) == len(weights) == size or not 0 <= rows.min() <= rows.max() < len(table):
        raise InputError(f"in {folder}, the tokenizer's {size:,} tokens do not match the table")
    vectors = aligned_rows(size, table.shape[1])
    np.multiply(table[rows], plain(weights, np.float32)[:, None], out=vectors)
    if not np.isfinite(vectors).all():
        raise InputError(f"the token table in {folder} holds NaN or infinity")
    return TokenTable(tokenizer, vectors, np.arange(size, dtype=np.int32))
