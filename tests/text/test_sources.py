import bz2
import gzip
import json
import lzma
import zipfile

import huggingface_hub
import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

import recsys as rs
from recsys.text.tokenising.splitting import Splitter
from recsys.text.words import word_files
from recsys.text.words.tables import TokenTable

NAMES = ["the", "кот", "#", '"']
VECTORS = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float32)
PAIRS = list(zip(NAMES, VECTORS, strict=True))
GLOVE = "".join(f"{name} {' '.join(map(str, row))}\n" for name, row in PAIRS).encode()
RECORDS = [name.encode() + b" " + row.tobytes() for name, row in PAIRS]
FILES = {
    "glove.txt": GLOVE,
    "windows.txt": b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b"\r\n") + b"\r\n",
    "tabs.tsv": GLOVE.replace(b" ", b"\t"),
    "fasttext.vec": b"4 3\n" + GLOVE.replace(b"\n", b" \n"),
    "word2vec.bin": b"4 3\n" + b"\n".join(RECORDS) + b"\n",
    "gensim.bin.gz": gzip.compress(b"4 3\n" + b"".join(RECORDS)),
    "glove.txt.bz2": bz2.compress(GLOVE),
    "text.vec.xz": lzma.compress(b"4 3\n" + GLOVE),
}


def load(folder, name, content):
    (folder / name).write_bytes(content)
    return rs.load_words(folder / name)


def table_of(words):
    return dict(zip(words.vocabulary, words.vectors[words.rows].tolist(), strict=True))


@pytest.mark.parametrize("name", FILES)
def test_word_files(tmp_path, name):
    assert table_of(load(tmp_path, name, FILES[name])) == {n: row.tolist() for n, row in PAIRS}


def test_a_zip_of_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "words.zip", "w") as archive:
        archive.writestr("words.vec", FILES["fasttext.vec"])
    np.testing.assert_array_equal(rs.load_words(tmp_path / "words.zip").vectors, VECTORS)


def test_case_and_words_with_spaces(tmp_path):
    words = load(tmp_path, "w.txt", b"Hat 1 1\nhat 2 2\nParis 3 3\nPARIS 4 4\n. . . 5 5\n")
    assert table_of(words) == {"hat": [2, 2], "paris": [3, 3], ". . .": [5, 5]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.txt", b"", "expected a word"),
        ("items.csv", b"item,title\n1,A b\n", "expected a word"),
        ("short.txt", GLOVE + b"cut 1 2\n", "cut 1 2"),
        ("long.txt", GLOVE + b"more 1 2 3 4\n", "more 1 2"),
        ("nan.txt", GLOVE + b"bad 1 x 3\n", "'bad'"),
        ("cut.bin", FILES["word2vec.bin"][:-5], "promises 4 words, but it has 3"),
        ("cut.gz", gzip.compress(GLOVE)[:-20], "cannot be read"),
        ("model.bin", b"\xba\x16\x4f\x2f\x0c", r"\.vec"),
    ],
)
def test_broken_files_are_named(tmp_path, name, content, message):
    with pytest.raises(rs.InputError, match=message):
        load(tmp_path, name, content)


def test_a_large_file_is_parsed_once_until_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("SLATEWISE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(word_files, "_LEAST_CACHED_BYTES", 0)
    load(tmp_path, "w.txt", GLOVE)
    with monkeypatch.context() as patch:
        patch.delattr(word_files, "_batches")
        np.testing.assert_array_equal(rs.load_words(tmp_path / "w.txt").vectors, VECTORS)
    assert table_of(load(tmp_path, "w.txt", b"new 1 2\n")) == {"new": [1, 2]}


def test_a_large_file_is_read_where_no_cache_can_be_written(tmp_path, monkeypatch):
    monkeypatch.setenv("SLATEWISE_CACHE", str(tmp_path / "w.txt" / "cache"))
    monkeypatch.setattr(word_files, "_LEAST_CACHED_BYTES", 0)
    np.testing.assert_array_equal(load(tmp_path, "w.txt", GLOVE).vectors, VECTORS)


def test_a_spacy_model(tmp_path):
    vocab = tmp_path / "en_tiny-1.0" / "vocab"
    vocab.mkdir(parents=True)
    with (vocab / "vectors").open("wb") as file:
        np.save(file, VECTORS)
    keys = {3197928453018144401: 2, 7425985699627899538: 0}  # spaCy's own, for these two words.
    (vocab / "key2row").write_bytes(msgpack.packb(keys))
    (vocab / "strings.json").write_text(json.dumps(["coffee", "no vector", "the"]))
    (vocab.parent / "meta.json").write_text('{"lang": "en"}')
    words = rs.load_words(tmp_path)
    assert table_of(words) == {"coffee": VECTORS[2].tolist(), "the": VECTORS[0].tolist()}
    assert words.language == "en"


TEXTS = ["a red hat, a blue cap", "the hats of a cat", "blue cats!"]
TOKENIZERS = {
    "wordpiece": (lambda: models.WordPiece(unk_token="[UNK]"), pre_tokenizers.BertPreTokenizer),
    "unigram": (models.Unigram, pre_tokenizers.Metaspace),
    "bytes": (models.BPE, pre_tokenizers.ByteLevel),
}


def write_table(folder, kind="wordpiece"):
    model, cutter = TOKENIZERS[kind]
    tokenizer = Tokenizer(model())
    tokenizer.pre_tokenizer = cutter()
    trainer = trainers.WordPieceTrainer(special_tokens=["[UNK]"]) if kind == "wordpiece" else None
    tokenizer.train_from_iterator([*TEXTS, "?"], trainer)
    ids = [encoding.ids for encoding in tokenizer.encode_batch(TEXTS)]
    tokenizer.enable_padding(length=40)
    tokenizer.enable_truncation(1)
    tokenizer.save(str(folder / "tokenizer.json"))
    rng, size = np.random.default_rng(0), tokenizer.get_vocab_size()
    table, rows, weights = rng.normal(size=(20, 8)), rng.integers(20, size=size), rng.random(size)
    save_file(
        {"embeddings": table, "mapping": rows, "weights": weights}, folder / "model.safetensors"
    )
    return np.array([weights[some] @ table[rows[some]] / len(some) for some in ids])


@pytest.mark.parametrize("kind", TOKENIZERS)
def test_a_token_table_is_not_weighted_twice(tmp_path, kind):
    expected = write_table(tmp_path, kind)
    found = rs.USIF(rs.load_words(tmp_path), components=0).fit_transform(["???", *TEXTS, ""])
    np.testing.assert_allclose(found[1:-1], expected, atol=1e-6)
    assert not found[[0, -1]].any()


@pytest.fixture(scope="module")
def bert():
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    trainer = trainers.WordPieceTrainer(special_tokens=["[UNK]", "[PAD]"], show_progress=False)
    tokenizer.train_from_iterator([*TEXTS, "? | 猫 кот [ ]"], trainer)
    vectors = np.ones((tokenizer.get_vocab_size(), 2), np.float32)
    return tokenizer, TokenTable(tokenizer.to_str(), vectors).tokeniser(Splitter())


PIECES = ["hat", "HAT", "s", "cát", "Кот", "z", "[PAD]", "a" * 60, *"猫 |,!?[\n\0\x01\xa0\u0301"]


@settings(max_examples=200)
@given(st.lists(st.none() | st.lists(st.sampled_from(PIECES), max_size=9).map("".join), max_size=5))
def test_wordpiece_is_that_of_tokenizers_less_unknowns_and_bars(bert, texts):
    tokenizer, found = bert[0], bert[1](texts)
    for at, text in enumerate(texts):
        tokens = [t for t in tokenizer.encode(text or "").tokens if t not in ("[UNK]", "|")]
        expected = tokens if any(map(str.isalnum, "".join(tokens))) else []
        assert list(map(tokenizer.id_to_token, found.between(at, at + 1).ids)) == expected


def test_a_token_table_is_weighted_if_frequencies_are_given(tmp_path):
    write_table(tmp_path)
    assert (
        rs.SIF(rs.load_words(tmp_path), frequencies="corpus").fit(TEXTS).pooling.weights.min() < 1
    )


@pytest.mark.parametrize(("names", "message"), [("a", "for 3 vectors"), ("ab", "2 matrices")])
def test_a_table_that_does_not_fit_its_tokenizer(tmp_path, names, message):
    write_table(tmp_path)
    save_file({name: np.eye(3) for name in names}, tmp_path / "model.safetensors")
    with pytest.raises(rs.InputError, match=message):
        rs.load_words(tmp_path)


def test_an_encoder_refers_to_its_table_and_notices_a_change(tmp_path):
    write_table(tmp_path)
    encoder = rs.USIF(rs.load_words(tmp_path)).fit(TEXTS)
    encoder.save(tmp_path / "encoder.npz")
    loaded = rs.USIF.load(tmp_path / "encoder.npz")
    np.testing.assert_array_equal(loaded.transform(TEXTS), encoder.transform(TEXTS))
    write_table(tmp_path, "bytes")
    with pytest.raises(rs.InputError, match="not the word vectors"):
        rs.USIF.load(tmp_path / "encoder.npz")


def test_only_a_hub_name_goes_to_the_hub(tmp_path, monkeypatch):
    write_table(tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda name, **_: tmp_path)
    assert rs.load_words("maker/model").source == "maker/model"
    for mistyped in "vectors/glove.txt", "data/model", "nothing":
        with pytest.raises(rs.InputError, match="no such file"):
            rs.load_words(mistyped)
