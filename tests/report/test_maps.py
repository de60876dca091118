import numpy as np
import pytest

import ccframe
from ccframe.report.maps import write_map
from tests.loaders.protein import COUPLINGS, PROBABILITIES, SEQUENCE, read, trace

MAPS = {
    "structure": lambda: read(trace()),
    "probabilities": lambda: ccframe.load(np.pad(PROBABILITIES, (0, 3))),
    "couplings": lambda: ccframe.load(COUPLINGS),
}


def round_trip(protein, path, **options):
    write_map(protein, path, **options)
    return ccframe.load(path)


@pytest.mark.parametrize("name", MAPS)
@pytest.mark.parametrize("ending", ["map", "npy"])
def test_a_search_would_see_the_same_weights(tmp_path, name, ending):
    protein = MAPS[name]()
    assert np.array_equal(round_trip(protein, tmp_path / f"a.{ending}").to_dense(), protein.to_dense())


def test_rr_holds_probabilities(tmp_path):
    path = tmp_path / "a.rr"
    prediction = MAPS["probabilities"]()
    assert round_trip(prediction, path).content_hash() == prediction.content_hash()
    structure = MAPS["structure"]()
    copy = round_trip(structure, path)
    assert copy.sequence == SEQUENCE
    assert np.array_equal(copy.to_dense("binary"), structure.to_dense("binary"))
    couplings = MAPS["couplings"]()
    assert np.array_equal(round_trip(couplings, path).scores, couplings.to_dense())


def test_the_text_as_other_programs_read_it(capsys):
    protein = read("LEN 12\nCON 0 9 0.00001\nCON 2 11 1\n", "two words")
    write_map(protein, None, "map")
    assert capsys.readouterr().out == "LEN\t12\nCON\t0\t9\t0.00001\nCON\t2\t11\t1.0\n"
    write_map(protein, None, "rr")
    lines = capsys.readouterr().out.splitlines()
    assert lines[:2] == ["PFRMAT RR", "TARGET two_words"]
    assert lines[-4:] == ["X" * 12, "3 12 0 8 1.0", "1 10 0 8 0.00001", "END"]
