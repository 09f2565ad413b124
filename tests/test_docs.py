import ast
import re
from pathlib import Path

import pytest

from recsys.metrics.registry import _BUILT_IN
from scripts.write_reference import PAGE, reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run scripts/write_reference.py"


def test_every_metric_is_documented():
    page = (ROOT / "docs" / "metrics.md").read_text(encoding="utf-8")
    assert [metric.name for metric in _BUILT_IN if f"`{metric.name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.+)", file.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert anchor in slugs, f"{target}#{anchor}"


@pytest.mark.parametrize("study", sorted((ROOT / "evaluation").rglob("*.py")), ids=lambda f: f.stem)
def test_the_studies_import_names_that_exist(study):
    """Without running them, since some need peers that the tests do not install."""
    missing = [
        f"{node.module}.{alias.name}"
        for node in ast.walk(ast.parse(study.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("recsys.")
        for alias in node.names
        if not hasattr(__import__(node.module, fromlist=[alias.name]), alias.name)
    ]
    assert missing == []
