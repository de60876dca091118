"""What `align` writes, read back by other programs' readers."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import gemmi
import numpy as np
import pytest
from Bio import AlignIO, Phylo
from click.testing import CliRunner
from pyhmmer.easel import MSAFile

import ccframe
from ccframe import examples
from ccframe.cli import main
from ccframe.report import write_family
from tests.report.browser import CHROMIUM, chromium, drawn

ODD = "<b>it's(1):x"


def run(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="module")
def family(library):
    members = [
        library["1a0jA"],
        replace(library["1gvkB"], id=ODD),
        library["1cghA"],
        examples.QUERY,
        library["1lfmA"],
    ]
    return ccframe.align(members, threads=1)


@pytest.fixture
def saved(family, tmp_path):
    return lambda name: write_family(family, tmp_path / name) or tmp_path / name


def test_the_formats_of_letters_hold_one_alignment(family, saved):
    rows = {row.id: str(row.seq) for row in AlignIO.read(saved("f.afa"), "fasta")}
    assert {id: row.replace("-", "") for id, row in rows.items()} == {
        m.id: m.sequence for m in family.members
    }
    with MSAFile(saved("f.sto"), "stockholm") as file:
        read = file.read()
    assert dict(zip(read.names, read.alignment, strict=True)) == rows
    a3m = saved("f.a3m").read_text().splitlines()[1::2]
    for short, whole in zip(a3m, rows.values(), strict=True):
        assert short.upper().replace("-", "") == whole.replace("-", "")
        assert re.findall("[A-Z-]", short) == [
            x for x, first in zip(whole, rows["1a0jA"], strict=True) if first != "-"
        ]


def test_the_tree_has_the_distances(family, saved):
    tree = Phylo.read(saved("f.nwk"), "newick")
    assert sorted(leaf.name for leaf in tree.get_terminals()) == sorted(family.ids)
    assert tree.distance("1lfmA", ODD) == pytest.approx(family.distances[4, :4].mean(), abs=1e-4)


@pytest.mark.parametrize("ending", ["pdb", "cif"])
def test_the_table_names_the_atoms_that_lie_together(saved, ending):
    with saved("f.tsv").open() as file:
        table = list(csv.DictReader(file, delimiter="\t"))
    (serine,) = (row for row in table if row["1a0jA"] == "195")
    assert serine[ODD] == serine["1cghA"] == "195" and float(serine["agreement"]) > 0.9
    assert "184A" in [row["1a0jA"] for row in table]
    structure = gemmi.read_structure(str(saved(f"f.{ending}")))
    assert len(structure) == 4 and structure[0].count_atom_sites() > 1000
    a, b, c = (structure[model][0]["195"][0]["CA"][0].pos for model in range(3))
    spread = np.sqrt(np.mean(np.square([a.dist(b), a.dist(c), b.dist(c)])))
    assert spread < 1 and float(serine["deviation"]) == pytest.approx(spread, abs=0.01)


def test_the_command_takes_hits_clusters_and_ids(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    query = library["1ard"].source
    run("search", query, "-l", library.path, "--top", 4, "--no-db", "-o", "hits.tsv")
    Path("cluster.tsv").write_text("1paa\t1paa\n1paa\t1ard\n1paa\t1znf\n1paa\t5znf\n")
    given = (
        ["--ids", "hits.tsv"],
        ["--ids", "cluster.tsv"],
        ["1ard", "1paa", "1znf", "5znf"],
        [query, "1paa", "1znf", "5znf"],
    )
    results = [run("align", *words, "-l", library.path) for words in given]
    assert len({result.stdout for result in results}) == 1 and results[0].stdout.count(">") == 4
    assert results[0].stderr == ""

    Path("bad.pdb").write_text("no structure")
    result = run(
        "align", query, "bad.pdb", "1paa", "-l", library.path, "-o", "f.sto", "-o", "f.tsv", "--tree", "t"
    )
    assert result.exit_code == 3 and "bad.pdb" in result.stderr
    assert [Path(name).read_text()[:3] for name in ("f.sto", "f.tsv", "t")] == ["# S", "col", "(1a"]
    assert "overwrite" in run("align", "--ids", "hits.tsv", "-l", library.path, "-o", "hits.tsv").stderr
    assert "coordinates" in run("align", examples.QUERY, examples.TWO_DOMAIN_QUERY, "-o", "f.pdb").stderr


@pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")
def test_the_page_shows_rows_tree_and_structures(family, saved):
    with chromium() as browser:
        page, errors = browser.new_page(), []
        page.on("pageerror", errors.append)
        page.goto(saved("f.html").as_uri())
        names = drawn(page).locator("#names label").all_inner_texts()
        assert dict(zip(names, page.inner_text("#letters").splitlines(), strict=True)) == family.sequences
        assert names == [leaf.name for leaf in Phylo.read(saved("f.nwk"), "newick").get_terminals()]
        assert "1lfmA" in page.inner_text("#problem") and not page.locator("b").count()
        assert page.locator("#viewer-key span").count() == 3
        page.get_by_label("1cghA").uncheck()
        assert sorted(page.locator("#viewer-key span").all_inner_texts()) == ["1a0jA", ODD]

        column = family.sequences["1a0jA"].index("HC")
        width = page.locator("#letters").bounding_box()["width"] / family.rows.shape[1]
        page.click("#letters", position={"x": (column + 0.5) * width, "y": 18 * names.index("1a0jA") + 9})
        assert re.fullmatch(rf"Column {column + 1}: .* His57 of 1a0jA\.", page.inner_text("#marked"))
        page.check("#compact")
        assert len(page.inner_text("#letters").splitlines()[0]) == np.count_nonzero(family.occupancy >= 0.5)
        assert not errors
