from pathlib import Path

import pytest

import ccframe
from ccframe import examples
from ccframe.report import write_report
from tests.report.browser import CHROMIUM, IS_FIREFOX, WITHOUT_WEBGL, chromium, drawn, firefox


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "demo.h5"
    return ccframe.build_library(examples.STRUCTURES, path, labels=examples.LABELS, threads=1)


@pytest.fixture(scope="session")
def predicted_hits(library):
    return ccframe.search(examples.QUERY, library, top=8, split=False)


@pytest.fixture(scope="session")
def structure_hits(library):
    """Trypsins have insertion codes and gaps in their numbering."""
    return ccframe.search(library["1a0jA"], library, top=8, split=False)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM and not IS_FIREFOX:
        pytest.skip("no chromium on PATH")
    with (firefox if IS_FIREFOX else chromium)() as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, or that of some hits, which may then neither fail nor fetch anything."""
    page, trouble = browser.new_page(offline=True), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: message.type != "error" or trouble.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))

    def visit(what, address="", in_3d=False):
        if not in_3d:  # WebGL in software would take most of these tests' time
            page.add_init_script(WITHOUT_WEBGL)
        if not isinstance(what, Path):
            write_report(what, tmp_path / "page.html")
            what = tmp_path / "page.html"
        page.goto(f"{what.as_uri()}#{address}")
        return drawn(page)

    yield visit
    page.close()
    assert trouble == []
