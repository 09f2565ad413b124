import pytest

import recsys as rs
from recsys.report.terminal import print_evaluation
from tests.helpers import events, ranked


@pytest.mark.parametrize(("adjusted", "stars"), [(0.04, 2), (0.06, 0)])
def test_a_star_needs_the_adjusted_p_value(adjusted, stars, capsys):
    systems = {"base": {"u": "ab", "v": "ca", "w": "c"}, "mine": {"u": "ab", "v": "ac", "w": "a"}}
    truth = events(dict.fromkeys("uvw", "a"))
    summary = rs.evaluate({name: ranked(s) for name, s in systems.items()}, truth=truth).to_dict()
    for found in summary["comparisons"]["mine"].values():
        found.update(p_value=0.01, p_adjusted=adjusted)
    print_evaluation(summary)
    assert capsys.readouterr().out.split("p < 0.05")[1].count("*") == stars
