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
from ccframe.model.verdict import Membership
from ccframe.report import threaded_model
from ccframe.report.overlay import contacts, overlay
from tests.report.browser import IS_FIREFOX, column, download, drawn, is_in_sight, only_chromium, saved
from tests.report.made import made_hits, named_hits, permuted_hits, rows_of, split_hits, tm_score_in, written

TWO_DOMAINS, TRYPSIN = "simulated_dehydrogenase", "1a0jA"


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


def chosen(page):
    return drawn(page).inner_text("h1:visible"), page.inner_text("#chosen").split()[0].rstrip(",")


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
    page.click("#to-skipped")
    assert column(page, "query", "#queries") == [] and page.is_visible("#skipped")
    drawn(page).select_option("#verdict", "")
    *rows, skipped = rows_of(download(drawn(page), "#save-overview").decode())
    assert (len(rows), skipped["query"], skipped["verdict"]) == (4, "broken", "skipped")
    assert "not a map" in skipped["why_skipped"]


def test_hits_are_narrowed_and_the_runner_up_opens(visit, run):
    first, second = run[1][TWO_DOMAINS].domains
    page = visit(run[0], f"query={TWO_DOMAINS}")
    assert column(page, "template")[:6] == first.hits.values("template")
    page.click("#layout a >> nth=1")
    assert column(page, "template")[:6] == second.hits.values("template")
    assert key_counts(page) == counts_of(second.best)
    assert page.inner_text("#place").startswith(f"fold_score of {len(second.scores)} alignments; this hit")
    page.select_option("#evalue", "0.01")
    assert column(page, "template") == [hit.template for hit in second.hits if hit.evalue <= 0.01]
    page.select_option("#fold", second.hits[-1].fold)
    assert drawn(page).is_visible("#none-pass") and page.is_hidden("#overlay")
    page.click("#open-1-1")
    assert chosen(page)[1] == first.runner_up.template and key_counts(page) == counts_of(first.runner_up)
    page.click("#clear")
    drawn(page).check("#best")
    assert len(set(column(page, "fold")[:2])) == 2
    assert "no WebGL" in page.inner_text("#viewer-key")


@only_chromium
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
    drawn(page).focus("#hits-by-tcov")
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
    # Firefox's driver sends two single clicks.
    assert IS_FIREFOX or page.evaluate("overlay.span") == len(hit.query_map) / 2
    partners = [dict(hit.alignment)[i] for i in ends]
    expected = f"Shared: query {names(hit.query_map, ends)}; template {names(hit.template_map, partners)}"
    assert page.inner_text("#marked") == expected
    marked = page.locator("#alignment .marked")
    assert marked.evaluate_all("all => all.map(cell => +cell.dataset.position)") == ends.tolist()
    page.keyboard.press("n")
    assert page.inner_text("#marked") != expected
    page.keyboard.press("Escape")
    page.hover(f"#alignment [data-position='{ends[0]}']")
    assert page.inner_text("#marked").startswith(f"query {names(hit.query_map, ends[:1])};")


def test_downloads_agree_with_the_command(visit, run):
    hits = run[1][TRYPSIN]
    hit = hits[3]
    page = visit(run[0], f"query={TRYPSIN}&hit={hit.template}", in_3d=True)
    rows = rows_of(download(page, "#save-hits").decode())
    for ours, theirs in zip(rows, rows_of(written(hits, columns=list(rows[0]))), strict=False):
        for name in ("qtmscore", "rmsd", "evalue", "prob", "fold_score", "rc", "tcov"):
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

    for button in ["#save-overlay"] if IS_FIREFOX else ["#save-overlay", "#save-view"]:
        picture = download(page, button)
        red, _, blue = imread(io.BytesIO(picture))[..., :3].T
        assert (red > blue + 0.3).mean() > 0.001 < (blue > red + 0.3).mean()  # template and query
        page.click("#alignment .pair >> nth=20")
        assert download(page, button) == picture and page.locator("#alignment .marked").count() == 1
        page.click("#unmark")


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
    overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
    assert page.evaluate(overflow) == 0
    assert visit(run[0], f"query={TWO_DOMAINS}").evaluate(overflow) == 0
    hidden = "(box => box.scrollHeight - box.clientHeight)(document.querySelector('.scroll'))"
    assert page.evaluate(hidden) > 0
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.is_visible("#hits-terms")
    if not IS_FIREFOX:
        page.emulate_media(media="print")
        assert page.evaluate(hidden) == 0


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
    assert "too few" in drawn(page).inner_text("#advice") and page.is_hidden("#hits")


def test_the_library_is_blamed_only_where_no_cause_is_known(visit, library):
    original = library["1ni7A"]
    mirrored = replace(original, id="mirrored", ca=-original.ca, cb=-original.cb)
    excluded = ccframe.search(library["1paa"], library, exclude=list(library.ids), threads=1)
    unlike = made_hits(original, [library["1paa"]], [[(0, 0)]], evalue=[5.0])
    page = visit([ccframe.search(mirrored, library, threads=1), excluded, unlike], "query=mirrored")
    assert "mirror image" in page.inner_text("#advice") and "negate its x" in page.inner_text("#advice")
    assert "library" not in page.inner_text("#advice") and "mirror" not in page.inner_text("#notes")
    page.click("#next")
    assert "is excluded" in drawn(page).inner_text("#advice")
    assert page.locator("#advice li").all_inner_texts() == ["Search again without --exclude."]
    page.click("#next")
    assert "library may lack" in drawn(page).inner_text("#advice") and "--sensitive" in page.inner_text(
        "#advice"
    )


def test_hits_that_the_cut_rejected_are_in_no_table(visit, library):
    none, some = (ccframe.search(library["1lcdA"], library, evalue=e, threads=1) for e in (1e-300, 0.01))
    page = visit([none, some], "query=1lcdA")
    assert "No hits" in page.inner_text("#advice") and "a larger -e" in page.inner_text("#advice")
    assert page.is_hidden("#hits") and page.is_hidden("#save-hits") and page.is_hidden("#chosen")
    page.click("#open-1-0")
    assert chosen(page)[1] == "1lcdA" and "left this hit out" in page.inner_text("#evidence")
    page.click("#next")
    names = [row["template"] for row in rows_of(download(drawn(page), "#save-hits").decode())]
    assert names == column(page, "template") == some.values("template")
    assert some.domains[0].runner_up.template not in names and "left" not in page.inner_text("#evidence")


def test_a_mark_is_named_in_sight_and_can_be_pinned_and_cleared(visit, run):
    hit = run[1][TRYPSIN][0]
    page = visit(run[0], f"query={TRYPSIN}")
    page.set_viewport_size({"width": 1280, "height": 600})
    box = page.locator("#overlay").bounding_box()
    spots = (np.array([4, 90]) + 900 * (overlay(hit)["shared"][[0, 40]] + 0.5) / len(hit.query_map)) / 1000
    first, second = spots[:, ::-1] * box["width"] + [box["x"], box["y"]]
    page.mouse.move(*first)
    named = page.inner_text("#marked")
    assert named.startswith("Shared") and is_in_sight(page, "#marked") and box["y"] + box["height"] > 600
    page.mouse.move(5, 5)
    assert page.is_hidden("#marked") and page.locator("#alignment .marked").count() == 0
    page.mouse.click(*first), page.mouse.move(*second), page.mouse.move(5, 5)
    assert page.inner_text("#marked") == named and page.locator("#alignment .marked").count() == 2
    page.click("#unmark")
    assert page.is_hidden("#marked") and page.locator("#alignment .marked").count() == 0
    page.mouse.move(*first), page.mouse.down(), page.mouse.move(*first + 20), page.mouse.up()
    assert page.is_hidden("#unmark")  # a drag pins nothing


CHANCE = [(f"t{n}", "a.1.1", 2.0 + n) for n in range(30)]
LATE_ANSWER = split_hits("q", [[*CHANCE, ("both", "c.2.1", 40.0)], [("both", "c.2.1", 2.5e-7), *CHANCE[:3]]])


def test_a_query_opens_on_its_convincing_hit_and_gives_its_evalue(visit):
    page = visit(LATE_ANSWER)
    assert page.inner_text("#chosen").startswith("both, domain 2") and is_in_sight(page, ".chosen")
    assert page.inner_text("#evidence") == "E = 2.5e-7, convincing."


def test_one_filter_leaves_the_others(visit):
    page = visit(LATE_ANSWER, "fold=a.1&evalue=10&best=yes&sort=-rank")
    for choose in (
        lambda: page.select_option("#domain", "1"),
        lambda: page.click("#domain-2"),
        lambda: page.click("#layout a >> nth=0"),
        lambda: page.click("#open-2-0"),
    ):
        choose()
        assert column(page, "template") == ["t0"] and "sort=-rank" in page.url and page.is_checked("#best")
        assert (page.input_value("#fold"), page.input_value("#evalue")) == ("a.1", "10")
    assert page.inner_text("#chosen").startswith("both, domain 2")


def test_two_hits_to_one_template_differ_in_name_link_and_file(visit):
    page, seen = visit(LATE_ANSWER), []
    for row in (30, 31):
        page.click(f"#hit-row-{row}")
        seen.append((drawn(page).get_attribute("#link", "href"), saved(page, "#save-alignment")[0]))
    assert [name for _, name in seen] == ["q_both_domain_1.fasta", "q_both_domain_2.fasta"]
    for number, (link, _) in enumerate(seen, 1):
        page.evaluate("link => location.assign(link)", link)
        assert drawn(page).inner_text("#chosen").startswith(f"both, domain {number}")


def test_a_template_in_two_libraries_is_told_apart(visit):
    page = visit(named_hits(["t", "t"], library=["pdb", "mine"]))
    assert column(page, "library") == ["pdb", "mine"]
    page.click("#open-1-1")
    assert drawn(page).inner_text("#chosen").strip() == "t, mine"


@only_chromium
def test_the_link_to_a_hit_is_copied(visit):
    page = visit(LATE_ANSWER)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("#link")
    page.wait_for_selector("#link:text-is('Link copied')")
    assert page.evaluate("navigator.clipboard.readText()") == page.url and "hit=both" in page.url


def test_a_wrong_link_says_what_is_wrong(visit):
    page = visit([LATE_ANSWER, LATE_ANSWER], "query=q&hit=t3")
    assert page.is_hidden("#problem")
    wrong = {"query=q&hit=absent": "no hit of q called absent", "hit=t3": "no query", "qury=q": "here: qury"}
    for address, words in wrong.items():
        page.evaluate("address => { location.hash = address; }", address)
        assert words in drawn(page).inner_text("#problem") and is_in_sight(page, "#problem")


def test_no_evalue_breaks_on_a_phone(visit):
    page = visit(split_hits("q", [[("d1mbaa_", "a.1.1", 2.5e-7)]]))
    lines = """node => {
        const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT), range = new Range();
        while (!walker.nextNode().data.includes("E = 2.5e-07"));
        const text = walker.currentNode, start = text.data.indexOf("E = ");
        range.setStart(text, start), range.setEnd(text, start + 11);
        return [120, 150, 180, 210, 240, 270, 300, 330, 360].map((width) => {
            node.style.width = `${width}px`;
            return range.getClientRects().length;
        });
    }"""
    assert set(page.locator("#verdicts").evaluate(lines)) == {1}


def test_the_probability_of_a_superfamily_is_shown_as_annotate_gives_it(visit, run, library):
    page = visit(run[0])
    queries = [examples.TWO_DOMAIN_QUERY, library[TRYPSIN], library["1lcdA"]]
    rows = ccframe.annotate(queries, library, threads=1)
    assert column(page, "superfamily", "#queries") == [row.superfamily or "" for row in rows]
    assert "b.47.1" in column(page, "superfamily", "#queries")
    given = [float(row["prob"]) for row in rows_of(download(page, "#save-overview").decode())[:-1]]
    assert given == pytest.approx([row.prob for row in rows], rel=1e-4)


def test_only_a_likely_superfamily_is_named(visit):
    about = {"label": ["a.1.1.2"] * 2, "fold": ["a.1"] * 2, "evalue": [1e-9, 0.5]}

    def hits_with(prob):
        hits = named_hits(["t", "u"], prob=[prob, 0.123], **about)
        return replace(hits, parts=[replace(hits._undivided(), membership=Membership("a.1.1", prob))])

    page = visit([hits_with(0.9999), hits_with(0.4)])
    assert column(page, "prob", "#queries") == [">0.99", "0.40"]
    assert column(page, "superfamily", "#queries") == ["a.1.1", ""]
    page.fill("#search", "a.1.1")
    assert column(page, "prob", "#queries") == [">0.99"]
    page.click("#query-row-0")
    assert column(page, "prob") == [">0.99", "0.12"]
    page.click("#hit-row-1")
    assert "shared superfamily: 0.12" in drawn(page).inner_text("#evidence")


def test_a_near_copy_does_not_squeeze_the_other_scores_into_one_bar(visit):
    scores = [1200.0, 100.0, *np.linspace(-2, -20, 20)]
    page = visit(named_hits([f"t{n}" for n in range(22)], rc=scores), "hit=t1")
    assert page.locator("#scores .bars [title]:not([title^='0 '])").count() > 8
    tick = page.locator("#scores .axis :text-is('100')").bounding_box()
    assert page.locator("#marker").bounding_box()["x"] == pytest.approx(tick["x"] + tick["width"] / 2, abs=1)
