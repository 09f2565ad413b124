"""Doing what a message says gives a result."""

import argparse
import re
import shlex

import pytest

from recsys.base.errors import InputError
from recsys.cli.flags import add_flags
from recsys.io.loading.events import load_history
from recsys.io.loading.options import EventOptions
from recsys.io.loading.ranked import load_candidates

FLAG = r"--(?:keep-ids|[a-z-]+[ =](?:'[^']*'|[^\s,;]*[^\s,;.]))"
ADVICE = rf"{FLAG}(?: {FLAG})*"


def rows(header, *cells):
    gap = "," * bool(header)
    lines = [f"q,{item},{cell}\n" for item, cell in zip("abcdefghij", cells, strict=False)]
    return f"user,item{gap}{header}\n" * bool(header) + "".join(lines)


def with_flags(load, path, flags):
    parser = argparse.ArgumentParser()
    add_flags(parser, EventOptions)
    return load(path, EventOptions(**vars(parser.parse_args(shlex.split(flags)))))


def refusal(load, path, flags=""):
    with pytest.raises(InputError) as error:
        with_flags(load, path, flags)
    return str(error.value)


@pytest.mark.parametrize(
    ("load", "text", "ways"),
    [
        (load_history, rows("label", 1, 3, 5), 4),
        (load_history, rows("score", 0.2, 0.5, 0.93), 4),
        (load_history, rows("film rating", 1, 3, 5), 4),
        (load_history, rows("value", 1, 3, 5), 4),
        (load_history, rows("rating", *[0] * 6, 7, 8, 10), 2),
        (load_history, rows("rating", 1, 3, 900), 2),
        (load_history, rows("rating", "PG", "R"), 1),
        (load_history, rows("rating,liked", "5,1", "1,0"), 2),
        (load_history, rows("clicked,bought", "1,1", "1,0"), 2),
        (load_history, rows("label", "relevant", "partial", "irrelevant"), 2),
        (load_history, rows("event_type", "view", "deep zoom", "3"), 2),
        (load_history, rows("viewed_at,bought_at", "2024-01-01,2024-01-02"), 2),
        (load_history, rows("date", "soon"), 1),
        (load_history, rows("", 1, 3, 900), 4),
        (load_history, rows("", 1, 2, 95), 2),
        (
            load_history,
            "user,item\n" + "".join(f"{n},a\n" for n in range(10_000)) + "-1,a\n" * 50,
            2,
        ),
        (load_candidates, rows("distance", 0.1, 0.35, 0.8), 4),
        (load_candidates, rows("", 0.1, 0.35, 0.8), 4),
        (load_candidates, rows("rank,score", "1,0.1", "2,0.35", "3,0.8"), 3),
        (load_candidates, rows("score_a,score_b", "1,2", "2,1"), 2),
        (load_candidates, rows("score", 1, "high"), 1),
        (load_candidates, rows("impression_id", 1, 2, 3), 2),
        (load_candidates, "request_id,user,item\n1,u,a\n1,v,b\n", 1),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else None,
)
def test_every_flag_that_a_message_spells_out_works(tmp_path, load, text, ways):
    (path := tmp_path / "data.csv").write_text(text)
    advice = re.findall(ADVICE, refusal(load, path))
    assert len(advice) == ways
    for flags in advice:
        if flags == "--rating-column 3":  # Ratings up to 900 need their threshold, too.
            flags += " " + re.findall(ADVICE, refusal(load, path, flags))[-1]
        assert len(with_flags(load, path, flags).items)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (rows("weight", '"1,200"'), "--decimal-mark point"),
        (rows("date", "01/02/2024"), "--date-order day-first"),
        (rows("time", 1706659200000, 1706659200), "--time-unit ms"),
        ("who,item\n1,2\n", "--user-column who"),
        ("ann,hat\n", "--headerless"),
        ("user,track_id,artist_id\n1,2,3\n", "--item-column track_id"),
        ("1,2018-01-03,2145,0\n", "--user-column 1 --item-column 3"),
        (rows("", 1, 3, 900), "--weight-column 'column 3'"),
    ],
)
def test_every_flag_that_a_message_names_works(tmp_path, text, flags):
    (path := tmp_path / "data.csv").write_text(text)
    assert flags.split()[0] in refusal(load_history, path)
    assert len(with_flags(load_history, path, flags).items)


@pytest.mark.parametrize("column", ["score", "rank"])
@pytest.mark.parametrize("cell", ["high", ""])
def test_deleting_the_row_works(tmp_path, column, cell):
    (path := tmp_path / "data.csv").write_text(rows(column, 1, cell))
    assert re.search("delete th(e|at) row", refusal(load_candidates, path))
    path.write_text(rows(column, 1))
    assert len(with_flags(load_candidates, path, "").items) == 1
