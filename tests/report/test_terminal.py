import re

import polars as pl
import pytest

import recsys as rs
from recsys.cli.main import main
from recsys.report.run.terminal import print_run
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


def test_groups_come_largest_first_and_small_ones_without_figures(capsys):
    lands = dict(enumerate(["Italy"] * 9 + ["Spain"] * 10 + ["France"] * 11))
    users = pl.DataFrame({"user": [*lands], "land": [*lands.values()]})
    slates, truth = ranked(dict.fromkeys(lands, "ab")), events(dict.fromkeys(lands, "a"))
    print_evaluation(rs.evaluate({"base": slates}, truth=truth, users=users, by="land").to_dict())
    *rows, small = capsys.readouterr().out.splitlines()[-3:]
    assert [row.split()[0] for row in rows] == ["France", "Spain"]
    assert small == "With too few users for figures: Italy (9)."


def test_the_base_and_the_methods_that_miss_a_floor_are_marked(log, quick, capsys):
    summary = rs.run(events=log, **quick | {"floor": {"ndcg": 50}, "maximize": "gini"}).summary
    print_run(summary)
    said = capsys.readouterr().out
    assert f"\n{summary['sources']['base']} (base) " in said
    assert "\nmmr ! " in said
    assert "Gini" in said.split("\nsystem")[1].splitlines()[0]
    assert "Source own was skipped: it needs --repeats allow." in said
    assert summary["systems"]["mmr"] != summary["systems"]["base"]


def test_help_starts_with_the_few_flags_that_a_beginner_needs(capsys):
    with pytest.raises(SystemExit):
        main(["run", "--help"])
    first, rest = capsys.readouterr().out.split("the goal and the search:")
    flags = re.findall(r"(?m)^  (-[\w-]+)", first)
    assert flags[1:4] == ["--events", "--out", "--items"]
    assert len(flags) < 10
    assert "--trials" not in first
    assert "--at-least COLUMN=LABEL:N" in rest
