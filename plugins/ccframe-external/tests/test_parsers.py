"""The parsers and writers against the real programs' recorded files."""

import numpy as np
import pytest
from ccframe_external import AlEigen, EigenThreader, MapAlign, TMAlign
from ccframe_external.eigenthreader import template_files

from ccframe import Map


@pytest.fixture
def recorded(shared_data):
    return lambda *names: "".join((shared_data / "recorded" / name).read_text() for name in names)


def summary(alignment):
    return alignment.score, len(alignment), alignment.pairs[[0, -1]].tolist()


def test_map_align(recorded):
    parse = MapAlign().parse
    assert summary(parse(recorded("map_align/iter5_sep6.stdout"))) == (122.985, 140, [[0, 1], [145, 141]])
    assert parse(recorded("map_align/globins_verbose.stdout")) == parse(recorded("map_align/globins.stdout"))
    assert len(parse(recorded("map_align/no_contacts.stdout"))) == 0


def test_eigenthreader(recorded):
    alignment = EigenThreader().parse(recorded("eigenthreader/t7.out", "eigenthreader/t7.stdout"))
    assert summary(alignment) == (58.301, 143, [[2, 0], [146, 142]])
    with pytest.raises(LookupError):
        EigenThreader().parse(recorded("eigenthreader/missing_template.stdout"))


@pytest.mark.parametrize("run", ["tmalign/globins", "tmalign/globins_cpp", "usalign/globins"])
def test_tmalign_and_usalign(recorded, run):
    alignment = TMAlign().parse(recorded(f"{run}.stdout"))
    assert summary(alignment) == (0.8438, 141, [[0, 2], [146, 142]])
    assert alignment.columns["tie_break"] == 0.84894


def test_aleigen_as_its_page_describes_it():
    alignment = AlEigen().parse("Score\tC1\tC2\tCMO\n0.8\t6\t4\t4\n\n0\t2\n1\t3\n5\t4\n")
    assert summary(alignment) == (4, 3, [[0, 2], [5, 4]])


def test_template_files_hold_what_strsum_eigen_wrote(shared_data):
    folder = shared_data / "recorded" / "eigenthreader" / "tdb"
    real = (folder / "d1mbaa_.tdb").read_text().splitlines()
    cb = np.array([line[147:174].split() for line in real[1:]], float)
    states = "".join("H" if line[7] == "H" else "C" for line in real[1:])
    files = template_files(Map("d1mbaa_", "coordinates", ca=cb, cb=cb), states)

    ours = files["templ.tdb"].decode().splitlines()
    assert list(map(len, ours)) == list(map(len, real))
    assert [(line[:4], line[7] == "H") for line in ours] == [(line[:4], line[7] == "H") for line in real]
    moved = np.array([line[147:174].split() for line in ours[1:]], float)
    assert moved - moved[0] == pytest.approx(cb - cb[0], abs=2e-3)

    theirs = np.fromfile(folder / "d1mbaa_.eig", np.float32).reshape(-1, len(cb))
    eigensystem = np.frombuffer(files["templ.eig"], np.float32).reshape(theirs.shape)
    assert abs(eigensystem[:, :20]) == pytest.approx(abs(theirs[:, :20]), abs=1e-3)
