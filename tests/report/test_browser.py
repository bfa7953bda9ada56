"""The page in headless Chromium."""

import pytest
from playwright.sync_api import sync_playwright
from reports import BOLD, CHROMIUM, ENTITY, FLAGS, IMAGE, SCRIPT, STUDIES, TAG, TEMPLATE

MARKS = ".point, .js-line, .hm image, .contour path, .sankey-node, .textpoint, .box, .violin"
PATIENCE = 240_000  # in milliseconds, for a busy machine

pytestmark = [
    pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH"),
    pytest.mark.filterwarnings("error:The report leaves out"),
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


def opened(browser, path, width):
    """Open a page and wait for its figures. Return it, and a list that gathers whatever goes wrong."""
    page, faults = browser.new_page(viewport={"width": width, "height": 800}), []
    page.set_default_timeout(PATIENCE)
    page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith((path.as_uri(), "data:", "blob:")) or faults.append(r.url))
    page.goto(path.as_uri())
    page.wait_for_selector("html.drawn")
    return page, faults


def each_plot(page, expression):
    return page.eval_on_selector_all(".plot", f"plots => plots.map(plot => {expression})")


@pytest.mark.parametrize(("kind", "width"), [("two classes", 1200), ("text", 380), ("regression", 380)])
def test_every_figure_is_drawn_with_no_error_and_no_request(browser, tmp_path, kind, width):
    STUDIES[kind]().save(tmp_path)
    page, faults = opened(browser, tmp_path / "report.html", width)
    page.click("#unfold")
    drawn = each_plot(page, f"[plot.ariaLabel, plot.querySelectorAll('{MARKS}').length]")
    assert len(drawn) >= 15
    assert [title for title, marks in drawn if not marks] == []
    assert all(each_plot(page, "plot.closest('figure').querySelector('figcaption p').textContent"))
    assert page.evaluate("document.documentElement.scrollWidth") == width
    if kind == "two classes":
        in_figures = page.locator(".plot text").all_text_contents()
        for name in (IMAGE, SCRIPT, BOLD, TEMPLATE, ENTITY, TAG):
            assert name in page.locator("h1, td, th").evaluate_all(
                "all => all.map(e => e.textContent).join()"
            )
            assert any(name in text for text in in_figures)
        assert page.locator("img, b").count() == 0
    if kind == "regression":
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert all(each_plot(page, "plot.firstChild.firstChild.getBoundingClientRect().width <= 681"))
        assert min(each_plot(page, "plot.layout.width")) > 300
    page.close()
    assert faults == []
