import numpy as np
from click.testing import CliRunner

import ccframe
from ccframe.cli import main
from tests.loaders.protein import rows, trace


def convert(*arguments):
    return CliRunner().invoke(main, ["convert", *map(str, arguments)])


def test_one_chain_to_a_file_or_each_to_a_folder(tmp_path):
    (source := tmp_path / "a.pdb").write_text(trace("A") + trace("B", shift=30))
    assert "--chain" in convert(source, tmp_path / "a.npy").stderr
    assert (
        convert(source, "-o", tmp_path / "a.npy", "--chain", "A", "--representation", "binary").exit_code == 0
    )
    assert np.array_equal(np.load(tmp_path / "a.npy"), ccframe.load(source, chain="A").to_dense("binary"))
    assert convert(source, tmp_path, "--format", "map").exit_code == 0
    assert sorted(path.name for path in tmp_path.glob("*.map")) == ["a_A.map", "a_B.map"]
    assert convert(source, "--chain", "B").stdout.startswith("PFRMAT RR\nTARGET a_B\n")


def test_it_never_writes_over_its_input_or_guesses_a_format(tmp_path):
    (source := tmp_path / "a.rr").write_text(text := rows("{i} {j} 0 8 {v}"))
    for arguments in ([source], [tmp_path, "--format", "rr"], [tmp_path / "a.txt"]):
        assert convert(source, *arguments).exit_code == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]
