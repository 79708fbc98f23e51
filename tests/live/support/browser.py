"""Opens our pages in a headless browser, and reads them as a person would."""

import contextlib
import os
import re
import shutil

import pytest

from . import conda


@contextlib.contextmanager
def start_browser(folder):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
                 "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
                 "--window-size=1400,900", "--host-resolver-rules=MAP * ~NOTFOUND",
                 f"--user-data-dir={folder}"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # It does not start as root otherwise.
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as browser:
        browser.page_errors = lambda: [entry for entry in browser.get_log("browser")
                                       if entry["level"] == "SEVERE"]
        yield browser


@contextlib.contextmanager
def start_firefox(folder):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not shutil.which("firefox-esr"):
        pytest.skip("needs firefox-esr")
    driver = shutil.which("geckodriver") or conda.install("geckodriver") / "bin/geckodriver"
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    for flag in ("--headless", "--width=1400", "--height=900"):
        options.add_argument(flag)
    options.set_preference("network.dns.disabled", True)
    log = folder / "log"  # Its driver has no call that gives the console.
    service = webdriver.firefox.service.Service(str(driver), log_path=str(log),
                                                env={**os.environ, "HOME": str(folder)})
    with webdriver.Firefox(service=service, options=options) as browser, log.open(errors="replace") as lines:
        browser.page_errors = lambda: [line for line in lines if "JavaScript error: file:" in line]
        yield browser


def samples_in(text):
    return int(re.search(r"([\d,]+) samples?\b", text)[1].replace(",", ""))


class Page:
    """An open file. A script's error, or an attempt to load anything, fails the next read."""

    def __init__(self, browser, path):
        self.browser = browser
        browser.get(path.as_uri())

    def reopen(self, address=None):
        """As someone else would, who was sent the address."""
        address = address or self.browser.current_url
        self.browser.get("about:blank")
        self.browser.get(address)

    def back(self):
        self.browser.execute_async_script(
            "addEventListener('popstate', () => setTimeout(arguments[0]), {once: true}); history.back()")

    @contextlib.contextmanager
    def sized(self, width, height):
        """Of the page itself, without the window's frame."""
        size = self.browser.get_window_size()
        inner_width, inner_height = self.browser.execute_script("return [innerWidth, innerHeight]")
        self.browser.set_window_size(width + size["width"] - inner_width,
                                     height + size["height"] - inner_height)
        try:
            yield
        finally:
            self.browser.set_window_size(size["width"], size["height"])

    def is_in_view(self, element, within=None):
        """Whether all of it is within the window, or within another element."""
        return self.browser.execute_script("""
            const inner = arguments[0].getBoundingClientRect();
            const outer = arguments[1]?.getBoundingClientRect() ?? new DOMRect(0, 0, innerWidth, innerHeight);
            return inner.top >= outer.top && inner.bottom <= outer.bottom && inner.right <= outer.right;
            """, element, within)

    def colour(self, name):
        """Of the style sheet."""
        return self.browser.execute_script(
            "return getComputedStyle(document.documentElement).getPropertyValue(arguments[0]).trim()", name)

    def colour_at(self, selector, across, y):
        """Of a canvas, as #rrggbb. None where it is blank."""
        *colour, alpha = self.browser.execute_script(
            "const [canvas, across, y] = arguments;"
            "return [...canvas.getContext('2d').getImageData(across * canvas.width, y, 1, 1).data]",
            self.one(selector), across, y)
        return "#" + bytes(colour).hex() if alpha else None

    def all(self, selector):
        assert self.browser.page_errors() == []
        return self.browser.find_elements("css selector", selector)

    def one(self, selector):
        (element,) = self.all(selector)
        return element

    def text(self, selector):
        return self.one(selector).text

    def actions(self):
        from selenium.webdriver import ActionChains
        return ActionChains(self.browser, duration=0)

    def click(self, selector):
        """With the pointer of `pointing_at`. Firefox's driver has another for an element's own click."""
        self.actions().click(self.one(selector)).perform()

    def press(self, *keys):
        """Each is text, or the name of a key in capitals."""
        from selenium.webdriver import Keys
        self.actions().send_keys(*(getattr(Keys, key) if key.isupper() else key for key in keys)).perform()

    def pointing_at(self, selector, across, y):
        """Actions that begin at a share of the element's width, and `y` pixels below its top."""
        element = self.one(selector)
        width, height = element.size["width"], element.size["height"]
        x = round((across - 0.5) * width)
        return self.actions().move_to_element_with_offset(element, x, y - height // 2)

    def rows(self, list_id):
        """The rows in view, each as the texts of its cells."""
        self.all(f"#{list_id}")
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".map(row => [...row.children].map(c => c.textContent))",
            f"#{list_id} .rows .row")

    def click_row(self, list_id, text):
        rows = self.rows(list_id)
        (index,) = [index for index, cells in enumerate(rows) if any(text in cell for cell in cells)]
        self.all(f"#{list_id} .rows .row")[index].click()
