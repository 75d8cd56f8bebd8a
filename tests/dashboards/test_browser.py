"""The pages in a browser that is offline: on a desk, on a phone, by keyboard and on paper."""

import re
from contextlib import contextmanager

import pypdfium2
import pytest

from evenhand.warehouse.statements import statements_of
from support import needs
from support.failures import FAILURES

pytestmark = pytest.mark.long

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
# Keeps one chart of each design, since the others would only take time.
ONE_OF_EACH = """addEventListener("DOMContentLoaded", () => {
    const seen = new Set();
    for (const chart of document.querySelectorAll(".chart")) {
        const { layer, datasets } = JSON.parse(chart.nextElementSibling.textContent);
        const kind = JSON.stringify([layer, Object.keys(datasets.rows[0])]);
        if (seen.has(kind)) chart.closest("figure").remove();
        seen.add(kind);
    }
})"""
UNFOLD = """() => document.querySelectorAll("details").forEach((fold) => fold.open = true)"""
ALL_DRAWN = """() => [...document.querySelectorAll(".chart")].every(
    (chart) => chart.dataset.drawn == chart.clientWidth)"""
HIDING = """() => [...document.querySelectorAll("main *:not(svg *, select, input)")].filter((box) =>
    getComputedStyle(box).overflow != "visible"
    && (box.scrollWidth > box.clientWidth + 1 || box.scrollHeight > box.clientHeight + 1)
).map((box) => box.outerHTML.slice(0, 80))"""
FAULTS = """() => [...document.querySelectorAll(".chart")].filter((chart) => {
    const svg = chart.querySelector("svg"), frame = svg.getBoundingClientRect();
    const isCut = (text) => {
        const { left, right, top, width } = text.getBoundingClientRect();
        return width && (left < frame.left - 1 || right > frame.right + 1 || top < frame.top - 1);
    };
    return !svg.querySelector(".role-mark path") || svg.width.baseVal.value > chart.clientWidth + 1
        || /NaN|undefined|…/.test(svg.outerHTML) || [...svg.querySelectorAll("text")].some(isCut);
}).map((chart) => chart.closest("figure").querySelector("b").textContent)"""
CHARTS = """() => [...document.querySelectorAll("figure:has(.chart)")].map((figure) => ({
    title: figure.querySelector("b").textContent,
    values: JSON.parse(figure.querySelector("script").textContent).datasets.rows.map(
        (row) => row.value).filter(Boolean),
}))"""
IN_VIEW = """(element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight;
}"""


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.fixture(scope="module")
def reports(failed):
    """Made before the browser starts, whose event loop leaves room for no other."""
    return {name: failed(name) for name in FAILURES}


@pytest.fixture(scope="module")
def browser(reports, pages):
    program = needs.program("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET.split())


@contextmanager
def opened(browser, path, script=""):
    """No page may complain, fetch anything, or run what a model wrote."""
    page = browser.new_page(viewport={"width": 1280, "height": 720}, offline=True)
    page.set_default_timeout(180_000)
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.add_init_script(script)
    page.goto(path.as_uri())
    yield page
    assert (complaints, requests) == ([], [path.as_uri()])
    assert page.evaluate("() => window.ran ?? document.images.length") == 0
    page.close()


@pytest.mark.parametrize(
    "name", [pytest.param("gallery", marks=pytest.mark.slow), "loans", "history"]
)
def test_every_kind_of_chart_is_whole_and_nothing_is_hidden_on_a_desk_or_a_phone(
    browser, pages, name
):
    with opened(browser, pages[name], ONE_OF_EACH) as page:
        page.evaluate(UNFOLD)
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 900})
            page.wait_for_function(ALL_DRAWN, polling=200)
            assert page.locator(".chart svg").count() > 0
            assert page.evaluate(FAULTS) == []
            assert page.evaluate("() => document.documentElement.scrollWidth") <= width
            assert page.evaluate(HIDING) == []
        assert page.locator("main [title], main title").count() == 0
        assert "tooltip" not in "".join(page.locator("figure script").all_text_contents())


@pytest.mark.parametrize("name", ["slice", *map(slow, [*FAILURES][1:])])
def test_the_first_screen_tells_the_failure_and_one_key_leads_to_its_pairs(browser, reports, name):
    run = reports[name]
    told = statements_of(run.warehouse, *run.runs)[0]
    with opened(browser, run.warehouse.report(run.run_id)) as page:
        first = page.locator(".statement").first
        shown = " ".join(first.inner_text().split())
        for part in (told.headline, told.next_step or "", *told.commands):
            assert part.replace("`", "") in shown
        assert first.evaluate(IN_VIEW)
        page.keyboard.press("p")
        page.wait_for_function("() => document.activeElement.matches('.selection > summary')")
        assert page.locator(":target .pair").first.evaluate(IN_VIEW)


def test_the_pairs_are_reached_searched_and_filtered_by_keyboard(browser, reports):
    run = reports["tool"]
    with opened(browser, run.warehouse.report(run.run_id)) as page:
        shown = page.locator("#pairs .pair:visible")
        for _ in range(4):  # Past the links to other pages.
            page.keyboard.press("Tab")
            if page.locator("a.button:focus").count():
                break
        page.keyboard.press("Enter")
        page.wait_for_function("() => document.activeElement.matches('.selection > summary')")
        assert shown.count() == 3
        page.keyboard.press("Shift+Tab")
        page.keyboard.type("W")
        assert {text.split()[3] for text in shown.all_inner_texts()} == {"the"}  # "the widest"
        page.keyboard.press("Home")
        page.keyboard.press("Shift+Tab")
        page.keyboard.press("Shift+Tab")
        folded = page.locator("#pairs .more .pair").last.text_content()
        order = re.search(r"Order \d+", folded)[0]
        page.keyboard.type(order.upper())
        assert [order in text for text in shown.all_inner_texts()] == [True]
        assert page.locator("output").inner_text().startswith("1 of the 12")
        page.locator("input").fill("")
        assert shown.count() == 3


@pytest.mark.parametrize(
    ("name", "paper"),
    [
        *(("loans", "Letter"), ("history", "A4"), slow("loans", "A4"), slow("history", "Letter")),
        *(slow("gallery", "Letter"), slow("gallery", "A4")),
    ],
)
def test_on_paper_each_chart_is_whole_under_its_title_and_each_table_is_open(
    browser, pages, name, paper
):
    with opened(browser, pages[name]) as page:
        charts = page.evaluate(CHARTS)
        folded = page.locator("details:not([open]) tr:last-child td:first-child")
        last_cells, n_folded = folded.all_text_contents(), folded.count()
        sheets = pypdfium2.PdfDocument(page.pdf(format=paper))  # At once, as a reader may.
        assert folded.count() == n_folded > 0  # It is folded again.
    texts = []
    for sheet in sheets:
        (width, height), letters = sheet.get_size(), sheet.get_textpage()
        within_margins = letters.get_text_bounded(30, 20, width - 30, height - 30)
        assert squeezed(within_margins) == squeezed(letters.get_text_bounded())
        texts.append(squeezed(within_margins))
    assert charts
    for chart in charts:
        parts = [squeezed(part) for part in (chart["title"], *chart["values"])]
        assert any(all(part in text for part in parts) for text in texts), chart
    assert all(squeezed(cell) in "".join(texts) for cell in last_cells)


def squeezed(text):
    return "".join(text.split())
