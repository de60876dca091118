"""Draws docs/report.png, the report of the demo's two-domain query: python -m tests.docs.picture"""

import tempfile
from pathlib import Path

import ccframe
from ccframe import examples
from ccframe.report import write_report
from tests.report.browser import chromium, drawn

PICTURE = Path(__file__).resolve().parents[2] / "docs" / "report.png"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        report = Path(scratch, "report.html")
        library = ccframe.build_library(examples.STRUCTURES, Path(scratch, "demo.h5"), examples.LABELS)
        write_report(ccframe.search(examples.TWO_DOMAIN_QUERY, library, top=4), report)
        page = browser.new_page(offline=True, viewport={"width": 1360, "height": 800})
        page.goto(report.as_uri())
        drawn(page).screenshot(path=PICTURE, full_page=True)
