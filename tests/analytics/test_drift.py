import json
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.analytics.drift.shift import centre_shift
from recsys.cli.main import main
from recsys.density.sample import Sample

TOPICS = {name: [f"{name}{at}" for at in range(20)] for name in ("money", "river", "food")}


@pytest.fixture(scope="module")
def corpus():
    """In week 10, 'bank' spreads from money to rivers. 'soup' stays with food."""
    rng, rows = np.random.default_rng(0), []
    for week in ("week 9", "week 10"):
        terms = {"money": "Bank", "river": "bank" if week == "week 10" else "shore", "food": "soup"}
        for topic, term in list(terms.items()) * 60:
            words = rng.choice(TOPICS[topic], 12).tolist()
            rows.append((" ".join([*words[:6], term, *words[6:]]), week))
    return pl.DataFrame(rows, ["text", "week"], orient="row")


def test_a_new_sense_is_found_ranked_and_quoted(corpus):
    found = rs.drift(corpus, text="text", by="week", term=["soup", "bank", "BANK", "shore", "yak"])
    assert found.ranking.select("term", "changed").rows() == [("bank", True), ("soup", False)]
    assert found.ranking.select("a", "b").row(0) == ("week 10", "week 9")
    assert found.ranking["delta"][0] < -0.1
    assert found.groups["n"].to_list() == [60, 60, 60, 120, 60, 0]
    assert found.figures["missing"] == ["yak"]
    senses = found.senses.filter(term="bank")
    assert senses["shares"].to_list() == [[1, 0.5], [0, 0.5]]
    assert all("river" in quote and "[bank]" in quote for quote in senses["contexts"][1])


@pytest.mark.parametrize("term", ["a", "a b"])
def test_density_and_angles_match_brute_force(tmp_path, monkeypatch, term):
    monkeypatch.setattr(rs.SIF, "usual_components", 0)
    monkeypatch.setattr(rs.SIF, "weigh", lambda self, p, *_: np.ones(len(p)))
    rng = np.random.default_rng(1)
    vectors = dict(zip("abcdef", rng.normal(size=(6, 5)).round(3), strict=True))
    file = tmp_path / "words.txt"
    file.write_text("".join(f"{w} {' '.join(map(str, v))}\n" for w, v in vectors.items()))
    # 'z' has no vector, but takes its place in a window.
    texts = [rng.choice(list("aabbcdefz"), 14).tolist() for _ in range(15)]
    phrase, uses = term.split(), []
    for row, words in enumerate(texts):
        starts = [at for at in range(14) if words[at : at + len(phrase)] == phrase]
        masked = {at + step for at in starts for step in range(len(phrase))}
        known = {at: vectors[w] for at, w in enumerate(words) if w != "z" and at not in masked}
        for start in starts:
            if near := [v for at, v in known.items() if start - 2 <= at < start + len(phrase) + 2]:
                uses.append((row, sum(near), sum(known.values())))

    def cosine(x, y):
        return np.clip(x @ y / np.linalg.norm(x) / np.linalg.norm(y), -1, 1)

    pairs = [
        (a[0] != b[0], cosine(a[1], b[1]), cosine(a[2], b[2])) for a, b in combinations(uses, 2)
    ]
    apart, contexts, documents = map(np.array, zip(*pairs, strict=True))
    frame = pl.DataFrame({"text": map(" ".join, texts), "part": 1})
    options = {"words": str(file), "encoder": "sif", "window": 2}
    found = rs.drift(frame, text="text", by="part", term=term, **options).groups.row(0, named=True)
    assert found["n"] == len(uses)
    assert found["density"] == pytest.approx(contexts[apart].mean(), abs=1e-5)
    assert found["mean_angle"] == pytest.approx(np.arccos(contexts).mean(), abs=1e-3)
    adjusted = np.mean(np.arccos(contexts) - np.arccos(documents))
    assert found["adjusted_angle"] == pytest.approx(adjusted, abs=1e-3)


def test_a_replaced_sense_is_a_shift_at_equal_density(corpus):
    swapped = corpus.with_columns(
        pl.col("text").str.replace_many(["shore", "bank"], ["pier", "other"])
    ).with_columns(
        text=pl.when(pl.col("week") == "week 10")
        .then(pl.col("text").str.replace("soup", "pier"))
        .otherwise("text")
    )
    found = rs.drift(swapped, text="text", by="week", term=["bank", "pier"])
    assert found.ranking.select("term", "moved").rows() == [("pier", True), ("bank", False)]
    assert found.ranking["shift"][0] == pytest.approx(found.groups["density"][2:].sum(), abs=0.1)


def test_the_shift_test_holds_its_level_with_unequal_sides_and_shared_documents():
    rng, p_values = np.random.default_rng(0), []
    for trial in range(200):
        topics = rng.normal(size=(120, 8)) + 1
        sides = [np.repeat(np.arange(20), 3), np.arange(10, 120)]
        a, b = (Sample.of(topics[at] + rng.normal(size=(len(at), 8)), at) for at in sides)
        p_values.append(centre_shift(a, b, 500, trial)[1])
    assert 0.02 <= np.mean(np.less(p_values, 0.05)) <= 0.09


def test_periods_clusters_and_chosen_comparisons(corpus):
    row = pl.int_range(pl.len())
    dated = corpus.with_columns(day=pl.date(2020 + row // 120, 1 + row % 12, 1), author=row % 7)
    options = {"text": "text", "term": "bank", "by": "day", "period": "year"}
    found = rs.drift(dated, cluster="author", **options)
    assert found.groups["documents"].to_list() == [7, 7, 7]
    pairs = [("2021", "2020"), ("2022", "2021"), ("2022", "2020")]
    assert found.comparisons.select("a", "b").rows() == pairs
    chosen = rs.drift(dated, compare=(2020, 2022), cluster="author", **options)
    assert chosen.figures["delta"] == pytest.approx(-found.figures["delta"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"term": "yak"}, "no text holds 'yak'"),
        ({"term": "?"}, "no letter"),
        ({"term": []}, "--term"),
        ({"terms": "absent.txt"}, "absent.txt cannot be read"),
        ({"compare": ("week 9", "week 11")}, "week 9, week 10"),
        ({"by": "year"}, "no 'year' column"),
    ],
)
def test_bad_input_is_named(corpus, options, message):
    with pytest.raises(rs.InputError, match=message):
        rs.drift(corpus, **{"text": "text", "by": "week", "term": "bank"} | options)


def test_a_term_without_any_context_is_reported_as_untestable(tmp_path):
    frame = pl.DataFrame({"text": ["bank", "bank", "red hat", None], "part": [1, 2, 2, 3]})
    found = rs.drift(frame, text="text", by="part", term="bank")
    assert found.groups["n"].to_list() == [0, 0, 0]
    assert "Nothing could be tested" in found.findings[0]
    found.save_report(tmp_path / "page.html")


def test_command_json_page_and_plot(corpus, tmp_path, capsys):
    source, page, terms = tmp_path / "corpus.csv", tmp_path / "page.html", tmp_path / "terms.txt"
    corpus.with_columns(pl.col("week") + "<img src=x>").write_csv(source)
    terms.write_text("soup\r\n\r\nbank\r\n", "utf-16")
    command = ["drift", str(source), "--text", "text", "--by", "week"]
    assert main([*command, "--term", "bank", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert {"week", "n", "density", "low", "high"} <= set(found["groups"][0])
    assert found["delta"] < 0 and found["p_value"] < 0.001
    assert main([*command, "--terms", str(terms), "--report", str(page)]) == 0
    assert "Of 2 terms tested, 1 changed" in capsys.readouterr().out
    assert "<img src=x>" not in page.read_text("utf-8")
    drawn = rs.drift(corpus, text="text", by="week", term="bank")
    assert list(drawn.plots()["bank"].data[0].y) == drawn.groups["density"].to_list()


def test_the_shift_is_net_of_its_noise():
    sides = np.random.default_rng(0).normal(size=(50, 2, 20, 8))
    documents = np.arange(20), np.arange(20, 40)
    shifts = [centre_shift(*map(Sample.of, pair, documents), 1, 0)[0] for pair in sides]
    assert abs(np.mean(shifts)) < 0.03
