import pytest
from click.testing import CliRunner

import ccframe
from ccframe import examples
from ccframe.cli import main
from ccframe.report import write_report
from ccframe.report.overlay import overlay
from tests.report.browser import CHROMIUM, chromium
from tests.report.made import named_hits

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")

SHARED = 0xFF241F1B  # alpha, blue, green, red
COUNT_PIXELS = """(colour) => {
    const {data} = document.getElementById("overlay").getContext("2d").getImageData(0, 0, 1000, 1000);
    return new Uint32Array(data.buffer).filter((pixel) => pixel == colour).length;
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    """Opens page.html, which may then neither fail nor fetch anything."""
    page, trouble, address = browser.new_page(offline=True), [], (tmp_path / "page.html").as_uri()
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: message.type != "error" or trouble.append(message.text))
    page.on("request", lambda request: request.url == address or trouble.append(request.url))
    yield lambda: page.goto(address) and page
    page.close()
    assert trouble == []


def column(page, title):
    titles = page.locator("th").all_text_contents()
    return page.locator(f"td:nth-child({titles.index(title) + 1})").all_text_contents()


def test_a_run_can_be_explored(visit, library, tmp_path):
    db = tmp_path / "ccframe.db"
    hits, other = ccframe.search_many([examples.QUERY, library["1lfmA"]], library, top=8, split=False, db=db)
    assert (
        CliRunner().invoke(main, ["report", "--db", str(db), "-o", str(tmp_path / "page.html")]).exit_code
        == 0
    )
    page = visit()
    assert "Trypsin-like" in page.inner_text("#verdicts")
    assert column(page, "template") == hits.values("template")

    page.click("th:has-text('rc')")
    assert column(page, "rc") == sorted(column(page, "rc"))
    page.click("th:has-text('rc')")
    assert column(page, "rc") == sorted(column(page, "rc"), reverse=True)

    hit, shared_before = hits[6], page.evaluate(COUNT_PIXELS, SHARED)
    page.click(f"td:text-is('{hit.template}')")
    assert 0 < page.evaluate(COUNT_PIXELS, SHARED) < shared_before / 2
    for name, pairs in overlay(hit).items():
        assert f"{name} {len(pairs)}" in page.locator("#legend span").all_text_contents()
    assert page.inner_text("#place").startswith(f"place 7 by {hits.info['scorer']} among 35 templates")
    lines = [
        line.split() for line in page.inner_text("#alignment").splitlines() if line.startswith("template")
    ]
    assert (int(lines[0][1]), int(lines[-1][3])) == (hit.tstart + 1, hit.tend + 1)
    assert (
        "".join(line[2] for line in lines).replace("-", "")
        == hit.template_map.sequence[hit.tstart : hit.tend + 1]
    )

    page.select_option("#queries", "1lfmA")
    page.check("#by-fold")
    assert column(page, "template") == other.by_fold().values("template")
    assert "RMSD 0.00" in page.inner_text("#facts")


def test_domains_are_laid_out_along_the_query(visit, tmp_path):
    ranges = ["1-1,4-5", "2-3", "2-3"]
    hits = named_hits(["x", "y", "z"], domain=[1, 2, 2], domain_range=ranges, evalue=[1e-6, 2, 3])
    write_report(hits, tmp_path / "page.html", top=1)
    page = visit()
    boxes = page.eval_on_selector_all(
        "#layout rect[height='24']",
        "all => all.map(box => [box.getAttribute('fill'), box.width.baseVal.value])",
    )
    assert [width / boxes[0][1] for _, width in boxes] == pytest.approx([1, 2, 2])
    assert boxes[0][0] == boxes[1][0] != boxes[2][0]
    assert "Nothing convincing" in page.inner_text("#verdicts .unconvincing")
    assert column(page, "template") == ["x", "y"]


def test_names_stay_text_and_a_query_may_have_no_hits(visit, tmp_path):
    names = ["</script><b>bold</b>", "<!--<script>", '"><b>$data & ${x}']
    hits = named_hits(names, query=names[0], label=names, fold=names, fold_name=names)
    write_report([hits, named_hits([], query="none")], tmp_path / "page.html")
    page = visit()
    assert column(page, "template") == column(page, "fold") == names
    assert page.inner_text("h1") == names[0] and page.locator("b").count() == 0
    page.select_option("#queries", "none")
    assert "Nothing convincing" in page.inner_text("#verdicts") and page.is_hidden("#hits")
