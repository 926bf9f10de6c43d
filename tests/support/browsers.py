"""Chromium and Firefox, each as one tab that a test drives."""

import os
import shutil
from contextlib import contextmanager

import pytest

from support.project import wait_until
from support.tools import conda_environment, unavailable


def program(name):
    return shutil.which(name) or unavailable(f"the page's tests need {name}")


@contextmanager
def chromium():
    binary, driver = program("chromium"), program("chromedriver")
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = binary
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
        --hide-scrollbars --disable-background-networking --disable-component-update
        --window-size=1440,900"""
    for flag in flags.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(driver), options=options) as browser:
        yield browser


@contextmanager
def firefox():
    binary = program("firefox-esr")
    driver = conda_environment("geckodriver", "geckodriver") / "bin" / "geckodriver"
    from selenium import webdriver
    from selenium.webdriver.firefox.service import Service

    options = webdriver.FirefoxOptions()
    options.binary_location = os.path.realpath(binary)
    options.add_argument("--headless")
    # The tests use addresses alone, so this only keeps Firefox from calling its makers.
    options.set_preference("network.dns.disabled", True)
    options.set_preference("general.smoothScroll", False)
    service = Service(str(driver), service_args=["--allow-system-access"], log_path=os.devnull)
    with webdriver.Firefox(service=service, options=options) as browser:
        browser.set_window_size(1600, 1100)
        yield browser


class Tab:
    def __init__(self, browser):
        self.browser = browser
        self.js = browser.execute_script

    def each(self, selector, expression):
        """The value of an expression in `e`, for each element."""
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.js(script, selector)

    def texts(self, selector):
        return self.each(selector, r"e.textContent.replaceAll('\u00a0', ' ')")

    def boxes(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")

    def wait_for(self, selector, text=""):
        def is_there():
            # Firefox answers null while a page reloads.
            return any(text in each for each in self.texts(selector) or [])

        wait_until(is_there, f"{text!r} in {selector}")

    def open(self, url, selector, text=""):
        self.browser.get(url)
        self.wait_for(selector, text)

    def find(self, selector, text=None):
        found = self.browser.find_elements("css selector", selector)
        return next(e for e in found if text is None or text in e.get_property("textContent"))

    def type(self, keys):
        self.browser.switch_to.active_element.send_keys(keys)

    def focused(self, expression="textContent"):
        return self.js(f"return document.activeElement.{expression}")

    def address(self):
        return self.js("return location.hash")

    def sees(self, selector):
        """Whether the middle of the first such element is on the screen, and not covered."""
        hit = """{ const {x, y, width, height} = e.getBoundingClientRect();
            return e.contains(document.elementFromPoint(x + width / 2, y + height / 2)); }"""
        return self.each(selector, hit)[0]


class ChromiumTab(Tab):
    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def take_errors(self):
        return [entry for entry in self.browser.get_log("browser") if entry["source"] != "network"]


class FirefoxTab(Tab):
    def in_window(self, script):
        with self.browser.context(self.browser.CONTEXT_CHROME):
            return self.js(script)

    def resize(self, width, height):
        """Resizes the page within the window, which cannot be as narrow as a phone."""
        sizes = "".join(
            f"{bound}-width: {width}px; {bound}-height: {height}px;" for bound in ("min", "max")
        )
        self.in_window(f"gBrowser.selectedBrowser.style.cssText = '{sizes}'")
        wait_until(lambda: self.js("return [innerWidth, innerHeight]") == [width, height])

    def take_errors(self):
        return self.in_window(
            """const errors = Services.console.getMessageArray().filter((each) =>
                 each instanceof Ci.nsIScriptError && each.sourceName.startsWith("http")
                 && each.flags === Ci.nsIScriptError.errorFlag);
               Services.console.reset();
               return errors.map((each) => each.message);"""
        )


BROWSERS = {"chromium": (chromium, ChromiumTab), "firefox": (firefox, FirefoxTab)}


@pytest.fixture(
    scope="session",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in BROWSERS],
)
def browser_tab(request):
    start, kind = BROWSERS[request.param]
    with start() as browser:
        yield kind(browser)


@pytest.fixture
def tab(browser_tab):
    """Fails a test whose page threw, or broke its Content-Security-Policy."""
    browser_tab.resize(1440, 900)
    yield browser_tab
    browser_tab.browser.get("about:blank")
    assert browser_tab.take_errors() == []
