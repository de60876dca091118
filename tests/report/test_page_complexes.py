import ccframe
from ccframe.report.overlay import overlay
from tests.report.browser import column
from tests.search.assemblies import assembled, dimer, example, moved


def test_a_complex_shows_its_chains_and_its_interface(visit):
    a, b = dimer("1emd").chains()
    library = ccframe.MapSet.of(assembled("1emd", [b, moved(example("1znf"), shift=200), a]).chains())
    (hit,) = hits = ccframe.search(dimer("1a5z"), library, complex=True, threads=1)
    page = visit(hits)
    assert column(page, "chains") == ["A,B → C,A"]
    assert column(page, "interface_rc") == [f"{hit.interface_rc:.3f}"]
    assert column(page, "TM") == [f"{hit.qtmscore:.2f}"]
    for kind, pairs in overlay(hit).items():
        assert f"{kind} {len(pairs)}" in page.locator("#overlay-key span").all_text_contents()


def test_a_complex_without_a_match_says_so(visit):
    library = ccframe.MapSet.of(
        assembled("apart", [example("1a0jA"), moved(example("1znf"), shift=200)]).chains()
    )
    page = visit(ccframe.search(dimer("1a5z"), library, complex=True, threads=1))
    assert "No complex of the library" in page.text_content("#advice")
