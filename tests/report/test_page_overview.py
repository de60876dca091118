"""The report's list of queries, in a real browser."""

from dataclasses import replace

import pytest

import ccframe
from tests.analysis.test_every_protein import in_parts
from tests.model.test_reason import helix, structure
from tests.report.browser import column, download, drawn, is_in_sight, only_chromium
from tests.report.made import rows_of, split_hits

LONG_RANGE = ",".join(f"A:{start}-{start + 20}" for start in range(101, 500, 30))
QUERIES = [
    split_hits("twice", [[("t1", "c.2.1", 1e-5)], [("t2", "c.2.1", 1e-9)]], [LONG_RANGE, "A:600-700"]),
    split_hits("mixed", [[("t3", "a.1.1", 7.0)], [("t4", "c.22.1", 1e-3)]]),
    split_hits("unsure", [[("t5", "c.10.1", 0.5)]]),
    split_hits("lost", [[("t6", "c.2.1", 3.0)]]),
]
MANY = [split_hits(f"q{n}", [[("t", "a.1.1", 1e-3)]]) for n in range(120)]


def listed(page):
    return drawn(page).locator("#queries .name a[id^=query-row]").all_text_contents()


def options(page, menu):
    return drawn(page).locator(f"{menu} option").all_text_contents()


@pytest.mark.parametrize("media", ["screen", pytest.param("print", marks=only_chromium)])
def test_each_domain_has_a_row_and_its_whole_range(visit, media):
    page = visit(QUERIES)
    page.set_viewport_size({"width": 900, "height": 700})
    if media == "print":
        page.emulate_media(media=media)
    first, second = (page.locator(f"#queries .row >> nth={n}") for n in (0, 1))
    assert LONG_RANGE in first.inner_text() and "1.0e-5" in first.inner_text()
    assert "A:600-700" in second.inner_text() and "1.0e-9" in second.inner_text()
    assert first.bounding_box()["height"] > 2 * second.bounding_box()["height"]
    assert first.locator(".range").evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    second.locator(".fold").click()
    assert drawn(page).inner_text("#name") == "twice"


def test_a_class_is_found_by_its_whole_numbers(visit):
    page = visit(QUERIES)
    found = {"c.2": ["twice"], "C.22": ["mixed"], "c.": ["twice", "mixed", "unsure"], "c.1": [], "a.1": []}
    for words, expected in (found | {"ix c.22": ["mixed"], "t5": ["unsure"]}).items():
        page.fill("#search", words)
        assert listed(page) == expected, words


def test_the_menus_count_the_queries_that_they_give(visit):
    page = visit(QUERIES)
    assert options(page, "#overview-fold") == ["all", "c.2 (1)", "c.10 (1)", "c.22 (1)"]
    for index, text in enumerate(options(page, "#verdict")):
        page.select_option("#verdict", index=index)
        assert text.endswith(f"({len(listed(page))})")
    assert text == "no convincing hit (2)" and listed(page) == ["unsure", "lost"]
    assert options(page, "#overview-fold") == ["all", "c.10 (1)"]


def test_the_download_withholds_what_the_screen_does(visit):
    page = visit(QUERIES)
    rows = rows_of(download(page, "#save-overview").decode())
    assert [row["fold"] + row["reason"] for row in rows] == column(page, "best fold", "#queries")
    assert [row["fold"] for row in rows] == ["c.2", "c.2", "", "c.22", "c.10", ""]
    assert not any("a.1" in value for row in rows for value in row.values())


def test_previous_and_next_follow_the_filter_and_the_order(visit):
    page = visit(QUERIES, "search=c.&sort=-evalue")
    assert listed(page) == ["mixed", "unsure", "twice"]
    page.click("#queries a:text-is('mixed')")
    assert drawn(page).locator("#previous").count() == 0
    page.click("#next")
    drawn(page).reload()
    assert (drawn(page).inner_text("#name"), page.inner_text("#among")) == ("unsure", "2 of 3")
    page.click("#next")
    assert drawn(page).inner_text("#name") == "twice" and page.locator("#next").count() == 0
    page.click("#to-overview")
    assert listed(page) == ["mixed", "unsure", "twice"]


def test_back_returns_to_the_same_place(visit):
    page = visit(MANY)
    for row in (50, 90, 70):
        page.locator(f"#query-row-{row}").evaluate("link => link.scrollIntoView({ block: 'center' })")
        page.hover(f"#query-row-{row}")
        place = pytest.approx(page.evaluate("scrollY"), abs=1)
        page.mouse.down(), page.mouse.up()
        page.wait_for_selector("#query")
        assert drawn(page).evaluate("scrollY") == 0 != place
        page.evaluate("history.back()")
        page.wait_for_selector("#queries")
        assert drawn(page).evaluate("[scrollY, document.activeElement.id]") == [place, f"query-row-{row}"]
    page.reload()
    assert drawn(page).evaluate("scrollY") == place


def test_the_focused_row_stays_below_the_heading(visit):
    page = visit(MANY)
    page.focus("#query-row-0")
    page.keyboard.press("End")
    for row in range(118, 85, -1):
        page.keyboard.press("ArrowUp")
        assert is_in_sight(page, f"#query-row-{row}:focus")


@pytest.fixture(scope="module")
def with_reasons(library):
    folded = replace(library["1ni7A"], id="novel", description="<b>Orphan</b> protein")
    return [
        in_parts(structure("rod", helix(300), description="Tape measure"), (1, 90, 9), (91, 300, 9)),
        in_parts(structure("tailed", helix(300)), (1, 250, 1e-9), (251, 280, 9)),
        in_parts(folded, (1, len(folded), 5)),
    ]


def test_reasons_and_the_tally_are_those_of_annotate(visit, with_reasons):
    page = visit(with_reasons)
    assert page.inner_text("#totals") == str(ccframe.tally(with_reasons)).replace("\n", " ")
    assert "1 of 3 proteins" in page.inner_text("#totals") and "coiled coil (1)" in page.inner_text("#totals")
    assert column(page, "range", "#queries") == ["1-300", "1-250", "1-149"]
    assert column(page, "best fold", "#queries") == ["coiled coil", "tailed", "well folded with no match"]
    rows = rows_of(download(page, "#save-overview").decode())
    assert (rows[0]["reason"], rows[0]["description"]) == ("coiled coil", "Tape measure")
    assert page.locator("#reasons-terms dt").all_text_contents() == [rows[0]["reason"], rows[2]["reason"]]
    page.set_viewport_size({"width": 375, "height": 900})
    assert is_in_sight(page, "#queries .reason >> nth=0")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_queries_are_found_by_reason_and_by_description(visit, with_reasons):
    page = visit(with_reasons)
    page.select_option("#verdict", label="the reason: well folded with no match (1)")
    assert listed(page) == ["novel"]
    page.click("#queries a:text-is('novel')")
    assert drawn(page).inner_text("#description") == "<b>Orphan</b> protein"
    assert "Reason: well folded" in page.inner_text("#verdicts") and "may lack" in page.inner_text("#advice")
    page = visit(with_reasons, "search=tape")
    assert listed(page) == ["rod"]
    page.click("#queries a:text-is('rod')")
    assert "long helices" in drawn(page).inner_text("#advice") and "library" not in page.inner_text("#advice")
    assert page.locator("#verdicts > div").count() == 2
