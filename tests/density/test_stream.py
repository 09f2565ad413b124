import numpy as np
import pytest

import recsys as rs


def cloud(rng, n, axis=0, spread=0.15):
    return np.eye(16)[axis] + spread * rng.normal(size=(n, 16))


def test_adding_merging_saving_and_removing_match_a_recount(tmp_path):
    vectors, groups = cloud(np.random.default_rng(0), 60), np.array(["007", "7", "b"] * 20)
    first, second = rs.DensityStream(), rs.DensityStream()
    first.add(groups[:2], vectors[:2])
    second.add(groups[2:], vectors[2:])
    first.merge(second).save(tmp_path / "state.parquet")
    stream = rs.DensityStream.load(tmp_path / "state.parquet")
    stream.remove(groups[:9], vectors[:9])
    assert len(stream.to_frame()) == 3
    for group, n, density in stream.to_frame().iter_rows():
        assert n == 17
        assert density == pytest.approx(rs.semantic_density(vectors[9:][groups[9:] == group]))


def test_an_impossible_removal_changes_nothing():
    stream = rs.DensityStream()
    stream.add(["a", "a"], [[1, 0], [1, 0]])
    for groups, vectors in ((["b"], [[1, 0]]), (["a"], [[0, 1]]), (["a"] * 3, [[1, 0]] * 3)):
        with pytest.raises(rs.InputError, match="does not hold"):
            stream.remove(groups, vectors)
    assert stream.to_frame().rows() == [("a", 2, 1)]


def test_only_a_real_fall_is_flagged_however_long_the_past():
    rng, stream = np.random.default_rng(0), rs.DensityStream()
    for n in [5_000, *[1, 2, 5, 30] * 20]:
        assert not stream.add(["a"] * n, cloud(rng, n))["fell"].any()
    assert stream.add(["a"] * 10, cloud(rng, 10, axis=1))["fell"].all()


def test_other_provenance_is_refused_until_bridged():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(12), 80)
    raw = np.vstack([cloud(rng, 80, group, 0.1 + 0.02 * group) for group in range(12)])
    turned = np.hstack([rs.Embeddings(raw).vectors[:, ::-1], np.ones((len(raw), 1))])
    old, new = (
        rs.Embeddings(vectors, provenance=rs.Provenance(encoder=name))
        for name, vectors in (("old", raw), ("new", turned))
    )
    stream, recount = rs.DensityStream(), rs.DensityStream()
    stream.add(groups, old)
    recount.add(groups, new)
    for mix in (lambda: stream.add(groups, new), lambda: stream.merge(recount)):
        with pytest.raises(rs.InputError, match="different spaces"):
            mix()
    carried = rs.Bridge.fit(groups, old, new).carry(stream)
    for each in (carried, recount):
        each.add(groups, new)
    assert carried.to_frame()["density"].to_numpy() == pytest.approx(
        recount.to_frame()["density"].to_numpy(), abs=1e-3
    )


def test_another_file_is_not_a_state(tmp_path):
    (tmp_path / "text").write_text("a,b\n1,2\n")
    rs.Embeddings(np.eye(2)).save(tmp_path / "vectors.parquet")
    for name in ("text", "vectors.parquet"):
        with pytest.raises(rs.InputError, match="not a slatewise"):
            rs.DensityStream.load(tmp_path / name)


@pytest.mark.parametrize("past", [9, 10])
def test_a_group_needs_a_past_to_fall_from(past):
    rng, stream = np.random.default_rng(0), rs.DensityStream()
    stream.add(["a"] * past, cloud(rng, past))
    assert stream.add(["a"] * 20, cloud(rng, 20, axis=1))["fell"][0] == (past == 10)
