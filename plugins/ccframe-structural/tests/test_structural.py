import gc
import re
import tracemalloc
from dataclasses import replace

import ccframe_structural
import numpy as np
import pytest
from Bio.PDB.ccealign import run_cealign
from ccframe_structural import ce

import ccframe
from ccframe import MapSet, examples
from ccframe.plugin.conformance import check_plugin
from ccframe.plugin.toolkit import pairs_of_rows

both = pytest.mark.parametrize("aligner", ["tmalign", "ce"])


def structure(name):
    return ccframe.load(examples.STRUCTURES / f"{name}.pdb.gz")


def test_conforms():
    check_plugin(ccframe_structural)


@both
def test_a_search_ranks_self_then_relative_then_others(aligner):
    library = MapSet.of(map(structure, ["4cupA", "1m60A", "1s40A", "1lfmA"]))
    choices = {"aligner": aligner, "scorer": "aligner_score", "representation": "distance", "split": False}
    hits = ccframe.search(structure("1lfmA"), library, exhaustive=True, threads=2, **choices)
    assert [hit.template for hit in hits[:2]] == ["1lfmA", "1m60A"]
    assert hits[1].aligner_score > 1.3 * hits[2].aligner_score
    assert hits[0].rc > hits[1].rc > hits[2].rc


@both
def test_masked_residues_keep_their_positions(aligner):
    whole = structure("1lcdA")
    ca = whole.ca.copy()
    ca[:9] = np.nan
    i, k = ccframe.compare(
        replace(whole, ca=ca, cb=whole.cb + 0 * ca), whole, aligner=aligner
    ).alignment.pairs.T
    assert len(i) >= 40
    assert i.min() >= 9
    assert (i == k).all()


@both
@pytest.mark.parametrize("length", [3, 4, 7, 8])
def test_very_short_templates_do_not_crash_the_c_code(aligner, length):
    whole = structure("1ard")
    library = MapSet.of([whole.take(np.arange(length))])
    [hit] = ccframe.search(whole, library, aligner=aligner, exhaustive=True, split=False, threads=1)
    assert len(hit.alignment) == (length if length >= {"tmalign": 4, "ce": 8}[aligner] else 0)


def test_tmalign_gives_the_programs_result(shared_data):
    folder = shared_data / "recorded" / "tmalign"
    hit = ccframe.compare(folder / "d1asha_.clean.pdb", folder / "d1mbaa_.clean.pdb", aligner="tmalign")
    report = (folder / "globins.stdout").read_text()
    assert hit.alignment.pairs.tolist() == pairs_of_rows(*report.strip().splitlines()[-3::2]).tolist()
    assert hit.aligner_score == pytest.approx(float(re.search(r"TM-score= (\S+)", report)[1]), abs=1e-4)


@pytest.mark.parametrize("other", ["1lfmA", "1m60A", "4cupA", "2sdfA"])
def test_biopythons_z_is_ours_with_its_two_faults_put_back(other):
    query, template = (structure(name).ca.astype(float) for name in ("1lfmA", other))
    found = run_cealign(query.tolist(), template.tolist(), 8, 30)[0]
    pairs, fragments = np.array(found.path).T, found.length // 8
    distance = ce.path_distance(query[pairs[:, 0]], template[pairs[:, 1]])
    gaps = (np.diff(pairs, axis=0) - 1).sum() + 14 * (fragments - 1)
    # Its tables round down, in steps of up to 0.2.
    assert -0.05 < ce.z_score(fragments, -distance, gaps) - found.z_score < 0.3


def test_z_falls_with_distance_and_gaps_and_rises_with_length():
    assert (
        ce.z_score(12, 1, 10) > ce.z_score(12, 3, 10) > ce.z_score(12, 3, 100) > ce.z_score(12, 9, 900) == 0
    )
    assert ce.z_score(625, 0, 0) > ce.z_score(21, 1, 0) > ce.z_score(19, 1, 0) > ce.z_score(1, 1, 0)


def test_ce_does_not_leak_its_paths():
    ca = structure("1lfmA").ca.astype(float)
    tracemalloc.start()
    for _ in range(10):
        ce.longest_paths(ca, ca)
    gc.collect()
    leaked, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert leaked < 500_000  # left alone, it is over a megabyte
