"""The page under a finger and a keyboard, in Chromium and in Firefox."""

import os
import shutil
from functools import cache
from xml.etree import ElementTree

import pytest
from reports import CHROMIUM, FLAGS, IMAGE, validation
from samples import mixed_frame
from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait
from studies import quick_study

BETWEEN_FLOWS = """
for (let y = 300; y < 600; y += 5)
  for (let x = 300; x > 60; x -= 10) if (document.elementFromPoint(x, y).matches(".bgsankey")) return [x, y];
"""
WATCH = "window.faults = []; addEventListener('error', (event) => faults.push(event.message))"


def chromium(downloads):
    if not (CHROMIUM and (driver := shutil.which("chromedriver"))):
        pytest.skip("there is no chromium with chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in ("--headless", *FLAGS, *["--no-sandbox"] * as_root):
        options.add_argument(flag)
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": {"width": 380, "height": 700}})
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def firefox(downloads):
    program, driver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not (program and driver):
        pytest.skip("there is no firefox with geckodriver on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    settings = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.viewableInternally.enabledTypes": "",
        "dom.w3c_touch_events.enabled": 1,
        "ui.allPointerCapabilities": 1,  # coarse
    }
    for name, value in settings.items():
        options.set_preference(name, value)
    browser = webdriver.Firefox(options, webdriver.FirefoxService(driver))
    browser.set_window_size(500, 800)  # its narrowest
    return browser


@cache
def small_study():
    frame = mixed_frame(rows=200).rename(columns={"age": IMAGE})
    grids = {"cart": {"cp": [0.001]}}
    learners = "linear,lda,bayes,cart,oner,ripper"
    return quick_study(frame, learners=learners, grids=grids, select="cart")


class Phone:
    """A browser with a page open in it."""

    def __init__(self, browser, downloads):
        self.browser, self.downloads = browser, downloads

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def until(self, script, *arguments):
        return WebDriverWait(self.browser, 120, 0.05).until(
            lambda _: self.run(f"return {script}", *arguments)
        )

    def open(self, path):
        self.browser.get(path.as_uri())
        self.run(WATCH)
        self.until("document.documentElement.classList.contains('drawn')")

    def figure(self, title):
        """Bring a figure into view, drawn, and return its frame."""
        plot = self.run(
            "return [...document.querySelectorAll('.plot')].find(p => p.ariaLabel === arguments[0])", title
        )
        self.run("const fold = arguments[0].closest('details'); if (fold) fold.open = true", plot)
        self.until("arguments[0].querySelector('.main-svg') !== null", plot)
        self.run("arguments[0].scrollIntoView({block: 'center', inline: 'start'})", plot)
        return self.run("return arguments[0].parentElement", plot)


@pytest.fixture(scope="module", params=[chromium, firefox])
def phone(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("phone")
    with request.param(folder) as browser:
        small_study().save(folder)
        opened = Phone(browser, folder)
        opened.open(folder / "report.html")
        yield opened


def test_a_swipe_on_the_sankey_diagram_scrolls_and_throws_nothing(phone):
    phone.figure("Sankey diagram of the tree")
    x, y = phone.run(BETWEEN_FLOWS)
    phone.run("addEventListener('touchmove', e => setTimeout(() => window.held = e.defaultPrevented), true)")
    before, actions = (
        phone.run("return scrollY"),
        ActionBuilder(phone.browser, PointerInput("touch", "finger")),
    )
    actions.pointer_action.move_to_location(x, y).pointer_down().move_by(0, -60).move_by(0, -60).pointer_up()
    actions.perform()
    phone.until("window.held !== undefined")
    assert phone.run("return [held, faults]") == [False, []]
    if phone.browser.name != "firefox":  # whose driver's touches reach the page, but scroll nothing
        assert phone.until("scrollY > arguments[0]", before)


def test_no_icon_covers_a_figure_and_the_page_fits(phone):
    assert phone.run("return document.querySelectorAll('.modebar-btn').length") == 0
    assert phone.run("return document.documentElement.scrollWidth <= innerWidth && innerWidth <= 500")


def test_names_stay_in_view_as_a_table_or_a_figure_scrolls(phone):
    table = phone.run("return document.querySelector('#comparison .frame:has(table)')")
    figure = phone.figure("Differences in AUC")
    phone.run("arguments[0].style.width = '250px'", figure)
    for frame, name in ((table, "tbody td"), (figure, ".ytick text")):
        left = "arguments[0].querySelector(arguments[1]).getBoundingClientRect().left"
        before = phone.run(f"return {left}", frame, name)
        assert phone.run("arguments[0].scrollLeft = 120; return arguments[0].scrollLeft", frame) > 100
        assert phone.until(f"Math.abs({left} - arguments[2]) < 2", frame, name, before)


def test_tab_in_the_navigation_bar_leaves_the_page_where_it_is(phone):
    phone.run("scrollTo(0, 2500); document.querySelector('nav a').focus({preventScroll: true})")
    for _ in range(3):
        phone.browser.switch_to.active_element.send_keys(Keys.TAB)
    assert phone.run("return [document.activeElement.closest('nav') !== null, Math.round(scrollY)]") == [
        True,
        2500,
    ]


def test_a_saved_figure_has_its_title_in_it_and_in_its_name(phone):
    frame = phone.figure(f"Partial dependence on {IMAGE}")
    phone.run("arguments[0].nextElementSibling.click()", frame)
    path = phone.downloads / "partial-dependence-on-img-src-x-onerror-alert-1.svg"
    WebDriverWait(phone.browser, 120, 0.05).until(lambda _: path.exists() and b"</svg>" in path.read_bytes())
    assert f"Partial dependence on {IMAGE}" in ElementTree.parse(path).getroot().itertext()


def test_a_validations_figures_are_drawn_and_its_details_open_and_close(phone):
    validation().save(phone.downloads)
    report = phone.browser.current_window_handle
    phone.browser.switch_to.new_window("tab")
    phone.open(phone.downloads / "validation.html")
    press = (
        "const button = document.getElementById('unfold'); button.click();"
        "return [button.textContent, [...new Set([...document.querySelectorAll('details')].map(d => "
        "d.open))]]"
    )
    assert phone.run(press) == ["Close all details", [True]]
    assert phone.until("[...document.querySelectorAll('.plot')].every(p => p.querySelector('.trace, .hm'))")
    assert phone.run(press) == ["Open all details", [False]]
    assert phone.run("return [faults, document.querySelectorAll('img, b, i').length]") == [[], 0]
    phone.browser.switch_to.window(report)
