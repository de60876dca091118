"""What a hit says of its template, and what becomes of verdicts without labels."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import ccframe
from ccframe import InputError, OptionError
from ccframe.cli import main
from tests.loaders.foldseek_files import TREE, example_files, write_database

CYTOCHROME = ccframe.examples.STRUCTURES / "1lfmA.pdb.gz"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("described")
    prefix = write_database(folder / "mine", example_files())
    return ccframe.build_library(prefix, folder / "library", shard_size=2, threads=1)


def searched(library, taxon):
    return sorted(ccframe.search(CYTOCHROME, library, taxon=taxon).values("template"))


def test_a_hit_says_what_it_is_and_so_does_the_index(library, tmp_path):
    for _ in range(2):
        hits = ccframe.search(CYTOCHROME, library, db=tmp_path / "a.db")
        rows = {hit.template: (hit.template_description, hit.taxid, hit.taxname) for hit in hits}
        assert rows["pair_A"] == ("Cytochrome c", 9606, "Homo sapiens") and rows["1znf"] == (None,) * 3
    assert hits.info.from_index


@pytest.mark.parametrize(
    ("taxon", "expected"),
    [
        (9606, ["pair_A"]),
        ("bacteria", ["1m60", "1paa"]),
        (["2759", "!Mus musculus"], ["pair_A"]),
        ("!Eukaryota", ["1m60", "1paa", "1znf"]),
        (["!Archaea", "2"], ["1m60", "1paa"]),
    ],
)
def test_a_clade_is_kept_or_dropped(library, taxon, expected):
    assert searched(library, taxon) == expected


def test_a_taxon_that_cannot_be_told_is_refused(library, example_library):
    with pytest.raises(OptionError, match="no template is known to be of the taxon 'Bactria'"):
        searched(library, "Bactria")
    with pytest.raises(OptionError, match="needs templates with taxa"):
        searched(example_library, "!2")


def test_the_command_takes_foldseeks_list(library):
    options = "--no-db --format-output template,taxid --taxon 1,!2,!10090"
    result = CliRunner().invoke(main, ["search", str(CYTOCHROME), "-l", str(library.path), *options.split()])
    assert result.stdout == "template\ttaxid\npair_A\t9606\n"


def test_a_table_describes_templates_and_ncbis_files_place_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("about.csv").write_text(
        'id,description,taxid\n1lfmA,"Cytochrome c, tuna",9606.0\n1ard,,562\n1paa,x,\n'
    )
    Path("nodes.dmp").write_text(
        "".join(f"{t}\t|\t{p}\t|\tno rank\t|\t\t|\t8\t|\n" for t, (p, _) in TREE.items())
    )
    names = (
        f"{t}\t|\tx\t|\t\t|\tsynonym\t|\n{t}\t|\t{n}\t|\t\t|\tscientific name\t|\n"
        for t, (_, n) in TREE.items()
    )
    Path("names.dmp").write_text("".join(names))
    files = [CYTOCHROME.with_name(f"{id}.pdb.gz") for id in ("1lfmA", "1ard", "1paa")]
    library = ccframe.build_library(files, "a.h5", "about.csv")
    assert library["1lfmA"].description == "Cytochrome c, tuna" and searched(library, 562) == ["1ard"]
    with pytest.raises(OptionError, match=r"nodes\.dmp"):
        searched(library, "!Bacteria")
    library = ccframe.add_to_library("a.h5", labels=["nodes.dmp", "names.dmp"])
    assert (
        searched(library, "!Bacteria") == ["1lfmA", "1paa"] and library["1ard"].taxname == "Escherichia coli"
    )
    assert 10090 not in library.taxonomy
    assert searched(ccframe.subset_library(library, "b.h5", exclude_ids=["1paa"]), "Eukaryota") == ["1lfmA"]
    Path("about.csv").write_text("id,taxid\n1ard,human\n")
    with pytest.raises(InputError, match="line 2: a taxid is one of NCBI's numbers"):
        ccframe.add_to_library("a.h5", labels="about.csv")


def copies_of(protein, count, **changes):
    rng = np.random.default_rng(0)
    for number in range(count):
        shift = rng.normal(0, 0.02, protein.ca.shape)
        yield replace(
            protein, id=f"copy{number}", ca=protein.ca + shift, cb=protein.cb + shift, source="", **changes
        )


@pytest.mark.parametrize("changes", [{}, {"sequence": None}])
def test_the_runner_up_is_no_copy_of_the_best_hit(example_library, tmp_path, changes):
    protease, other = example_library["1a0jA"], example_library["1ni7A"]
    atoms = (np.vstack([getattr(protease, atom), getattr(other, atom) + 90]) for atom in ("ca", "cb"))
    chain = ccframe.Map(
        "chain", "coordinates", *atoms, sequence=None if changes else protease.sequence + other.sequence
    )
    maps = [
        *copies_of(protease, 5, label=None, **changes),
        chain,
        replace(example_library["1hylA"], label=None),
    ]
    library = ccframe.build_library(maps, tmp_path / "a.h5")
    assert len(library.copies) == 4 and library.copies.max() == 4
    (domain,) = ccframe.search(protease, library, letters=not changes, split=False).domains
    assert domain.runner_up.template == "1hylA" and domain.runner_up.rank > 1


def test_a_crowd_of_copies_hides_no_other_relative(example_library, tmp_path, monkeypatch):
    monkeypatch.setitem(ccframe.aligners.prefilter.SHORTLISTS, "default", (20, 15, 12))
    protease, others = example_library["1a0jA"], {"1gvkB", "1eq9A", "1hylA", "1cghA"}
    library = ccframe.build_library([*copies_of(protease, 40), *example_library], tmp_path / "a.h5")
    hits = ccframe.search(protease, library, top=8)
    assert others < set(hits.values("template")) and "--top all lists them" in hits.info.notes[0]
    assert hits.values("rank") == list(range(1, 9)) and hits[0].rc > 0.99
    for excluded in ([], ["copy0"]):
        every = ccframe.search(protease, library, top=None, exclude=excluded).values("template")
        assert sum(id.startswith("copy") for id in every) == 40 - len(excluded)


def test_the_table_and_the_verdict_say_what_a_hit_is(library, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    options = ["-l", str(library.path), "--no-db", "--format", "table"]
    text = CliRunner().invoke(main, ["search", str(CYTOCHROME), *options]).stdout
    assert re.search(r"Convincing: \w+, Cytochrome c", text) and re.search(
        "Homo sapiens +Cytochrome c\n", text
    )
    (row,) = ccframe.annotate(CYTOCHROME, library)
    assert row.template_description.startswith("Cytochrome c") and row.taxid == library[row.template].taxid
    assert sorted(map(len, ccframe.cluster(library.path, threads=1).values()))[-1] > 1
