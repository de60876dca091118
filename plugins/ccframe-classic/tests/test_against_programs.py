"""Against what the real map_align and EigenTHREADER printed."""

import csv
import re

import numpy as np
import pytest
from ccframe_classic import EigenThreader, MapAlign
from ccframe_classic.map_align import run_trials

import ccframe
from ccframe import Map
from ccframe.plugin.toolkit import pairs_of_rows
from plugins.helpers import settings_of

PROGRAM_DEFAULTS = {"min_separation": 3, "iterations": 20}


def map_align(function, paths, **options):
    aligner = MapAlign()
    settings = settings_of(aligner, **options)
    maps = [aligner.prepare(ccframe.load(path), settings) for path in paths]
    # A Map holds single precision, which settles one tie the other way. These are the files' decimals.
    return function(*(each._replace(weights=each.weights.round(5)) for each in maps), settings)


@pytest.mark.parametrize("run", ["globins", "unrelated", "5eep_1ni7", "predicted_verbose", "iter5_sep6"])
def test_map_align_gives_the_programs_alignment(shared_data, run):
    folder = shared_data / "recorded" / "map_align"
    _, a, b, _, _, total, _, *pairs = (folder / f"{run}.stdout").read_text().splitlines()[-1].split("\t")
    options = {} if run == "iter5_sep6" else PROGRAM_DEFAULTS
    alignment = map_align(MapAlign().align_pair, (folder / a, folder / b), **options)
    assert alignment.score == pytest.approx(float(total), rel=1e-5)
    assert [f"{i}:{k}" for i, k in alignment] == pairs


def test_map_align_gives_the_programs_total_in_every_trial(shared_data):
    folder = shared_data / "recorded" / "map_align"
    totals = re.findall(r"^TMP.*\t(\S+)$", (folder / "predicted_verbose.stdout").read_text(), re.MULTILINE)
    paths = (folder / "3u97_A.gremlin.map", folder / "2pd0_A.pdb.map")
    _, overlaps, gaps = map_align(run_trials, paths, **PROGRAM_DEFAULTS)
    assert overlaps + gaps == pytest.approx(np.array(totals, float), rel=1e-5)


def test_map_align_on_a_sample_of_the_panel(shared_data):
    panel = shared_data / "panel"
    for row in list(csv.DictReader((panel / "pairs.tsv").read_text().splitlines(), delimiter="\t"))[::200]:
        paths = (panel / "queries" / f"{row['query']}.map", panel / "templates" / f"{row['template']}.map")
        score = map_align(MapAlign().align_pair, paths).score
        assert score == pytest.approx(float(row["map_align_score"]), rel=0.01)


def read_template(path):
    """The atoms and the DSSP states that the program itself read."""
    lines = path.read_text().splitlines()[1:]
    atoms = np.array([line[39:174].split() for line in lines], float)
    dssp = "".join(line[7] for line in lines)
    states = re.sub("G{4,}|(?<=H)GGG|GGG(?=H)", lambda run: "H" * len(run[0]), dssp)
    states = re.sub("[^HE]", "C", re.sub("[AP]", "E", states))
    return Map(path.stem, "coordinates", ca=atoms[:, 3:6], cb=atoms[:, 12:]), states


@pytest.mark.parametrize(
    ("run", "query", "options"),
    [
        ("t7", "d1asha_", {}),
        ("5eep_1ni7", "5eep", {}),
        ("readme_opts", "d1asha_", {"eigenvectors": 20}),
        ("c8", "d1asha_", {"eigenvectors": 20, "distance": 8}),
    ],
)
def test_eigenthreader_gives_the_programs_alignments_and_t(shared_data, run, query, options):
    folder, aligner = shared_data / "recorded" / "eigenthreader", EigenThreader()
    settings = settings_of(aligner, min_separation=2, **options)
    contacts = ccframe.load(folder / f"{query}.rr", sequence=folder / f"{query}.fasta")
    rows = re.findall(r"^(\S+)\*$", (folder / f"{run}.stdout").read_text(), re.MULTILINE)
    results = [line.split() for line in (folder / f"{run}.out").read_text().splitlines()]
    assert results
    for (t, _, _, name), template_row, query_row in zip(results, rows[::2], rows[1::2], strict=True):
        protein, states = read_template(folder / "tdb" / f"{name}.tdb")
        template = aligner.describe_template(protein, settings, states)
        alignment = aligner.align_pair(aligner.prepare_query(contacts, settings), template, settings)
        assert alignment.pairs.tolist() == pairs_of_rows(query_row, template_row).tolist()
        assert alignment.score == pytest.approx(float(t), abs=0.002)


def test_eigenthreader_finds_most_pairs_from_a_pdb_file_alone(shared_data):
    """Secondary structure and glycine's CB are then guessed from the CA trace, which can flip a sign."""
    folder = shared_data / "recorded" / "eigenthreader"
    query = ccframe.load(folder / "d1asha_.rr", sequence=folder / "d1asha_.fasta")
    hit = ccframe.compare(
        query, folder / "d1mbaa_.clean.pdb", aligner="eigenthreader", options={"min_separation": 2}
    )
    template_row, query_row, *_ = re.findall(r"^(\S+)\*$", (folder / "t7.stdout").read_text(), re.MULTILINE)
    expected = set(ccframe.Alignment(pairs_of_rows(query_row, template_row)))
    assert len(expected & set(hit.alignment)) > 0.6 * len(expected)
    assert hit.aligner_score == pytest.approx(float((folder / "t7.out").read_text().split()[0]), rel=0.1)
