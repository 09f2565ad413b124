import inspect
from graphlib import TopologicalSorter

import grimp
import pytest

import recsys as rs
from recsys import api
from scripts.write_stub import STUB, stub


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions, and those for type checking, count too."""
    graph = grimp.build_graph("recsys", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)


def test_the_stub_for_editors_is_current():
    assert STUB.read_text("utf-8") == stub(), "run scripts/write_stub.py"


@pytest.mark.parametrize("name", rs.__all__)
def test_help_explains_every_public_name(name):
    found = getattr(rs, name)
    assert inspect.getdoc(found)
    if getattr(found, "__module__", None) == api.__name__:
        parameters = inspect.signature(found).parameters
        assert all(one.kind != one.VAR_KEYWORD for one in parameters.values())
        assert [key for key in parameters if key not in found.__doc__] == []
