"""GloVe, word2vec and fastText files: parsed once into the cache, then memory-mapped."""

import bz2
import codecs
import gzip
import hashlib
import itertools
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from recsys.base.arrays import Floats
from recsys.base.cache import cache_folder
from recsys.base.errors import InputError
from recsys.base.limits import MAX_DIMENSIONS, check_dimensions
from recsys.base.progress import log
from recsys.io.archive import read_stored_table, read_table_stamp, write_stamped_table
from recsys.io.formats.write import whole_file
from recsys.io.versions import FORMAT_VERSION, reading_stored
from recsys.text.words.vectors import Words

Batch = tuple[list[bytes], Floats]

_KIND = "words"
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_BLANK = b"\0"
_FASTTEXT_MODEL = b"\xba\x16\x4f\x2f"
_LONGEST_LINE = 40 * MAX_DIMENSIONS
_BATCH_NUMBERS = 2_000_000
_LEAST_CACHED_BYTES = 4 << 20


def read_word_file(path: Path) -> Words:
    status = path.stat()
    identity = (FORMAT_VERSION, path.resolve(), status.st_size, status.st_mtime_ns)
    stem = cache_folder() / "words" / hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
    numbers, names = stem.with_suffix(".f32"), stem.with_suffix(".parquet")
    with suppress(InputError):  # What is missing from the cache, or damaged, is made again.
        return _cached(numbers, names)
    if status.st_size < _LEAST_CACHED_BYTES or not _writable(stem.parent):
        words, matrices = zip(*_batches(path), strict=True)
        return Words(_decode(itertools.chain(*words)), np.concatenate(matrices))
    log.info("Reading %s once; later runs map it from %s.", path.name, stem.parent)
    found: list[bytes] = []
    with whole_file(numbers) as temporary, temporary.open("wb") as file:
        for some, matrix in _batches(path):
            found += some
            file.write(matrix.tobytes())
    write_stamped_table(names, _KIND, _decode(found).to_frame(), dimensions=matrix.shape[1])
    return _cached(numbers, names)


def _cached(numbers: Path, names: Path) -> Words:
    with reading_stored(names):
        stamp = read_table_stamp(names, _KIND) or {}
        vocabulary = read_stored_table(names).to_series()
        vectors = np.memmap(numbers, np.float32, "c").reshape(len(vocabulary), stamp["dimensions"])
    return Words(vocabulary, vectors)


def _writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


def _decode(words: Iterable[bytes]) -> pl.Series:
    # word2vec cuts long words short, even in the middle of a character.
    return pl.Series("word", [word.decode(errors="replace") for word in words], pl.String)


def _batches(path: Path) -> Iterator[Batch]:
    try:
        with ExitStack() as stack:
            yield from _parse(stack.enter_context(_open(path, stack)))
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except (OSError, EOFError, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{path.name} cannot be read ({error})") from None


def _open(path: Path, stack: ExitStack) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return _OPENERS.get(path.suffix.lower(), open)(path, "rb")  # type: ignore[no-any-return]
    archive = stack.enter_context(zipfile.ZipFile(path))
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    names = [name for name in names if name.endswith((".txt", ".vec", ".bin"))] or names
    if len(names) != 1:
        raise InputError(f"unpack it and name one of its files: {', '.join(names[:10])}")
    return archive.open(names[0])


def _parse(file: IO[bytes]) -> Iterator[Batch]:
    lines = filter(None, map(_stripped, iter(lambda: file.readline(_LONGEST_LINE), b"")))
    first = next(lines, b"").removeprefix(codecs.BOM_UTF8)
    if first.startswith(_FASTTEXT_MODEL):
        raise InputError("this is a whole fastText model; use its .vec file")
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError("this is UTF-16; save it as UTF-8")
    fields, promised = first.split(), None
    if len(fields) == 2 and all(map(bytes.isdigit, fields)):
        promised, size = map(int, fields)
        check_dimensions(size)
        start = file.tell()
        binary = not _is_record(next(lines, b""), size)
        file.seek(start)
        batches = _binary(file, size) if binary else _text(lines, size)
    elif len(fields) > 1 and _is_record(first, len(fields) - 1):
        batches = _text(itertools.chain([first], lines), len(fields) - 1)
    else:
        raise InputError("expected a word and its numbers on each line, or word2vec's binary form")
    count = 0
    for words, matrix in batches:
        if not (finite := np.isfinite(matrix).all(axis=1)).all():
            word = _decode([words[finite.argmin()][:40]])[0]
            raise InputError(f"the vector of {word!r} is not {matrix.shape[1]} finite numbers")
        count += len(words)
        named = [word not in (b"", _BLANK) for word in words]
        yield list(itertools.compress(words, named)), matrix if all(named) else matrix[named]
    if not count or promised not in (None, count):
        raise InputError(f"its first line promises {promised:,} words, but it has {count:,}")


def _stripped(line: bytes) -> bytes:
    """Where the word is a space or nothing, as in some `.vec` files, a stand-in takes its place."""
    if line[:1].isspace() and (count := len(line.split())) and _is_record(_BLANK + line, count):
        return _BLANK + b" " + line.strip()
    return line.strip()


def _is_record(line: bytes, size: int) -> bool:
    try:
        return len([float(field) for field in line.split()[1:][-size:]]) == size
    except ValueError:
        return False


def _text(lines: Iterator[bytes], size: int) -> Iterator[Batch]:
    schema = {str(column): pl.Float32 for column in range(size)}
    while batch := list(itertools.islice(lines, _BATCH_NUMBERS // size)):
        words, rows = [], []
        for line in batch:
            word, _, numbers = line.partition(b" ")
            if numbers.count(b" ") != size - 1:  # Tabs, or GloVe's few words with spaces.
                word, *fields = line.rsplit(None, size)
                if len(fields) < size or _is_record(line, size + 1):
                    raise InputError(f"the line {_decode([line[:40]])[0]!r} lacks {size} numbers")
                numbers = b" ".join(fields)
            words.append(word)
            rows.append(numbers)
        frame = pl.read_csv(
            b"\n".join(rows),
            has_header=False,
            separator=" ",
            quote_char=None,
            schema=schema,
            ignore_errors=True,  # They become NaN, which is reported with its word.
        )
        yield words, frame.to_numpy(order="c")


def _binary(file: IO[bytes], size: int) -> Iterator[Batch]:
    data = b""
    while more := file.read(4 * _BATCH_NUMBERS):
        data, at, words, rows = data + more, 0, [], []
        while 0 <= (space := data.find(b" ", at)) < len(data) - 4 * size:
            words.append(data[at:space].strip())
            at = space + 1 + 4 * size
            rows.append(data[space + 1 : at])
        if not words:
            return
        data = data[at:]
        yield words, np.frombuffer(b"".join(rows), "<f4").reshape(-1, size)
