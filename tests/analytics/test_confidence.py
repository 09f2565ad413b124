import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recsys as rs
from recsys.analytics.confidence.selective import calibration_error, risk_coverage, separation
from recsys.cli.main import main

TABLE = pl.DataFrame(
    [
        ("Capital?", "Paris", 2 * np.log(0.4), 2, "yes"),
        ("Sum?", "=4", -0.1, 1, None),
        ("Capital?", "Lyon", np.log(0.2), 1, "no"),
        ("Capital?", "paris", 3 * np.log(0.3), 3, "TRUE"),
        ("Capital?", "Paris", 2 * np.log(0.4), 2, "1"),
        ("Capital?", "somewhere", np.log(0.1), 1, "0"),
    ],
    ["Question", "Response", "log_prob", "n_tokens", "correct"],
    orient="row",
)


def judge(pairs):
    """Every town entails 'somewhere', which is neutral to it."""

    def verdict(first, second):
        if first.lower() == second.lower() or second.endswith("somewhere"):
            return 1, 0, 0
        return (0, 1, 0) if first.endswith("somewhere") else (0, 0, 1)

    return [verdict(*pair) for pair in pairs]


def test_scores_match_the_formulas_and_repeats_are_judged_once():
    calls = []
    found = rs.confidence(TABLE, nli=lambda pairs: calls.append(pairs) or judge(pairs))
    assert len(calls) == 1 and len(calls[0]) == len(set(calls[0])) == 12
    assert ("Capital? Paris", "Capital? Lyon") in calls[0]
    density = [0.775, 1, 0.275, 0.775, 0.775, 0.775]
    assert found.answers["semantic_density"].to_list() == pytest.approx(density)
    entropy = -sum(p * np.log(p) for p in (0.7, 0.2, 0.1))
    assert found.prompts["semantic_entropy"].to_list() == pytest.approx([entropy, 0])
    assert (found.figures["labelled"], found.figures["auroc"]) == (5, pytest.approx(0.75))
    assert rs.confidence(TABLE.reverse(), nli=judge).answers.reverse().equals(found.answers)


def test_unlikely_answers_do_not_underflow():
    table = TABLE.with_columns(log_prob=-5_000.0 * pl.col("n_tokens")).drop("correct")
    assert rs.confidence(table, nli=judge).answers["semantic_density"][2] == pytest.approx(0.4375)


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), max_size=30))
def test_metrics_match_brute_force(rows):
    scores, correct = map(np.array, zip(*rows, (3, True), (5, False), strict=True))
    scores = (scores + 0.5) / 10
    right, wrong, found = scores[correct], scores[~correct], separation(scores, correct)
    assert found["auroc"] == pytest.approx(np.mean(np.sign(right[:, None] - wrong) + 1) / 2)
    assert found["aupr"] == pytest.approx(np.mean([correct[scores >= s].mean() for s in right]))
    gaps = [abs(correct[scores == s].mean() - s) for s in scores]
    assert calibration_error(scores, correct) == pytest.approx(np.mean(gaps))
    for threshold, coverage, risk in risk_coverage(scores, correct).rows():
        kept = scores >= threshold
        assert (coverage, risk) == pytest.approx((kept.mean(), 1 - correct[kept].mean()))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("log_prob", 0.4, "0 or less"),
        ("log_prob", None, "an empty cell"),
        ("n_tokens", 0, "whole number"),
        ("correct", "maybe", "'maybe'"),
        ("Question", None, "a prompt"),
    ],
)
def test_bad_cells_are_named(column, value, message):
    with pytest.raises(rs.InputError, match=f"row 1, column '{column}'.*{message}"):
        rs.confidence(TABLE.with_columns(pl.lit(value).alias(column)), nli=judge)


def test_logits_and_too_many_answers_are_refused():
    with pytest.raises(rs.InputError, match="add up to 1"):
        rs.confidence(TABLE, nli=lambda pairs: np.full((len(pairs), 3), 2.0))
    many = pl.select(answer=pl.int_range(201), prompt=pl.lit("?"), logprob=-1.0, tokens=1)
    with pytest.raises(rs.InputError, match="limit is 200"):
        rs.confidence(many, nli=judge)


def test_command(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("recsys.analytics.confidence.analysis.NLI", lambda name: judge)
    source, out, curve = (str(tmp_path / f"{name}.csv") for name in ("in", "out", "curve"))
    TABLE.write_csv(source)
    assert main(["confidence", source, "--out", out, "--curve", curve]) == 0
    assert "auroc" in capsys.readouterr().out
    assert pl.read_csv(out)["answer"][1] == "'=4"
    assert pl.read_csv(curve)["risk"].to_list() == pytest.approx([0.25, 0.4])
    assert main(["confidence", source, "--json", "--no-with-prompt"]) == 0
    assert json.loads(capsys.readouterr().out)["auroc"] == pytest.approx(0.75)
    assert main(["confidence", source, "--out", source]) == 2
