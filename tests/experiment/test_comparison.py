import pytest
from scipy.stats import ttest_rel

import recsys as rs


def test_methods_are_tested_against_the_chosen_one_and_corrected_over_runs(finished):
    result = finished[0]
    table = rs.compare_runs({"a": result, "b": result}, "density", ["ild", "coverage"])
    users = result.evaluation.per_user()
    mmr, density = (users.filter(system=name)["ild"] for name in ("mmr", "density"))
    row = table.row(0, named=True)
    assert table["method"].to_list() == ["mmr"] * 4
    assert row["change"] == pytest.approx(mmr.mean() / density.mean() - 1)
    assert row["p_value"] == pytest.approx(ttest_rel(mmr, density).pvalue, rel=1e-6, abs=0)
    assert row["p_adjusted"] == pytest.approx(min(1, 2 * row["p_value"]), rel=1e-6, abs=0)
    assert table.filter(metric="coverage")["p_adjusted"].null_count() == 2


@pytest.mark.parametrize("wrong", [{"against": "dense"}, {"metrics": "dense"}])
def test_an_unknown_name_gets_the_choices(finished, wrong):
    with pytest.raises(rs.InputError, match="a has no 'dense'; choose from"):
        rs.compare_runs({"a": finished[0]}, **wrong)
