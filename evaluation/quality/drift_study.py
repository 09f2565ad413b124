"""Drift planted in real text, or the time for 100 terms over a million short documents.

Run: python -m evaluation.quality.drift_study DATA [--speed]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import recsys as rs
from evaluation.speed.text import doubled, sentences
from evaluation.speed.timing import print_header, print_row

PLANTED, UNTOUCHED, SPLITS = 10, 100, 3
LEAST_DOCUMENTS, COMMONEST = 60, 50
FLAGS = {
    "ΔD: p < 0.05": pl.col("p_value") < 0.05,
    "ΔD after Holm": pl.col("changed"),
    "Shift: p < 0.05": pl.col("shift_p") < 0.05,
    "Shift after Holm": pl.col("moved"),
    "In the top ten": pl.col("index") < PLANTED,
}


def corpora(data: Path) -> dict[str, pl.Series]:
    office = pl.read_ndjson(data / "amazon-office/items.jsonl")["description"]
    tags = pl.read_csv(data / "citeulike-a/items.csv")["tags"]
    found = {"STS sentences": pl.Series(sentences(data)), "Office": office, "CiteULike tags": tags}
    return {name: texts.drop_nulls().unique(maintain_order=True) for name, texts in found.items()}


def as_words(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().str.extract_all(r"[\p{L}\p{N}]+").alias("word")


def by_frequency(words: pl.Series) -> pl.DataFrame:
    counts = words.list.unique().explode().value_counts()
    return counts.sort("count", "word", descending=[True, False])


def planted(texts: pl.Series, seed: int) -> tuple[pl.DataFrame, list[str], list[str]]:
    """Random halves. In the second, each planted term also replaces a word about as frequent."""
    rng, words = np.random.default_rng(seed), as_words(texts)
    pool = by_frequency(words)[COMMONEST:].filter(
        pl.col("count") >= LEAST_DOCUMENTS, pl.col("word").str.contains("^[a-z]{4,}$")
    )["word"]
    merged: dict[str, str] = {}
    for at in 2 * rng.permutation(len(pool) // 2):
        term, donor = pool[int(at)], pool[int(at) + 1]
        first, second = words.list.contains(term), words.list.contains(donor)
        # Unrelated: they share no more documents than chance would have them share.
        if len(merged) < PLANTED and (first & second).mean() <= first.mean() * second.mean():
            merged[donor] = term
    others = [word for word in pool if word not in {*merged, *merged.values()}]
    after = pl.Series(rng.random(len(words)) < 0.5)
    changed = words.list.eval(pl.element().replace(merged)).list.join(" ")
    original = words.list.join(" ")
    frame = pl.DataFrame(
        {"text": changed.zip_with(after, original), "original": original, "after": after}
    )
    return frame, list(merged.values()), rng.permutation(others)[:UNTOUCHED].tolist()


def detection(data: Path) -> None:
    print_header("Corpus", "Terms", "Count", *FLAGS)
    for name, texts in corpora(data).items():
        runs = []
        for seed in range(SPLITS):
            frame, terms, untouched = planted(texts, seed)
            found = rs.drift(frame, text="text", term=terms + untouched, by="after").ranking
            kind = pl.col("term").replace_strict(
                dict.fromkeys(terms, "planted"), default="untouched"
            )
            runs.append(found.with_row_index().with_columns(kind=kind))
            # A merge alters its neighbours' contexts too, so only this is a true null.
            found = rs.drift(frame, text="original", term=untouched, by="after").ranking
            runs.append(found.with_columns(kind=pl.lit("nothing merged")))
        for kind in ("planted", "untouched", "nothing merged"):
            ranked = pl.concat(runs, how="diagonal").filter(kind=kind)
            print_row(name, kind, len(ranked), *ranked.select(**FLAGS).sum().row(0))


def speed(data: Path) -> None:
    texts = sentences(data)
    terms = by_frequency(as_words(pl.Series(texts)))["word"][COMMONEST : COMMONEST + 100]
    corpus = pl.DataFrame({"text": doubled(texts, 1_000_000), "half": np.arange(1_000_000) % 2})
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder, "corpus.parquet"), Path(folder, "groups.parquet")
        command = [sys.executable, "-m", "recsys", "drift", file, "--text", "text", "--by", "half"]
        command += ["--out", out, "-q", *(f"--term={term}" for term in terms)]
        print_header("Documents", "Terms", "Uses", "Seconds", "Peak GB")
        for size in (10_000, len(corpus)):
            corpus.head(size).write_parquet(file)
            start = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds = time.perf_counter() - start
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
            uses = pl.read_parquet(out)["n"].sum()
            print_row(f"{size:,}", len(terms), f"{uses:,}", f"{seconds:.1f}", f"{peak:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    (speed if arguments.speed else detection)(arguments.data)
