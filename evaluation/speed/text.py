"""Texts a second from raw strings to vectors, beside model2vec; or the memory of a million.

Run: python -m evaluation.speed.text DATA --words SOURCE... (token tables as folders)
     python -m evaluation.speed.text DATA --memory [--words SOURCE]
     python -m evaluation.speed.text DATA --command [--words SOURCE]
"""

import argparse
import logging
import resource
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import recsys as rs
from evaluation.quality.text_sets import sentence_pairs
from evaluation.quality.text_systems import model2vec, print_row
from evaluation.speed.streaming import run

REPEATS = 7


def sentences(data: Path) -> list[str]:
    pairs = pl.concat(sentence_pairs(data, "en").values())
    return pl.concat([pairs["first"], pairs["second"]]).unique(maintain_order=True).to_list()


def doubled(texts: list[str], count: int) -> list[str]:
    """Texts of about 20 words, each two sentences drawn at random."""
    draws = np.random.default_rng(0).integers(len(texts), size=(2, count))
    return [f"{texts[first]} {texts[second]}" for first, second in zip(*draws, strict=True)]


def rate(make: Callable[[], Callable], texts: list[str]) -> str:
    """Each repeat has a new encoder, which has not met the texts' words."""
    seconds = []
    for _ in range(REPEATS):
        encode = make()
        encode(["warm up"])
        start = time.perf_counter()
        encode(texts)
        seconds.append(time.perf_counter() - start)
    return f"{round(len(texts) / min(seconds), -2):,.0f}"


def fresh(encoder: rs.SIF | rs.USIF) -> Callable:
    return encoder.restore(encoder.splitter, encoder.pooling).transform


def compare(data: Path, sources: list[str]) -> None:
    single = sentences(data)
    office = pl.read_ndjson(data / "amazon-office/items.jsonl")["description"].drop_nulls()
    corpora = {"20 words": doubled(single, 100_000), "Sentences": single, "Long": office.to_list()}
    print_row("Encoder", *(f"{name} ({len(x):,})" for name, x in corpora.items()), header=True)
    for source in sources:
        words, name = rs.load_words(source), Path(source).name
        makers = {
            label: partial(fresh, method(words).fit(single))
            for label, method in {"SIF": rs.SIF, "uSIF": rs.USIF}.items()
        }
        makers["uSIF with `fit`"] = lambda words=words: rs.USIF(words).fit_transform
        if words.kind == "table":
            makers["model2vec"] = lambda words=words: partial(
                model2vec(words).encode, max_length=None
            )
        for label, make in makers.items():
            print_row(f"{name}, {label}", *(rate(make, texts) for texts in corpora.values()))


def memory(data: Path, source: str | None) -> None:
    texts = doubled(sentences(data), 1_000_000)
    start = time.perf_counter()
    encoder = rs.USIF(rs.load_words(source) if source else None).fit(texts)
    output = encoder.embed(texts).vectors.nbytes
    seconds, vectors = time.perf_counter() - start, encoder.pooling.words.vectors.nbytes
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts in KiB.
    print(
        f"{seconds:.1f} s; peak {peak / 1e9:.2f} GB: output {output / 1e9:.2f}, vectors "
        f"{vectors / 1e9:.2f}, the rest, with the texts, {(peak - output - vectors) / 1e9:.2f}"
    )


def command(data: Path, source: str | None) -> None:
    """The whole of `slatewise embed`, from a Parquet file to a Parquet file."""
    items = pl.DataFrame({"title": doubled(sentences(data), 1_000_000)})
    with tempfile.TemporaryDirectory() as folder:
        items.with_row_index("item").write_parquet(path := Path(folder, "items.parquet"))
        words = ["-m", "recsys", "embed", path, "--text", "title", "--out", f"{folder}/v.parquet"]
        seconds, peak = run([*words, *(["--words", source] if source else [])], None)
    print(f"{seconds:.1f} s; peak {peak:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--words", action="append", default=[])
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--command", action="store_true")
    given = parser.parse_args()
    logging.disable()
    if given.memory or given.command:
        (memory if given.memory else command)(given.data, given.words[0] if given.words else None)
    else:
        compare(given.data, given.words)


if __name__ == "__main__":
    main()
