import shutil

import pytest
from click.testing import CliRunner

import ccframe
from ccframe import InputError, OptionError, examples
from ccframe.cli import main


@pytest.fixture
def library(example_library, tmp_path):
    return shutil.copy(example_library.path, tmp_path / "mine.h5")


def test_later_searches_use_a_calibration_unasked(library):
    query = examples.STRUCTURES / "1a0jA.pdb.gz"
    with pytest.raises(OptionError, match="ccframe calibrate"):
        ccframe.search(query, library, scorer="rc", evalue=0.01)
    result = CliRunner().invoke(main, ["calibrate", "-l", str(library), "--scorer", "rc", "--threads", "1"])
    assert result.exit_code == 0 and "rc with annealed on 35 structures" in result.stdout
    hits = ccframe.search(query, library, scorer="rc", evalue=0.01)
    assert [hit.fold for hit in hits] == ["b.47"] * 5
    assert hits.domains[0].verdict.status == "convincing"
    with pytest.raises(InputError, match="only for queries that are structures"):
        ccframe.search(examples.QUERY, library, scorer="rc", evalue=0.01)


def test_too_few_or_unlabelled_queries_leave_the_library_as_it_was(library):
    before = library.read_bytes()
    with pytest.raises(InputError, match=r"needs 30 structures .* there are 5"):
        ccframe.calibrate(library, sample=5, scorer="rc", threads=1)
    with pytest.raises(InputError, match="no label, such as simulated_protease"):
        ccframe.calibrate(library, [examples.QUERY], scorer="rc")
    assert library.read_bytes() == before


def test_a_library_without_labels_is_refused(example_library, tmp_path):
    unlabelled = ccframe.build_library(examples.STRUCTURES, tmp_path / "bare.h5", threads=1)
    with pytest.raises(InputError, match="has no labels"):
        ccframe.calibrate(unlabelled.path)
