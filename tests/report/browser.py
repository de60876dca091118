"""Headless Chromium, kept off the network, with WebGL in software."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium")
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


def drawn(page):
    """Wait until the page shows what its address names."""
    address = page.evaluate("location.hash")
    page.wait_for_selector(f'body[data-drawn="{address}"]', state="attached")
    return page
