import pickle

import numpy as np
import pytest
import wordfreq

import recsys as rs
from recsys.text.tokenising.splitting import Splitter, tokenise
from recsys.text.words import lsa
from recsys.text.words.frequencies import probabilities
from recsys.text.words.lsa import learn_words

RNG = np.random.default_rng(0)
VECTORS = RNG.normal(0.3, 1, (300, 12)).astype(np.float32)
WORDS = rs.Words([f"w{at}" for at in range(300)], VECTORS)
PARTLY_BROKEN = rs.Words(["a", "b"], [[1, 2], [np.inf, 1]])
IDS = [RNG.zipf(1.3, RNG.integers(1, 12)) % 300 for _ in range(200)]
TEXTS = [" ".join(f"w{at}" for at in ids) + " unknown" for ids in IDS]
P = np.bincount(np.concatenate(IDS), minlength=300) / sum(map(len, IDS))


def without_components(means, count):
    _, sigma, axes = np.linalg.svd(means, full_matrices=False)
    shares = sigma[:count] ** 2 / (sigma[:count] ** 2).sum()
    return means - (means @ axes[:count].T * shares) @ axes[:count]


@pytest.mark.parametrize("count", [0, 1, 5])
def test_sif_is_the_papers_formula(count):
    means = np.array([(1e-3 / (1e-3 + P[ids])) @ VECTORS[ids] / len(ids) for ids in IDS])
    found = rs.SIF(WORDS, components=count).fit(TEXTS).transform(TEXTS)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, without_components(means, count), atol=1e-5)


@pytest.mark.parametrize("dimensions", [12, 64, 150])
def test_usif_is_the_papers_formula_with_a_floor_under_each_dimension(dimensions):
    vectors = np.random.default_rng(0).normal(0.3, 1, (300, dimensions))
    size, length = np.count_nonzero(P), np.mean([len(ids) for ids in IDS])
    alpha = np.count_nonzero(1 - (1 - 1 / size) ** length < P) / size
    a = (1 - alpha) / (alpha * size / 2)
    means = []
    for ids in IDS:
        scale = np.sqrt((vectors[ids] ** 2).sum(axis=0) + (vectors[ids] ** 2).mean())
        means.append((a / (a / 2 + P[ids])) @ (vectors[ids] / scale) / len(ids))
    expected = without_components(np.array(means), 5)
    found = rs.USIF(rs.Words(WORDS.vocabulary, vectors)).fit([*TEXTS, *[""] * 999]).transform(TEXTS)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_probabilities_from_the_corpus_a_file_and_wordfreq(tmp_path):
    def probabilities(**options):
        encoder = rs.SIF(rs.Words(["x", "y"], np.eye(2)), **options).fit(["x x x y"])
        return 1e-3 / encoder.pooling.weights - 1e-3

    (tmp_path / "counts.txt").write_text("X 1\ny 3\nz 4\n")
    assert probabilities() == pytest.approx([0.75, 0.25])
    assert probabilities(frequencies=tmp_path / "counts.txt") == pytest.approx([0.125, 0.375])
    known = [wordfreq.word_frequency(word, "en") for word in "xy"]
    assert probabilities(language="en-GB") == pytest.approx(known, rel=0.05)
    with pytest.raises(rs.InputError, match="wordfreq needs the language"):
        probabilities(language="sw", frequencies="wordfreq")


@pytest.mark.parametrize("method", [rs.SIF, rs.USIF])
@pytest.mark.parametrize("texts", [["red hat", "blue cap"], ["hat"], ["a", "a", "b"], ["a b"] * 3])
def test_tiny_corpora_get_vectors(method, texts):
    vectors = method().fit_transform(texts)
    assert np.isfinite(vectors).all()
    assert (np.linalg.norm(vectors, axis=1) > 0.01).all()


def test_texts_without_a_known_word_have_no_vector_and_are_counted(caplog):
    space = rs.USIF(WORDS).fit(TEXTS).embed(["w1 w2", "", "???", None, "other"])
    assert space.has_vector.tolist() == [True, False, False, False, False]
    assert np.linalg.norm(space.vectors, axis=1) == pytest.approx([1, 0, 0, 0, 0])
    assert "4 of 5" in caplog.text


def test_results_depend_on_neither_threads_nor_batches(monkeypatch):
    results = []
    for threads in "13":
        monkeypatch.setenv("SLATEWISE_THREADS", threads)
        encoder = rs.USIF().fit(TEXTS * 50)
        results.append(encoder.transform(TEXTS * 50))
    np.testing.assert_array_equal(*results)
    np.testing.assert_array_equal(encoder.transform(TEXTS[-1:])[0], results[0][-1])


def test_learned_words_are_those_of_a_full_svd():
    texts = [" ".join(f"w{at}" for at in ids % 30) for ids in IDS]
    words, _ = learn_words(*tokenise(texts, Splitter()))
    present = np.array([[word in text.split() for word in words.vocabulary] for text in texts])
    matrix = present * (1 + np.log(len(texts) / present.sum(axis=0))) ** 2
    _, sigma, axes = np.linalg.svd(rs.Embeddings(matrix).vectors, full_matrices=False)
    expected = rs.Embeddings(axes.T * np.sqrt(sigma)).vectors
    np.testing.assert_allclose(words.vectors @ words.vectors.T, expected @ expected.T, atol=1e-3)


@pytest.mark.parametrize("method", [rs.SIF, rs.USIF])
@pytest.mark.parametrize("words", [None, WORDS])
def test_a_stored_encoder_embeds_new_items_alike(tmp_path, method, words):
    encoder = method(words).fit(TEXTS)
    encoder.save(tmp_path / "encoder")
    for copy in method.load(tmp_path / "encoder"), pickle.loads(pickle.dumps(encoder)):
        assert type(copy) is method
        assert copy.provenance == encoder.provenance
        np.testing.assert_array_equal(copy.transform(["w9 w2"]), encoder.transform(["w9 w2"]))


def test_another_corpus_is_the_same_recipe_but_another_space():
    one, other = rs.SIF().fit(TEXTS).provenance, rs.SIF().fit(TEXTS[:50]).provenance
    one.require_same_recipe(other)
    with pytest.raises(rs.InputError, match="different spaces"):
        one.require_same(other)


def test_loading_needs_the_same_tokenizer_and_a_whole_file(tmp_path):
    path = tmp_path / "encoder.npz"
    rs.SIF(tokenizer=str.split).fit(TEXTS).save(path)
    assert rs.SIF.load(path, tokenizer=str.split).transform(["w1"]).any()
    with pytest.raises(rs.InputError, match="tokenizer"):
        rs.SIF.load(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(rs.InputError, match="damaged"):
        rs.SIF.load(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.SIF(WORDS).transform(TEXTS), "call fit"),
        (lambda: rs.SIF(WORDS).fit("w1 w2"), "list or one column"),
        (lambda: rs.SIF(WORDS).fit(["nothing known"]), "no text has a word"),
        (lambda: rs.SIF().fit([]), "no words"),
        (lambda: rs.SIF("glove.txt"), "load_words"),
        (lambda: rs.SIF(language="English"), "code such as"),
        (lambda: rs.SIF(WORDS, frequencies={"w1": 2, "w2": -1}).fit(TEXTS), "negative"),
        (lambda: rs.SIF(WORDS, frequencies={"other": 1}).fit(TEXTS), "no word in common"),
        (lambda: rs.SIF(a=0), "above 0"),
        (lambda: rs.SIF(rs.Words(["a"], [[np.nan]])).fit(["a"]), "NaN"),
        (lambda: rs.SIF(PARTLY_BROKEN).fit(["a"]).embed(["b", "a"]), "NaN"),
        (lambda: rs.Words(["a"], [[1.0]], rows=[1]), "one row among"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(rs.InputError, match=message):
        call()


@pytest.mark.parametrize("method", [rs.SIF, rs.USIF])
def test_a_catalogues_main_topic_is_not_taken_for_a_common_component(method):
    topics = np.repeat([0, 1, 2], [50, 30, 20])
    rng = np.random.default_rng(0)
    texts = [" ".join(f"t{topic}w{at}" for at in rng.integers(12, size=5)) for topic in topics]
    vectors = rs.Embeddings(method().fit_transform(texts)).vectors
    assert rs.semantic_density(vectors[topics == 0]) > 0.4


def test_a_text_that_is_only_the_common_component_keeps_it():
    encoder = rs.SIF(rs.Words(["x", "y"], np.eye(2)), weighted=False).fit(["x", "x", "y"])
    np.testing.assert_allclose(encoder.transform(["x", "x y"]), [[1, 0], [0, 0.5]], atol=1e-6)


def test_one_direction_is_always_left():
    assert len(rs.USIF(WORDS).fit(["w1", "w2", "w3"]).pooling.components) == 2


def test_a_learned_word_has_half_its_weight_at_a_tenth_of_the_text():
    all_p = np.repeat([0.04, 0.0002], [20, 1_000])
    assert rs.USIF().weigh(np.array([0, 0.1]), all_p, 5) == pytest.approx([2, 1])


def test_only_the_commonest_words_are_learned(monkeypatch):
    monkeypatch.setattr(lsa, "MOST_WORDS", 2)
    assert rs.SIF().fit(["a b", "b c", "c b"]).pooling.words.vocabulary.to_list() == ["b", "c"]


def test_stored_rows_must_lie_within_the_vectors(tmp_path):
    encoder = rs.SIF().fit(TEXTS)
    encoder.pooling.words.rows[0] = 10**6
    encoder.save(tmp_path / "encoder.npz")
    with pytest.raises(rs.InputError, match="damaged"):
        rs.SIF.load(tmp_path / "encoder.npz")


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("el", ["της", "και"]),
        ("de", ["groß", "gross", "2019", "42"]),
        ("tr", ["İstanbul", "ve"]),
        ("ar", ["كَلِمَة"]),
    ],
)
def test_words_that_wordfreq_lists_under_another_spelling(language, words):
    vectors = rs.Words(words, np.eye(len(words)))
    found = probabilities("wordfreq", vectors.vocabulary, language)[0][np.argsort(vectors.rows)]
    expected = [wordfreq.word_frequency(word, language) for word in words]
    assert min(expected) > 0
    assert found == pytest.approx(expected, rel=0.01)


def test_traditional_chinese_has_the_frequency_of_simplified():
    found = probabilities("wordfreq", rs.Words(["這"], [[1.0]]).vocabulary, "zh")[0]
    assert found[0] == pytest.approx(wordfreq.get_frequency_dict("zh")["这"], rel=0.05)
