"""The report in a real browser. What it works out is held to what Python gives."""

import io
import shutil
from dataclasses import replace
from pathlib import Path

import gemmi
import numpy as np
import pytest
from Bio import SeqIO
from click.testing import CliRunner
from matplotlib.image import imread

import ccframe
from ccframe import examples
from ccframe.cli import main
from ccframe.model.pairwise import author_residue
from ccframe.report import threaded_model, write_report
from ccframe.report.overlay import contacts, overlay
from tests.report.browser import CHROMIUM, chromium, drawn
from tests.report.made import made_hits, named_hits, permuted_hits, rows_of, tm_score_in, written

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")

TWO_DOMAINS, TRYPSIN = "simulated_dehydrogenase", "1a0jA"
WITHOUT_WEBGL = """{
    const { getContext } = HTMLCanvasElement.prototype;
    HTMLCanvasElement.prototype.getContext = function (kind) {
        return kind === "2d" ? getContext.call(this, kind) : null;
    };
}"""


@pytest.fixture(scope="module")
def run(library, tmp_path_factory):
    """The page of a search of three queries and a bad file, and their hits by id."""
    folder = tmp_path_factory.mktemp("page")
    (folder / "broken.pdb").write_text("no structure")
    queries = [examples.TWO_DOMAIN_QUERY, library[TRYPSIN].source, library["1lcdA"].source]
    db = folder / "ccframe.db"
    search = ["search", *queries, folder / "broken.pdb", "-l", library.path, "--top", 6, "--threads", 1]
    assert CliRunner().invoke(main, [*map(str, search), "--db", str(db)]).exit_code == 3
    assert CliRunner().invoke(main, ["report", "--db", str(db), "-o", str(folder / "p.html")]).exit_code == 0
    with ccframe.Results(db) as results:
        return folder / "p.html", {hits.query.id: hits for hits in results.hits()}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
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


def column(page, title, table="#hits"):
    titles = drawn(page).locator(f"{table} thead th").all_text_contents()
    return page.locator(f"{table} td:nth-child({titles.index(title) + 1})").all_text_contents()


def chosen(page):
    return drawn(page).inner_text("h1:visible"), page.inner_text("#chosen").split()[0]


def download(page, button):
    with page.expect_download() as started:
        page.click(button)
    return Path(started.value.path()).read_bytes()


def key_counts(page):
    return page.locator("#overlay-key span").all_text_contents()[:3]


def counts_of(hit):
    return [f"{name} {len(pairs)}" for name, pairs in overlay(hit).items()]


def test_the_overview_is_searched_sorted_and_filtered(visit, run):
    page = visit(run[0])
    assert column(page, "query", "#queries") == [TWO_DOMAINS, TRYPSIN, "1lcdA"]
    assert page.locator("#queries .chain").first.locator("> *").all_text_contents() == ["1: c.2", "2: d.162"]
    assert "broken.pdb" in page.inner_text("#skipped") and "not a map" in page.inner_text("#skipped")
    assert "demo.h5" in page.inner_text("footer") and ccframe.__version__ in page.inner_text("footer")
    page.click("#queries-by-length")
    assert column(page, "query", "#queries") == ["1lcdA", TRYPSIN, TWO_DOMAINS]
    page.fill("#search", "rossmann")
    assert column(page, "query", "#queries") == [TWO_DOMAINS] and page.is_hidden("#skipped")
    assert [row["fold"] for row in rows_of(download(page, "#save-overview").decode())] == ["c.2", "d.162"]
    page.fill("#search", "")
    drawn(page).select_option("#overview-fold", run[1][TRYPSIN][0].fold)
    assert column(page, "query", "#queries") == [TRYPSIN]
    page.select_option("#verdict", "skipped")
    assert column(page, "query", "#queries") == [] and page.is_visible("#skipped")


def test_hits_are_narrowed_and_the_runner_up_opens(visit, run):
    first, second = run[1][TWO_DOMAINS].domains
    page = visit(run[0], f"query={TWO_DOMAINS}")
    assert column(page, "template")[:6] == first.hits.values("template")
    page.click("#layout a >> nth=1")
    assert column(page, "template")[:6] == second.hits.values("template")
    assert key_counts(page) == counts_of(second.best)
    assert page.inner_text("#place") == f"fold_score of {len(second.scores)} alignments; this hit ranks 1"
    page.select_option("#evalue", "0.01")
    assert column(page, "template") == [hit.template for hit in second.hits if hit.evalue <= 0.01]
    page.select_option("#fold", second.runner_up.fold)
    assert drawn(page).is_visible("#none-pass") and page.is_hidden("#overlay")
    page.click("#open-1-1")
    assert chosen(page)[1] == first.runner_up.template and key_counts(page) == counts_of(first.runner_up)
    page.check("#best")
    assert len(set(column(page, "fold")[:2])) == 2
    assert "no WebGL" in page.inner_text("#viewer-key")


def test_a_map_query_shows_the_template_by_what_was_matched(visit, run):
    page = visit(run[0], f"query={TWO_DOMAINS}", in_3d=True)
    assert "aligned, with a shared contact" in page.inner_text("#viewer-key")
    red, green, _ = imread(io.BytesIO(download(page, "#save-view")))[..., :3].T
    assert (green > red + 0.3).mean() > 0.01 and page.is_hidden("#save-superposed")
    assert "3Dmol.js" in page.text_content("[id='3dmol-licence']")


def test_the_address_survives_reload_and_back(visit, run):
    hits = run[1][TRYPSIN]
    page = visit(run[0], "search=1")
    page.click(f"#queries a:text-is('{TRYPSIN}')")
    drawn(page).click(f"#hits tr:has(a:text-is('{hits[2].template}')) td >> nth=0")
    assert chosen(page) == (TRYPSIN, hits[2].template)
    assert page.url.endswith(f"#query={TRYPSIN}&hit={hits[2].template}")
    page.reload()
    assert chosen(page) == (TRYPSIN, hits[2].template)
    page.click("#next")
    assert chosen(page) == ("1lcdA", "1lcdA")
    page.go_back()
    assert chosen(page) == (TRYPSIN, hits[2].template) and key_counts(page) == counts_of(hits[2])
    page.go_back(), page.go_back()
    assert drawn(page).input_value("#search") == "1" and page.is_hidden("#query")
    assert "no query called absent" in visit(run[0], "query=absent").inner_text("#problem")


def test_the_keyboard_chooses_with_arrows_and_never_with_tab(visit, run):
    templates = run[1][TRYPSIN].values("template")
    page = visit(run[0])
    page.focus("#query-row-0")
    page.keyboard.press("ArrowDown"), page.keyboard.press("Enter")
    drawn(page).focus("#hits-by-tm")
    page.keyboard.press("Tab"), page.keyboard.press("ArrowDown")
    assert chosen(page) == (TRYPSIN, templates[1])
    page.keyboard.press("ArrowDown")
    assert chosen(page)[1] == templates[2]
    page.keyboard.press("Tab")
    assert chosen(page)[1] == templates[2] and page.evaluate("document.activeElement.tagName") == "SUMMARY"


def test_the_overlay_zooms_and_names_a_contact_by_the_files_numbers(visit, run):
    hit = run[1][TRYPSIN][1]
    page = visit(run[0], f"query={TRYPSIN}&hit={hit.template}")
    assert key_counts(page) == counts_of(hit)
    ends = overlay(hit)["shared"][100]

    def names(protein, positions):
        three = (gemmi.expand_one_letter(protein.sequence[at], gemmi.ResidueKind.AA) for at in positions)
        numbers = (author_residue(protein, at)[1] for at in positions)
        return " with ".join(name.title() + number for name, number in zip(three, numbers, strict=True))

    width = page.locator("#overlay").bounding_box()["width"]
    y, x = (np.array([4, 90]) + 900 * (ends + 0.5) / len(hit.query_map)) * width / 1000
    page.hover("#overlay", position={"x": x, "y": y})
    page.dblclick("#overlay", position={"x": x, "y": y})
    page.hover("#overlay", position={"x": x + 0.1, "y": y})
    assert page.evaluate("overlay.span") == len(hit.query_map) / 2
    partners = [dict(hit.alignment)[i] for i in ends]
    expected = f"Shared: query {names(hit.query_map, ends)}; template {names(hit.template_map, partners)}"
    assert page.inner_text("#marked") == expected
    marked = page.locator("#alignment .marked")
    assert marked.evaluate_all("all => all.map(cell => +cell.dataset.position)") == ends.tolist()
    page.keyboard.press("n")
    assert page.inner_text("#marked") != expected
    page.hover(f"#alignment [data-position='{ends[0]}']")
    assert page.inner_text("#marked").startswith(f"query {names(hit.query_map, ends[:1])};")


def test_downloads_agree_with_the_command(visit, run):
    hits = run[1][TRYPSIN]
    hit = hits[3]
    page = visit(run[0], f"query={TRYPSIN}&hit={hit.template}", in_3d=True)
    rows = rows_of(download(page, "#save-hits").decode())
    for ours, theirs in zip(rows, rows_of(written(hits, columns=list(rows[0]))), strict=False):
        for name in ("qtmscore", "rmsd", "evalue", "fold_score", "rc", "tcov"):
            assert float(ours.pop(name)) == pytest.approx(float(theirs.pop(name)), abs=0.015)
        assert ours == theirs
    assert (
        download(page, "#save-alignment").decode().split("\n")[1::2]
        == written(hit, "fasta").split("\n")[1::2]
    )

    ours, theirs = gemmi.read_pdb_string(download(page, "#save-model"))[0], threaded_model(hit)[0]
    assert [str(atom) for atom in ours.all()] == [str(atom) for atom in theirs.all()]
    assert max(a.atom.pos.dist(b.atom.pos) for a, b in zip(ours.all(), theirs.all(), strict=True)) < 0.1
    both = gemmi.read_pdb_string(download(page, "#save-superposed"))
    assert tm_score_in(both, hit) == pytest.approx(hit.qtmscore, abs=0.003)

    for button in ("#save-overlay", "#save-view"):
        red, _, blue = imread(io.BytesIO(download(page, button)))[..., :3].T
        assert (red > blue + 0.3).mean() > 0.001 < (blue > red + 0.3).mean()  # template and query


def test_a_circular_permutation_shows_its_cut(visit, library):
    hits = permuted_hits(library["1ni7A"], 60)
    page = visit(hits)
    cut = hits[0].alignment.cut
    for words in ("circular permutation", "TM-score 1.00", "61-149,1-60"):
        assert words in page.inner_text("#facts")
    (row,) = rows_of(download(page, "#save-hits").decode())
    assert (row["tauthor"], row["qauthor_cut"]) == (hits[0].tauthor, hits[0].qauthor_cut)
    assert page.get_attribute("#alignment .cut", "data-position") == str(cut)
    assert key_counts(page) == counts_of(hits[0]) and "circular cut" in page.inner_text("#overlay-key")
    query, template = SeqIO.parse(io.StringIO(download(page, "#save-alignment").decode()), "fasta")
    assert query.seq == template.seq and f"qcut={cut + 1} tfirst=61" in template.description


def test_a_phone_needs_no_sideways_scrolling_and_print_hides_nothing(visit, run):
    page = visit(run[0])
    page.set_viewport_size({"width": 360, "height": 700})
    overflow = "document.documentElement.scrollWidth - innerWidth"
    assert page.evaluate(overflow) == 0
    assert visit(run[0], f"query={TWO_DOMAINS}").evaluate(overflow) == 0
    hidden = "(box => box.scrollHeight - box.clientHeight)(document.querySelector('.scroll'))"
    assert page.evaluate(hidden) > 0
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(hidden) == 0 and page.is_visible("#hits-terms")


def test_many_queries_share_their_templates_and_all_are_printed(visit, library, tmp_path):
    query, template = library["1paa"], library["7cfnB"]
    many = [made_hits(replace(query, id=f"q{n}"), [template], [[(0, 0)]]) for n in range(250)]
    page = visit(many)
    assert page.locator("[id^=protein-]").count() == 251 and page.locator("#queries .row").count() == 200
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("#queries .row").count() == 250
    unpacked = page.evaluate("loadProtein(1).then(one => ({ ...one, contacts: one.contacts() }))")
    assert 0 < len(unpacked["listedContacts"]) < 0.05 * len(unpacked["contacts"])
    assert unpacked["contacts"] == contacts(template).tolist()
    assert np.array(unpacked["cb"]) == pytest.approx(template.cb, abs=0.051)


def test_an_index_of_format_1_is_shown(visit, library, tmp_path):
    with ccframe.Results(shutil.copy(Path(__file__).parents[1] / "data/results-v1.db", tmp_path)) as results:
        hits = replace(next(results.hits()), find_template=lambda hit: library[hit.template])
    page = visit(hits)
    assert column(page, "template") == hits.values("template") and key_counts(page) == counts_of(hits[0])
    assert "Convincing: fold g.37" in page.inner_text("#verdicts")


def test_templates_link_to_their_databases(visit):
    links = {
        "d1mbaa_": "scop.berkeley.edu/sid=d1mbaa_",
        "1cukA01": "cathdb.info/version/latest/domain/1cukA01",
        "e1htrP1": "ecod/complete/domain/e1htrP1",
        "AF-Q7Z6M3-F1-model_v4": "alphafold.ebi.ac.uk/entry/Q7Z6M3",
        "4hhb_B": "rcsb.org/structure/4HHB",
        "2hhb-assembly1.cif.gz_A-2": "rcsb.org/structure/2HHB",
        "af_Q7Z6M3_30_120_2.60.40.10": "cathdb.info/version/latest/superfamily/2.60.40.10",
        "A0A0K2FH39_1_unrelaxed_rank_001_alphafold2_ptm_model_1_seed_000": "uniprotkb/A0A0K2FH39",
    }
    about = {"template_description": ["<b>Myoglobin"] * 9, "taxname": ["Aplysia limacina"] * 9}
    page = visit(named_hits([*links, "my_design"], evalue=[0.5] * 9, **about))
    assert column(page, "description", "#hits")[0] == "<b>Myoglobin" and "Aplysia" in page.inner_text(
        "#chosen"
    )
    assert "Plausible" in page.inner_text("#verdicts .plausible")
    for name, link in links.items():
        page.click(f"#hits a:text-is('{name}')")
        assert drawn(page).get_attribute("#entry", "href").endswith(link)
    page.click("#hits a:text-is('my_design')")
    assert drawn(page).is_hidden("#entry")


def test_names_stay_text_and_an_empty_result_says_what_to_try(visit):
    names = ["</script><b>bold</b>", "<!--<script>", '"><b>$data & ${x}', "=1+1"]
    hits = named_hits(names, query=names[0], label=names, fold=names, fold_name=names)
    page = visit([hits, named_hits([], query=names[0])])
    assert column(page, "query", "#queries") == [names[0]] * 2 and page.locator("b").count() == 0
    page.click("#query-row-0")
    assert column(page, "template") == column(page, "fold") == names
    assert page.inner_text("#name") == names[0] and page.locator("b").count() == 0
    assert rows_of(download(page, "#save-hits").decode())[3]["template"] == "'=1+1"
    page.click("#next")
    assert "--sensitive" in drawn(page).inner_text("#advice") and page.is_hidden("#hits")
