"""Lines and nesting past the stated limits are refused before a parser meets them."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import recsys as rs
from recsys.io.formats import json_records, lines
from recsys.io.tables.columns import ITEM, USER
from recsys.io.tables.read import read_table


def read(path, content):
    path.write_bytes(content)
    return read_table(path, (USER, ITEM)).frame


@pytest.mark.parametrize("form", ["%s\n", "[%s]"])
@pytest.mark.parametrize(("opener", "closer"), [("[", "]"), ('{"a":', "}")])
@pytest.mark.parametrize("depth", [20, 900, 5_000])
def test_deep_json(form, opener, closer, depth, tmp_path):
    record = f'{{"user": 1, "item": "a", "unused": {opener * depth}1{closer * depth}}}'
    if depth == 20:
        assert len(read(tmp_path / "log.json", (form % record).encode())) == 1
    else:
        with pytest.raises(rs.InputError, match="limit of 32 levels"):
            read(tmp_path / "log.json", (form % record).encode())


TRICKY = st.text('[]{}"\\\na', max_size=6)


@given(st.recursive(TRICKY, lambda inner: st.lists(inner) | st.dictionaries(TRICKY, inner)))
def test_depth_counts_no_bracket_inside_a_string(value):
    def depth(value):
        inside = value.values() if isinstance(value, dict) else value
        return 0 if isinstance(value, str) else 1 + max(map(depth, inside), default=0)

    spare = 32 - depth(value)
    json_records._check_depth(text := f"{'[' * spare}{json.dumps(value)}{']' * spare}".encode())
    with pytest.raises(rs.InputError):
        json_records._check_depth(b"[%s]" % text)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("end", [b"\n", b"\r"])
def test_long_lines(pack, end, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_LINE", 1 << 20)
    head = b"user,item,note" + end + (b"1,a,x" + end) * 200_000
    longest = b"2,b," + b"x" * ((1 << 20) - 4)
    assert len(read(tmp_path / "log", pack(head + longest + end + b"3,c,x"))) == 200_002
    with pytest.raises(rs.InputError, match="longer than the limit of 1 MB"):
        read(tmp_path / "log", pack(head + longest + b"x" * (1 << 18) + end + b"3,c,x"))


def test_a_json_array_may_be_one_long_line(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_LINE", 1 << 20)
    records = [{"user": 1, "item": "a"}] * 60_000
    assert len(read(tmp_path / "log", json.dumps(records).encode())) == 60_000
    records.append({"user": 1, "item": "a" * (1 << 20)})
    with pytest.raises(rs.InputError, match="longer than the limit"):
        read(tmp_path / "log", json.dumps(records).encode())
