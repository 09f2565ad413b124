"""Finding out what kind of pretrained vectors a path or name stands for."""

import importlib.util
import os
import re
from pathlib import Path

from recsys.base.errors import InputError
from recsys.text.words.spacy_vectors import find_vocab, read_spacy
from recsys.text.words.tables import download_table, find_table, read_token_table
from recsys.text.words.vectors import Words
from recsys.text.words.word_files import read_word_file

_FILE_ENDINGS = (".txt", ".vec", ".bin", ".gz", ".bz2", ".xz", ".zip", ".safetensors")


def load_words(source: str | os.PathLike[str]) -> Words:
    """Pretrained vectors for `SIF` and `USIF`.

    `source` is a GloVe, word2vec or fastText `.vec` file, compressed or not; a spaCy model's
    folder or installed name; or a static token table's folder or Hugging Face name.
    """
    name, path = os.fspath(source), Path(source).expanduser()
    if path.exists():
        name = str(path.absolute())
    elif name.isidentifier() and (package := importlib.util.find_spec(name)) and package.origin:
        path = Path(package.origin).parent
    elif isinstance(source, str) and is_hub_name(name):
        path = download_table(name)
    else:
        raise InputError(f"{name}: there is no such file, folder or installed spaCy model")
    if path.is_file() and path.suffix != ".safetensors":
        words = read_word_file(path)
    elif table := find_table(path):
        words = read_token_table(table)
    elif vocab := find_vocab(path):
        words = read_spacy(vocab)
    else:
        raise InputError(
            f"{name} is neither a spaCy model with vectors, nor a token table with "
            "model.safetensors and tokenizer.json"
        )
    words.source = name
    return words


def is_hub_name(name: str) -> bool:
    """A mistyped path must not be sent to the hub."""
    shaped = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)
    return bool(shaped) and not name.endswith(_FILE_ENDINGS) and not Path(name).parent.exists()
