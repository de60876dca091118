import ast
import io
import json
import tarfile
from dataclasses import replace
from urllib.parse import unquote

import gemmi
import numpy as np
import pandas as pd
import pytest
from Bio.PDB import MMCIFParser, PDBParser
from click.testing import CliRunner

import ccframe
from ccframe import Classification, LoadOptions, examples
from ccframe.cli import main

FIRST, SECOND = 145, 103  # the lengths of 1emdA1 and 1lfmA
OFFSET = 100  # of the file's numbers


def write_model(path, chains="A"):
    """A Rossmann fold and a cytochrome, apart, with a pLDDT of 90 and 80."""
    model = gemmi.Model(1)
    for copy, name in enumerate(chains):
        chain = gemmi.Chain(name)
        for place, (source, plddt) in enumerate([("1emdA1", 90), ("1lfmA", 80)]):
            for residue in gemmi.read_structure(str(examples.STRUCTURES / f"{source}.pdb.gz"))[0][0]:
                residue.seqid = gemmi.SeqId(OFFSET + len(chain) + 1, " ")
                for atom in residue:
                    atom.pos, atom.b_iso = atom.pos + gemmi.Position(150 * place, 150 * copy, 0), plddt
                chain.add_residue(residue)
        model.add_chain(chain)
    structure = gemmi.Structure()
    structure.add_model(model)
    structure.setup_entities()
    path.write_text(
        structure.make_mmcif_document().as_string() if path.suffix == ".cif" else structure.make_pdb_string()
    )
    return path


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_model(tmp_path / "model.pdb")


def run(*words, code=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


def table(*words, code=0):
    return pd.read_table(io.StringIO(run(*words, code=code).stdout))


def test_split_gives_the_files_own_numbers_and_the_positions(model):
    rows = ccframe.split(model, load_options=LoadOptions(predicted=True))
    assert [row[:6] for row in rows] == [
        ("model", 1, "101-245", "1-145", FIRST, 90),
        ("model", 2, "246-348", "146-248", SECOND, 80),
    ]
    printed = table("split", model, "--predicted")
    assert printed.to_numpy().tolist() == [list(row[:6]) for row in rows]
    assert [len(ccframe.load(model, range=row.domain_range)) for row in rows] == [FIRST, SECOND]
    assert table("split", model, "--range", "246-348").position_range.tolist() == ["146-248"]


def test_annotate_gives_the_domains_and_best_hits_of_the_search(model, example_library):
    rows, domains = ccframe.annotate(model, example_library), ccframe.search(model, example_library).domains
    assert [(row.domain_range, row.evalue, row.runner_up) for row in rows] == [
        (each.range, each.best.evalue, each.runner_up.template) for each in domains
    ]
    assert [(row.verdict, row.fold, row.superfamily, row.fold_name) for row in rows] == [
        ("convincing", "c.2", "c.2.1", "Rossmann fold"),
        ("convincing", "a.3", "a.3.1", "Cytochrome c"),
    ]
    assert all(row.qtmscore > 0.9 and row.runner_up_fold != row.fold for row in rows)


def test_a_domain_that_the_library_lacks_has_a_row_and_no_fold(model, example_library):
    labels = example_library.classification.labels
    known, unknown = ccframe.annotate(
        model, example_library, exclude=[id for id in labels if labels[id][:3] != "c.2"], library_size=15_000
    )
    assert (known.fold, known.runner_up) == ("c.2", None)
    assert (unknown.verdict, unknown.fold, unknown.superfamily) == ("unconvincing", None, None)


def test_each_library_names_its_own_superfamilies(model, tmp_path):
    tables = {"1emdA1": ("3.40.50.720", "NAD-binding"), "1lfmA": ("a.3.1.1", "unused")}
    libraries = []
    for id, (label, name) in tables.items():
        (labels := tmp_path / f"{id}.tsv").write_text(f"id\tlabel\tname\n{id}\t{label}\t{name}\n")
        scheme = "cath" if label[0].isdigit() else "scope"
        source = examples.STRUCTURES / f"{id}.pdb.gz"
        libraries.append(ccframe.build_library(source, tmp_path / f"{id}.h5", labels, scheme=scheme))
    found = [(row.superfamily, row.superfamily_name) for row in ccframe.annotate(model, libraries)]
    assert found == [("3.40.50.720", "NAD-binding"), ("a.3.1", None)]
    assert Classification("ecod").superfamily("2003.1.1.5") == "2003.1"
    assert Classification().superfamily("a.1.1.1") is None


def test_an_equal_hit_in_another_superfamily_leaves_both_unnamed(tmp_path):
    query, template = (ccframe.load(examples.STRUCTURES / f"{id}.pdb.gz") for id in ("1emdA1", "1ldmA1"))

    def library(label, scheme="scope"):
        path = tmp_path / f"{label}.h5"
        return ccframe.build_library([replace(template, id=label)], path, {label: label}, scheme=scheme)

    def annotated(*libraries):
        (row,) = ccframe.annotate(query, libraries, letters=False, db=tmp_path / "results.db")
        assert row.prob > 0.99 and row.fold == "c.2"
        return row.superfamily, row.superfamily_prob

    own, rival = library("c.2.1.5"), library("c.2.2.1")
    for _ in ("searched", "from the index"):
        assert annotated(own, rival) == (None, pytest.approx(0.5, abs=0.01))
    for harmless in (library("c.2.1.1"), library("x.40.50.720", "cath")):
        assert annotated(own, harmless) == ("c.2.1", pytest.approx(1, abs=0.01))


def test_annotate_shares_the_index_and_the_shards_of_search(model, example_library, tmp_path):
    (bad := tmp_path / "bad.pdb").write_text("nothing")
    words = model, examples.QUERY, bad, "-l", example_library.path
    run("search", *words, code=3)
    result = run("annotate", *words, "--format", "json", code=3)
    assert "2 of 2 queries answered from the index" in result.stderr and "bad.pdb" in result.stderr
    rows = json.loads(result.stdout)
    assert [(row["fold"], row["qtmscore"] is None) for row in rows] == [
        ("c.2", False),
        ("a.3", False),
        ("b.47", True),
    ]
    assert table("annotate", *words, "--shard", "2/3", "--no-db").fold.tolist() == ["b.47"]
    assert run("annotate", bad, "-l", example_library.path, code=1).stdout == ""


def test_identical_chains_are_listed_together_and_all_coloured(model, example_library, tmp_path):
    dimer = write_model(tmp_path / "dimer.pdb", "AB")
    assert table("split", dimer).domain_range.tolist() == ["A:101-245", "A:246-348", "B:101-245", "B:246-348"]
    assert table("annotate", dimer, "-l", example_library.path).copies.tolist() == ["dimer_B"] * 2
    script = run("annotate", dimer, "-l", example_library.path, "--format", "pymol").stdout
    assert "select dimer_A_domain2, dimer_1 and ((chain A or chain B) and resi 246:348)" in script


def test_gff3_counts_positions_and_keeps_names_as_text(model, example_library, tmp_path):
    odd = model.rename(tmp_path / "a b;c=d.pdb")
    run("annotate", odd, "-l", example_library.path, "-o", "out.gff3")
    version, region, *lines = (tmp_path / "out.gff3").read_text().splitlines()
    assert (version, region) == ("##gff-version 3", "##sequence-region a%20b%3Bc%3Dd 1 248")
    fields = [line.split("\t") for line in lines]
    assert [(len(each), each[3], each[4]) for each in fields] == [(9, "1", "145"), (9, "146", "248")]
    attributes = {key: unquote(text) for key, text in (pair.split("=") for pair in fields[1][8].split(";"))}
    assert (attributes["ID"], attributes["Name"]) == ("a b;c=d_domain2", "Cytochrome c")
    assert attributes["domain_range"] == "246-348"


def test_a_files_name_is_no_command_in_the_script(model, tmp_path):
    odd = model.rename(tmp_path / "x');quit,\"é\n#.py")
    load, *rest = run("split", odd, "--format", "pymol").stdout.splitlines()
    assert ast.parse(load[1:], mode="eval").body.args[0].value == str(odd.resolve())
    assert load.endswith("format='pdb')") and ";" not in load
    assert not set("".join(rest)) & set(";'\"#é")


@pytest.mark.parametrize(("ending", "parser"), [(".pdb", PDBParser), (".cif", MMCIFParser)])
def test_each_domain_is_saved_with_all_its_atoms(model, tmp_path, ending, parser):
    source = write_model(tmp_path / f"whole{ending}")
    with tarfile.open("models.tar", "w") as archive:
        archive.add(source, source.name)
    result = run("split", "models.tar", examples.QUERY, "--save-domains", "domains")
    assert "simulated_protease: there is no structure file" in result.stderr
    files = sorted((tmp_path / "domains").iterdir())
    assert [file.name for file in files] == [f"whole_domain1{ending}", f"whole_domain2{ending}"]
    whole, *parts = (
        list(parser(QUIET=True).get_structure("", file).get_atoms()) for file in (source, *files)
    )
    assert [atom.full_id for atom in whole] == [atom.full_id for part in parts for atom in part]
    assert np.allclose([atom.coord for atom in whole], [atom.coord for part in parts for atom in part])


def test_no_input_is_written_over(model):
    before = model.rename("model.txt").read_text()
    assert "overwrite" in run("split", "model.txt", "-o", "model.txt", code=2).stderr
    assert "--save-domains" in run("split", "model.txt", "-o", "domains.pdb", code=2).stderr
    assert model.with_suffix(".txt").read_text() == before
