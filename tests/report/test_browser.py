import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import recsys as rs

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, chromium_sandbox=not is_root)


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test if the page complains or asks for anything."""
    page, complaints = browser.new_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))

    def opened(path, width=1200):
        page.on("request", lambda asked: asked.url == path.as_uri() or complaints.append(asked.url))
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        return page

    yield opened
    page.close()
    assert complaints == []


@pytest.mark.parametrize("kind", ["run", "breadth", "diagnose"])
def test_pages_fit_a_phone_and_show_markup_as_text(kind, visit, marked_up, markup, tmp_path):
    found, folder, events = marked_up
    path = folder / "report.html"
    if kind != "run":
        space, path = folder / "embeddings.parquet", tmp_path / "page.html"
        found = rs.breadth(events, space, by="cohort") if kind == "breadth" else rs.diagnose(space)
        found.save_report(path)
    page = visit(path, width=390)
    assert markup in page.inner_text("main")
    assert not [text for text in page.locator("b").all_inner_texts() if text.startswith("x")]
    assert page.locator(".js-plotly-plot").count() == len(found.plots())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    if kind == "breadth":
        assert markup in page.text_content("#chart-cohorts")


def test_the_axes_can_be_chosen_and_swapped(visit, marked_up):
    result, folder, _ = marked_up
    page = visit(folder / "report.html")
    for pick, (x, y) in (("coverage", ("coverage", "ndcg")), ("ndcg", ("ndcg", "coverage"))):
        page.locator(".axes select").first.select_option(pick)
        wanted = result.plots(x, y)["trade_off"]
        drawn = page.evaluate(
            "document.getElementById('chart-trade_off').data.map(t => [t.x, t.y])"
        )
        assert drawn == [[list(trace.x), list(trace.y)] for trace in wanted.data]
        assert page.text_content("#chart-trade_off .xtitle") == wanted.layout.xaxis.title.text
