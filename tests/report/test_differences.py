import csv
import math
from dataclasses import replace

import gemmi
import numpy as np
import pytest
from click.testing import CliRunner

import ccframe
from ccframe import examples
from ccframe.cli import main
from ccframe.report import differences, write_differences


def test_a_moved_part_stands_out(library, tmp_path):
    closed = library["1mldA1"]
    shift = np.outer(np.arange(len(closed)) >= 110, [30, 0, 0])
    opened = replace(closed, ca=closed.ca + shift + 9, cb=closed.cb + shift + 9, source="")
    opened.ca[5] = opened.cb[5] = np.nan
    positions = np.arange(2, len(closed))
    hit = ccframe.compare(closed, opened, alignment=np.column_stack([positions] * 2), stats=())
    deviation, lddt = differences(hit)
    assert deviation == pytest.approx(np.where(positions == 5, np.nan, shift[2:, 0]), abs=0.3, nan_ok=True)
    for i in (2, 60, 109, 120):
        others = np.delete(np.arange(len(closed)), i)
        distances = {j: [math.dist(each.ca[i], each.ca[j]) for each in (closed, opened)] for j in others}
        kept = [
            j >= 2 and abs(a - b) < most
            for j, (a, b) in distances.items()
            if a < 15
            for most in (0.5, 1, 2, 4)
        ]
        assert lddt[i - 2] == pytest.approx(np.mean(kept))

    write_differences(hit, tmp_path / "both.cif", "lddt")
    first, second = (
        [each["CA"][0].b_iso for each in model[0]]
        for model in gemmi.read_structure(str(tmp_path / "both.cif"))
    )
    assert first == pytest.approx([-1, -1, *np.nan_to_num(lddt, nan=-1)], abs=0.01)
    assert second == first[:5] + first[6:]


def test_a_map_has_none():
    with pytest.raises(ccframe.InputError, match="needs coordinates"):
        differences(ccframe.compare(examples.QUERY, examples.QUERY, stats=()))


def test_adenylate_kinase_has_two_moving_domains(shared_data, tmp_path):
    files = [shared_data / "entries" / name for name in ("1ake.pdb.gz", "4ake.cif.gz")]
    words = ["compare", *files, "--chain", "A", "--differences", tmp_path / "d.tsv"]
    assert CliRunner().invoke(main, list(map(str, words))).exit_code == 0
    with (tmp_path / "d.tsv").open() as file:
        moved = {
            int(row["qresidue"])
            for row in csv.DictReader(file, delimiter="\t")
            if float(row["deviation"]) > 7
        }
    nmp, lid = set(range(30, 68)), set(range(118, 168))
    assert moved <= nmp | lid and len(moved & nmp) > 15 and len(moved & lid) > 30
