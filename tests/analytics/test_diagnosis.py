import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import recsys as rs
from recsys.analytics.diagnosis.findings import at_fault
from recsys.analytics.diagnosis.hubness import hubness, k_occurrence
from recsys.analytics.diagnosis.knn import neighbours_within
from recsys.analytics.diagnosis.remedies import rescaled_neighbours
from recsys.cli.main import main


@pytest.fixture(scope="module")
def space():
    return rs.Embeddings(np.random.default_rng(0).normal(size=(300, 48)) + 1)


def all_cosines(space):
    cosines = space.vectors.astype(float) @ space.vectors.T
    np.fill_diagonal(cosines, np.nan)
    return cosines


def test_measures_equal_brute_force(space):
    cosines = all_cosines(space)
    nearest = np.argsort(-cosines)[:, :5]
    counts = np.array([(nearest == item).sum() for item in range(300)])
    variances = np.linalg.svd(space.vectors - space.centre)[1] ** 2
    expected = {
        "skewness": stats.skew(counts),
        "gini": abs(counts[:, None] - counts).mean() / (2 * counts.mean()),
        "robin_hood": abs(counts - 5).sum() / (2 * counts.sum()),
        "antihub_share": np.mean(counts == 0),
        "hub_occurrence": counts[counts >= 10].sum() / 1500,
        "neighbour_density": np.take_along_axis(cosines, nearest, 1).mean(),
        "anisotropy": np.nanmean(cosines),
        "effective_rank": np.exp(stats.entropy(variances)),
    }
    found = rs.diagnose(space, k=5)
    assert {name: found.figures[name] for name in expected} == pytest.approx(expected, rel=1e-5)
    assert found.hubs["item"][0] == counts.argmax()
    assert [line.split(":")[0] for line in found.findings] == ["Hubness", "Anisotropy", "Next step"]


def test_shares_when_queries_and_items_differ_in_number():
    found = hubness(k_occurrence([[0], [0]], 10))
    assert (found["antihub_share"], found["hub_occurrence"]) == (0.9, 1)


def test_twins_are_kept_and_missing_vectors_are_not_twins():
    vectors = [[1, 0], [1, 0], [0, 1], [0, 0], [0, 0]]
    found = rs.diagnose(rs.Embeddings(vectors, list("abcde")), k=1)
    assert found.duplicates.rows() == [("a", "b", 1)]
    assert found.figures["without_vector"] == 2
    same = neighbours_within(rs.Embeddings([[1, 1]] * 9).vectors, 2)
    assert not (same.rows == np.arange(9)[:, None]).any()


@pytest.mark.parametrize("remedy", ["csls", "local-scaling", "mutual-proximity"])
def test_remedies_equal_their_definitions(space, remedy):
    cosines = all_cosines(space)
    distance = 1 - cosines
    near, length = np.sort(distance)[:, :5], np.sqrt(2 * np.sort(distance)[:, 4])
    beyond = stats.norm.cdf(cosines, np.nanmean(cosines, axis=0), np.nanstd(cosines, axis=0))
    scaled = {
        "csls": 2 * distance - near.mean(axis=1) - near.mean(axis=1)[:, None],
        "local-scaling": 1 - np.exp(-2 * distance / np.outer(length, length)),
        "mutual-proximity": 1 - beyond * beyond.T,
    }[remedy]
    found = rescaled_neighbours(remedy, space.vectors, neighbours_within(space.vectors, 299), 5)
    assert np.mean(found == np.argsort(scaled)[:, :5]) > 0.995


def test_approximate_search_reports_its_true_recall():
    vectors = rs.Embeddings(np.random.default_rng(0).normal(size=(3_000, 12))).vectors
    found, true = (neighbours_within(vectors, 10, how) for how in ("approximate", "exact"))
    recall = np.mean(
        [np.isin(ours, theirs) for ours, theirs in zip(found.rows, true.rows, strict=True)]
    )
    assert 0.95 <= recall < 1
    assert found.recall == pytest.approx(recall, abs=0.01)


def test_collapse_is_named_and_a_healthy_space_is_passed():
    rng = np.random.default_rng(0)
    flat = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 32))
    assert any(line.startswith("Collapse") for line in rs.diagnose(flat).findings)
    assert rs.diagnose(np.ones((20, 4)), remedy="all").figures["effective_rank"] == 0
    assert rs.diagnose(rng.normal(size=(300, 16))).findings[0].startswith("Nothing")


def test_the_command(space, tmp_path, capsys):
    np.save(file := tmp_path / "vectors.npy", space.vectors)
    items = neighbours_within(space.vectors, 10).rows.ravel()
    log = pl.DataFrame({"user": np.arange(3_000) // 10, "item": items})
    log.with_columns(title=pl.format("Film {}", "item")).write_csv(events := tmp_path / "log.csv")
    words = ["diagnose", str(file), "--events", str(events), "--remedy", "all"]
    assert main([*words, "--json", "--save-centred", str(tmp_path / "centred.parquet")]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["popularity"]["correlation"] == pytest.approx(1)
    before, *after = found["remedies"]
    assert all(row["robin_hood"] < before["robin_hood"] for row in after)
    assert rs.diagnose(tmp_path / "centred.parquet").figures["gini"] == after[0]["gini"]
    assert main(words) == 0
    assert f"Film {found['hubs'][0]['item']}" in capsys.readouterr().out
    assert main([*words, "-k", "300"]) == 2


def test_health_marks_the_faults_and_ends_in_a_step(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(300, 8))
    assert rs.diagnose(vectors).findings[-1].startswith("Next step: none")
    assert "give repeated items one id" in rs.diagnose(np.r_[vectors, vectors[:50]]).findings[-1]
    found = rs.diagnose(np.random.default_rng(0).normal(size=(300, 16)) + 1, remedy="all", k=7)
    assert "--save-centred" in found.findings[-1]
    assert "local-scaling" not in " ".join(found.findings)
    found.save_report(page := tmp_path / "health.html")
    text = page.read_text().partition("<script")[0]
    assert "<code>slatewise run --centre</code>" in text
    assert "over\u00a00.3" in text and "in 14 lists or more" in text and "2k" not in text


def test_health_needs_both_signs_of_hubness(space):
    figures = rs.diagnose(space).figures
    assert {"skewness", "robin_hood"} <= at_fault(figures).keys()
    for mild in ({"skewness": 1.0}, {"robin_hood": 0.2}):
        assert not {"skewness", "robin_hood"} & at_fault(figures | mild).keys()


def test_health_asks_for_text_where_events_make_the_twins():
    vectors = np.random.default_rng(0).normal(size=(300, 8))
    learned = rs.Provenance(encoder="blend of taste, categories")
    found = rs.diagnose(rs.Embeddings(np.r_[vectors, vectors[:50]], provenance=learned))
    assert "--text COLUMN --space blend" in found.findings[-1]
