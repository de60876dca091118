"""A headless browser, kept off the network, and what tests ask of a page.

It is Chromium, with WebGL in software, or Firefox with CCFRAME_TEST_BROWSER=firefox. Firefox 153 needs a
Playwright as old as 1.62, since 1.66 sends commands that it lacks. It has neither WebGL nor print media here.
"""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium")
IS_FIREFOX = os.environ.get("CCFRAME_TEST_BROWSER") == "firefox"
only_chromium = pytest.mark.skipif(IS_FIREFOX, reason="it needs WebGL, print media or the clipboard")
WITHOUT_WEBGL = """{
    const { getContext } = HTMLCanvasElement.prototype;
    HTMLCanvasElement.prototype.getContext = function (kind) {
        return kind === "2d" ? getContext.call(this, kind) : null;
    };
}"""
_DISABLED = ["quic", "background-networking", "component-update", "sync"]
_FLAGS = ["--no-first-run", "--use-angle=swiftshader", "--enable-unsafe-swiftshader"]


@contextmanager
def chromium():
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # root cannot use the sandbox
    with sync_playwright() as playwright:
        flags = [*_FLAGS, *(f"--disable-{name}" for name in _DISABLED)]
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=flags, chromium_sandbox=not is_root
        )
        yield browser
        browser.close()


@contextmanager
def firefox():
    with sync_playwright() as playwright, TemporaryDirectory() as downloads:
        browser = playwright.firefox.launch(
            channel="moz-firefox",  # as Mozilla builds it, driven by WebDriver BiDi
            executable_path=shutil.which("firefox-esr") or shutil.which("firefox"),
            firefox_user_prefs={"network.dns.disabled": True},
            downloads_path=downloads,
        )
        browser.downloads = Path(downloads)
        yield browser
        browser.close()


def drawn(page):
    """Wait until the page shows what its address names."""
    address = page.evaluate("location.hash")
    page.wait_for_selector(f'body[data-drawn="{address}"]', state="attached")
    return page


def column(page, title, table="#hits"):
    """The cells under a heading. They are counted from the right, since those on the left may span rows."""
    titles = drawn(page).locator(f"{table} thead th").all_text_contents()
    place = len(titles) - titles.index(title)
    return page.locator(f"{table} td:nth-last-child({place})").all_text_contents()


def saved(page, button):
    """The name and the bytes of the file that a button gives."""
    if not IS_FIREFOX:
        with page.expect_download() as started:
            page.click(button)
        return started.value.suggested_filename, Path(started.value.path()).read_bytes()
    page.click(button)  # Firefox saves a blob without telling Playwright
    for _ in range(600):
        page.wait_for_timeout(100)
        files = list(page.context.browser.downloads.iterdir())
        if len(files) == 1 and files[0].suffix != ".part" and (content := files[0].read_bytes()):
            files[0].unlink()
            return files[0].name, content
    raise TimeoutError(f"{button} saved nothing")


def download(page, button):
    return saved(page, button)[1]


def is_in_sight(page, selector):
    """Whether it is wholly on the screen, and nothing covers its middle."""
    return page.locator(selector).evaluate("""node => {
        const { left, right, top, bottom } = node.getBoundingClientRect();
        const upper = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
        const isClear = node.contains(upper) || getComputedStyle(node).pointerEvents === "none";
        const isWithin = top >= 0 && bottom <= innerHeight && left >= 0 && right <= innerWidth;
        return bottom > top && isWithin && isClear;
    }""")
