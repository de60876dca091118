import resource
import signal
from contextlib import contextmanager

import h5py
import pytest

import ccframe
from ccframe import StoreError, examples
from ccframe.store.library_draft import drafting
from tests.benchmarks import library_kills


def test_kills_at_random_moments_leave_a_whole_library(tmp_path):
    outcomes, _ = library_kills.run(tmp_path, kills=4, copies=1, threads=1)
    left = {left for _, _, left in outcomes}
    assert "old library" in left and "BROKEN" not in left


@contextmanager
def room_for(size):
    """Writes past this size fail, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.filterwarnings("error")
def test_a_full_disk_at_any_point_changes_nothing(tmp_path):
    path = ccframe.build_library(examples.STRUCTURES / "1ard.pdb.gz", tmp_path / "library.h5").path
    old, more = path.read_bytes(), ccframe.load(examples.STRUCTURES / "1adzA.pdb.gz")
    for size in range(0, len(old), len(old) // 20):
        with (
            pytest.raises(StoreError, match=r"cannot write .*library.h5.*nothing was changed"),
            room_for(size),
        ):
            ccframe.add_to_library(path, more)
        assert path.read_bytes() == old and list(tmp_path.iterdir()) == [path]


def test_ctrl_c_inside_hdf5_is_not_lost(tmp_path, monkeypatch):
    class PressesCtrlC:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    close = h5py.File.close
    monkeypatch.setattr(h5py.File, "close", lambda file: PressesCtrlC() and close(file))
    with pytest.raises(KeyboardInterrupt):
        ccframe.build_library(examples.STRUCTURES / "1ard.pdb.gz", tmp_path / "library.h5")
    assert not list(tmp_path.iterdir())


def test_of_two_writers_the_later_one_gives_way(tmp_path):
    path = tmp_path / "library.h5"
    with drafting(path, overwrite=False) as first:
        first.file.write_text("first")
        with pytest.raises(StoreError, match="another process"):
            ccframe.build_library(examples.STRUCTURES, path)
    assert path.read_text() == "first" and list(tmp_path.iterdir()) == [path]


def test_a_target_that_cannot_be_a_library(tmp_path):
    (tmp_path / "notes.txt").touch()
    for target, cause in ((tmp_path, "holds other files"), (tmp_path / "absent/library.h5", "no folder")):
        with pytest.raises(StoreError, match=cause):
            ccframe.build_library(examples.STRUCTURES, target, overwrite=True)
