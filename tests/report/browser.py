"""Headless Chromium, kept off the network."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium")
_FLAGS = ["gpu", "quic", "background-networking", "component-update", "sync"]


@contextmanager
def chromium():
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # root cannot use the sandbox
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in _FLAGS)]
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=flags, chromium_sandbox=not is_root
        )
        yield browser
        browser.close()
