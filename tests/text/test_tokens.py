import re
import sys
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import recsys as rs
from recsys.text.tokenising import chunks, splitting
from recsys.text.tokenising.splitting import Splitter, tokenise


def words_of(texts, splitter=None):
    found, words = tokenise(texts, splitter or Splitter.choose(texts, None))
    return [[words[id_] for id_ in found.between(at, at + 1).ids] for at in range(len(found))]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.text("aAbя猫1 |\n\0!}-", max_size=40), max_size=8))
def test_words_are_those_of_a_regular_expression(texts):
    assert words_of(texts, Splitter()) == [re.findall(r"\w+", text.lower()) for text in texts]


PIECES = ["hat", "HAT", "09", "кот", "Кот", "amp", "br", "eightish", "fifteenxletters"]
PIECES += ["e\u0301", "J\u030c", *"aZéÉёςΣﬁ |\n\0\x7f\xa0.'-_&;<>#@[`{/:’＆"]
WORDS = [a + b for a in ("", *PIECES) for b in PIECES if "\0" not in a + b]
PRETRAINED = rs.Words(WORDS, np.ones((len(WORDS), 2)))


@settings(max_examples=400)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=6))
@example(["j\u030c"])
@example(["hat-Кот-a a&amp;hat", "a<br>a", "fifteenxlettersaa fifteenxletters", "eightisha"])
def test_the_lexicon_gives_what_the_full_rules_give(texts):
    known, found = PRETRAINED.vocabulary.to_list(), PRETRAINED.tokeniser(Splitter())(texts)
    for at, words in enumerate(words_of(texts, Splitter())):
        expected = [word for word in words if word in known]
        assert [known[id_] for id_ in found.between(at, at + 1).ids] == expected


def test_pretrained_words_are_segmented_even_if_the_whole_is_one():
    words = rs.Words(["猫", "が", "猫が"], np.eye(3))
    assert words.tokeniser(Splitter("ja"))(["猫が"]).ids.tolist() == [0, 1]


def test_many_words_survive_the_table_growing_and_being_forgotten(monkeypatch):
    monkeypatch.setattr(chunks, "_MOST_REMEMBERED_BYTES", 1_000_000)
    monkeypatch.setattr("recsys.text.texts._BYTES_AT_ONCE", 50_000)
    texts = [f"{at} longer{at % 9_000}word w{at % 7}" for at in range(20_000)]
    assert words_of(texts) == [text.split() for text in texts]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Action|Comedy", ["action", "comedy"]),
        ("Ёлка, ДОМ!", ["елка", "дом"]),
        (unicodedata.normalize("NFD", "Amélie"), ["amélie"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("Tom &amp; Jerry<br/>ＴＶ", ["tom", "jerry", "tv"]),
        ("broken\ud800half", ["broken", "half"]),
        ("猫が好きです", ["猫", "が", "好き", "です"]),
        ("我喜欢电影", ["我", "喜欢", "电影"]),
        ("ภาษา", ["ภาษ", "าษา"]),
        ("???", []),
    ],
)
def test_languages(text, words):
    assert words_of([text]) == [words]


@pytest.mark.parametrize(
    ("module", "text", "extra"),
    [("fugashi", "猫が好きです", "japanese"), ("rjieba", "我喜欢电影", "chinese")],
)
def test_unspaced_text_names_its_extra_unless_it_is_rare(monkeypatch, module, text, extra):
    monkeypatch.setitem(sys.modules, module, None)
    splitting._japanese.cache_clear()
    with pytest.raises(rs.InputError, match=rf"install .\.\[{extra}\]"):
        rs.SIF().fit([text, text])
    assert words_of([text, *["red hat"] * 20])[0] == [text]


def test_a_custom_tokenizer_sees_whole_texts():
    splitter = Splitter(custom=lambda text: text.split(";"))
    assert words_of(["New York;a|b", "", "x"], splitter) == [["new york", "a|b"], [], ["x"]]


@pytest.mark.parametrize("kind", [list, tuple, pl.Series, pd.Series, iter])
def test_any_collection_with_missing_values(kind):
    assert words_of(kind(["a b", None, "None"]), Splitter()) == [["a", "b"], [], ["none"]]


def test_tags_numbers_and_nan():
    assert words_of([["a", "b"], 1984, np.nan, pd.NA]) == [["a", "b"], ["1984"], [], []]


def test_a_little_kana_does_not_make_chinese_japanese():
    assert Splitter.choose(["我喜欢电影"] * 9 + ["猫が"], None).segmenter == "zh"


def test_two_chunks_with_one_hash_stay_apart():
    heads = np.array([f"{at:08}" for at in range(3_000)], "S8").view(np.uint64)
    keys = heads * chunks.MIX
    keys ^= keys >> np.uint64(32)
    # Seven more bytes cancel what two keys differ by, if it spares their top bits and the eighth.
    spared = keys & np.uint64(0xFF80808080808080)
    pair = np.flatnonzero(spared == pl.Series(spared).mode().min())[:2]
    tails = (keys[pair] ^ spared[pair] ^ np.uint64(0x1111111111111111)).view("S8")
    texts = [f"{at:08}" + tail[:7].decode() for at, tail in zip(pair, tails, strict=True)]
    assert words_of(texts, Splitter(custom=lambda text: [text[:8]])) == [[t[:8]] for t in texts]


def test_a_tokenizer_that_fails_once_leaves_the_encoder_whole():
    encoder = rs.SIF(tokenizer=lambda text: {"a": ["a"], "b": ["b"], "bb": ["b"]}[text])
    expected = encoder.fit(["a", "b"]).transform(["b"])
    with pytest.raises(KeyError):
        encoder.transform(["c"])
    np.testing.assert_array_equal(encoder.transform(["bb"]), expected)
