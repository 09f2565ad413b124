import os
import shlex
import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import recsys as rs

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")


_OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
# Every piece of text that lies outside the page, or outside a box that would clip it.
CUT_OFF = """() => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const found = [], range = document.createRange();
  while (walker.nextNode()) {
    range.selectNode(walker.currentNode);
    const owner = walker.currentNode.parentElement, own = range.getBoundingClientRect();
    const box = owner.closest(".scroll, .tiles > div, .chart, main").getBoundingClientRect();
    const right = Math.min(box.right, document.documentElement.clientWidth);
    const outside = own.left < box.left - 1 || own.right > right + 1;
    if (own.width && walker.currentNode.data.trim() && outside) found.push(walker.currentNode.data);
  }
  return found;
}"""
# Every figure that takes two lines.
BROKEN = """() => [...document.querySelectorAll(".tiles strong, td b, .figure b")].filter((one) => {
  const range = document.createRange();
  range.selectNodeContents(one);
  return new Set([...range.getClientRects()].map((line) => line.top)).size > 1;
}).map((one) => one.textContent)"""


@pytest.fixture(scope="module")
def browser():
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=CHROMIUM, chromium_sandbox=not is_root, args=_OFFLINE
        )


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test if the page complains or asks for anything."""
    page, complaints = browser.new_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))

    def opened(path, width=1200, unfold=True):
        page.on("request", lambda asked: asked.url == path.as_uri() or complaints.append(asked.url))
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        if unfold:
            page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
            page.evaluate(
                "() => new Promise((done) => setTimeout(done))"
            )  # After the toggle events.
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
        twice = pl.col("vector").gather(pl.int_range(pl.len()) // 2)  # So that items are named.
        twins = pl.read_parquet(space).with_columns(twice)
        found = rs.breadth(events, space, by="cohort") if kind == "breadth" else rs.diagnose(twins)
        found.save_report(path)
    page = visit(path, width=390)
    assert markup in page.inner_text("main")
    assert not [text for text in page.locator("b").all_inner_texts() if text.startswith("x")]
    assert page.locator(".js-plotly-plot").count() == len(found.plots())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(CUT_OFF) == []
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


# A window of 1,280 pixels at 200% zoom lays the page out at 640.
@pytest.mark.parametrize("width", [390, 640, 1200])
def test_no_figure_is_cut_off_broken_or_without_its_names(width, visit, marked_up):
    page = visit(marked_up[1] / "report.html", width=1000)
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate(BROKEN) == []
    cell = page.locator("#comparison tr.chosen td").nth(2)
    name = cell.evaluate("cell => getComputedStyle(cell, '::before').content")
    header = page.locator("#comparison th").nth(2)
    assert header.text_content() == "Accuracy (NDCG)"
    assert header.is_visible() != (name == '"Accuracy (NDCG)"')
    assert width != 390 or not header.is_visible()


def test_the_verdict_and_its_advice_are_on_the_first_screen(visit, marked_up):
    box = visit(marked_up[1] / "report.html").locator("header .advice").bounding_box()
    assert box["y"] + box["height"] < 800


def test_print_opens_every_section_and_fits_the_paper(visit, marked_up):
    page = visit(marked_up[1] / "report.html", unfold=False)
    closed = page.locator("details:not([open])").count()
    assert closed > 3
    page.emulate_media(media="print")
    page.wait_for_selector("body.paper")
    assert page.locator("details:not([open])").count() == 0
    assert page.locator("main").bounding_box()["width"] <= 703  # A4, less the margins.
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate(BROKEN) == []
    page.emulate_media(media="screen")
    page.wait_for_selector("body:not(.paper)")
    assert page.locator("details:not([open])").count() == closed


def test_a_clicked_dot_shows_its_metrics_and_the_command_that_ships_it(visit, marked_up):
    result, folder, _ = marked_up
    page, trials = visit(folder / "report.html"), pl.read_parquet(folder / "trials.parquet")
    dots = page.locator("#chart-trade_off .point")
    fills = [dot.evaluate("dot => dot.style.fill") for dot in dots.all()[: len(trials)]]
    assert [fill == "none" for fill in fills] == [
        bool(misses)
        for tried in result.details["trade_off"]["methods"].values()
        for misses in tried["misses"]
    ]
    number = trials["ild"].arg_max()  # At the edge, where no other dot covers it.
    methods = result.details["trade_off"]["methods"].values()
    dot = dots.nth([at for tried in methods for at in tried["trials"]].index(number))
    dot.scroll_into_view_if_needed()
    box = dot.bounding_box()
    page.mouse.move(box["x"] + 4, box["y"] + 4)
    page.wait_for_selector(".hovertext")
    page.mouse.click(box["x"] + 4, box["y"] + 4)
    page.wait_for_selector("#dot")
    said = page.inner_text("#dot")
    for name in ("Accuracy (NDCG)", "Likes found (recall)", "Variety (ILD)", "Novelty"):
        assert name in said
    assert f"{trials['ild'][number] / result.tuning.base['ild'] - 1:+.0%}"[:-2] in said
    assert ("your limit" in said) != trials["qualifies"][number]
    words = shlex.split(page.inner_text("#dot pre"))
    assert words[:5] == ["slatewise", "choose", str(folder), "--trial", str(number)]
