"""Opens our pages in headless Chromium, and reads them as a person would."""

import contextlib
import os
import re
import shutil

import pytest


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
        yield browser


def samples_in(text):
    return int(re.search(r"([\d,]+) samples?\b", text)[1].replace(",", ""))


class Page:
    """An open file. A script's error, or an attempt to load anything, fails the next read."""

    def __init__(self, browser, path):
        self.browser = browser
        browser.get(path.as_uri())

    def all(self, selector):
        assert [entry for entry in self.browser.get_log("browser") if entry["level"] == "SEVERE"] == []
        return self.browser.find_elements("css selector", selector)

    def one(self, selector):
        (element,) = self.all(selector)
        return element

    def text(self, selector):
        return self.one(selector).text

    def actions(self):
        from selenium.webdriver import ActionChains
        return ActionChains(self.browser, duration=0)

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
