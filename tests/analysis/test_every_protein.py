"""`annotate` on a set with much in it that is no domain."""

import json
from collections import Counter
from dataclasses import replace
from itertools import count

import gemmi
import numpy as np
import pytest

import ccframe
from ccframe.model.hit import Part
from ccframe.model.regions import regions_of
from ccframe.report.models import as_pdb, bare_structure
from tests.analysis.test_annotation import run, table, write_model
from tests.model.test_reason import helix, strand, structure
from tests.report.made import made_hits


def write_prediction(path, protein, plddt, title):
    atoms = gemmi.read_pdb_string(as_pdb(bare_structure(protein)))
    for each in atoms[0].all():
        each.atom.b_iso = plddt
    atoms.info["_struct.title"] = f"ALPHAFOLD MONOMER V2.0 PREDICTION FOR {title}"
    path.write_text(atoms.make_pdb_string())


@pytest.fixture
def words(tmp_path, monkeypatch, example_library):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "set").mkdir()
    write_model(folder / "a_two.pdb")
    write_prediction(folder / "b_unsure.pdb", example_library["1lfmA"], 30, "=A GUESS")
    write_prediction(folder / "c_coil.pdb", structure("c", helix(60)), 95, "TROPOMYOSIN")
    write_prediction(folder / "d_peptide.pdb", structure("d", strand(3)), 95, "GLUTATHIONE")
    return "set", "-l", example_library.path, "--predicted", "--threads", 1


def test_every_protein_has_a_row_and_disorder_is_no_error(words):
    result = run("annotate", *words, "--format", "json")
    rows = json.loads(result.stdout)
    assert [(row["query"], row["position_range"], row["reason"], row["description"]) for row in rows] == [
        ("a_two", "1-145", None, None),
        ("a_two", "146-248", None, None),
        ("b_unsure", "1-103", "disordered or unreliable", "=A GUESS"),
        ("c_coil", "1-60", "coiled coil", "TROPOMYOSIN"),
        ("d_peptide", "1-3", "too short", "GLUTATHIONE"),
    ]
    assert rows[1]["template_family"] == "a.3.1.1" and rows[2]["template"] is None
    assert "Error" not in result.stderr and "1 of 4 proteins have a convincing fold." in result.stderr
    assert table("annotate", *words).description[2] == "'=A GUESS"
    kinds = [
        line.split("\t")[2]
        for line in run("annotate", *words, "--format", "gff3").stdout.splitlines()
        if "\t" in line
    ]
    assert kinds[:3] == ["polypeptide_domain", "polypeptide_domain", "polypeptide_region"]


def test_the_tally_is_the_same_from_rows_from_hits_and_from_the_index(words, example_library):
    options = {"load_options": ccframe.LoadOptions(predicted=True), "threads": 1}
    rows = ccframe.annotate("set", example_library, **options)
    tally = ccframe.tally(rows)
    assert (tally.proteins, tally.recognised) == (4, 1)
    assert tally.verdicts == Counter(row.verdict for row in rows) and tally.reasons.total() == 3
    assert run("search", *words).stderr.endswith(f"{tally}\n")
    with ccframe.Results("ccframe.db") as results:
        assert ccframe.tally(results.hits()) == tally


def test_by_protein_lists_the_domains_in_order(words, example_library):
    printed = table("annotate", *words, "--by-protein")
    assert printed["query"].tolist() == ["a_two", "b_unsure", "c_coil", "d_peptide"]
    assert printed.loc[0, ["domains", "coverage", "domain_ranges", "folds", "verdict"]].tolist() == [
        *(2, 1, "101-245;246-348", "c.2;a.3", "convincing")
    ]
    assert printed.loc[1, ["domains", "coverage", "reason"]].tolist() == [0, 0, "disordered or unreliable"]
    labels = example_library.classification.labels
    only_rossmann = {"exclude": [id for id in labels if labels[id][:3] != "c.2"], "library_size": 15_000}
    (row,) = ccframe.annotate("set/a_two.pdb", example_library, by_protein=True, **only_rossmann)
    assert (row.folds, row.domains, row.reason) == ("c.2;-", 2, None)
    assert "for tables" in run("annotate", *words, "--by-protein", "-o", "x.gff3", code=2).stderr


def test_a_fold_that_the_library_lacks_is_a_candidate(example_library):
    labels = example_library.classification.labels
    exclude = [id for id in labels if labels[id].startswith("a.3.")]
    (row,) = ccframe.annotate(example_library["1lfmA"], example_library, exclude=exclude, library_size=15_000)
    assert row.reason == "well folded with no match" and row.closest_qtmscore < 0.5


def in_parts(protein, *parts):
    """Each is the first and the last residue, and its best E-value."""
    hits = made_hits(
        protein,
        [protein] * len(parts),
        [[(0, 0)]] * len(parts),
        evalue=[evalue for *_, evalue in parts],
        domain=range(1, len(parts) + 1),
    )
    made = [
        Part(n + 1, np.arange(first - 1, last), f"{first}-{last}", np.ones(1), hits[n : n + 1])
        for n, (first, last, _) in enumerate(parts)
    ]
    return replace(hits, parts=made)


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([(1, 30, 9), (31, 210, 1e-9), (211, 260, 9)], [(2, "31-210", None)]),
        ([(1, 150, 1e-9), (201, 260, 9)], [(1, "1-150", None), (2, "151-300", "coiled coil")]),
        ([(1, 90, 1e-9), (91, 150, 9), (151, 300, 9)], [(1, "1-90", None), (2, "91-300", "coiled coil")]),
        ([(n, n + 29, 9) for n in range(1, 300, 30)], [(1, "1-300", "coiled coil")]),
        ([(1, 100, 9), (101, 300, 0.5)], [(1, "1-300", "coiled coil")]),
        ([(1, 100, 9), (101, 300, 0.05)], [(1, "1-100", "coiled coil"), (2, "101-300", "coiled coil")]),
        ([(50, 80, 9)], [(1, "1-300", "coiled coil")]),
        ([(50, 80, 0.5)], [(1, "50-80", "too short")]),
    ],
)
def test_scraps_are_joined_or_left_out(parts, expected):
    regions = regions_of(in_parts(structure("rod", helix(300)), *parts))
    assert [(each.number, each.range, each.verdict.reason) for each in regions] == expected


def test_a_range_is_answered_as_it_was_asked(example_library):
    options = ccframe.LoadOptions(range="1-2")
    (row,) = ccframe.annotate(example_library["1lfmA"], example_library, load_options=options)
    assert (row.length, row.verdict, row.reason) == (2, "unconvincing", "too short")


def test_notes_that_repeat_are_counted(tmp_path, example_library):
    for number in range(7):
        write_prediction(tmp_path / f"m{number}.pdb", structure("m", helix(50 + number)), 30, "X")
    lines = run("split", tmp_path, "--predicted").stderr.splitlines()
    assert [line.partition(" have")[0] for line in lines if "pLDDT below 70" in line] == [
        *(f"m{number}: {50 + number} of {50 + number} residues" for number in range(3)),
        "4 more: N of N residues",
    ]
    assert lines[-1] == "4 more: it has no compact domain"


def test_a_log_is_told_of_progress_now_and_then(words, monkeypatch):
    assert "Annotating" not in run("annotate", *words).stderr
    clock = count(step=20)
    monkeypatch.setattr("ccframe.cli.common.monotonic", lambda: next(clock))
    told = [line for line in run("annotate", *words).stderr.splitlines() if line.startswith("Annotating")]
    assert told[0].endswith(" of 4 after 0:00:40") and len(told) < next(clock) / 40
