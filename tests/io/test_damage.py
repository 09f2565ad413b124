"""A stored file that is cut, changed or incomplete gives the same result or a clear error."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recsys as rs
from recsys.io.versions import read_stamped
from recsys.text.words import word_files

FIRST = Path(__file__).parents[1] / "fixtures" / "format1"


def slates(path):
    pool = pl.read_parquet(FIRST / "run/candidates.parquet").filter(pl.col("user") < 12)
    inputs = {
        "embeddings": FIRST / "run/embeddings.parquet",
        "history": FIRST / "run/train.parquet",
    }
    return rs.Tuned.load(path.parent).rerank(pool, **inputs).to_frame().rows()


def vectors(path):
    return rs.SIF.load(path).transform(["space saga", "winter diary"]).tolist()


READERS = {
    "tuned.zip": slates,
    "first/tuned.zip": slates,
    "encoder.npz": vectors,
    "first/sif.npz": vectors,
    "stream.parquet": lambda path: rs.DensityStream.load(path).to_frame().rows(),
    "embeddings.parquet": lambda path: rs.Embeddings.load(path).to_frame().rows(),
    "candidates.parquet": lambda path: rs.ItemLists.from_frame(path).to_frame().rows(),
    "summary.json": lambda path: read_stamped(path, "summary"),
    "config.json": lambda path: read_stamped(path, "config"),
    "report.json": lambda path: read_stamped(path, "report"),
}


@pytest.fixture(scope="module")
def stored(finished, tmp_path_factory):
    """Each file's path, its bytes, and what it gives while it is whole."""
    folder = shutil.copytree(finished[1], tmp_path_factory.mktemp("damage") / "run")
    (folder / "first").mkdir()
    for name in ("run/tuned.zip", "sif.npz"):
        shutil.copy(FIRST / name, folder / "first")
    rs.Tuned.load(FIRST / "run").save(folder)
    rs.USIF().fit(["space saga", "winter diary", "space diary"]).save(folder / "encoder.npz")
    rs.DensityStream.load(FIRST / "stream.parquet").save(folder / "stream.parquet")
    paths = {name: folder / name for name in READERS}
    return {name: (at, at.read_bytes(), READERS[name](at)) for name, at in paths.items()}


def assert_same_or_refused(name, stored, damaged):
    path, _, expected = stored[name]
    path.write_bytes(damaged)
    try:
        assert READERS[name](path) == expected
    except rs.InputError as refusal:
        assert path.name in str(refusal)
        return str(refusal)
    return None


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=40)
@given(seed=st.integers(0, 2**32), harm=st.sampled_from(["flip", "flip", "start", "end", "middle"]))
def test_a_cut_or_a_flipped_byte(name, stored, seed, harm):
    whole, rng = stored[name][1], np.random.default_rng(seed)
    # Half of the time near the end, where zip and Parquet keep their directories.
    at = len(whole) - 1 - rng.integers(rng.choice([min(len(whole), 1_000), len(whole)]))
    damaged = {
        "flip": whole[:at]
        + bytes([whole[at] ^ rng.choice([1, 2, 16, 128, 255])])
        + whole[at + 1 :],
        "start": whole[at:],
        "end": whole[:at],
        "middle": whole[:at] + whole[at + rng.integers(1, 50) :],
    }
    assert_same_or_refused(name, stored, damaged[harm])


@pytest.mark.parametrize("name", [name for name in READERS if name.endswith((".zip", ".npz"))])
def test_a_missing_member(name, stored):
    whole = zipfile.ZipFile(io.BytesIO(stored[name][1]))
    for missing in whole.namelist():
        with zipfile.ZipFile(damaged := io.BytesIO(), "w") as archive:
            for member in set(whole.namelist()) - {missing}:
                archive.writestr(member, whole.read(member))
        assert "damaged" in (assert_same_or_refused(name, stored, damaged.getvalue()) or ""), (
            missing
        )


@pytest.mark.parametrize("name", ["tuned.zip", "first/tuned.zip"])
def test_a_directory_entry_that_swallows_the_last(name, stored):
    damaged = bytearray(stored[name][1])
    last_but_one = damaged.rindex(b"PK\1\2", 0, damaged.rindex(b"PK\1\2"))
    damaged[last_but_one + 32] = 255  # The length of its comment.
    assert "damaged" in assert_same_or_refused(name, stored, damaged)


def test_a_document_may_be_laid_out_anew_but_not_nested_without_end(stored):
    whole = stored["summary.json"][1]
    compact = json.dumps(json.loads(whole), sort_keys=True).encode()
    assert assert_same_or_refused("summary.json", stored, compact) is None
    assert "damaged" in assert_same_or_refused("summary.json", stored, b"[" * 5_000 + b"]" * 5_000)


def test_another_program_may_rewrite_a_table_and_keep_its_metadata(stored, tmp_path):
    from arro3.io import write_parquet

    whole = stored["embeddings.parquet"][1]
    ours = {key: at for key, at in pl.read_parquet_metadata(whole).items() if "slatewise" in key}
    write_parquet(pl.read_parquet(whole).head(3), tmp_path / "few.parquet", key_value_metadata=ours)
    assert len(rs.Embeddings.load(tmp_path / "few.parquet")) == 3


@pytest.mark.parametrize("suffix", [".f32", ".parquet"])
def test_cached_word_vectors_that_are_cut_are_made_again(suffix, tmp_path, monkeypatch):
    monkeypatch.setenv("SLATEWISE_CACHE", str(tmp_path))
    monkeypatch.setattr(word_files, "_LEAST_CACHED_BYTES", 0)
    (tmp_path / "words.txt").write_text("red 1 2\nhat 3 4\n")
    rs.load_words(tmp_path / "words.txt")
    [cached] = (tmp_path / "words").glob(f"*{suffix}")
    cached.write_bytes(cached.read_bytes()[:8])
    assert rs.load_words(tmp_path / "words.txt").vectors.tolist() == [[1, 2], [3, 4]]
