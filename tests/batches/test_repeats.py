"""`--repeats` means the same in tune, rerank and evaluate, and no list is lost uncounted."""

import numpy as np
import polars as pl
import pytest

import recsys as rs
from recsys.data.log.repeats import policy_for
from tests.helpers import as_dict, events, ranked, space_of

QUICK = {"trials": 3, "method": "mmr", "k": 5, "gain": "scores"}


@pytest.fixture(scope="module")
def shop():
    """A model that puts re-buys first, and customers who mostly buy again."""
    order = np.argsort(np.random.default_rng(0).random((120, 60)), axis=1).tolist()
    return {
        "candidates": ranked(
            {user: items[: 20 if user else 6] for user, items in enumerate(order)}
        ),
        "events": events({user: items[:6] for user, items in enumerate(order)}),
        "truth": events(
            {user: [*items[:2], items[7 + user % 9]] for user, items in enumerate(order)}
        ),
        "embeddings": space_of(range(60)),
    }


@pytest.mark.parametrize(
    ("repeats", "top", "truth", "allowed"),
    [
        ("auto", "ax", "ay", True),
        ("auto", "xy", "ay", False),
        ("auto", "xya", "ay", False),
        ("auto", "ax", "xy", False),
        ("exclude", "ax", "ay", False),
        ("allow", "xy", "xy", True),
    ],
)
def test_auto_needs_repeats_in_both_the_top_k_and_the_truth(repeats, top, truth, allowed):
    pools = rs.ItemLists.from_frame(ranked({"u": top}))
    past, later = (rs.ItemLists.from_frame(events({"u": items})) for items in ("ab", truth))
    assert policy_for(repeats, [pools], past, later, 2).allow_repeats == allowed


def test_the_base_is_the_models_own_top_k_and_the_tuned_reranker_remembers(shop, tmp_path):
    result = rs.tune(**shop, **QUICK, out=tmp_path / "run")
    own = as_dict(shop["candidates"])
    assert all(slate == own[user][:5] for user, slate in as_dict(result.slates["base"]).items())
    assert result.summary["repeats"] == {"share": pytest.approx(2 / 3), "allowed": True}
    inputs = {name: shop[name] for name in ("candidates", "events")} | {"out": tmp_path / "o.csv"}
    assert rs.rerank_file(**inputs, tuned=tmp_path / "run") == 120
    assert as_dict(pl.read_csv(inputs["out"])) == as_dict(result.recommendations)
    assert rs.rerank_file(**inputs, tuned=tmp_path / "run", repeats="exclude") == 119


@pytest.mark.parametrize("repeats", ["auto", "exclude"])
def test_tune_and_evaluate_agree_on_what_is_a_hit(shop, repeats):
    result = rs.tune(**shop, **QUICK, repeats=repeats)
    truth = shop["truth"].filter(pl.col("user").is_in(list(as_dict(result.slates["base"]))))
    found = rs.evaluate(result.slates, truth=truth, history=shop["events"], k=5, repeats=repeats)
    for system in result.slates:
        assert found[system]["ndcg"] == pytest.approx(result.evaluation[system]["ndcg"])


def test_what_is_removed_or_lost_is_counted(shop, caplog):
    stranger = events({1_000: [0, 1, 2]})
    given = shop | {"truth": pl.concat([shop["truth"].filter(pl.col("user") != 1), stranger])}
    result = rs.tune(**given, **QUICK, repeats="exclude")
    counts = {"seen_candidates_removed": 720, "without_candidates": 2, "without_truth": 1}
    assert {name: result.summary[name] for name in counts} == counts
    assert "720" in caplog.text
    assert "seen, shown or blocked: 1, such as 0." in caplog.text
    assert {means["empty_share"] for means in result.evaluation.systems.values()} == {0}


def test_without_embeddings_the_vectors_come_from_the_events(shop, tmp_path):
    given = {name: shop[name] for name in ("candidates", "events")}
    space = rs.taste_space(shop["events"])
    for name, vectors in (("made", None), ("given", space)):
        rs.rerank_file(**given, embeddings=vectors, diversity=0.7, out=tmp_path / f"{name}.csv")
    assert (tmp_path / "made.csv").read_text() == (tmp_path / "given.csv").read_text()
    assert rs.tune(**given, truth=shop["truth"], **QUICK).summary["facets"] == {"taste": 1}
    with pytest.raises(rs.InputError, match="give --embeddings, --text or --events"):
        rs.rerank_file(shop["candidates"], out=tmp_path / "none.csv")


def test_a_refit_without_embeddings_learns_vectors_for_new_items(shop, tmp_path):
    given = {name: shop[name] for name in ("candidates", "events")} | {"out": tmp_path / "o.csv"}
    rs.tune(**given | {"out": tmp_path / "run"}, truth=shop["truth"], **QUICK)
    given["events"] = pl.concat([shop["events"], events({user: [99] for user in range(9)})])
    rs.rerank_file(**given, tuned=tmp_path / "run", refit=True, save_tuned=tmp_path / "serving")
    space = rs.Embeddings.load(tmp_path / "serving" / "embeddings.parquet")
    assert space.has_vector[space.ids.values.index_of(99)]
