from pathlib import Path

import numpy as np
import polars as pl
import pytest
from rich.cells import cell_len

import recsys as rs
from recsys.cli.main import main
from recsys.experiment.details.story import Item, tell
from recsys.report.run.story import as_text

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format1" / "run"
ITEMS = {
    "a": Item("A", ["x"], np.array([1.0, 0, 0]), 3),
    "twin": Item("Twin", ["x"], np.array([1.0, 0, 0])),
    "b": Item("B", ["x"], np.array([0.6, 0.8, 0])),
    "c": Item("C", ["x"], np.array([0.8, 0.6, 0])),
    "western": Item("Western", ["x", "y"], np.array([0.6, 0.8, 0])),
    "dear": Item("Dear", ["x"], np.array([0.0, 0, 1]), 4),
    "far": Item("Far", ["x"], np.array([0.0, 0, 1])),
}


@pytest.mark.parametrize(
    ("steps", "out", "come"),
    [
        (
            {"rules": "a b far", "tuned": "a b far"},
            "left out by your rules",
            "put in by your rules",
        ),
        ({"gain": "a b c", "tuned": "a b c"}, "moved down by re-scoring", "moved up by re-scoring"),
        ({"gain": "a b c", "tuned": "a b far"}, "moved down by re-scoring", "unlike the rest"),
        ({"gain": "a twin b", "tuned": "a b western"}, "too like “A”", "for variety: adds y"),
        ({"tuned": "a b dear"}, "too like “A”", "for its value, 4.0 times the list's mean"),
        ({"tuned": "a b c"}, "too like “A”", "to show more of the catalogue"),
    ],
)
def test_a_reason_names_the_step_that_moved_the_item(steps, out, come):
    lists = {name: items.split() for name, items in {"base": "a twin b", **steps}.items()}
    story = tell(lists, lambda ids: [ITEMS[item] for item in ids])
    assert [slot["kept"] for slot in story["before"]] == [True, False, True]
    assert out in story["before"][1]["why"]
    assert come in story["after"][2]["why"]


def test_a_reason_never_calls_distant_items_alike():
    items = ITEMS | {"half": Item("Half", ["x"], np.array([0.5, 0, -(0.75**0.5)]))}
    lists = {"base": ["a", "far", "half"], "tuned": ["a", "far", "b"]}
    story = tell(lists, lambda ids: [items[item] for item in ids])
    assert story["before"][2]["why"] == "made room for other items"


@pytest.mark.parametrize("width", [120, 50])
def test_the_lists_stand_side_by_side_within_the_width(width):
    items = ITEMS | {"twin": ITEMS["twin"]._replace(title="双子\n" * 15)}
    lists = {
        "base": ["a", "twin"],
        "tuned": ["a", "western"],
        "liked": ["western"],
        "history": ["c"],
    }
    story = tell(lists, lambda ids: [items[item] for item in ids])
    story |= {"user": "7", "after_is": "tuned", "delivers": "base"}
    likes, table, moves, remarks = as_text(story, width).split("\n\n")
    head, first, second = table.splitlines()
    assert likes == "User 7 lately liked: C"
    assert head.split() == ["Before", "(1", "category)", "After", "(2", "categories)"]
    assert second.endswith("+ Western *")
    assert cell_len(second.split("Western")[0]) == head.index("After") == first.rindex("A")
    assert cell_len(second) <= width
    assert "+ Western: for variety: adds y" in moves
    assert "the run delivers today's ranking" in " ".join(remarks.split())


def test_every_user_reads_the_same_from_the_folder_and_the_result(finished):
    result, folder = finished
    slates = pl.read_parquet(folder / "slates.parquet").cast({"item": str})
    delivered = pl.read_parquet(folder / "recommendations.parquet").cast({"item": str})
    untested = sorted(set(delivered["user"]) - set(slates["user"]))
    assert untested
    for user in (*slates["user"].unique().sort()[:3], *untested[:3]):
        shown = rs.show(folder, user)
        assert shown.story == result.show(str(user)).story
        assert shown.story["delivered"] == delivered.filter(user=user)["item"].to_list()
        assert shown.story["tested"] == (user not in untested)
        assert shown.history
        for side, system in ((shown.before, "base"), (shown.after, "tuned")):
            assert side["why"].is_null().equals(side["kept"])
            if user not in untested:
                assert side["item"].equals(slates.filter(user=user, system=system)["item"])


def test_titles_stay_text_in_the_terminal_and_a_notebook(marked_up, markup, capsys):
    result, folder, _ = marked_up
    user = result.details["examples"][0]["user"]
    assert main(["show", str(folder), "--user", user]) == 0
    assert capsys.readouterr().out.count(markup) > 20
    assert markup not in rs.show(folder, user)._repr_html_() + result._repr_html_()


def test_a_folder_of_format_1_shows_its_test_users():
    slates = pl.read_parquet(FORMAT_1 / "slates.parquet").filter(system="tuned")
    after = rs.show(FORMAT_1, slates["user"][0]).after
    assert after["item"].to_list() == slates["item"].cast(str).to_list()[: len(after)]
    assert (after["title"] != after["item"]).all()


@pytest.mark.parametrize(
    ("given", "said"),
    [({"user": "007"}, "its ids are like"), ({"request": 1}, "give --user"), ({}, "one of")],
)
def test_an_id_that_is_not_there_is_refused(given, said, finished):
    result, folder = finished
    with pytest.raises(rs.InputError, match=said):
        rs.show(folder, **given)
    with pytest.raises(rs.InputError, match=said):
        result.show(**given)
